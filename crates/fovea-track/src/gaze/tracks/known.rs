//! An individual that has an id: when it is lost, and where it is then looked for.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel, Time};
use fovea_net::matcher::THING;

use super::association::Look;
use super::expected::WIDEST_SIDE;
use super::{AngularSize, Individual, Sighted, Track};
use crate::gaze::Direction;
use crate::gaze::observation::Observation;
use crate::gaze::periphery::Periphery;
use crate::gaze::recheck::Checks;

/// Seconds for which an unseen track goes on along its course, and the same once that has left the picture.
const COASTING: f64 = 1.5;
const LEAVING: f64 = 0.5;

/// The likeness that a new individual gains by being in an unseen track's place, from this overlap.
const IN_PLACE: (f32, f32) = (0.3, 0.4);

/// It has moved once it has gone this many of its sizes, with no rest of more than so many seconds.
const MOVED: (f64, f64) = (0.4, 1.5);

#[derive(Clone, Debug)]
pub(in crate::gaze) struct Known {
    pub id: u32,
    pub individual: Individual,
    /// `None` for one that the user chose, which need not be the target.
    pub checks: Option<Checks>,
    pub is_person: bool,
    /// Whether it has been unseen for too long to say where it is.
    pub is_lost: bool,
    /// The frames in a row that have missed it.
    pub(super) misses: usize,
    pub has_moved: bool,
    /// Where it began to stir, and when it last did.
    pub(super) stirring: Option<(Direction, Time)>,
}

impl Known {
    pub(super) fn new(id: u32, individual: Individual) -> Self {
        Self {
            id,
            individual,
            checks: None,
            is_person: false,
            is_lost: false,
            misses: 0,
            has_moved: false,
            stirring: None,
        }
    }

    /// See [`Individual::refit`]. A new box is no movement.
    pub fn refit(&mut self, bounds: Bounds, frame: &mut Observation) -> Result<()> {
        self.stirring = None;
        self.individual.refit(bounds, frame)
    }

    /// Its box must move and its pixels change: poses drift, and other things pass in front of it.
    pub fn note_movement(&mut self, periphery: &Periphery, frame: &Observation) {
        let (now, individual) = (frame.sight.time, &self.individual);
        self.stirring.take_if(|(_, last)| now - *last > MOVED.1 || individual.sighted != Sighted::Seen);
        let is_open = !self.has_moved && individual.sighted == Sighted::Seen;
        if is_open && individual.bounds(frame).is_some_and(|bounds| periphery.is_stirring(bounds)) {
            let (direction, AngularSize { width, height }) = (individual.direction(now), individual.size());
            let (origin, _) = *self.stirring.insert((self.stirring.map_or(direction, |(origin, _)| origin), now));
            self.has_moved = origin.degrees_to(direction) > MOVED.0 * (width * height).sqrt();
        }
    }

    /// The likeness of a `new` individual to this one, and more if it is where this one was predicted a moment ago.
    pub(super) fn kinship(&self, new: &Individual, frame: &Observation) -> f32 {
        let boxes = self.individual.bounds(frame).zip(new.bounds(frame)).filter(|_| !self.is_lost);
        let nearness = boxes.map_or(0.0, |(own, new)| (own.overlap(new) / IN_PLACE.1).min(1.0));
        self.individual.looks.resemblance(&new.looks)
            + IN_PLACE.0 * nearness / (1.0 + self.unseen(frame.sight.time) as f32)
    }

    pub(super) fn age(&mut self, frame: &Observation) {
        let (now, individual) = (frame.sight.time, &self.individual);
        let unseen = individual.unseen(now);
        self.misses = if individual.sighted == Sighted::Seen && unseen <= 0.0 { 0 } else { self.misses + 1 };
        let coasting = if frame.place(individual.direction(now)).is_some() { COASTING } else { LEAVING };
        // On a slow board one frame outlasts the coasting, but one miss is never a loss.
        self.is_lost = self.misses > 0
            && (self.is_lost || self.misses > 1 && unseen > coasting || individual.bounds(frame).is_none());
    }

    /// Where to look for it while it is lost: in turn where it should be, and at each part of the picture at three sizes.
    pub(super) fn sweep(&self, frame: &Observation) -> Look {
        const SCALES: [f32; 3] = [1.0, 0.65, 1.5];
        let (size, turn) = (frame.view.lens.size, self.misses / 2);
        let bounds = self.individual.bounds_at(size.centre(), frame);
        if self.misses.is_multiple_of(2) && self.individual.expected(frame).is_some() {
            return Look::Near;
        }
        let counts = |scale: f32| {
            let stride = scale * bounds.area().sqrt() * (WIDEST_SIDE as f32 / THING - 1.0);
            [size.width, size.height].map(|side| (side as f32 / stride).ceil().max(1.0) as usize)
        };
        let tiles = SCALES.map(|scale| counts(scale).iter().product::<usize>());
        let (mut tile, mut scale) = (turn % tiles.iter().sum::<usize>(), 0);
        while tile >= tiles[scale] {
            (tile, scale) = (tile - tiles[scale], scale + 1);
        }
        let (scale, [columns, rows]) = (SCALES[scale], counts(SCALES[scale]));
        let along = |index: usize, count: usize, side: u32| (index as f32 + 0.5) / count as f32 * side as f32;
        let centre = Pixel::new(along(tile % columns, columns, size.width), along(tile / columns, rows, size.height));
        Look::Afar(Bounds::around(centre, scale * bounds.width(), scale * bounds.height()))
    }

    pub(super) fn report(&self, frame: &Observation) -> Option<Track> {
        const MOMENT: f64 = 0.01;
        let Self { id, individual, .. } = self;
        let bounds = individual.bounds_in_picture(frame)?;
        let [now, soon] = [0.0, MOMENT].map(|seconds| frame.bearing(individual.ahead(seconds)));
        let bearing = frame.view.direction(bounds.centre()).bearing_near(frame.sight.head.pose);
        let (sighted, size, velocity) = (individual.sighted, individual.size(), (soon - now).per(MOMENT));
        Some(Track { id: *id, bounds, sighted, is_target: self.checks.is_some(), bearing, size, velocity })
    }

    pub fn unseen(&self, now: Time) -> f64 {
        self.individual.unseen(now)
    }
}
