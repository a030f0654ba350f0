//! Turns the net's answer for one glimpse into evidence of one target.

use anyhow::{Context, Result};
use ndarray::{Array2, ArrayView1, Axis};

use super::likelihood::{LikelihoodMap, class_log_odds, interpolate};
use crate::net::{Answer, Net, Target, Wanted};
use crate::picture::Picture;
use crate::retina::{Fixation, Retina};

/// Scales one cell's class logits, which swing about twice as widely as the mean that the net was trained on.
const CELL_SOFTENING: f32 = 0.45;

/// The share of a target's prior log-odds among the classes that is discounted. Someone who names one class of a
/// thousand expects it more often than that.
const PRIOR_DISCOUNT: f32 = 0.3;

/// What one glimpse says of a target.
#[derive(Clone, Debug)]
pub struct Glimpse {
    pub map: LikelihoodMap,
    /// The log-odds that the target is at the fixation itself.
    pub centred: f32,
}

impl Glimpse {
    pub fn take(net: &Net, picture: &Picture, target: &Target, retina: Retina, fixation: Fixation) -> Result<Self> {
        if let Some(map) = target.map {
            return Self::of_map(net, picture, map, retina, fixation);
        }
        let wanted = Wanted { maps: target.group_map.is_some(), logits: true, classes: true, embedding: false };
        let answer = look(net, picture, retina, fixation, wanted)?;
        let (members, others) = (target.classes.len(), answer.logits.len() - target.classes.len());
        let lift = PRIOR_DISCOUNT * (others.max(1) as f32 / members as f32).ln();
        let cell = |logits: ArrayView1<f32>| class_log_odds((&logits * CELL_SOFTENING).view(), &target.classes) + lift;
        let classes = answer.classes.map_axis(Axis(0), cell);
        let log_odds = match target.group_map {
            Some(map) => both(answer.maps.index_axis_move(Axis(0), map), &classes),
            None => classes,
        };
        let centred = class_log_odds(answer.logits.view(), &target.classes) + lift;
        Ok(Self { map: LikelihoodMap { log_odds, fixation, octaves: retina.octaves }, centred })
    }

    /// A glimpse that shows where a target is, and not whether it is of exactly the right kind.
    ///
    /// `None` for a target with no trained map of its own or of its group: a small retina cannot place it.
    pub fn quick(
        net: &Net,
        picture: &Picture,
        target: &Target,
        retina: Retina,
        fixation: Fixation,
    ) -> Result<Option<Self>> {
        target.map.or(target.group_map).map(|map| Self::of_map(net, picture, map, retina, fixation)).transpose()
    }

    fn of_map(net: &Net, picture: &Picture, map: usize, retina: Retina, fixation: Fixation) -> Result<Self> {
        let log_odds = look(net, picture, retina, fixation, Wanted::MAPS)?.maps.index_axis(Axis(0), map).to_owned();
        let map = LikelihoodMap { log_odds, fixation, octaves: retina.octaves };
        Ok(Self { centred: map.foveal(), map })
    }
}

fn look(net: &Net, picture: &Picture, retina: Retina, fixation: Fixation, wanted: Wanted) -> Result<Answer> {
    net.look(picture, retina, &[fixation], wanted)?.pop().context("the net gave no answer")
}

/// A soft minimum of a group's sharp map and the classes' coarse one: the target must satisfy both.
fn both(mut group: Array2<f32>, classes: &Array2<f32>) -> Array2<f32> {
    let (rings, wedges) = group.dim();
    for ((ring, wedge), value) in group.indexed_iter_mut() {
        let (inward, turns) = ((ring as f32 + 0.5) / rings as f32, (wedge as f32 + 0.5) / wedges as f32);
        *value = -((-*value).exp() + (-interpolate(classes.view(), inward, turns)).exp()).ln();
    }
    group
}
