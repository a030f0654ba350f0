//! What a photo is labelled as, and whether the net agrees.

use anyhow::{Context, Result, ensure};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::{Metadata, Net, Wanted};
use fovea_track::detector::class_log_odds;
use fovea_track::search::Located;
use fovea_track::target::Target;
use ndarray::ArrayView1;

use crate::dataset::Sample;

/// A photo's label is its first object's name.
pub fn label(sample: &Sample, model: &Metadata) -> Result<Target> {
    let name = &sample.objects.first().context("it has no label")?.name;
    Target::resolve(name, model).context("the model does not know its label")
}

/// A label that is one of the model's classes, or a group of them.
pub fn class_label(sample: &Sample, model: &Metadata) -> Result<Target> {
    let label = label(sample, model)?;
    ensure!(!label.classes().is_empty(), "its label {:?} is none of the model's classes", label.name);
    Ok(label)
}

/// The paper's "focus" view: the disc in the smallest square around the first object's box.
pub fn focus(sample: &Sample) -> Option<Fixation> {
    let bounds = sample.objects.first()?.bounds?;
    Some(Fixation::new(bounds.centre(), (bounds.right - bounds.left).max(bounds.bottom - bounds.top) / 2.0))
}

/// How one view's logits agree with a label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// How many classes come before the label's best.
    pub rank: usize,
    pub log_odds: f32,
}

impl Verdict {
    pub fn new(logits: ArrayView1<f32>, label: &Target) -> Self {
        let best = label.classes().iter().map(|&class| logits[class]).fold(f32::MIN, f32::max);
        let ahead = |&(class, &logit): &(usize, &f32)| logit >= best && !label.classes().contains(&class);
        Self {
            rank: logits.iter().enumerate().filter(ahead).count(),
            log_odds: class_log_odds(logits, label.classes()),
        }
    }

    pub fn is_right(self) -> bool {
        self.rank == 0
    }
}

/// Classifies each view through the model's widest retina.
pub fn verdicts(net: &Net, picture: &Picture, views: &[Fixation], label: &Target) -> Result<Vec<Verdict>> {
    let answers = net.look(picture, net.metadata().retinas[0], views, Wanted { logits: true, ..Wanted::default() })?;
    Ok(answers.iter().map(|answer| Verdict::new(answer.logits.view(), label)).collect())
}

pub fn verdict(net: &Net, picture: &Picture, view: Fixation, label: &Target) -> Result<Verdict> {
    verdicts(net, picture, &[view], label)?.pop().context("the net gave no answer")
}

/// The view that a search's saccade ends on: of its fixations, the last that is nearest to its answer.
pub fn landing(located: &Located) -> Result<Fixation> {
    let distance = |fixation: &Fixation| fixation.at.distance(located.at);
    let nearest = located.fixations.iter().rev().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.copied().context("the search took no glimpse")
}
