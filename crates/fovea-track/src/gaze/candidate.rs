//! Decides over several frames whether a thing is the target.

use fovea_core::geometry::Time;
use fovea_core::retina::Fixation;
use ndarray::aview1;

use super::Direction;
use crate::detector::Appearance;

/// The radii of the glimpses that examine a candidate, in turn, in close-ups.
const RADII: [f32; 3] = [1.0, 1.5, 0.7];

/// The fewest glimpses that confirm a candidate, and the most that it gets.
const FEWEST: usize = 4;
const MOST: usize = 12;

/// The mean margin, less its standard deviation, must exceed `BAR` by `SPREAD` over the root of the glimpses.
const BAR: f32 = 0.2;
const SPREAD: f32 = 2.0;

/// The mean margin above which an unconfirmed candidate is still worth facing.
const DOUBTFUL: f32 = -0.5;

/// A margin counts for no more than this, so that a plain target is not doubted for being plainer in one glimpse.
const PLAIN: f32 = 3.5;

/// A thing that looks like the target.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    /// Fixed to the scene.
    pub direction: Direction,
    /// In pixels.
    pub radius: f32,
    /// As of its last glimpse.
    pub appearance: Option<Appearance>,
    /// Those of its glimpses.
    margins: Vec<f32>,
    /// The glimpses that it needs.
    fewest: usize,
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
    pub fn new(direction: Direction, radius: f32, failed_before: bool, now: Time) -> Self {
        let fewest = if failed_before { MOST } else { FEWEST };
        Self { direction, radius, appearance: None, margins: Vec::new(), fewest, first_seen: now }
    }

    /// Its next glimpse: a variation on its `close_up`.
    pub fn examination(&self, close_up: Fixation) -> Fixation {
        let turn = self.margins.len();
        Fixation::new(close_up.at, RADII[turn % RADII.len()] * close_up.radius).varied(turn)
    }

    pub fn margin(&self) -> f32 {
        aview1(&self.margins).mean().unwrap_or(0.0)
    }

    pub fn record(&mut self, margin: f32) {
        self.margins.push(margin.min(PLAIN));
    }

    /// A sequential test. A real target looks like one at every radius and roll, and a lookalike only at some.
    pub fn verdict(&self, now: Time) -> Verdict {
        let (glimpses, mean) = (self.margins.len(), self.margin());
        let spread = SPREAD / (glimpses as f32).sqrt();
        let is_steady = mean - aview1(&self.margins).std(0.0) - spread > BAR;
        if is_steady && glimpses >= self.fewest && now > self.first_seen {
            Verdict::Confirmed
        } else if glimpses < MOST && mean + spread > DOUBTFUL {
            Verdict::Open
        } else if mean > DOUBTFUL {
            Verdict::Doubtful
        } else {
            Verdict::Rejected
        }
    }
}
