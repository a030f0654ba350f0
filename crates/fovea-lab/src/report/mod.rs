//! Turns logs into figures: a table, one self-contained page, JSON and CSV.

mod edits;
mod figures;
mod page;
mod plots;
mod sheets;
mod spread;
mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod verdicts;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fovea_io::file;
use fovea_robot::logbook::Log;
use fovea_robot::logbook::messages::Verdict;
use serde::Serialize;

pub use self::summary::Summary;
pub use self::verdicts::Verdicts;

/// Of the JSON.
const FORMAT: u32 = 1;

/// Runs, side by side. It prints as a table.
#[derive(Serialize)]
pub struct Report {
    format: u32,
    pub runs: Vec<Summary>,
    /// All that the files of verdicts hold, by run. The page saves them again beside its new marks.
    #[serde(skip)]
    later: Vec<(String, Verdict)>,
    #[serde(skip)]
    inputs: Vec<PathBuf>,
}

impl Report {
    /// Reads each log once. Memory grows with the trials, but not with the frames.
    pub fn new(logs: &[Log], verdicts: &Verdicts) -> Result<Self> {
        let mut runs = logs.iter().map(|log| Summary::of(log, verdicts)).collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = runs.iter().map(|run| run.name.to_lowercase()).collect();
        for run in &mut runs {
            if names.iter().filter(|name| **name == run.name.to_lowercase()).count() > 1 {
                run.label = format!("{} ({})", run.name, run.file);
            }
        }
        verdicts.check_against(&runs)?;
        let used = runs.iter().flat_map(|run| run.later.iter().map(|verdict| (run.run.clone(), verdict.clone())));
        let later = used.chain(verdicts.for_others_than(&runs)).collect();
        let inputs = logs.iter().flat_map(Log::files).chain(verdicts.files()).map(Path::to_owned).collect();
        Ok(Self { format: FORMAT, runs, later, inputs })
    }

    /// Writes `report.html`, `report.json`, `runs.csv` and `trials.csv`. Returns the page's path.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        let mut files = vec![
            (folder.join("report.json"), serde_json::to_vec_pretty(self)?),
            (folder.join("runs.csv"), sheets::runs(&self.runs)?.into()),
            (folder.join("report.html"), page::html(self)?.into()),
        ];
        let moved = self.place_trials(folder.join("trials.csv"), &mut files)?;
        for (path, _) in &files {
            self.check_not_input(path)?;
            file::check_writable(path)?;
        }
        for (path, bytes) in files {
            file::replace(&path, &bytes).with_context(|| format!("cannot write {}", path.display()))?;
        }
        moved.iter().for_each(|moved| log::info!("{moved}"));
        Ok(folder.join("report.html"))
    }

    /// Testers enter verdicts in the sheet of trials, so one that would change is copied to a numbered name first.
    /// If it is an input it stays, and the new one takes that name. Returns which happened, in words.
    fn place_trials(&self, path: PathBuf, files: &mut Vec<(PathBuf, Vec<u8>)>) -> Result<Option<String>> {
        let new = sheets::trials(&self.runs)?.into_bytes();
        if !path.is_file() {
            files.push((path, new));
            return Ok(None);
        }
        let old = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        if old == new {
            return Ok(None);
        }
        if self.check_not_input(&path).is_err() {
            let numbered = self.numbered(&path, &new)?;
            let words = format!("{} stays as it is, and the new one is {}", path.display(), numbered.display());
            files.push((numbered, new));
            return Ok(Some(words));
        }
        let numbered = self.numbered(&path, &old)?;
        let words = format!("the earlier {} is now {}", path.display(), numbered.display());
        files.extend([(numbered, old), (path, new)]);
        Ok(Some(words))
    }

    /// The first numbered name under which `bytes` replace nothing but themselves.
    fn numbered(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let is_copy =
            |name: &Path| self.check_not_input(name).is_ok() && std::fs::read(name).is_ok_and(|old| old == bytes);
        let mut names = (1..).map(|number: u32| path.with_extension(format!("{number}.csv")));
        names.find(|name| !name.exists() || is_copy(name)).context("no name is free")
    }

    fn check_not_input(&self, output: &Path) -> Result<()> {
        self.inputs.iter().try_for_each(|input| file::check_distinct(input, output))
    }
}
