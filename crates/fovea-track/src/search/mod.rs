//! Finds a target in a picture. Nothing here touches a device or a clock.

mod belief;
mod classify;
mod eye;
pub mod grid;
mod saccades;
mod sighting;
mod taught;

use fovea_core::geometry::Pixel;
use fovea_core::retina::Fixation;
use ndarray::Array2;

pub(crate) use self::belief::{Belief, Evidence};
pub use self::classify::classify;
pub(crate) use self::eye::Eye;
pub use self::saccades::{Policy, locate};
pub use self::sighting::Sighting;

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
    fn new(eye: Eye, at: Pixel, score: f32, belief: &Belief) -> Self {
        let calibration = eye.detector.calibration();
        let (found, probability) = (score > calibration.threshold, calibration.probability(score));
        Self { at, found, probability, score, fixations: eye.fixations, likelihood: belief.log_odds() }
    }
}
