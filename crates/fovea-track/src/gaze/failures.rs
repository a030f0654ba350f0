//! The things that were examined and were not the target, so that they neither take all the glimpses nor pass by luck.

use fovea_core::geometry::{Pixel, Time};

use super::Direction;
use super::observation::Observation;
use crate::detector::Spot;

/// Seconds for which the search keeps away from a failure, and for which it remembers it after that.
const INHIBITION: f64 = 1.0;
const MEMORY: f64 = 30.0;

/// Each verdict against a thing keeps the search away so many times longer, up to the second figure in seconds.
const BACKING_OFF: (f64, f64) = (3.0, 30.0);

const MOST_FAILURES: usize = 128;

/// The verdicts on a thing so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    /// The mean of their margins, in which the older ones fade.
    pub margin: f32,
    pub verdicts: usize,
}

impl Record {
    pub fn add(&mut self, margin: f32) {
        self.verdicts += 1;
        self.margin += (margin - self.margin) / self.verdicts.min(4) as f32;
    }
}

#[derive(Clone, Copy, Debug)]
struct Failure {
    direction: Direction,
    /// In pixels.
    radius: f32,
    /// When the search may come back.
    until: Time,
    record: Record,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Failures(Vec<Failure>);

impl Failures {
    pub fn add(&mut self, direction: Direction, radius: f32, record: Record, now: Time) {
        let seconds =
            (INHIBITION * BACKING_OFF.0.powi(record.verdicts.min(9) as i32 - 1)).clamp(INHIBITION, BACKING_OFF.1);
        self.0.retain(|failure| now - failure.until < MEMORY);
        self.0.push(Failure { direction, radius, until: now + seconds, record });
        if self.0.len() > MOST_FAILURES {
            self.0.remove(self.0.iter().position(|failure| failure.record.verdicts == 0).unwrap_or(0));
        }
    }

    fn spots(&self, frame: &Observation, least: f32) -> impl Iterator<Item = (Spot, &Failure)> {
        let remembered = self.0.iter().filter(|failure| frame.sight.time - failure.until < MEMORY);
        remembered
            .filter_map(move |it| Some((Spot { centre: frame.place(it.direction)?, radius: it.radius.max(least) }, it)))
    }

    /// Where the search is not to look. Each has at least the `least` radius.
    pub fn shunned(&self, frame: &Observation, least: f32) -> Vec<Spot> {
        self.spots(frame, least).filter(|(_, failure)| frame.sight.time < failure.until).map(|(spot, _)| spot).collect()
    }

    /// The fullest record of what has failed at a place, if anything has.
    pub fn at(&self, place: Pixel, frame: &Observation, least: f32) -> Option<Record> {
        let here = self.spots(frame, least).filter(|(spot, _)| spot.contains(place));
        here.map(|(_, failure)| failure.record).max_by_key(|record| record.verdicts)
    }

    /// Something else has come to a spot, so the verdicts on what was there no longer count.
    pub fn forget(&mut self, spot: Spot, frame: &Observation) {
        self.0.retain(|it| it.record.verdicts == 0 || frame.place(it.direction).is_none_or(|at| !spot.contains(at)));
    }
}
