//! Turns logs into figures: a table, one self-contained page, JSON and CSV.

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
use serde::Serialize;

pub use self::summary::Summary;
pub use self::verdicts::Verdicts;
use crate::logbook::Log;
use crate::settings::file;

/// Of the JSON.
const FORMAT: u32 = 1;

/// Runs, side by side. It prints as a table.
#[derive(Serialize)]
pub struct Report {
    format: u32,
    pub runs: Vec<Summary>,
}

impl Report {
    /// Reads each log once. Memory grows with the trials, but not with the frames.
    pub fn new(logs: &[Log], verdicts: &Verdicts) -> Result<Self> {
        let runs = logs.iter().map(|log| Summary::of(log, verdicts)).collect::<Result<Vec<_>>>()?;
        verdicts.check_against(&runs)?;
        Ok(Self { format: FORMAT, runs })
    }

    /// Writes `report.html`, `report.json`, `runs.csv` and `trials.csv`. Returns the page's path.
    pub fn save(&self, folder: &Path) -> Result<PathBuf> {
        let trials = sheets::trials(&self.runs)?;
        set_aside_if_different(&folder.join("trials.csv"), &trials)?;
        let files = [
            ("report.json", serde_json::to_string_pretty(self)?),
            ("runs.csv", sheets::runs(&self.runs)?),
            ("trials.csv", trials),
            ("report.html", page::html(&self.runs)?),
        ];
        for (name, text) in files {
            let path = folder.join(name);
            file::replace(&path, &text, false).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(folder.join("report.html"))
    }
}

/// Testers enter verdicts in the sheet of trials, so one that would change is kept under a numbered name.
fn set_aside_if_different(path: &Path, text: &str) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old != text.as_bytes()) {
        let mut names = (1..).map(|number: u32| path.with_extension(format!("{number}.csv")));
        let kept = names.find(|name| !name.exists()).context("no name is free")?;
        std::fs::rename(path, &kept).with_context(|| format!("cannot set {} aside", path.display()))?;
        log::info!("the earlier {} is now {}", path.display(), kept.display());
    }
    Ok(())
}
