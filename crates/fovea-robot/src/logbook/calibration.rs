//! The header's `calibration` field: TOML, which gives every number back exactly.

use fovea_core::geometry::{Backlash, Dynamics, Limits, Pixel, Scale, Size};
use fovea_core::retina::Retina;
use fovea_track::gaze::{Distortion, Lens, Mount};
use serde::{Deserialize, Serialize};

/// In a settings file an unknown field is a typing error, and these types refuse it. In a log it is a later
/// release's, so they are read through the definitions below, which pass over it.
#[derive(Serialize, Deserialize)]
pub(super) struct LoggedCalibration {
    pub calibrated: bool,
    #[serde(deserialize_with = "LensFields::deserialize")]
    pub lens: Lens,
    #[serde(deserialize_with = "MountFields::deserialize")]
    pub mount: Mount,
    #[serde(deserialize_with = "DynamicsFields::deserialize")]
    pub dynamics: Dynamics,
    pub limits: Limits,
    pub search_retina: Retina,
}

#[derive(Deserialize)]
#[serde(remote = "Lens")]
struct LensFields {
    size: Size,
    focal: [f64; 2],
    centre: Pixel,
    #[serde(with = "DistortionFields")]
    distortion: Distortion,
}

#[derive(Deserialize)]
#[serde(remote = "Distortion", tag = "model", rename_all = "snake_case")]
enum DistortionFields {
    None,
    RationalPolynomial { k: [f64; 6], p: [f64; 2] },
    Equidistant { k: [f64; 4] },
}

#[derive(Deserialize)]
#[serde(remote = "Mount")]
struct MountFields {
    swapped: bool,
    scale: Scale,
    roll: f64,
    backlash: Backlash,
}

#[derive(Deserialize)]
#[serde(remote = "Dynamics")]
struct DynamicsFields {
    delay: f64,
    speed: f64,
    acceleration: f64,
}
