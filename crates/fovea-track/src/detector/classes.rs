//! A target that the model knows by its classes, such as `beagle` or `furniture`.

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{ScoreCalibration, Wanted};
use ndarray::{Array2, ArrayView1, Axis};

use super::likelihood::interpolate;
use super::{Detector, Glimpse, Input, MapDetector, class_log_odds};

/// All such targets share it.
const CALIBRATION: ScoreCalibration = ScoreCalibration { slope: 1.0, offset: 1.2, threshold: -1.2 };

/// Scales one cell's class logits, which swing about twice as widely as the mean that the net was trained on.
const CELL_SOFTENING: f32 = 0.45;

/// The share of a target's prior log-odds among the classes that is discounted. Someone who names one class of a
/// thousand expects it more often than that.
const PRIOR_DISCOUNT: f32 = 0.3;

/// The classes need to see all of a thing. This is a share of the picture's long side.
const CLOSE_UP: f32 = 0.35;

#[derive(Clone, Debug)]
pub struct ClassDetector {
    pub classes: Vec<usize>,
    /// The map of the closest group that it belongs to: `dog`'s for a beagle.
    pub group: Option<MapDetector>,
}

impl Detector for ClassDetector {
    fn calibration(&self) -> ScoreCalibration {
        CALIBRATION
    }

    fn glimpse(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let wanted = Wanted { maps: self.group.is_some(), logits: true, classes: true, embedding: false };
        let answer = input.answer(retina, fixation, wanted)?;
        let lift = class_lift(self.classes.len(), answer.logits.len());
        let cell = |logits: ArrayView1<f32>| class_log_odds((&logits * CELL_SOFTENING).view(), &self.classes) + lift;
        let classes = answer.classes.map_axis(Axis(0), cell);
        let log_odds = match self.group {
            Some(group) => both(answer.maps.index_axis(Axis(0), group.channel).to_owned(), &classes),
            None => classes,
        };
        let centred = class_log_odds(answer.logits.view(), &self.classes) + lift;
        Ok(Glimpse { centred, ..Glimpse::new(log_odds, answer.embedding, retina, fixation) })
    }

    fn is_person(&self) -> bool {
        self.group.is_some_and(|group| group.is_person())
    }

    fn close_up(&self, _radius: f32, size: Size) -> f32 {
        size.long_side() * CLOSE_UP
    }
}

/// The log-odds that are added for a target with so many `members` of `all` the classes.
pub(crate) fn class_lift(members: usize, all: usize) -> f32 {
    PRIOR_DISCOUNT * ((all - members).max(1) as f32 / members as f32).ln()
}

/// The log-odds that two things both hold.
pub(crate) fn soft_minimum(a: f32, b: f32) -> f32 {
    -((-a).exp() + (-b).exp()).ln()
}

/// Of a group's sharp map and the classes' coarse one: the target must satisfy both.
fn both(mut group: Array2<f32>, classes: &Array2<f32>) -> Array2<f32> {
    let (rings, wedges) = group.dim();
    for ((ring, wedge), value) in group.indexed_iter_mut() {
        let (inward, turns) = ((ring as f32 + 0.5) / rings as f32, (wedge as f32 + 0.5) / wedges as f32);
        *value = soft_minimum(*value, interpolate(classes.view(), inward, turns));
    }
    group
}
