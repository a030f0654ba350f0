//! Decides over several frames whether a thing is the target.

use super::Direction;
use crate::geometry::{Pixel, Size, Time};
use crate::retina::Fixation;
use crate::search::{Appearance, tune};

/// The radii of the glimpses that examine a candidate, in turn, in close-ups.
const RADII: [f32; 3] = [1.0, 1.5, 0.7];

/// The radius that a candidate is taken to have until it is examined, as a share of the picture's long side.
const FIRST_RADIUS: f32 = 0.07;

/// The fewest glimpses that confirm a candidate, and the most that it gets.
const FEWEST: usize = 4;
const MOST: usize = 12;

/// The mean margin must exceed `BAR` by `SPREAD` over the root of the number of glimpses.
const BAR: f32 = 0.7;
const SPREAD: f32 = 2.0;

/// A thing that looks like the target.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    /// Fixed to the scene.
    pub direction: Direction,
    /// In pixels.
    pub radius: f32,
    /// As of its last glimpse.
    pub appearance: Option<Appearance>,
    /// The sum of its glimpses' margins.
    margins: f32,
    glimpses: usize,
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
    pub fn new(direction: Direction, size: Size, now: Time) -> Self {
        Self {
            direction,
            radius: FIRST_RADIUS * size.long_side(),
            appearance: None,
            margins: 0.0,
            glimpses: 0,
            first_seen: now,
        }
    }

    /// Its next glimpse, when it is at `at` and a close-up's radius is `close_up` pixels.
    pub fn examination(&self, at: Pixel, close_up: f32) -> Fixation {
        Fixation::new(at, RADII[self.glimpses % RADII.len()] * close_up).varied(self.glimpses)
    }

    pub fn margin(&self) -> f32 {
        self.margins / self.glimpses.max(1) as f32
    }

    pub fn record(&mut self, margin: f32) {
        (self.margins, self.glimpses) = (self.margins + margin, self.glimpses + 1);
    }

    /// A sequential test: the more glimpses agree, the less their mean must exceed the bar.
    pub fn verdict(&self, now: Time) -> Verdict {
        let spread = tune("SPREAD", SPREAD) / (self.glimpses as f32).sqrt();
        if self.margin() - spread > tune("BAR", BAR) && self.glimpses >= FEWEST && now > self.first_seen {
            Verdict::Confirmed
        } else if self.margin() + spread < 0.0 {
            Verdict::Rejected
        } else if self.glimpses < MOST {
            Verdict::Open
        } else if self.margin() > 0.0 {
            Verdict::Doubtful
        } else {
            Verdict::Rejected
        }
    }
}
