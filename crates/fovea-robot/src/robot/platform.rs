//! What the run loop needs of a camera and a head, real or simulated.

use anyhow::Result;
use fovea_core::geometry::Time;
use fovea_track::gaze::{Aim, Sight};

use super::Response;

/// What a short wait for a frame came to.
pub enum Polled {
    /// With the camera's count, which skips the frames that were dropped.
    Sight(u64, Sight<'static>),
    Waiting,
    /// At this time, a live camera has been silent for [`CAMERA_AWAY`](fovea_track::gaze::CAMERA_AWAY).
    Away(Time),
    Ended,
}

pub trait Platform {
    /// Waits only some tens of milliseconds, so that the loop turns while no frame comes.
    fn poll_sight(&mut self) -> Result<Polled>;

    /// Sends the head towards `aim`, which was decided on the frame of time `captured`.
    fn aim(&mut self, aim: Aim, captured: Time) -> Response;

    /// Whether frames go by even if none is taken.
    fn is_live(&self) -> bool;

    /// Parks the head, and says if that failed.
    fn finish(self) -> Result<()>;
}
