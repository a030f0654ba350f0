//! Top-1 and top-5 accuracy, by where the retina looks.

use std::fmt;

use anyhow::Result;
use fovea_core::picture::Picture;
use fovea_net::Net;
use fovea_track::search::grid;
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::label::{Verdict, class_label, focus, landing, verdict};
use super::{Coverage, Search, Survey};
use crate::dataset::Sample;
use crate::statistics::Rate;
use crate::statistics::Table;

/// Gives a picture's logits, from saccades that know no label.
pub type Blind<'a> = &'a (dyn Fn(&Picture) -> Result<Array1<f32>> + Sync);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub top1: Rate,
    pub top5: Rate,
}

impl Accuracy {
    fn record(&mut self, verdict: Verdict) {
        self.top1.record(verdict.is_right());
        self.top5.record(verdict.rank < 5);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// One glimpse, at the centre: the baseline.
    pub central: Accuracy,
    /// One glimpse of the first box, in the photos that have one.
    pub focus: Accuracy,
    pub blind: Accuracy,
    /// After a search for the true label. This is no classifier's accuracy, since it was told the answer.
    pub cued: Accuracy,
}

impl Scores {
    pub(super) fn rows(&self) -> [(&'static str, Accuracy); 4] {
        [
            ("central", self.central),
            ("on the box", self.focus),
            ("blind saccades", self.blind),
            ("cued search", self.cued),
        ]
    }
}

pub fn run(net: &Net, blind: Option<Blind>, cued: Option<Search>, survey: Survey) -> Result<(Scores, Coverage)> {
    let measure = |sample: &Sample, picture: Picture| {
        let label = class_label(sample, net.metadata())?;
        let look = |view| verdict(net, &picture, view, &label);
        Ok([
            Some(look(grid::central(picture.size(), net.metadata().retinas[0]))?),
            focus(sample).map(look).transpose()?,
            blind.map(|blind| blind(&picture)).transpose()?.map(|logits| Verdict::new(logits.view(), &label)),
            cued.map(|search| look(landing(&search(&picture, &label)?)?)).transpose()?,
        ])
    };
    let mut accuracies = [Accuracy::default(); 4];
    let coverage = survey.run(measure, |verdicts| {
        accuracies
            .iter_mut()
            .zip(verdicts)
            .for_each(|(accuracy, verdict)| verdict.into_iter().for_each(|v| accuracy.record(v)));
        Ok(())
    })?;
    let [central, focus, blind, cued] = accuracies;
    Ok((Scores { central, focus, blind, cued }, coverage))
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::default();
        table.row("fixation", ["top-1", "top-5"]);
        for (name, Accuracy { top1, top5 }) in self.rows().into_iter().filter(|(_, row)| row.top1.trials > 0) {
            table.row(name, [top1, top5]);
        }
        table.fmt(f)
    }
}
