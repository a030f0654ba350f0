//! Decides over several frames whether a thing is the target.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Time};
use fovea_core::retina::Fixation;
use ndarray::aview1;

use super::Direction;
use super::observation::Observation;
use super::tracks::Individual;
use crate::detector::{Appearance, Glimpse, Spot};
use crate::search::{Sighting, Tuning};

/// The radii of the glimpses that examine a candidate, in turn, in close-ups.
const RADII: [f32; 3] = [1.0, 1.5, 0.7];

/// A thing that looks like the target.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    /// The matcher follows it meanwhile, so it may move far between frames.
    pub individual: Individual,
    /// From the middle of its box to the place that is examined.
    offset: nalgebra::Vector3<f64>,
    /// In pixels.
    pub radius: f32,
    /// Those of its glimpses.
    margins: Vec<f32>,
    failed_before: bool,
    first_seen: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Confirmed,
    /// Good enough for a photo, but too weak to lock on to.
    Doubtful,
    Rejected,
    Open,
}

impl Candidate {
    /// One that `failed_before` needs every glimpse: with enough tries, a lookalike would pass a short test by luck.
    pub fn new(spot: Spot, bounds: Bounds, failed_before: bool, frame: &mut Observation) -> Result<Self> {
        let (individual, first_seen) = (Individual::new(bounds, frame)?, frame.sight.time);
        let offset = frame.steady.direction(spot.centre).0 - individual.direction(first_seen).0;
        Ok(Self { individual, offset, radius: spot.radius, margins: Vec::new(), failed_before, first_seen })
    }

    /// Of the place that is examined, fixed to the scene.
    pub fn direction(&self, now: Time) -> Direction {
        Direction((self.individual.direction(now).0 + self.offset).normalize())
    }

    /// Its next glimpse: a variation on its `close_up`.
    pub fn examination(&self, close_up: Fixation) -> Fixation {
        let turn = self.margins.len();
        Fixation::new(close_up.at, RADII[turn % RADII.len()] * close_up.radius).varied(turn)
    }

    pub fn margin(&self) -> f32 {
        aview1(&self.margins).mean().unwrap_or(0.0)
    }

    /// Takes in a glimpse that was centred on it.
    pub fn record(&mut self, glimpse: &Glimpse, frame: &Observation, tuning: &Tuning) {
        self.margins.push(frame.eye.margin(glimpse.centred).min(tuning.plain));
        // Its appearance would narrow a thing that is judged whole, glimpse by glimpse, to one part.
        let appearance = Appearance::at_fixation(glimpse).filter(|_| !frame.eye.detector.judges_whole());
        let Sighting { centre, radius, .. } = Sighting::near_fixation(glimpse, self.radius, appearance.as_ref());
        let direction = frame.steady.direction(frame.eye.size().bounds().nearest(centre));
        (self.offset, self.radius) = (direction.0 - self.individual.direction(frame.sight.time).0, radius);
    }

    /// A sequential test. A real target looks like one at every radius and roll, and a lookalike only at some.
    pub fn verdict(&self, now: Time, tuning: &Tuning) -> Verdict {
        let (glimpses, mean) = (self.margins.len(), self.margin());
        let fewest = if self.failed_before { tuning.most_confirmations } else { tuning.fewest_confirmations };
        let spread = tuning.spread / (glimpses as f32).sqrt();
        let is_steady = mean - aview1(&self.margins).std(0.0) - spread > tuning.lock;
        if is_steady && glimpses >= fewest && now > self.first_seen {
            Verdict::Confirmed
        } else if glimpses < tuning.most_confirmations && mean + spread > tuning.doubtful {
            Verdict::Open
        } else if mean > tuning.doubtful {
            Verdict::Doubtful
        } else {
            Verdict::Rejected
        }
    }
}
