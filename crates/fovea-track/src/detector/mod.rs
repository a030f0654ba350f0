//! Turns glimpses into evidence of one target. The search and the gaze know a target only as a [`Detector`].

mod appearance;
mod classes;
mod likelihood;
mod map;
mod nothing;
pub(crate) mod taught;

use std::fmt::Debug;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{Answer, Net, Output, ScoreCalibration, Wanted};
use ndarray::{Array2, Array3};

pub use self::appearance::Appearance;
pub use self::classes::ClassDetector;
pub(crate) use self::classes::{class_lift, soft_minimum};
pub use self::likelihood::{LikelihoodMap, class_log_odds};
pub use self::map::MapDetector;
pub(crate) use self::nothing::Nothing;

/// Recognises one target. The same glimpse of the same picture must always give the same answer.
pub trait Detector: Debug + Send + Sync {
    /// What its log-odds mean, and from where the target counts as found.
    fn calibration(&self) -> ScoreCalibration;

    /// Where in a glimpse the target may be.
    fn glimpse(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse>;

    /// The radius of a glimpse that examines a thing of about `radius`, in a picture of `size`. Both are in pixels.
    fn close_up(&self, radius: f32, size: Size) -> f32;

    /// A [close-up](Self::close_up), whose [`Glimpse::centred`] is to decide.
    fn examine(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        self.glimpse(input, retina, fixation)
    }

    /// Places worth examining that are known without a glimpse, in no order.
    fn proposals(&self, _picture: &Picture) -> Result<Vec<Proposal>> {
        Ok(Vec::new())
    }

    /// Whether the target is a person. People stand close together, and are framed by the head.
    fn is_person(&self) -> bool {
        false
    }

    /// Whether its maps show only parts that other things share, so that nothing counts but a close-up which is
    /// fitted to the whole thing.
    fn judges_whole(&self) -> bool {
        false
    }
}

/// A picture, and the net that looks at it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub net: &'a Net,
    pub picture: &'a Picture<'a>,
    /// Whether glimpses should carry their embedding.
    pub embedding: bool,
}

/// What one glimpse says of a target.
#[derive(Clone, Debug)]
pub struct Glimpse {
    pub map: LikelihoodMap,
    /// The log-odds that the target is at the fixation itself.
    pub centred: f32,
    /// As (channel, ring, wedge), if it was asked for and the model has one.
    pub embedding: Option<Array3<f32>>,
}

/// A disc of a picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub centre: Pixel,
    pub radius: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Proposal {
    pub spot: Spot,
    /// Ranks the proposals for one picture.
    pub score: f32,
}

impl Input<'_> {
    fn answer(self, retina: Retina, fixation: Fixation, wanted: Wanted) -> Result<Answer> {
        let wanted = Wanted { embedding: self.embedding && self.net.model().has(Output::Embedding), ..wanted };
        self.net.glance(self.picture, retina, fixation, wanted)
    }
}

impl Glimpse {
    /// From the log-odds of each (ring, wedge) cell. An empty `embedding` is none.
    pub fn new(log_odds: Array2<f32>, embedding: Array3<f32>, retina: Retina, fixation: Fixation) -> Self {
        let map = LikelihoodMap { log_odds, fixation, octaves: retina.octaves };
        Self { centred: map.foveal(), map, embedding: Some(embedding).filter(|embedding| !embedding.is_empty()) }
    }
}

impl Spot {
    pub fn contains(self, place: Pixel) -> bool {
        place.distance(self.centre) <= self.radius
    }
}
