//! Stands for no target at all.

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::ScoreCalibration;
use ndarray::{Array2, Array3};

use super::{Detector, Glimpse, Input};

#[derive(Clone, Copy, Debug)]
pub struct Nothing;

impl Detector for Nothing {
    fn calibration(&self) -> ScoreCalibration {
        ScoreCalibration { slope: 1.0, offset: 0.0, threshold: 0.0 }
    }

    fn glimpse(&self, _: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        Ok(Glimpse::new(Array2::from_elem((1, 1), -100.0), Array3::default((0, 0, 0)), retina, fixation))
    }

    fn close_up(&self, radius: f32, _: Size) -> f32 {
        radius
    }
}
