//! One individual: where in the scene it is, how large, and what it looks like.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel, Time};

use super::course::Course;
use super::expected::Expected;
use super::looks::{Claim, Looks};
use super::{AngularSize, Sighted, share_of};
use crate::gaze::observation::Observation;
use crate::gaze::{Direction, View};

/// The least width and height of a box, in pixels.
const SMALLEST: f32 = 6.0;

/// The share of a sure frame in its size: little, so that a neighbour who passes close does not swell it.
const GROWTH: f32 = 0.3;

/// The share by which each frame trims its box back to its first shape.
const ELASTICITY: f32 = 0.05;

/// How much less a sighting is trusted for its course if another track covers it.
const COVERED: f32 = 0.6;

/// Below this likeness to its first looks, a thing may have changed its shape.
const CHANGED: f32 = 0.65;

/// After so many seconds unseen, its old course says nothing of its new one.
const AFRESH: f64 = 1.5;

#[derive(Clone, Debug)]
pub(in crate::gaze) struct Individual {
    course: Course,
    /// Its width and height in radians.
    size: [f32; 2],
    pub(super) looks: Looks,
    pub sighted: Sighted,
    /// The matcher's, that it is in its box.
    pub probability: f32,
    /// Whether its first box was at the picture's edge.
    was_cut: bool,
    /// Where the last sighting put its middle.
    middle: Direction,
}

/// The radians that a pixel spans at a place, across and down.
fn pitch(view: &View, at @ Pixel { x, y }: Pixel) -> [f32; 2] {
    [Pixel::new(x + 1.0, y), Pixel::new(x, y + 1.0)].map(|next| (view.lens.ray(next) - view.lens.ray(at)).norm() as f32)
}

/// A box's direction in the scene, and its size in radians.
fn measure(bounds: Bounds, frame: &Observation) -> (Direction, [f32; 2]) {
    let [across, down] = pitch(&frame.view, bounds.centre());
    (frame.steady.direction(bounds.centre()), [bounds.width() * across, bounds.height() * down])
}

fn at_least_smallest(bounds: Bounds) -> Bounds {
    Bounds::around(bounds.centre(), bounds.width().max(SMALLEST), bounds.height().max(SMALLEST))
}

impl Individual {
    /// Whatever is in a box.
    pub fn new(bounds: Bounds, frame: &mut Observation) -> Result<Self> {
        let bounds = at_least_smallest(bounds);
        Ok(Self::with_looks(bounds, Looks::learn(bounds, &mut frame.eye)?, frame))
    }

    /// The same, when only the matcher will ever look for it.
    pub fn chosen(bounds: Bounds, frame: &mut Observation) -> Result<Self> {
        let mut individual = Self::new(bounds, frame)?;
        individual.looks.learn_turns(at_least_smallest(bounds), &frame.eye)?;
        Ok(individual)
    }

    pub(super) fn with_looks(bounds: Bounds, looks: Looks, frame: &Observation) -> Self {
        let (middle, size) = measure(bounds, frame);
        let course = Course::new(middle, f64::from(size[0] * size[1]).sqrt(), frame.sight.time);
        let margins = Bounds::around(bounds.centre(), 1.3 * bounds.width(), 1.1 * bounds.height());
        let was_cut = margins.share_within(frame.view.lens.size.bounds()) < 0.999;
        Self { course, size, looks, sighted: Sighted::Seen, probability: 1.0, was_cut, middle }
    }

    /// The root of its area, in radians.
    fn span(&self) -> f64 {
        f64::from(self.size[0] * self.size[1]).sqrt()
    }

    pub fn size(&self) -> AngularSize {
        let [width, height] = self.size.map(|radians| f64::from(radians).to_degrees());
        AngularSize { width, height }
    }

    /// How like its first looks it still is, up to 1.
    pub fn constancy(&self) -> f32 {
        self.looks.constancy
    }

    /// Whether a much larger box could be its own. If not, that box has taken in a neighbour.
    pub fn may_be_part(&self) -> bool {
        self.was_cut || self.constancy() < CHANGED
    }

    /// Seconds since it was last seen.
    pub fn unseen(&self, now: Time) -> f64 {
        now - self.course.time
    }

    /// Fixed to the scene.
    pub fn direction(&self, now: Time) -> Direction {
        if self.course.time == now { self.middle } else { self.course.direction(now) }
    }

    /// See [`Course::ahead`].
    pub fn ahead(&self, seconds: f64) -> Direction {
        self.course.ahead(seconds)
    }

    /// Its box, seen or predicted. `None` if none of it is in the picture.
    pub fn bounds(&self, frame: &Observation) -> Option<Bounds> {
        let bounds = self.bounds_at(frame.steady.pixel(self.direction(frame.sight.time))?, frame);
        (bounds.within(frame.view.lens.size.bounds()).area() > 0.0).then_some(bounds)
    }

    /// The part of that box which is in the picture.
    pub fn bounds_in_picture(&self, frame: &Observation) -> Option<Bounds> {
        Some(self.bounds(frame)?.within(frame.view.lens.size.bounds()))
    }

    pub(super) fn bounds_at(&self, at: Pixel, frame: &Observation) -> Bounds {
        let size = frame.view.lens.size;
        let [across, down] = pitch(&frame.view, size.bounds().nearest(at));
        let side = |radians: f32, pitch: f32| (radians / pitch).min(1.5 * size.long_side());
        at_least_smallest(Bounds::around(at, side(self.size[0], across), side(self.size[1], down)))
    }

    /// A thing that would be just outside the picture is expected at its edge.
    pub(super) fn expected(&self, frame: &Observation) -> Option<Expected> {
        let (now, picture) = (frame.sight.time, frame.view.lens.size.bounds());
        let at = frame.steady.pixel(self.course.direction(now))?;
        let bounds = self.bounds_at(picture.nearest(at), frame);
        let (size, last) =
            (bounds.area().sqrt(), picture.nearest(frame.steady.pixel(self.course.last()).unwrap_or(at)));
        let doubt = size * (self.course.doubt(self.span(), now).hypot(frame.shake.to_radians()) / self.span()) as f32;
        (at.distance(bounds.centre()) < size + doubt).then_some(Expected { bounds, doubt, last })
    }

    /// Takes in a sighting, which may not be `clear` of other tracks.
    pub(super) fn see(&mut self, claim: &Claim, is_clear: bool, frame: &Observation) {
        let (now, probability) = (frame.sight.time, claim.found.probability);
        let (seconds, (middle, size)) = (self.unseen(now), measure(claim.found.bounds, frame));
        self.looks.see(claim, is_clear, seconds);
        let growth = if claim.turn.is_some() { 1.0 } else { share_of(GROWTH * probability, seconds) };
        let [width, height] = [0, 1].map(|axis| self.size[axis] * (size[axis] / self.size[axis]).powf(growth));
        let stretch = (self.looks.aspect * height / width).powf(share_of(ELASTICITY, seconds));
        self.size = [width * stretch.min(1.0), height / stretch.max(1.0)];
        if seconds > AFRESH {
            self.course = Course::new(middle, self.span(), now);
        }
        self.course.update(middle, self.span(), f64::from(probability * if is_clear { 1.0 } else { COVERED }), now);
        (self.sighted, self.probability, self.middle) = (Sighted::Seen, probability, middle);
    }

    /// Gives it the box of the whole object, and learns that afresh.
    pub fn refit(&mut self, bounds: Bounds, frame: &mut Observation) -> Result<()> {
        let (now, fresh) = (frame.sight.time, Self::new(bounds, frame)?);
        self.course.shift(self.direction(now), fresh.middle, now);
        *self = Self { course: self.course, ..fresh };
        self.looks.is_whole = true;
        Ok(())
    }
}
