//! Why a running robot cannot track.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warning {
    /// A live camera has been silent for [`CAMERA_AWAY`](fovea_track::gaze::CAMERA_AWAY).
    NoFrames,
    /// See [`Decision::held`](fovea_track::gaze::Decision::held).
    HeadHeld,
}

impl Warning {
    /// What JSON and MQTT call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoFrames => "no_frames",
            Self::HeadHeld => "head_held",
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoFrames => "The camera gives no frames.",
            Self::HeadHeld => "The head is held: the picture does not follow it.",
        })
    }
}
