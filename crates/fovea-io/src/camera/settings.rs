//! What a user may ask of a camera.

use std::fmt;
use std::ops::RangeInclusive;

use fovea_core::geometry::Size;
use serde::{Deserialize, Serialize};

use super::address::{FULL_FIELD, identity};
use super::{CsiProgram, PixelFormat, Source, csi, without_password};
use crate::wrong_value::{WrongValue, within};

const DEFAULT_SIZE: Size = Size::new(1280, 720);
const DEFAULT_FPS: f64 = 30.0;

const SIDES: RangeInclusive<u32> = 16..=16_384;
const FPS: RangeInclusive<f64> = 0.5..=1000.0;
const EXPOSURE_MS: RangeInclusive<f64> = 0.1..=300.0;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CameraSettings {
    /// A device, `csi:N`, an RTSP or HTTP address, a video file, a folder of frames or `-`. By default, the first real camera.
    pub source: Option<String>,
    /// By default, the nearest to 1280x720 that keeps the frame rate.
    pub size: Option<Size>,
    /// By default 30. It is also the rate of a folder's frames.
    pub fps: Option<f64>,
    /// The longest exposure, against motion blur.
    pub max_exposure_ms: Option<f64>,
    /// By default, an uncompressed format where one keeps the size and the frame rate.
    pub format: Option<PixelFormat>,
    /// By default, the detected board's.
    pub csi_program: Option<CsiProgram>,
    /// Whether a Raspberry Pi is left to choose its sensor's mode, which is a crop on most sensors.
    #[serde(skip)]
    pub may_crop: bool,
}

impl CameraSettings {
    /// Refuses values that no camera can have.
    pub fn check(&self) -> Result<(), WrongValue> {
        within("size", self.size.iter().flat_map(|size| [size.width, size.height]), SIDES)?;
        within("fps", self.fps, FPS)?;
        within("max_exposure_ms", self.max_exposure_ms, EXPOSURE_MS)
    }

    /// What a calibration calls this camera, in this mode.
    pub fn identity(&self) -> Option<String> {
        let source = self.source.as_deref()?;
        let is_rpicam =
            matches!(Source::parse(source), Ok(Source::Csi(_))) && csi::program(self) == Some(CsiProgram::Rpicam);
        Some(if is_rpicam && !self.may_crop { format!("{source}{FULL_FIELD}") } else { identity(source) })
    }

    /// Keeps to the mode of a lens that was calibrated for the camera of this identity, if it names one.
    pub fn keep_mode_of(&mut self, identity: Option<&str>) {
        self.may_crop = identity.is_some_and(|identity| !identity.ends_with(FULL_FIELD));
    }

    pub(super) fn wanted_size(&self) -> Size {
        self.size.unwrap_or(DEFAULT_SIZE)
    }

    pub(super) fn wanted_fps(&self) -> f64 {
        self.fps.unwrap_or(DEFAULT_FPS)
    }
}

/// Shows only the scheme and the host of an address.
impl fmt::Debug for CameraSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CameraSettings")
            .field("source", &self.source.as_deref().map(without_password))
            .field("size", &self.size)
            .field("fps", &self.fps)
            .field("max_exposure_ms", &self.max_exposure_ms)
            .field("format", &self.format)
            .field("csi_program", &self.csi_program)
            .field("may_crop", &self.may_crop)
            .finish()
    }
}
