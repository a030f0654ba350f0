//! Turns the net's answer for one glimpse into evidence of one target.

use anyhow::{Context, Result};
use ndarray::{Array2, Axis};

use super::likelihood::{LikelihoodMap, class_log_odds, interpolate};
use crate::net::{Answer, Net, Target, Wanted};
use crate::picture::Picture;
use crate::retina::{Fixation, Retina};

/// What one glimpse says of a target.
#[derive(Clone, Debug)]
pub struct Glimpse {
    pub map: LikelihoodMap,
    /// The log-odds that the thing at the fixation is of one of the target's classes.
    pub what: f32,
}

impl Glimpse {
    pub fn take(net: &Net, picture: &Picture, target: &Target, retina: Retina, fixation: Fixation) -> Result<Self> {
        let trained = target.map.or(target.group_map).is_some();
        let wanted = Wanted { maps: trained, logits: true, classes: target.map.is_none(), embedding: false };
        let answer = net.look(picture, retina, &[fixation], wanted)?.pop().context("the net gave no answer")?;
        let map = LikelihoodMap { log_odds: log_odds(&answer, target), fixation, octaves: retina.octaves };
        Ok(Self { map, what: class_log_odds(answer.logits.view(), &target.classes) })
    }

    /// How far the evidence that the target is at the fixation exceeds its threshold, in log-odds.
    pub fn margin(&self) -> f32 {
        self.map.foveal()
    }
}

fn log_odds(answer: &Answer, target: &Target) -> Array2<f32> {
    let trained = |map: usize| answer.maps.index_axis(Axis(0), map).to_owned();
    if let Some(map) = target.map {
        return trained(map);
    }
    let classes = answer.classes.map_axis(Axis(0), |logits| {
        class_log_odds((&logits * super::tune("TEMP", 0.5)).view(), &target.classes) + super::tune("CBIAS", 4.0)
    });
    let Some(mut group) = target.group_map.map(trained) else { return classes };
    // The group's map is sharp and the classes' is blurred; the target must satisfy both.
    let (rings, wedges) = group.dim();
    for ((ring, wedge), value) in group.indexed_iter_mut() {
        let (inward, turns) = ((ring as f32 + 0.5) / rings as f32, (wedge as f32 + 0.5) / wedges as f32);
        *value = -((-*value).exp() + (-interpolate(classes.view(), inward, turns)).exp()).ln();
    }
    group
}
