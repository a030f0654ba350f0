//! Picks one of the modes that a camera offers, and makes pictures of its buffers.

use std::cmp::Reverse;
use std::fmt;

use anyhow::{Result, bail};
use fovea_core::geometry::Size;
use fovea_core::picture::{Encoding, Format, Layout, Picture};
use serde::{Deserialize, Serialize};

use super::CameraSettings;
use crate::photo::jpeg;

/// A rate of 29.97, or a PAL camera's 25, serves where 30 is wanted.
const ENOUGH_OF_THE_RATE: f64 = 0.8;

/// The formats that are read from a camera, the most wanted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PixelFormat {
    Yuyv,
    Uyvy,
    Nv12,
    I420,
    Rgb,
    Mjpeg,
    Grey,
}

impl PixelFormat {
    /// `None` for a compressed format.
    fn raw(self) -> Option<Format> {
        match self {
            Self::Yuyv => Some(Format::Yuyv),
            Self::Uyvy => Some(Format::Uyvy),
            Self::Nv12 => Some(Format::Nv12),
            Self::I420 => Some(Format::I420),
            Self::Rgb => Some(Format::Rgb),
            Self::Grey => Some(Format::Grey),
            Self::Mjpeg => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Mode {
    pub format: PixelFormat,
    pub size: Size,
    pub fps: f64,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} at {:.0} fps", self.size, format!("{:?}", self.format).to_lowercase(), self.fps)
    }
}

/// Of the modes that have any size and format that were set, prefers in turn: colour, enough frames a second, the
/// nearest size, the nearest rate, and no compression.
pub(super) fn choose(offered: &[Mode], settings: &CameraSettings) -> Result<Mode> {
    let (size, fps) = (settings.wanted_size(), settings.wanted_fps());
    let allowed = |mode: &&Mode| {
        settings.size.is_none_or(|size| size == mode.size) && settings.format.is_none_or(|format| format == mode.format)
    };
    let percent = |ratio: f64| (100.0 * ratio).round() as u32;
    let apart = |a: u32, b: u32| (f64::from(a) / f64::from(b)).ln().abs();
    let rank = |mode: &&Mode| {
        (
            mode.format == PixelFormat::Grey,
            Reverse(percent((mode.fps / fps).min(ENOUGH_OF_THE_RATE))),
            percent(apart(mode.size.width, size.width) + apart(mode.size.height, size.height)),
            percent((mode.fps / fps).ln().abs()),
            mode.format,
        )
    };
    match offered.iter().filter(allowed).min_by_key(rank) {
        Some(&mode) => Ok(mode),
        None => {
            let mut modes: Vec<_> = offered.iter().map(Mode::to_string).collect();
            modes.dedup_by(|a, b| a.split(" at ").next() == b.split(" at ").next());
            bail!("it has no mode with the size and format in the settings; it offers {}", modes.join(", "))
        }
    }
}

/// How a camera's buffers hold its pictures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    Raw(Layout),
    Jpeg,
}

impl Packing {
    /// A stride of 0 means that rows are not padded.
    pub fn new(format: PixelFormat, size: Size, stride: usize, encoding: Encoding) -> Self {
        match format.raw() {
            Some(format) if stride == 0 => Self::Raw(Layout::tight(format, size).with_encoding(encoding)),
            Some(format) => Self::Raw(Layout::strided(format, size, stride).with_encoding(encoding)),
            None => Self::Jpeg,
        }
    }

    /// Copies or decodes a buffer into `spare`'s memory. One that is short or damaged is an error.
    pub fn unpack(&self, buffer: &[u8], mut spare: Vec<u8>) -> Result<Picture<'static>> {
        match self {
            Self::Raw(layout) => {
                buffer.clone_into(&mut spare);
                Picture::new(*layout, spare)
            }
            Self::Jpeg => jpeg::decode(buffer, jpeg::Colour::PLANES, spare),
        }
    }
}
