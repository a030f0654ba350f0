//! The figures of one run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fovea_robot::logbook::messages::{Step, Trial, Verdict};
use fovea_robot::logbook::{Entry, Log};
use serde::Serialize;

use super::Verdicts;
use super::edits::Edits;
use super::spread::{Hourly, Spread};
use super::timeline::Timeline;
use crate::statistics::Rate;
use crate::trial::{Outcome, Record, Tally};

/// The most final frames that one contact sheet shows.
pub(super) const MAX_PICTURES: usize = 400;

/// Seconds after a lock for which the head is still on its way.
const SACCADE: f64 = 1.0;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// The run's own, or else its file's.
    pub name: String,
    /// The name, with the file too where runs share a name.
    #[serde(skip)]
    pub label: String,
    pub file: String,
    pub run: String,
    pub started: String,
    pub note: String,
    pub camera: String,
    pub model_sha256: String,
    pub device: String,
    pub targets: BTreeSet<String>,
    /// What is wrong with the log, and what was not used of the verdicts.
    pub faults: Vec<String>,

    #[serde(flatten)]
    pub tally: Tally,
    /// In the trials with no target.
    pub false_locks_an_hour: Option<Hourly>,
    /// In the hits.
    pub acquire_s: Spread,
    /// In the trials whose target's place is known, hits and misses alike.
    pub error_deg: Spread,

    pub seconds: f64,
    pub frames: u64,
    pub frames_a_second: Option<f64>,
    pub delay_ms: Spread,
    pub deciding_ms: Spread,

    /// These four are the model's own word, over the frames in which it steered.
    pub tracking_share: Option<f64>,
    pub locks_an_hour: Option<Hourly>,
    /// From a start or a loss to the next lock.
    pub search_s: Spread,
    /// From the axis to where the model sees the target, once the saccade is over. A fixed camera has none.
    pub lag_deg: Spread,

    pub trials: Vec<Record>,
    /// The final frames of failed and unjudged trials, as JPEG files.
    #[serde(skip)]
    pub(super) pictures: BTreeMap<u32, Vec<u8>>,
    /// What the files of verdicts changed.
    #[serde(skip)]
    pub(super) later: Vec<Verdict>,
    #[serde(skip)]
    pub(super) timeline: Timeline,
}

/// A summary in the making.
#[derive(Default)]
struct Reading<'a> {
    edits: Edits<'a>,
    /// The trial that may yet get a verdict has its final frame here.
    picture: Option<Vec<u8>>,
    /// The failed and the unjudged trials so far.
    sheets: [usize; 2],
    summary: Summary,
    has_head: bool,
    began: Option<f64>,
    last: Option<Box<Step>>,
    /// When the present search or lock began.
    since: f64,
    /// The steps that a slow disk or a lost file left out.
    missing: u64,
    steered_seconds: f64,
    tracking: Rate,
    locks: u64,
}

impl Summary {
    pub fn of(log: &Log, verdicts: &Verdicts) -> Result<Self> {
        let (header, path) = (log.header.clone(), log.path());
        let stem = || path.file_stem().unwrap_or_default().display().to_string();
        let name = if header.name.is_empty() { stem() } else { header.name.clone() };
        let (edits, has_head) =
            (Edits::new(verdicts, &header.run, &name), header.rig.limits.min != header.rig.limits.max);
        let mut reading = Reading { edits, has_head, ..Reading::default() };
        let mut faults = log.read(&mut |entry| {
            match entry {
                Entry::Step(step, _) => reading.step(step),
                Entry::Trial(trial) => reading.trial(trial)?,
                Entry::Verdict(verdict) => reading.verdict(&verdict),
                Entry::Lesson(_) | Entry::Ignored(_) => {}
            }
            Ok(())
        })?;
        faults.extend((reading.missing > 0).then(|| format!("{} frames are missing from the log", reading.missing)));
        reading.close_trial()?;
        faults.extend(reading.edits.unused());
        Ok(Self {
            label: name.clone(),
            name,
            file: path.display().to_string(),
            started: header.date(),
            run: header.run,
            note: header.note,
            camera: header.camera,
            model_sha256: header.model_sha256,
            device: header.device,
            faults,
            ..reading.finish()
        })
    }
}

impl Reading<'_> {
    fn step(&mut self, step: Box<Step>) {
        let (summary, tracking) = (&mut self.summary, step.decision.tracking);
        summary.seconds = step.time - *self.began.get_or_insert(step.time);
        summary.frames += 1;
        summary.delay_ms.extend(step.delay.map(|seconds| 1000.0 * seconds));
        summary.deciding_ms.extend([1000.0 * step.deciding]);
        if !summary.targets.contains(&step.target) {
            summary.targets.insert(step.target.clone());
        }
        let skipped = self.last.as_ref().map_or(0, |last| step.index.saturating_sub(last.index).saturating_sub(1));
        self.missing = self.missing.saturating_add(skipped);
        if step.follows {
            summary.timeline.record(summary.seconds, tracking);
            let before = self.last.take().filter(|last| last.follows && !step.first && skipped == 0);
            self.steer(&step, before.as_deref());
        }
        self.last = Some(step);
    }

    /// Takes a step in which the model steered, and the one before if it did so then too.
    fn steer(&mut self, step: &Step, before: Option<&Step>) {
        let tracking = step.decision.tracking;
        self.tracking.record(tracking);
        let Some(before) = before else {
            self.since = step.time;
            return;
        };
        self.steered_seconds += step.time - before.time;
        if tracking && !before.decision.tracking {
            self.locks += 1;
            self.summary.search_s.extend([step.time - self.since]);
        }
        if tracking != before.decision.tracking {
            self.since = step.time;
        }
        if self.has_head && tracking && step.time - self.since >= SACCADE {
            self.summary.lag_deg.extend([step.decision.bearing.degrees_to(step.head.pose)]);
        }
    }

    fn trial(&mut self, trial: Trial) -> Result<()> {
        self.close_trial()?;
        self.summary.trials.push(Record::new(&trial));
        self.picture = Some(trial.picture);
        Ok(())
    }

    /// A verdict follows its trial.
    fn verdict(&mut self, verdict: &Verdict) {
        if let Some(record) = self.summary.trials.last_mut().filter(|record| record.trial == verdict.trial) {
            record.judge(verdict);
        }
    }

    /// Gives the files of verdicts the last word, and keeps the final frame if a contact sheet will show it.
    fn close_trial(&mut self) -> Result<()> {
        let (Some(record), Some(picture)) = (self.summary.trials.last_mut(), self.picture.take()) else {
            return Ok(());
        };
        self.summary.later.extend(self.edits.apply(record)?);
        if record.is_failure() || record.is_unjudged() {
            let count = &mut self.sheets[usize::from(record.is_unjudged())];
            *count += 1;
            self.summary.pictures.extend((*count <= MAX_PICTURES).then_some((record.trial, picture)));
        }
        Ok(())
    }

    fn finish(self) -> Summary {
        let (mut summary, mut false_locks, mut empty_seconds) = (self.summary, 0, 0.0);
        for record in &summary.trials {
            summary.tally.add(record);
            match (record.verdict, record.empty) {
                (Some(Outcome::Void), _) | (None, false) => {}
                (_, true) => {
                    (false_locks, empty_seconds) =
                        (false_locks + u64::from(record.locks), empty_seconds + record.seconds)
                }
                (Some(outcome), false) => {
                    summary.acquire_s.extend(record.acquired.filter(|_| outcome == Outcome::Hit));
                    summary.error_deg.extend(record.error);
                }
            }
        }
        let periods = summary.frames.saturating_sub(1).saturating_add(self.missing) as f64;
        Summary {
            false_locks_an_hour: Hourly::new(false_locks, empty_seconds),
            frames_a_second: (summary.seconds > 0.0).then(|| periods / summary.seconds),
            tracking_share: self.tracking.value(),
            locks_an_hour: Hourly::new(self.locks, self.steered_seconds),
            ..summary
        }
    }
}
