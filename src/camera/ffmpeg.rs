//! Video files and RTSP streams, which an ffmpeg child decodes to Y4M.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path};
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};
use log::warn;

use super::feed::Pace;
use super::program::{Ending, Program};
use super::source::Url;
use super::{Camera, reconnect, y4m};

const FFMPEG: &str = "ffmpeg";
const QUIET: [&str; 4] = ["-nostdin", "-hide_banner", "-loglevel", "error"];
/// The first video stream, each frame once. ffmpeg applies a rotation in the metadata by itself.
const TO_Y4M: [&str; 9] = ["-map", "0:V:0", "-vsync", "passthrough", "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"];
const RTSP_PROTOCOLS: &str = "pipe,rtsp,rtsps,rtp,srtp,tcp,udp,tls";

/// What ffmpeg's demuxers say of a file that ends early, after which it still exits with 0.
const CUT_SHORT: [&str; 2] = ["partial file", "ended prematurely"];

/// Likely fixes, by what ffmpeg says.
const STREAM_FIXES: [(&str, &str); 4] = [
    ("401", "check the user name and the password"),
    ("404", "check the stream's path"),
    ("refused", "check the address and the port, and that RTSP is turned on"),
    ("resolve", "check the host's name"),
];

pub(super) fn open_video(path: &Path) -> Result<Box<dyn Camera>> {
    // With the prefix, no name is read as an option or a protocol. The list keeps a playlist off the network.
    let mut input = OsString::from("file:");
    input.push(path::absolute(path)?);
    let mut command = Command::new(FFMPEG);
    command.args(QUIET).args(["-protocol_whitelist", "file", "-i"]).arg(input).args(TO_Y4M).stdin(Stdio::null());
    let name = path.display().to_string();
    let program = Program::start(command, FFMPEG)?;
    program.into_camera(name.clone(), Pace::Recorded, y4m::pump, move |ending| judge_video(&name, &ending))
}

fn judge_video(name: &str, ending: &Ending) -> Result<()> {
    let cause = ending.cause();
    ensure!(!CUT_SHORT.iter().any(|sign| cause.contains(sign)), "the video {name} is cut short (ffmpeg: {cause})");
    ensure!(!cause.contains("moov atom not found"), "{name} is cut short, or is not a video: it has no MP4 index");
    ensure!(!cause.contains("trailing '?' to the map"), "{name} holds no video");
    ensure!(ending.succeeded && ending.read.is_ok(), "{name} is not a video that can be read (ffmpeg: {cause})");
    if !ending.messages.is_empty() {
        warn!("parts of the video {name} are damaged (ffmpeg: {cause})");
    }
    Ok(())
}

pub(super) fn open_stream(url: Url) -> Result<Box<dyn Camera>> {
    let playlist = playlist(&url, playlists_take_options());
    reconnect::keep(move || connect(url.clone(), &playlist))
}

/// The address goes to ffmpeg in a playlist on its standard input, because any user can read a command line.
fn connect(url: Url, playlist: &str) -> Result<Box<dyn Camera>> {
    let (input, mut writer) = io::pipe()?;
    writer.write_all(playlist.as_bytes())?;
    drop(writer);
    let mut command = Command::new(FFMPEG);
    command.args(QUIET).args(["-flags", "low_delay", "-analyzeduration", "100000", "-f", "concat", "-safe", "0"]);
    command.args(["-protocol_whitelist", RTSP_PROTOCOLS, "-i", "pipe:0"]).args(TO_Y4M).stdin(input);
    Program::start(command, FFMPEG)?.into_camera(url.to_string(), Pace::Live, y4m::pump, move |ending| {
        let cause = url.censor(&ending.cause());
        match STREAM_FIXES.iter().find(|(sign, _)| cause.replace(&url.to_string(), "").contains(sign)) {
            Some((_, fix)) => bail!("{fix} (ffmpeg: {cause})"),
            None => bail!("the stream stopped (ffmpeg: {cause})"),
        }
    })
}

fn playlist(url: &Url, with_options: bool) -> String {
    let options = "option rtsp_flags prefer_tcp\noption allowed_media_types video\noption analyzeduration 100000\n";
    let quoted = url.with_password().replace('\'', r"'\''");
    format!("ffconcat version 1.0\nfile '{quoted}'\n{}", if with_options { options } else { "" })
}

/// ffmpeg 3 and 4, which JetPack 4 to 6 have, refuse a playlist with options. They try UDP first, then TCP.
fn playlists_take_options() -> bool {
    let Ok(output) = Command::new(FFMPEG).arg("-version").output() else { return false };
    let versions = String::from_utf8_lossy(&output.stdout);
    let major = |line: &str| line.strip_prefix("libavformat")?.split('.').next()?.trim().parse::<u32>().ok();
    versions.lines().find_map(major).is_some_and(|major| major >= 59)
}
