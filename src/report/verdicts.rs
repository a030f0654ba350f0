//! Verdicts that were given after the run, in a CSV file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Summary;
use crate::logbook::messages::Verdict;
use crate::settings::file;
use crate::trial::Outcome;

/// By run and trial. A file with no `run` column is for one run, whichever that is.
#[derive(Debug, Default, PartialEq)]
pub struct Verdicts(BTreeMap<(String, u32), Verdict>);

impl Verdicts {
    /// Where files disagree, the later one counts.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut all = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let verdicts = file::read(path).and_then(|text| Self::parse(&text));
            all.0.extend(verdicts.with_context(|| format!("cannot use the verdicts in {}", path.display()))?.0);
        }
        Ok(all)
    }

    /// Takes commas, semicolons or tabs, and passes over whatever comes before the columns' names.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let table = [b',', b';', b'\t'].into_iter().find_map(|separator| {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
            let mut rows = reader.from_reader(text.as_bytes()).into_records();
            let columns = rows.by_ref().flatten().find_map(|names| {
                let column = |name: &str| names.iter().position(|its| its.eq_ignore_ascii_case(name));
                Some([column("run"), Some(column("trial")?), Some(column("verdict")?), column("note")])
            });
            Some((columns?, rows))
        });
        let (columns, rows) = table.context("it has no row that names the columns trial and verdict")?;
        let mut verdicts = BTreeMap::new();
        for row in rows {
            let row = row?;
            let [run, trial, word, note] = columns.map(|column| column.and_then(|at| row.get(at)).unwrap_or_default());
            if word.is_empty() {
                continue;
            }
            let trial = trial.parse().ok().with_context(|| format!("{trial:?} is not a trial's number"))?;
            let outcome =
                Outcome::named(word).with_context(|| format!("trial {trial} is {word:?}, not hit, miss or void"))?;
            let verdict = Verdict::new(trial, outcome, "tester, later", note.trim_start_matches('\''));
            let earlier = verdicts.insert((run.to_lowercase(), trial), verdict);
            ensure!(earlier.is_none_or(|it| it.outcome == outcome.name()), "trial {trial} has two different verdicts");
        }
        Ok(Self(verdicts))
    }

    /// A run's, by trial.
    pub(super) fn of(&self, run: &str) -> BTreeMap<u32, &Verdict> {
        let its_own = self.0.iter().filter(|((its, _), _)| its.is_empty() || its == run);
        its_own.map(|((_, trial), verdict)| (*trial, verdict)).collect()
    }

    /// Refuses verdicts that may have been meant for other trials. Those for other runs are only mentioned.
    pub(super) fn check_against(&self, runs: &[Summary]) -> Result<()> {
        let mut foreign = 0;
        for (run, trial) in self.0.keys() {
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
                None => foreign += 1,
            }
        }
        if foreign > 0 {
            log::warn!("{foreign} verdicts are for other runs than these, and are not used");
        }
        Ok(())
    }
}
