//! A measurement with what it was taken on, as a table and as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fovea_robot::settings;
use serde::{Deserialize, Serialize};

use super::{Coverage, attacks, classify, pointing, save_figures, translation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    Pointing(Box<pointing::Scores>),
    Classify(classify::Scores),
    Attacks(attacks::Scores),
    Translation(translation::Scores),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    /// What the figures' legends call it.
    pub name: String,
    /// The data, the model and the options, in words.
    pub conditions: BTreeMap<String, String>,
    #[serde(flatten)]
    pub coverage: Coverage,
    #[serde(flatten)]
    pub results: Results,
}

impl Report {
    pub const FORMAT: u32 = 1;
    /// Its name in the folder that it is saved to.
    pub const FILE: &str = "result.json";

    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let json: serde_json::Value = serde_json::from_reader(BufReader::new(File::open(path)?))?;
            let format = json["format"].as_u64().context("it is not a result of `fovea-edge eval`")?;
            ensure!(format == u64::from(Self::FORMAT), "it has format {format}, and this build reads {}", Self::FORMAT);
            Ok(Self::deserialize(json)?)
        };
        read().with_context(|| format!("cannot read the result {}", path.display()))
    }

    /// Writes it, and its figures, into a folder.
    pub fn save(&self, folder: &Path) -> Result<()> {
        write(&folder.join(Self::FILE), &serde_json::to_string(self)?)?;
        save_figures(std::slice::from_ref(self), folder)
    }
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    settings::replace(path, text, false).with_context(|| format!("cannot write {}", path.display()))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions: Vec<_> = self.conditions.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let Coverage { measured, faulty, .. } = self.coverage;
        writeln!(f, "{}\n{measured} photos measured, {faulty} faulty. Intervals are 95%.\n", conditions.join("; "))?;
        match &self.results {
            Results::Pointing(scores) => scores.fmt(f),
            Results::Classify(scores) => scores.fmt(f),
            Results::Attacks(scores) => scores.fmt(f),
            Results::Translation(scores) => scores.fmt(f),
        }
    }
}
