//! Reads the verdicts that were given after the run, from CSV files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use fovea_io::text;
use fovea_robot::logbook::Outcome;
use fovea_robot::logbook::messages::Verdict;

use super::Summary;
use super::sheets::{TRIAL_COLUMNS, unescaped};

const MAX_MIB: u64 = 16;

/// The files' rows, in order. A row with no run is for the only one, whichever that is.
#[derive(Debug, Default)]
pub struct Verdicts {
    files: Vec<PathBuf>,
    pub(super) rows: Vec<Row>,
}

#[derive(Debug)]
pub(super) struct Row {
    pub file: PathBuf,
    pub run: String,
    pub trial: u32,
    pub verdict: Option<Outcome>,
    /// By their columns' names, in lower case. Of columns that `trials.csv` lacks, only the filled cells are here.
    pub cells: BTreeMap<String, String>,
}

impl Row {
    pub fn cell(&self, column: &str) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn result(&self) -> Option<Outcome> {
        Outcome::named(self.cell("result"))
    }

    /// `None` for a row that is about no trial and judges none.
    fn parse(file: &Path, columns: &[String], row: &StringRecord) -> Result<Option<Self>> {
        let mut cells = BTreeMap::new();
        for (index, cell) in row.iter().enumerate() {
            let name = columns.get(index).filter(|name| !name.is_empty() && !cells.contains_key(*name));
            if !cell.is_empty() || name.is_some_and(|name| TRIAL_COLUMNS.contains(&name.as_str())) {
                let name = name.cloned().unwrap_or_else(|| format!("column {}", index + 1));
                cells.insert(name, unescaped(cell).to_owned());
            }
        }
        let [run, number] = ["run", "trial"].map(|column| cells.remove(column).unwrap_or_default());
        let mut row = Self { file: file.to_owned(), run: run.to_lowercase(), trial: 0, verdict: None, cells };
        // A spreadsheet may give a whole number decimals or an exponent.
        let Some(trial) = number.replace(',', ".").parse().ok().and_then(|it: f64| it.to_string().parse().ok()) else {
            ensure!(!row.says_anything() || number.eq_ignore_ascii_case("trial"), "{number:?} is not a trial's number");
            return Ok(None);
        };
        (row.trial, row.verdict) = (trial, Outcome::named(row.cell("verdict")));
        let word = row.cell("verdict");
        ensure!(word.is_empty() || row.verdict.is_some(), "trial {trial} is {word:?}, not hit, miss or void");
        Ok(Some(row))
    }

    fn says_anything(&self) -> bool {
        !self.cell("verdict").is_empty() || self.result().is_some() || !self.cell("note").is_empty()
    }
}

impl Verdicts {
    /// Where files disagree, the later one counts.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut all = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let rows = text::read(path, MAX_MIB).and_then(|text| parse(path, &text));
            let rows = rows.with_context(|| format!("cannot use the verdicts in {}", path.display()))?;
            if !rows.iter().any(Row::says_anything) {
                log::warn!("{} holds no verdict", path.display());
            }
            all.rows.extend(rows);
            all.files.push(path.to_owned());
        }
        Ok(all)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// Refuses verdicts that may have been meant for other trials. Those for other runs are only mentioned.
    pub(super) fn check_against(&self, runs: &[Summary]) -> Result<()> {
        let mut foreign = BTreeSet::new();
        for Row { run, trial, .. } in self.rows.iter().filter(|row| row.says_anything()) {
            ensure!(
                !run.is_empty() || runs.len() == 1,
                "with several logs, each verdict needs its run, as in trials.csv"
            );
            match runs.iter().find(|summary| run.is_empty() || summary.run == *run) {
                Some(Summary { trials, file, .. }) => {
                    ensure!(
                        trials.iter().any(|it| it.trial == *trial),
                        "there is a verdict for trial {trial}, but {file} has no such trial"
                    );
                }
                None => foreign.extend([(run, trial)]),
            }
        }
        if !foreign.is_empty() {
            log::warn!("{} verdicts are for other runs than these, and are not used", foreign.len());
        }
        Ok(())
    }

    /// Those of other runs that a new `verdicts.csv` must keep. A `result` can be understood only beside its log.
    pub(super) fn for_others_than(&self, runs: &[Summary]) -> Vec<(String, Verdict)> {
        let is_foreign = |row: &&Row| !row.run.is_empty() && runs.iter().all(|summary| summary.run != row.run);
        let mut latest = BTreeMap::<_, Verdict>::new();
        for row in self.rows.iter().filter(is_foreign).filter(|row| row.says_anything() && row.result().is_none()) {
            let verdict = latest.entry((&row.run, row.trial)).or_default();
            verdict.trial = row.trial;
            for (field, column) in [(&mut verdict.outcome, "verdict"), (&mut verdict.note, "note")] {
                if !row.cell(column).is_empty() {
                    *field = row.cell(column).to_owned();
                }
            }
        }
        latest.into_iter().map(|((run, _), verdict)| (run.clone(), verdict)).collect()
    }
}

/// Takes commas, semicolons, tabs or what Excel's `sep=` line names, and passes over whatever comes before the
/// columns' names.
fn parse(file: &Path, text: &str) -> Result<Vec<Row>> {
    let declared = text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let table = declared.into_iter().chain(*b",;\t").find_map(|separator| {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut rows = reader.from_reader(text.as_bytes()).into_records();
        let mut names = rows.by_ref().flatten().map(|row| row.iter().map(str::to_lowercase).collect::<Vec<_>>());
        let has = |names: &[String], column: &str| names.iter().any(|name| name == column);
        let columns = names.find(|names| has(names, "trial") && (has(names, "verdict") || has(names, "result")));
        Some((columns?, rows))
    });
    let (columns, rows) = table.context("it has no row that names the columns trial and verdict")?;
    rows.filter_map(|row| row.map_err(Into::into).and_then(|row| Row::parse(file, &columns, &row)).transpose())
        .collect()
}
