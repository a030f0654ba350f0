//! What came of each trial, and of them all.

use std::fmt;

use fovea_robot::logbook::Outcome;
use fovea_robot::logbook::messages::{Trial, Verdict};
use serde::Serialize;

use crate::statistics::Rate;

/// A trial with its verdict. The fields are those of [`Trial`] and [`Verdict`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub trial: u32,
    pub target: String,
    pub empty: bool,
    pub began: f64,
    pub seconds: f64,
    pub acquired: Option<f64>,
    pub locks: u32,
    pub verdict: Option<Outcome>,
    pub judge: String,
    pub error: Option<f64>,
    pub note: String,
}

impl Record {
    pub fn new(trial: &Trial) -> Self {
        let Trial { number, empty, began, seconds, acquired, locks, .. } = *trial;
        let (target, judge, note) = (trial.target.clone(), String::new(), String::new());
        Self { trial: number, target, empty, began, seconds, acquired, locks, verdict: None, judge, error: None, note }
    }

    /// A verdict that gives no error or no note keeps the earlier one's.
    pub fn judge(&mut self, verdict: &Verdict) {
        (self.verdict, self.judge) = (Outcome::named(&verdict.outcome), verdict.judge.clone());
        self.error = verdict.error.or(self.error);
        if !verdict.note.is_empty() {
            self.note.clone_from(&verdict.note);
        }
    }

    /// With no target, any lock is a false alarm, and the only verdict that matters is `void`.
    pub fn result(&self) -> &'static str {
        match (self.verdict, self.empty) {
            (Some(Outcome::Void), _) => Outcome::Void.name(),
            (_, true) if self.locks > 0 => "false alarm",
            (_, true) => "no alarm",
            (verdict, false) => verdict.map_or("unjudged", Outcome::name),
        }
    }

    pub fn is_unjudged(&self) -> bool {
        !self.empty && self.verdict.is_none()
    }

    pub fn is_failure(&self) -> bool {
        if self.empty {
            self.locks > 0 && self.verdict != Some(Outcome::Void)
        } else {
            self.verdict == Some(Outcome::Miss)
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "trial {}: {}", self.trial, self.result())?;
        self.acquired.iter().try_for_each(|seconds| write!(f, ", locked after {seconds:.2} s"))?;
        self.error.iter().try_for_each(|degrees| write!(f, ", {degrees:.1}° off"))?;
        if self.note.is_empty() { Ok(()) } else { write!(f, " ({})", self.note) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// Over the judged trials with a target.
    pub success: Rate,
    /// Over the trials with none.
    pub false_alarms: Rate,
    pub unjudged: usize,
    pub void: usize,
}

impl Tally {
    pub fn add(&mut self, record: &Record) {
        match (record.verdict, record.empty) {
            (Some(Outcome::Void), _) => self.void += 1,
            (_, true) => self.false_alarms.record(record.locks > 0),
            (None, false) => self.unjudged += 1,
            (Some(outcome), false) => self.success.record(outcome == Outcome::Hit),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { success, false_alarms, unjudged, void } = self;
        write!(f, "success: {success}; false alarms: {false_alarms}; {unjudged} unjudged, {void} void")
    }
}
