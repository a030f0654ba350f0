//! What the loop and the live view know of a series of trials: a tester's actions, and how far the series is.

use std::sync::Arc;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::logbook::Outcome;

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
    pub fn none(trial: u32) -> Self {
        Self { trial, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Ready,
    Homing,
    Running,
    Judging,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plan {
    pub trials: u32,
    /// A trial that has no lock after so many seconds ends there. One with no target always lasts that long.
    pub timeout: f64,
    /// Whether a tester starts and judges the trials.
    pub is_attended: bool,
    pub is_simulated: bool,
}

/// Where a series stands, for those who watch it.
#[derive(Clone, Debug, Serialize)]
pub struct Progress {
    pub plan: Plan,
    pub number: u32,
    pub phase: Phase,
    /// As the series would print it in JSON.
    pub tally: serde_json::Value,
    /// While a trial is judged: the target that it had, and whether it was declared to be absent.
    pub target: Option<String>,
    pub empty: bool,
    /// What came of the trial that was closed last.
    pub last: Option<String>,
    /// The frame to be judged.
    #[serde(skip)]
    pub final_frame: Option<Arc<RgbImage>>,
}
