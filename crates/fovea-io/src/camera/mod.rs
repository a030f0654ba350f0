//! Where frames come from: cameras, network streams, video files and folders.

mod address;
mod animation;
mod backlog;
mod calibrated;
mod container;
mod csi;
mod feed;
mod ffmpeg;
mod folder;
mod mode;
#[cfg(any(target_os = "macos", target_os = "windows"))]
mod nokhwa;
mod pipe;
mod program;
mod reconnect;
mod rpicam;
mod settings;
mod source;
mod square;
mod stream;
#[cfg(test)]
mod tests;
#[cfg(target_os = "linux")]
mod v4l2;
mod video;
mod y4m;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fovea_core::geometry::Time;
use fovea_core::picture::Picture;

pub use self::address::{identity, is_identity_of, without_password};
pub use self::calibrated::open_calibrated;
pub use self::mode::PixelFormat;
#[cfg(any(target_os = "macos", target_os = "windows"))]
use self::nokhwa as device;
pub use self::settings::CameraSettings;
use self::source::Source;
#[cfg(target_os = "linux")]
use self::v4l2 as device;
use crate::board::CsiProgram;

/// How long [`Camera::next_frame`] waits before it answers [`Next::Waiting`].
const WAIT: Duration = Duration::from_millis(100);

const NO_CAMERA: &str = "no camera was found; plug one in, name a video, a folder of frames or a stream with --camera, \
                         or try the simulator with --demo";

#[derive(Clone, Debug)]
pub struct Frame {
    pub picture: Picture<'static>,
    pub captured: Captured,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Captured {
    /// The driver's timestamp where there is one, else the frame's arrival.
    Live(Instant),
    /// The frame's place in its file or folder.
    Recorded(Time),
}

#[derive(Debug)]
pub enum Next {
    Frame(Frame),
    /// Nothing came within about 100 ms, as while a camera reconnects. Ask again.
    Waiting,
    End,
}

pub trait Camera: Send {
    /// A live camera's newest frame, or a recording's next one.
    ///
    /// Once a live camera has given a frame, it is reconnected whenever it drops out. Any error is final.
    fn next_frame(&mut self) -> Result<Next>;

    /// Whether frames come in their own time, so that those not taken are dropped.
    ///
    /// A pipe counts as live until its first frames show that it carries a clip.
    fn is_live(&self) -> bool;

    /// What to call it in messages: a device's path, or an address's scheme and host.
    fn name(&self) -> String;

    /// Offers a frame's memory for a later frame.
    fn recycle(&mut self, _spent: Frame) {}
}

/// Opens the camera that the settings name, or else the first real one.
///
/// It waits for no frame, so a stream's or a video's faults come from [`Camera::next_frame`].
pub fn open(settings: &CameraSettings) -> Result<Box<dyn Camera>> {
    settings.check().context("the camera's settings are wrong")?;
    let source = settings.source.as_deref().map_or_else(first, Source::parse)?;
    let name = source.to_string();
    let camera = match source {
        Source::Device(path) => device::open(&path, settings),
        Source::Csi(sensor) => csi::open(sensor, settings),
        Source::Stream(url) => stream::open(url),
        Source::Video(path) => video::open(&path),
        Source::Animation(path) => animation::open(path),
        Source::Y4m(path) => y4m::open_file(&path),
        Source::Pipe(path) => pipe::open_named(path),
        Source::Stdin => pipe::open_stdin(),
        Source::Folder(path) => folder::open(&path, settings),
        Source::Photo(path) => Ok(folder::of_one(path, settings)),
    };
    camera.with_context(|| format!("cannot open the camera {name}"))
}

fn first() -> Result<Source> {
    device::first()?.context(NO_CAMERA)
}

/// The source of the first real camera, which is the one that settings with no source open.
pub fn first_source() -> Result<String> {
    first().map(|source| source.to_string())
}

/// A name for `source` that is fit to store: a device's number can change at the next boot, but its link in
/// `/dev/v4l` does not. Any other source comes back as it is.
pub fn stable_name(source: &str) -> String {
    match Source::parse(source) {
        #[cfg(target_os = "linux")]
        Ok(Source::Device(path)) => v4l2::stable_path(&path).display().to_string(),
        _ => source.to_owned(),
    }
}
