//! The runs that are done, kept on disk so that the same command goes on from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fovea_lab::eval::translation::{Objects, Outcome};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files;

const FILE: &str = "runs.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    format: u32,
    /// A hash of their pixels.
    objects: String,
    /// By all else that decides a run.
    runs: BTreeMap<String, Outcome>,
    #[serde(skip)]
    path: PathBuf,
}

impl Ledger {
    pub fn open(folder: &Path, objects: &Objects) -> Result<Self> {
        let hash = objects.squares.iter().fold(Sha256::new(), |hash, square| hash.chain_update(square.as_raw()));
        let (path, objects) = (folder.join(FILE), format!("{:02x?}", &hash.finalize()[..8]));
        if !path.exists() {
            return Ok(Self { format: FORMAT, objects, runs: BTreeMap::new(), path });
        }
        let read = || {
            let saved: Self = serde_json::from_slice(&files::read(&path)?)?;
            ensure!(saved.format == FORMAT, "it has format {}, and this build reads {FORMAT}", saved.format);
            ensure!(saved.objects == objects, "its runs are of other objects");
            Ok(saved)
        };
        let saved = read().with_context(|| format!("cannot go on from {}; choose another --out", path.display()))?;
        Ok(Self { path, ..saved })
    }

    /// The outcome of the run of this name, which is run and kept unless it is there.
    pub fn outcome(&mut self, name: String, run: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        if let Some(outcome) = self.runs.get(&name) {
            return Ok(outcome.clone());
        }
        let outcome = run()?;
        log::info!("{name}: {}", if outcome.learnt { "learnt" } else { "did not reach 100%" });
        self.runs.insert(name, outcome.clone());
        files::write(&self.path, &serde_json::to_vec(self)?).map(|()| outcome)
    }
}
