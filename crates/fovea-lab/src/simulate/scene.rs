//! Photos hung before the simulated head, with the ground truth that judges a gaze.

use anyhow::{Context, Result};
use fovea_core::geometry::{Bounds, Time};
use fovea_core::picture::Picture;
use fovea_robot::sim::Poster;
use fovea_track::gaze::Direction;
use fovea_track::target::Target;

use crate::dataset::Sample;

/// How wide a data set's photos usually hang, in degrees.
pub const PHOTO_WIDTH: f64 = 56.0;

#[derive(Clone, Default)]
pub struct Scene {
    pub posters: Vec<Poster>,
    /// Those of the targets, on the last poster.
    pub boxes: Vec<Bounds>,
}

impl Scene {
    /// A sample's `photo`, straight ahead and `width` degrees wide.
    pub fn of(sample: &Sample, photo: &Picture, target: &Target, width: f64) -> Result<Self> {
        let boxes = sample.objects.iter().filter(|object| target.covers(&object.name)).map(|object| object.bounds);
        let boxes = boxes.collect::<Option<_>>().context("its target has no box to judge the gaze by")?;
        Ok(Self { posters: vec![Poster::new(photo, width)], boxes })
    }

    /// Whether a direction of the world is inside a box.
    pub fn is_target(&self, direction: Direction, time: Time) -> bool {
        let place = self.posters.last().and_then(|poster| poster.place(direction, time));
        place.is_some_and(|place| self.boxes.iter().any(|bounds| bounds.contains(place)))
    }

    /// The degrees from a direction to the nearest box's middle.
    pub fn error(&self, direction: Direction, time: Time) -> Option<f64> {
        let poster = self.posters.last()?;
        self.boxes.iter().map(|bounds| poster.direction(bounds.centre(), time).degrees_to(direction)).reduce(f64::min)
    }
}
