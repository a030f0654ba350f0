//! Network cameras: RTSP, and MJPEG over HTTP. ffmpeg decodes them.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};

use super::address::Url;
use super::backlog::Backlog;
use super::feed::Delivery;
use super::ffmpeg::{FFMPEG, Ffmpeg};
use super::program::Program;
use super::{Camera, Frame, Next, reconnect, y4m};

const RTSP_INPUT: [&str; 2] = ["-protocol_whitelist", "pipe,rtsp,rtsps,rtp,srtp,tcp,udp,tls"];
/// The formats keep a server from answering with a file, or with a playlist of other addresses.
const HTTP_INPUT: [&str; 4] =
    ["-protocol_whitelist", "pipe,http,https,httpproxy,tcp,tls", "-format_whitelist", "concat,mpjpeg,mjpeg"];

/// Until its first key frame, the H.265 decoder paints changes onto grey. A stream that refreshes its picture bit by
/// bit has no such frame, and is whole after ten seconds.
const FROM_A_KEY_FRAME: &str = "select='selected_n+eq(pict_type,I)+gte(t-start_t,10)'";

/// What ffmpeg says when a camera answers a request for TCP with UDP.
const UDP_ONLY: &str = "Nonmatching transport";

/// Lines with which ffmpeg follows any failure to connect. They would crowd out its cause.
const NO_NEWS: [&str; 2] = ["Impossible to open", "Error opening input file"];

/// Likely fixes, by what ffmpeg says.
const FIXES: [(&str, &str); 6] = [
    ("401", "check the user name and the password"),
    ("404", "check the stream's path"),
    ("refused", "check the address and the port, and that the stream is turned on"),
    ("resolve", "check the host's name"),
    ("certificate", "add the camera's certificate to those that this computer trusts"),
    ("Format not on whitelist", "it is not an MJPEG stream; give the stream's address, not a page's or a snapshot's"),
];

pub(super) fn open(url: Url) -> Result<Box<dyn Camera>> {
    let ffmpeg = Ffmpeg::installed();
    reconnect::keep(move || Ok(Box::new(Stream::connect(url.clone(), ffmpeg, url.is_rtsp())?)))
}

struct Stream {
    url: Url,
    ffmpeg: Ffmpeg,
    prefers_tcp: bool,
    decoder: Box<dyn Camera>,
    backlog: Backlog,
}

impl Stream {
    /// The address goes to ffmpeg in a playlist on its standard input, because any user can read a command line.
    fn connect(url: Url, ffmpeg: Ffmpeg, prefers_tcp: bool) -> Result<Self> {
        let (input, mut writer) = io::pipe()?;
        writer.write_all(playlist(&url, ffmpeg, prefers_tcp).as_bytes())?;
        drop(writer);
        let command = ffmpeg.to_y4m(
            |command| {
                command.args(["-flags", "low_delay", "-analyzeduration", "100000", "-f", "concat", "-safe", "0"]);
                command.args(if url.is_rtsp() { &RTSP_INPUT[..] } else { &HTTP_INPUT });
                command.args(["-i", "pipe:0"]).stdin(input)
            },
            FROM_A_KEY_FRAME,
        );
        let program = Program::start_with(command, FFMPEG, |line| NO_NEWS.iter().any(|start| line.starts_with(start)))?;
        let (backlog, address) = (Backlog::watch(program.id())?, url.clone());
        let decoder = program.into_camera(url.to_string(), Delivery::Live, y4m::pump, move |ending| {
            let cause = ending.cause();
            let words: Vec<_> = cause.split(' ').filter(|word| !word.contains("://")).collect();
            let fix = FIXES.iter().find(|(sign, _)| words.join(" ").contains(sign));
            bail!("{} (ffmpeg: {})", fix.map_or("the stream stopped", |(_, fix)| fix), address.censor(&cause))
        })?;
        Ok(Self { url, ffmpeg, prefers_tcp, decoder, backlog })
    }
}

/// ffmpeg 3 and 4, which JetPack 4 to 6 have, refuse a playlist with options. They try UDP first, then TCP.
fn playlist(url: &Url, ffmpeg: Ffmpeg, prefers_tcp: bool) -> String {
    let mut playlist = format!("ffconcat version 1.0\nfile '{}'\n", url.with_password().replace('\'', r"'\''"));
    if ffmpeg.playlists_take_options() {
        playlist += "option analyzeduration 100000\n";
        playlist += if url.is_rtsp() { "option allowed_media_types video\n" } else { "" };
        playlist += if prefers_tcp { "option rtsp_flags prefer_tcp\n" } else { "" };
    }
    playlist
}

impl Camera for Stream {
    fn next_frame(&mut self) -> Result<Next> {
        ensure!(
            !self.backlog.is_lasting(),
            "this computer decodes it too slowly, and its frames were getting old; \
             use the camera's sub-stream, or a smaller size or rate"
        );
        match self.decoder.next_frame() {
            Err(error) if self.prefers_tcp && error.to_string().contains(UDP_ONLY) => {
                *self = Self::connect(self.url.clone(), self.ffmpeg, false)?;
                Ok(Next::Waiting)
            }
            next => next,
        }
    }

    fn is_live(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        self.decoder.name()
    }

    fn recycle(&mut self, spent: Frame) {
        self.decoder.recycle(spent);
    }
}
