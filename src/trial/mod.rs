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

pub use self::field::{Field, Tester};
pub use self::record::{Outcome, Record, Tally};
pub use self::series::{Event, Phase, Series};
pub use self::simulated::Simulated;
use crate::gaze::{Aim, Sight};
use crate::geometry::Time;
use crate::robot::Response;

/// What a tester says.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Call {
    /// Whether there is a target is declared before the robot looks.
    Start {
        empty: bool,
    },
    Judge(Judgement),
    Quit,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Judgement {
    /// Its number, so that a late or repeated press judges no other.
    pub trial: u32,
    /// `None` leaves it for later.
    pub outcome: Option<Outcome>,
    /// Where the target is in the final frame, as shares of its width and height.
    pub target: Option<[f32; 2]>,
    #[serde(default)]
    pub note: String,
    /// The true error in degrees, which only the simulator knows.
    #[serde(skip)]
    pub truth: Option<f64>,
}

/// Where trials are run: a camera, a head, and someone to start and judge them.
pub trait Venue {
    /// `None` when the frames end. `while_away` is called while the camera is.
    fn next_sight(&mut self, while_away: &mut dyn FnMut()) -> Result<Option<(u64, Sight<'static>)>>;

    fn aim(&mut self, aim: Aim, captured: Time) -> Response;

    /// Whether frames go by even if none is taken.
    fn is_live(&self) -> bool;

    /// The next call, if there is one by now. `pressed` came from the live view.
    fn call(&mut self, series: &Series, pressed: Option<Call>) -> Option<Call>;
}
