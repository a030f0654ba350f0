//! One frame, with the geometry that ties its pixels to the scene.

use fovea_core::geometry::{Pixel, Pose};

use super::{Direction, Sight, View};
use crate::ignore::IgnoreList;
use crate::search::Eye;
use crate::verify::Judge;

/// Where the target is in one frame, or may be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub at: Pixel,
    /// See [`Eye::margin`].
    pub margin: f32,
}

/// One frame as the acquisition and the pursuit look at it.
pub(super) struct Observation<'a> {
    pub eye: Eye<'a>,
    pub judge: &'a Judge,
    pub ignored: &'a IgnoreList,
    pub sight: &'a Sight<'a>,
    /// With directions fixed to the base.
    pub view: View,
    /// With directions fixed to the scene.
    pub steady: View,
    /// The degrees by which vibration scatters a bearing.
    pub shake: f64,
}

impl Observation<'_> {
    /// Where a direction of the scene is, if it is in the picture.
    pub fn place(&self, direction: Direction) -> Option<Pixel> {
        self.steady.pixel(direction).filter(|&at| self.view.lens.size.bounds().contains(at))
    }

    /// Whether a place in the picture is in a zone that is ignored.
    pub fn is_in_zone(&self, at: Pixel) -> bool {
        self.ignored.covers(self.view.direction(at))
    }

    /// The pose that faces a place in the picture.
    pub fn facing(&self, at: Pixel) -> Pose {
        self.view.direction(at).bearing_near(self.sight.head.pose)
    }

    /// The pose that faces a direction of the scene.
    pub fn bearing(&self, direction: Direction) -> Pose {
        direction.turned(self.view.orientation * self.steady.orientation.inverse()).bearing_near(self.sight.head.pose)
    }
}
