//! Decides over several frames whether a thing is the target.

use super::Direction;
use crate::geometry::{Pixel, Size, Time};
use crate::retina::Fixation;
use crate::search::tune;

/// The radii of the glimpses that examine a candidate, in turn, as shares of the picture's long side.
const RADII: [f32; 3] = [0.2, 0.3, 0.14];

/// A thing that looks like the target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    /// Fixed to the scene.
    pub direction: Direction,
    /// In pixels.
    pub radius: f32,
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

/// The `turn`th of the glimpses that examine a place.
pub(super) fn examination(at: Pixel, size: Size, turn: usize) -> Fixation {
    Fixation::new(at, RADII[turn % RADII.len()] * size.long_side()).varied(turn)
}

impl Candidate {
    pub fn new(direction: Direction, now: Time) -> Self {
        Self { direction, radius: 0.0, margins: 0.0, glimpses: 0, first_seen: now }
    }

    pub fn glimpses(&self) -> usize {
        self.glimpses
    }

    pub fn margin(&self) -> f32 {
        self.margins / self.glimpses.max(1) as f32
    }

    pub fn record(&mut self, margin: f32) {
        (self.margins, self.glimpses) = (self.margins + margin, self.glimpses + 1);
    }

    /// A sequential test: the more glimpses agree, the less their mean must exceed the bar.
    pub fn verdict(&self, now: Time) -> Verdict {
        let spread = tune("SPREAD", 1.5) / (self.glimpses as f32).sqrt();
        if self.margin() - spread > tune("BAR", 1.0) && self.glimpses >= 4 && now > self.first_seen {
            Verdict::Confirmed
        } else if self.margin() + spread < 0.0 {
            Verdict::Rejected
        } else if self.glimpses < 12 {
            Verdict::Open
        } else if self.margin() > 0.0 {
            Verdict::Doubtful
        } else {
            Verdict::Rejected
        }
    }
}
