//! Which program reads a Raspberry Pi's camera, and in which of the sensor's modes.
//!
//! Left to itself it takes the mode whose shape is nearest to the picture's, which on most sensors is a crop.

use std::cmp::Reverse;
use std::process::{Command, Stdio};

use fovea_core::geometry::Size;
use log::warn;

use super::CameraSettings;

/// Its name, and the one that it had before Raspberry Pi OS Bookworm.
pub(super) const PROGRAMS: [&str; 2] = ["rpicam-vid", "libcamera-vid"];
/// A mode that reads this much of the widest one's columns has the full field of view.
const FULL_WIDTH: f64 = 0.98;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rpicam {
    program: &'static str,
    /// `None` if the program lists none, as when the camera is missing, or is to choose by itself.
    mode: Option<SensorMode>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct SensorMode {
    size: Size,
    bits: u32,
    max_fps: f64,
    /// The sensor's columns that it reads.
    columns: u32,
}

impl Rpicam {
    /// Asks the first of `programs` that is installed for the sensor's modes.
    pub fn find(programs: [&'static str; 2], sensor: u8, settings: &CameraSettings) -> Self {
        let list = |program| {
            let output = Command::new(program).arg("--list-cameras").stdin(Stdio::null()).output().ok()?;
            Some((program, [output.stdout, output.stderr].concat()))
        };
        let (program, listing) = programs.into_iter().find_map(list).unwrap_or((programs[0], Vec::new()));
        Self::listed(program, &String::from_utf8_lossy(&listing), sensor, settings)
    }

    pub fn listed(program: &'static str, listing: &str, sensor: u8, settings: &CameraSettings) -> Self {
        let mode = choose(&modes(listing, sensor), settings).filter(|_| !settings.may_crop);
        if let Some(SensorMode { max_fps, .. }) = mode.filter(|mode| mode.max_fps.round() < settings.wanted_fps()) {
            warn!("csi:{sensor} gives at most {max_fps:.0} fps with its full field of view");
        }
        Self { program, mode }
    }

    pub fn command(&self, sensor: u8, settings: &CameraSettings) -> Command {
        let (Size { width, height }, fps) = (settings.wanted_size(), settings.wanted_fps());
        let arguments = format!(
            "--camera {sensor} --width {width} --height {height} --framerate {fps} --exposure sport \
             --timeout 0 --nopreview --verbose 0 --codec yuv420 --flush --output -"
        );
        let mut command = Command::new(self.program);
        command.args(arguments.split(' ')).stdin(Stdio::null());
        if let Some(SensorMode { size, bits, .. }) = self.mode {
            command.arg("--mode").arg(format!("{}:{}:{bits}", size.width, size.height));
        }
        command
    }
}

/// Of the modes with the full field of view, prefers in turn: the rate, enough pixels, few pixels, and many bits.
fn choose(modes: &[SensorMode], settings: &CameraSettings) -> Option<SensorMode> {
    let widest = modes.iter().map(|mode| mode.columns).max()?;
    let full = modes.iter().filter(|mode| f64::from(mode.columns) >= FULL_WIDTH * f64::from(widest));
    let rank = |mode: &&SensorMode| {
        let fps = mode.max_fps.min(settings.wanted_fps()).round() as u32;
        (Reverse(fps), Reverse(mode.size.width.min(settings.wanted_size().width)), mode.size.width, Reverse(mode.bits))
    };
    full.min_by_key(rank).copied()
}

/// A camera starts with `0 : imx219 …`. A mode is `1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]`, and the first of
/// each depth follows a name such as `'SRGGB10_CSI2P' :`.
fn modes(listing: &str, sensor: u8) -> Vec<SensorMode> {
    let (mut camera, mut bits, mut modes) = (None, None, Vec::new());
    for line in listing.lines() {
        camera = line.split_once(" : ").and_then(|(number, _)| number.parse().ok()).or(camera);
        if let Some(format) = line.split('\'').nth(1) {
            bits = format.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok());
        }
        modes.extend(bits.filter(|_| camera == Some(sensor)).and_then(|bits| mode(line, bits)));
    }
    modes
}

fn mode(line: &str, bits: u32) -> Option<SensorMode> {
    let size = |text: &str| {
        let (width, height) = text.split_once('x')?;
        Some(Size::new(width.parse().ok()?, height.parse().ok()?))
    };
    let (before, details) = line.split_once(" [")?;
    Some(SensorMode {
        size: size(before.rsplit(' ').next()?)?,
        bits,
        max_fps: details.split_once(" fps")?.0.parse().ok()?,
        columns: size(details.split_once(")/")?.1.split(' ').next()?)?.width,
    })
}
