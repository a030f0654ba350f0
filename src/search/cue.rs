//! Turns the net's answer for one glimpse into evidence of one target.

use anyhow::Result;
use ndarray::{Array2, Array3, ArrayView1, Axis};

use super::Appearance;
use super::likelihood::{LikelihoodMap, class_log_odds, interpolate};
use crate::geometry::Size;
use crate::net::template::Impression;
use crate::net::{Answer, Net, Output, Target, Wanted};
use crate::picture::Picture;
use crate::retina::{Fixation, Retina};

/// Scales one cell's class logits, which swing about twice as widely as the mean that the net was trained on.
const CELL_SOFTENING: f32 = 0.45;

/// The share of a target's prior log-odds among the classes that is discounted. Someone who names one class of a
/// thousand expects it more often than that.
const PRIOR_DISCOUNT: f32 = 0.3;

/// The cosine with a target's appearance that is even odds, and the log-odds for each unit beyond it.
const ALIKE: f32 = 0.6;
const LIKENESS: f32 = 12.0;

/// A taught target is judged from this many of its own radii, and from no less than this share of the long side.
const FITTED: f32 = 3.4;
const CLOSEST: f32 = 0.05;

/// The radius of a glimpse that checks a thing of about `radius`, in a picture of `size`. Both radii are in pixels.
pub fn close_up(target: &Target, radius: f32, size: Size) -> f32 {
    let long_side = size.long_side();
    if target.is_taught() {
        return (FITTED * (radius / long_side)).clamp(CLOSEST, 1.0) * long_side;
    }
    // A map judges best from near by, but the classes need to see all of a thing.
    long_side * if target.map.is_some() { 0.2 } else { 0.35 }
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

/// A net that looks at one picture for one target.
#[derive(Clone, Copy)]
pub struct Cue<'a> {
    pub net: &'a Net,
    pub picture: &'a Picture<'a>,
    pub target: &'a Target,
    /// Whether glimpses should carry their embedding.
    pub embedding: bool,
}

impl Cue<'_> {
    pub fn glimpse(self, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let target = self.target;
        if let Some(map) = target.map {
            return self.trained(map, retina, fixation);
        }
        if let Some(template) = target.template() {
            let impression = Impression::take(self.net, self.picture, retina, fixation)?;
            return Ok(Glimpse::new(template.compare(&impression).map(), impression.answer, retina, fixation));
        }
        let wanted = Wanted { maps: target.group_map.is_some(), logits: true, classes: true, embedding: false };
        let answer = self.look(retina, fixation, wanted)?;
        let (members, others) = (target.classes.len(), answer.logits.len() - target.classes.len());
        let lift = PRIOR_DISCOUNT * (others.max(1) as f32 / members as f32).ln();
        let cell = |logits: ArrayView1<f32>| class_log_odds((&logits * CELL_SOFTENING).view(), &target.classes) + lift;
        let classes = answer.classes.map_axis(Axis(0), cell);
        let log_odds = match target.group_map {
            Some(map) => both(answer.maps.index_axis(Axis(0), map).to_owned(), &classes),
            None => classes,
        };
        let centred = class_log_odds(answer.logits.view(), &target.classes) + lift;
        Ok(Glimpse { centred, ..Glimpse::new(log_odds, answer, retina, fixation) })
    }

    /// A glimpse whose `centred` is to decide. For a taught target that takes more than its map, and a [`close_up`].
    pub fn examine(self, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let Some(template) = self.target.template() else { return self.glimpse(retina, fixation) };
        let impression = Impression::take(self.net, self.picture, retina, fixation)?;
        let comparison = template.compare(&impression);
        let (map, centred) = (comparison.map(), comparison.verdict(self.picture, fixation.radius / FITTED)?);
        Ok(Glimpse { centred, ..Glimpse::new(map, impression.answer, retina, fixation) })
    }

    /// A glimpse for a retina too small to classify with. It shows where a found target has gone, by the map of its
    /// kind or else by its `appearance`, and not whether it is of exactly the right class.
    pub fn follow(self, appearance: &Appearance, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        if let Some(map) = self.target.map.or(self.target.group_map) {
            return self.trained(map, retina, fixation);
        }
        let answer = Self { embedding: true, ..self }.look(retina, fixation, Wanted::default())?;
        let log_odds = (appearance.likeness(answer.embedding.view()) - ALIKE) * LIKENESS;
        Ok(Glimpse::new(log_odds, answer, retina, fixation))
    }

    fn trained(self, map: usize, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let answer = self.look(retina, fixation, Wanted::MAPS)?;
        Ok(Glimpse::new(answer.maps.index_axis(Axis(0), map).to_owned(), answer, retina, fixation))
    }

    fn look(self, retina: Retina, fixation: Fixation, wanted: Wanted) -> Result<Answer> {
        let wanted = Wanted { embedding: self.embedding && self.net.model().has(Output::Embedding), ..wanted };
        self.net.glance(self.picture, retina, fixation, wanted)
    }
}

impl Glimpse {
    fn new(log_odds: Array2<f32>, answer: Answer, retina: Retina, fixation: Fixation) -> Self {
        let map = LikelihoodMap { log_odds, fixation, octaves: retina.octaves };
        Self { centred: map.foveal(), map, embedding: Some(answer.embedding).filter(|embedding| !embedding.is_empty()) }
    }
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
