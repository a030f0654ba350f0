//! Sums pointing trials up.

use std::collections::BTreeSet;
use std::fmt;

use fovea_net::ScoreCalibration;
use serde::{Deserialize, Serialize};

use super::{Trial, calibration};
use crate::eval::heat::Heat;
use crate::statistics::Table;
use crate::statistics::{Mean, Rate};

/// The shares of false alarms, in percent, at which found-and-right is given.
const ALARM_PERCENTS: [usize; 2] = [5, 1];
/// The object names that a table lists. The JSON has all.
const LISTED_NAMES: usize = 24;

/// Figures for one group of the photos that show the target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The answer is on the target, found or not.
    pub right: Rate,
    /// What always answering "the centre" scores.
    pub centre_baseline: Rate,
    /// At the model's own threshold.
    pub found_and_right: Rate,
    /// The same at each of [`Scores::thresholds`].
    pub at_thresholds: Vec<Rate>,
}

/// The lowest score above which at most `percent` of the photos without the target lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    pub percent: usize,
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub off_centre: Row,
    pub centred: Row,
    pub all: Row,
    /// Photos without the target in which it was found.
    pub false_alarms: Rate,
    /// Of the answers that were found in photos with the target: those whose box overlaps a true one by half.
    #[serde(default)]
    pub boxes: Rate,
    /// Only those that the set has enough photos without the target to place.
    pub thresholds: Vec<Threshold>,
    /// What these photos say that the target's calibration should be, if there are enough of them.
    pub calibration: Option<ScoreCalibration>,
    pub glimpses: Mean,
    pub ms: Mean,
    pub heat: Heat,
    pub top1_central: Rate,
    pub top1_after_saccade: Rate,
    /// The set's names that counted as the target.
    pub counted: BTreeSet<String>,
    pub not_counted: BTreeSet<String>,
}

/// What is kept of a photo with the target until the thresholds are known: 8 bytes.
#[derive(Clone, Copy)]
struct Outcome {
    score: f32,
    found: bool,
    right: bool,
    centred: bool,
    centre_right: bool,
}

#[derive(Default)]
pub(super) struct Tally {
    present: Vec<Outcome>,
    absent_scores: Vec<f32>,
    false_alarms: Rate,
    boxes: Rate,
    glimpses: Mean,
    ms: Mean,
    heat: Heat,
    top1: [Rate; 2],
    names: [BTreeSet<String>; 2],
}

impl Tally {
    pub fn record(&mut self, trial: Trial) {
        let Trial { score, found, .. } = trial;
        self.glimpses.record(trial.glimpses as f64);
        self.ms.record(trial.ms);
        trial.overlap.into_iter().for_each(|overlap| self.boxes.record(overlap >= 0.5));
        if let Some(judgement) = &trial.judgement {
            let super::Judgement { right, centred, centre_right, top1, .. } = *judgement;
            self.present.push(Outcome { score, found, right, centred, centre_right });
            self.heat.record(trial.grid_likelihood().view(), judgement.mask.view());
            self.top1.iter_mut().zip(top1.into_iter().flatten()).for_each(|(rate, right)| rate.record(right));
        } else {
            self.absent_scores.push(score);
            self.false_alarms.record(found);
        }
        self.names.iter_mut().zip(trial.names).for_each(|(all, names)| all.extend(names));
    }

    pub fn finish(self) -> Scores {
        let answers: Vec<_> = self.present.iter().map(|outcome| (outcome.score, outcome.right)).collect();
        let calibration = calibration::fit(&answers, &self.absent_scores);
        let thresholds = thresholds(self.absent_scores);
        let row = |centred: Option<bool>| {
            let group = || self.present.iter().filter(|outcome| centred.is_none_or(|side| side == outcome.centred));
            let rate = |hit: &dyn Fn(&Outcome) -> bool| group().map(hit).collect::<Rate>();
            let above = |threshold: &Threshold| rate(&|outcome| outcome.right && outcome.score > threshold.score);
            Row {
                right: rate(&|outcome| outcome.right),
                centre_baseline: rate(&|outcome| outcome.centre_right),
                found_and_right: rate(&|outcome| outcome.right && outcome.found),
                at_thresholds: thresholds.iter().map(above).collect(),
            }
        };
        let (off_centre, centred, all) = (row(Some(false)), row(Some(true)), row(None));
        let Self { false_alarms, boxes, glimpses, ms, heat, top1, names: [counted, not_counted], .. } = self;
        let [top1_central, top1_after_saccade] = top1;
        Scores {
            off_centre,
            centred,
            all,
            false_alarms,
            boxes,
            thresholds,
            calibration,
            glimpses,
            ms,
            heat,
            top1_central,
            top1_after_saccade,
            counted,
            not_counted,
        }
    }
}

fn thresholds(mut absent_scores: Vec<f32>) -> Vec<Threshold> {
    absent_scores.sort_by(|a, b| b.total_cmp(a));
    let place = |percent: usize| {
        let allowed = absent_scores.len() * percent / 100;
        (allowed > 0).then(|| Threshold { percent, score: absent_scores[allowed] })
    };
    ALARM_PERCENTS.into_iter().filter_map(place).collect()
}

impl Scores {
    fn answers(&self) -> Table {
        let rows = [("off-centre", &self.off_centre), ("centred", &self.centred), ("all", &self.all)];
        let mut table = Table::default();
        table.row("", rows.map(|(name, _)| name));
        table.row("answer on the target", rows.map(|(_, row)| row.right));
        table.row("  always the centre", rows.map(|(_, row)| row.centre_baseline));
        table.row("found and right", rows.map(|(_, row)| row.found_and_right));
        for (index, Threshold { percent, score }) in self.thresholds.iter().enumerate() {
            let name = format!("  at {percent}% false alarms (score > {score:.2})");
            table.row(&name, rows.map(|(_, row)| row.at_thresholds[index]));
        }
        table
    }

    fn details(&self) -> Table {
        let Heat { pointing_game, centre_baseline, filled, likelihood, .. } = &self.heat;
        let (threshold, iou) = self.heat.peak_iou();
        let mut table = Table::default();
        table.row("false alarms", [self.false_alarms]);
        table.row("boxes that overlap by half", [self.boxes]);
        if let Some(ScoreCalibration { slope, offset, threshold }) = self.calibration {
            table
                .row("fitted calibration", [format!("slope {slope:.2}, offset {offset:.2}, threshold {threshold:.2}")]);
        }
        table.row("glimpses a photo", [format!("{:.1}", self.glimpses)]);
        table.row("ms a photo", [format!("{:.1}", self.ms)]);
        table.row("pointing game, 11x11", [format!("{pointing_game}; the target fills {filled} more")]);
        table.row("  always the centre", [centre_baseline]);
        table.row("in/out likelihood ratio", [likelihood]);
        table.row("peak IoU", [format!("{iou} at a threshold of {threshold:.2}")]);
        table.row("top-1, central", [self.top1_central]);
        table.row("top-1, after the cued saccade", [self.top1_after_saccade]);
        for (title, names) in [("counted as the target", &self.counted), ("not counted", &self.not_counted)] {
            let listed = names.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            match names.len() {
                0 => {}
                1..=LISTED_NAMES => table.row(title, [listed]),
                many => table.row(title, [format!("{many} names")]),
            }
        }
        table
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.answers(), self.details())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_lets_no_more_than_its_share_through() {
        let scores = |count: u16| (0..count).map(f32::from).collect();
        let expected = [Threshold { percent: 5, score: 237.0 }, Threshold { percent: 1, score: 247.0 }];
        assert_eq!(thresholds(scores(250)), expected);
        assert_eq!(thresholds(scores(20)), [Threshold { percent: 5, score: 18.0 }]);
        assert_eq!(thresholds(scores(19)), []);
    }
}
