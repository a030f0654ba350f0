//! Video files, which ffmpeg decodes.

use std::ffi::OsString;
use std::path::{self, Path};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Time;
use log::warn;

use super::feed::Delivery;
use super::ffmpeg::{FFMPEG, Ffmpeg};
use super::program::{Ending, Program};
use super::{Camera, container, y4m};

/// Y4M has no times, so this filter prints each frame's as it passes: a line of seconds, at the level of errors.
const PRINT_TIMES: &str = "select='print(t,16);1'";
/// A frame's time is printed before the frame is sent, so this is only against a hang.
const TIME_WAIT: Duration = Duration::from_secs(10);
/// Seconds given to a frame whose own time is no later than the last one's.
const LEAST_STEP: f64 = 0.001;

/// What ffmpeg's demuxers say of a file that ends early, after which it still exits with 0.
const CUT_SHORT: [&str; 2] = ["partial file", "ended prematurely"];

pub(super) fn open(path: &Path) -> Result<Box<dyn Camera>> {
    // With the prefix, no name is read as an option or a protocol. The list keeps a playlist off the network.
    let mut input = OsString::from("file:");
    input.push(path::absolute(path)?);
    let command = Ffmpeg::installed().to_y4m(
        |command| command.args(["-protocol_whitelist", "file", "-i"]).arg(input).stdin(Stdio::null()),
        PRINT_TIMES,
    );
    let (printed, times) = mpsc::channel();
    let take_time = move |line: &str| line.parse::<f64>().map(|seconds| printed.send(seconds)).is_ok();
    let mut timeline = Timeline::default();
    let place = move |_| Ok(timeline.place(times.recv_timeout(TIME_WAIT).context("ffmpeg gave a frame no time")?));
    let (name, path) = (path.display().to_string(), path.to_owned());
    Program::start_with(command, FFMPEG, take_time)?.into_camera(
        name,
        Delivery::Recorded,
        |output, inlet| y4m::pump_with(output, inlet, place),
        move |ending| judge(&path, &ending),
    )
}

fn judge(path: &Path, ending: &Ending) -> Result<()> {
    let (name, cause) = (path.display(), ending.cause());
    ensure!(!CUT_SHORT.iter().any(|sign| cause.contains(sign)), "the video {name} is cut short (ffmpeg: {cause})");
    ensure!(!cause.contains("moov atom not found"), "{name} is cut short, or is not a video: it has no MP4 index");
    ensure!(!cause.contains("trailing '?' to the map"), "{name} holds no video");
    let is_cut = container::is_cut_short(path).with_context(|| format!("cannot read {name}"))?;
    ensure!(!is_cut, "the video {name} is cut short");
    ensure!(ending.succeeded && ending.read.is_ok(), "{name} is not a video that can be read (ffmpeg: {cause})");
    if !ending.messages.is_empty() {
        warn!("parts of the video {name} are damaged (ffmpeg: {cause})");
    }
    Ok(())
}

/// Makes of a file's own times ones that start at 0 and always rise.
#[derive(Default)]
pub(super) struct Timeline {
    /// The file's time at 0.
    origin: f64,
    last: Option<f64>,
}

impl Timeline {
    pub fn place(&mut self, seconds: f64) -> Time {
        let place = match self.last {
            Some(last) if seconds.is_finite() && seconds - self.origin > last => seconds - self.origin,
            last => {
                let place = last.map_or(0.0, |last| last + LEAST_STEP);
                // Where two recordings were joined, the times start again.
                if seconds.is_finite() && last.is_none_or(|last| seconds - self.origin < last - 1.0) {
                    self.origin = seconds - place;
                }
                place
            }
        };
        self.last = Some(place);
        Time(place)
    }
}
