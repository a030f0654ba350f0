//! Numbered trials: home, search, saccade, settle. Someone other than the model judges each.

mod field;
mod keys;
mod record;
mod series;
mod simulated;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde::Deserialize;

pub use self::field::{Field, TesterInputs};
pub use self::record::{Record, Tally};
pub use self::series::{Event, Phase, Plan, Progress, Series};
pub use self::simulated::Simulated;
use crate::gaze::Aim;
use crate::geometry::Time;
pub use crate::logbook::Outcome;
use crate::robot::{Polled, Response};

/// What a tester does. Each names its trial, so that a late or repeated press reaches no other.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Whether there is a target is declared before the robot looks.
    Start {
        trial: u32,
        empty: bool,
    },
    Judge(Judgement),
    #[serde(skip)]
    Quit,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Judgement {
    pub trial: u32,
    /// `None` leaves it for later, or keeps a trial with no target as it is.
    pub outcome: Option<Outcome>,
    /// Where the target is in the final frame, as shares of its width and height.
    pub target: Option<[f32; 2]>,
    #[serde(default)]
    pub note: String,
    /// The true error in degrees, which only the simulator knows.
    #[serde(skip)]
    pub truth: Option<f64>,
}

impl Judgement {
    fn none(trial: u32) -> Self {
        Self { trial, ..Self::default() }
    }
}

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
