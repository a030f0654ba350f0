//! The figures as CSV, for spreadsheets.

use anyhow::Result;
use fovea_robot::logbook::messages::Verdict;
use serde_json::{Value, json};

use super::Summary;
use super::spread::{Hourly, Spread};
use crate::statistics::Rate;
use crate::trial::Record;

pub(super) const TRIAL_COLUMNS: [&str; 14] = [
    "name", "run", "trial", "target", "empty", "result", "verdict", "judge", "note", "began", "seconds", "acquired",
    "locks", "error",
];

/// A row for each run. Its columns are the JSON's fields, with their parts' names joined by `_`.
pub(super) fn runs(runs: &[Summary]) -> Result<String> {
    let mut columns =
        Vec::from(["name", "file", "run", "started", "note", "camera", "model_sha256", "device"].map(String::from));
    columns.extend(
        ["targets", "faults", "seconds", "frames", "frames_a_second", "unjudged", "void", "tracking_share"]
            .map(String::from),
    );
    let groups = [
        (&["success", "false_alarms"][..], json!(Rate::default())),
        (&["false_locks_an_hour", "locks_an_hour"], json!(Hourly::new(0, 1.0))),
        (&["acquire_s", "error_deg", "delay_ms", "deciding_ms", "search_s", "lag_deg"], json!(Spread::default())),
    ];
    for (names, example) in &groups {
        let parts = || example.as_object().into_iter().flat_map(|fields| fields.keys());
        columns.extend(names.iter().flat_map(|name| parts().map(move |part| format!("{name}/{part}"))));
    }
    sheet(&columns, runs.iter().map(|run| json!(run)))
}

/// A row for each trial of every run.
pub(super) fn trials(runs: &[Summary]) -> Result<String> {
    let rows = runs.iter().flat_map(|run| run.trials.iter().map(|record| trial_row(&run.name, &run.run, record)));
    sheet(&TRIAL_COLUMNS.map(String::from), rows)
}

pub(super) fn trial_row(name: &str, run: &str, record: &Record) -> Value {
    let mut row = json!(record);
    (row["name"], row["run"], row["result"]) = (json!(name), json!(run), json!(record.result()));
    row
}

/// Verdicts, each with its run, as `--verdicts` takes them.
pub(super) fn verdicts(verdicts: &[(String, Verdict)]) -> Result<String> {
    let rows =
        verdicts.iter().map(|(run, it)| json!({"run": run, "trial": it.trial, "verdict": it.outcome, "note": it.note}));
    sheet(&["run", "trial", "verdict", "note"].map(String::from), rows)
}

/// Each column is a path into the rows.
fn sheet(columns: &[String], rows: impl Iterator<Item = Value>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|column| column.replace('/', "_")))?;
    for row in rows {
        writer.write_record(
            columns.iter().map(|column| row.pointer(&format!("/{column}")).map(cell).unwrap_or_default()),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Whether a spreadsheet would run it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// The text that a cell was made from.
pub(super) fn unescaped(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(cell)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if is_formula(text) => format!("'{text}"),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
