//! Numbered trials: home, search, saccade, settle. Someone other than the model judges each.

mod field;
mod keys;
mod record;
mod series;
mod simulated;
#[cfg(test)]
mod tests;

use anyhow::Result;
use fovea_core::geometry::Time;
pub use fovea_robot::logbook::Outcome;
use fovea_robot::robot::{Polled, Response};
pub use fovea_robot::run::{Action, Judgement, Phase, Plan};
use fovea_track::gaze::Aim;

pub use self::field::{Field, TesterInputs};
pub use self::record::{Record, Tally};
pub use self::series::{Event, Series};
pub use self::simulated::Simulated;

/// Where trials are run: a camera, a head, and someone to start and judge them.
pub trait Environment {
    /// Waits only briefly, so that the loop turns while no frame comes.
    fn poll_sight(&mut self) -> Result<Polled>;

    fn aim(&mut self, aim: Aim, captured: Time) -> Response;

    /// Whether frames go by even if none is taken.
    fn is_live(&self) -> bool;

    /// The next action that does not come from the live view, if there is one by now.
    fn action(&mut self, series: &Series) -> Option<Action>;
}
