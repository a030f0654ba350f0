//! What the rows of a file of verdicts change in a run's trials, and which of their cells are not used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fovea_robot::logbook::Outcome;
use fovea_robot::logbook::messages::Verdict;
use serde_json::Value;

use super::verdicts::Row;
use super::{Verdicts, sheets};
use crate::trial::Record;

const JUDGE: &str = "tester, later";

/// The trials that a warning lists.
const LISTED: usize = 5;

/// The rows for one run.
#[derive(Default)]
pub(super) struct Edits<'a> {
    name: String,
    by_trial: BTreeMap<u32, Vec<&'a Row>>,
    /// The trials of each file, column and reason.
    unused: BTreeMap<(&'a Path, &'a str, &'static str), BTreeSet<u32>>,
}

impl<'a> Edits<'a> {
    pub fn new(verdicts: &'a Verdicts, run: &str, name: &str) -> Self {
        let mut edits = Self { name: name.to_owned(), ..Self::default() };
        for row in verdicts.rows.iter().filter(|row| row.run.is_empty() || row.run == run) {
            edits.by_trial.entry(row.trial).or_default().push(row);
        }
        edits
    }

    /// Takes a trial as the log has it. Returns the change, if there is one.
    pub fn apply(&mut self, record: &mut Record) -> Result<Option<Verdict>> {
        let (logged, trial) = (record.clone(), record.trial);
        let mut given: Option<(&Row, Outcome)> = None;
        for row in self.by_trial.remove(&trial).unwrap_or_default() {
            let context = || format!("cannot use the verdicts in {}", row.file.display());
            let outcome = outcome(row, &logged).with_context(context)?;
            for column in row.cells.keys() {
                if let Some(reason) = why_unused(row, column, &logged, outcome, &self.name) {
                    self.unused.entry((&row.file, column, reason)).or_default().insert(trial);
                }
            }
            if !["", &logged.note].contains(&row.cell("note")) {
                record.note = row.cell("note").to_owned();
            }
            let Some(outcome) = outcome else { continue };
            if let Some((earlier, _)) = given.replace((row, outcome)).filter(|(_, its)| *its != outcome) {
                ensure!(earlier.file != row.file, "{}: trial {trial} has two different verdicts", context());
                self.unused.entry((&earlier.file, "verdict", "a later file gives another")).or_default().insert(trial);
            }
        }
        let outcome = given.map(|(_, outcome)| outcome).filter(|&outcome| Some(outcome) != logged.verdict);
        if outcome.is_some() {
            (record.verdict, record.judge) = (outcome, JUDGE.into());
        }
        let note = if record.note == logged.note { String::new() } else { record.note.clone() };
        let change = Verdict { trial, outcome: outcome.map_or("", Outcome::name).into(), note, ..Verdict::default() };
        Ok((*record != logged).then_some(change))
    }

    /// In words.
    pub fn unused(&self) -> impl Iterator<Item = String> {
        self.unused.iter().map(|((file, column, reason), trials)| {
            let listed = trials.iter().take(LISTED).map(u32::to_string).collect::<Vec<_>>().join(", ");
            let trials = match trials.len() {
                1 => format!("trial {listed}"),
                ..=LISTED => format!("trials {listed}"),
                all => format!("trials {listed} and {} more", all - LISTED),
            };
            format!("in {}, {column:?} is not used in {trials}: {reason}", file.display())
        })
    }
}

/// `trials.csv` shows a verdict in two columns, and the one that departs from the log is the one that was edited.
/// That cannot be told where the sheet showed an earlier edit.
fn outcome(row: &Row, logged: &Record) -> Result<Option<Outcome>> {
    let showed_the_log = row.cell("judge") != JUDGE;
    let outcome = match (row.verdict, row.result()) {
        (verdict, result) if verdict == result || logged.empty && result.is_none() => verdict,
        (verdict, result) if showed_the_log && (result.is_none() || result == logged.verdict) => verdict.or(result),
        (verdict, result) if showed_the_log && (verdict.is_none() || verdict == logged.verdict) => result,
        (verdict, _) if row.cell("result").is_empty() => verdict,
        _ => bail!(
            "trial {} has the verdict {:?} and the result {:?}; make them agree",
            row.trial,
            row.cell("verdict"),
            row.cell("result")
        ),
    };
    // With no target, a hit or a miss can only take back a void.
    Ok(outcome.filter(|&outcome| !logged.empty || outcome == Outcome::Void || logged.verdict.is_some()))
}

fn why_unused(row: &Row, column: &str, logged: &Record, outcome: Option<Outcome>, name: &str) -> Option<&'static str> {
    const CLEARED: &str = "what the log holds can be changed, but not cleared";
    const NO_TARGET: &str = "a trial with no target can only be void";
    // Only in a whole trials.csv does an empty cell mean that something was taken out.
    let (cell, was_filled_in) = (row.cell(column), row.cells.contains_key("judge"));
    match column {
        "verdict" | "result" if Outcome::named(cell).is_some() => outcome.is_none().then_some(NO_TARGET),
        "verdict" => (was_filled_in && logged.verdict.is_some() && outcome == logged.verdict).then_some(CLEARED),
        "note" => (was_filled_in && cell.is_empty() && !logged.note.is_empty()).then_some(CLEARED),
        "result" => {
            let after = Record { verdict: outcome.or(logged.verdict), ..logged.clone() };
            let is_same = ["", logged.result(), after.result()].iter().any(|it| it.eq_ignore_ascii_case(cell));
            (!is_same).then_some("it is not hit, miss or void")
        }
        "judge" if cell == JUDGE => None,
        _ => match sheets::trial_row(name, &row.run, logged).get(column) {
            Some(value) => (!shows(cell, value)).then_some("only the verdict and the note can be changed"),
            None => Some("only the columns verdict, result and note are read"),
        },
    }
}

/// Allows for what a spreadsheet does to a cell that nobody edits: capitals, a decimal comma and rounding.
fn shows(cell: &str, value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            let decimals = cell.split_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len().min(9));
            let error = cell.replace(',', ".").parse().ok().zip(number.as_f64()).map(|(a, b): (f64, f64)| a - b);
            error.is_some_and(|error| error.abs() <= 0.51 / 10_f64.powi(decimals as i32))
        }
        Value::Bool(truth) => cell.eq_ignore_ascii_case(&truth.to_string()),
        other => cell == other.as_str().unwrap_or_default().trim(),
    }
}
