//! A target that the model has a map for, such as `animal` or `dog`.

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{Metadata, ScoreCalibration, Wanted};
use ndarray::Axis;

use super::{Detector, Glimpse, Input};

/// For a map that its model gives no calibration.
const UNCALIBRATED: ScoreCalibration = ScoreCalibration { slope: 1.0, offset: 0.0, threshold: 0.0 };

/// A map judges best from near by. This is a share of the picture's long side.
const CLOSE_UP: f32 = 0.2;

const PERSON: &str = "person";

#[derive(Clone, Copy, Debug)]
pub struct MapDetector {
    pub channel: usize,
    calibration: ScoreCalibration,
    is_person: bool,
}

impl MapDetector {
    pub fn new(channel: usize, model: &Metadata) -> Self {
        let name = &model.maps[channel];
        Self {
            channel,
            calibration: model.calibration.get(name).copied().unwrap_or(UNCALIBRATED),
            is_person: name == PERSON,
        }
    }

    /// `None` if the model has no map of people.
    pub fn person(model: &Metadata) -> Option<Self> {
        model.maps.iter().position(|map| map == PERSON).map(|channel| Self::new(channel, model))
    }
}

impl Detector for MapDetector {
    fn calibration(&self) -> ScoreCalibration {
        self.calibration
    }

    fn glimpse(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let answer = input.answer(retina, fixation, Wanted::MAPS)?;
        Ok(Glimpse::new(answer.maps.index_axis(Axis(0), self.channel).to_owned(), answer.embedding, retina, fixation))
    }

    fn is_person(&self) -> bool {
        self.is_person
    }

    fn close_up(&self, _radius: f32, size: Size) -> f32 {
        size.long_side() * CLOSE_UP
    }
}
