//! Finds a target in a picture. Nothing here touches a device or a clock.

mod appearance;
mod belief;
mod classify;
mod cue;
pub mod grid;
mod likelihood;
mod saccades;
mod sighting;
mod taught;

use ndarray::Array2;

pub use self::appearance::Appearance;
pub use self::belief::{Belief, Evidence, Spot};
pub use self::classify::classify;
pub use self::cue::{Cue, Glimpse, close_up};
pub use self::likelihood::{LikelihoodMap, class_log_odds};
pub use self::saccades::{Policy, locate};
pub use self::sighting::Sighting;
pub(crate) use self::taught::best_patch;
use crate::geometry::Pixel;
use crate::net::Target;
pub use crate::net::probability;
use crate::retina::Fixation;

/// A search's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    /// The best guess, found or not.
    pub at: Pixel,
    pub found: bool,
    /// That the target is at `at`.
    pub probability: f32,
    /// Ranks answers for one target: `found` is a threshold on it.
    pub score: f32,
    /// One for each glimpse, in order.
    pub fixations: Vec<Fixation>,
    /// Log-odds, as rows and columns that span the picture evenly.
    pub likelihood: Array2<f32>,
}

impl Located {
    fn new(target: &Target, at: Pixel, score: f32, fixations: Vec<Fixation>, likelihood: Array2<f32>) -> Self {
        let found = score > target.calibration.threshold;
        Self { at, found, probability: target.calibration.probability(score), score, fixations, likelihood }
    }
}
