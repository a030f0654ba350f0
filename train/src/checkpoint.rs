//! A training run's state, and `fovea-train export`.
//!
//! A checkpoint is a safetensors file. It holds the net under torchvision's names, so that PyTorch reads it too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fovea_io::file;
use fovea_lab::dataset::Dataset;
use fovea_net::Metadata;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use crate::onnx::Padding;
use crate::weights::Weights;
use crate::{calibration, export, files};

/// Its name in a run's folder.
pub const FILE: &str = "checkpoint.safetensors";
pub const FORMAT: u32 = 1;
pub const HEADER_KEY: &str = "fovea-train";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The steps taken.
    pub step: usize,
    /// All that decides the run's course. A run resumes only under the same.
    pub settings: serde_json::Map<String, serde_json::Value>,
    pub padding: Padding,
    pub metadata: Metadata,
}

/// The tensors include the optimiser's.
pub fn load(path: &Path) -> Result<(Header, Weights)> {
    let read = || {
        let bytes = files::read(path)?;
        let weights = Weights::parse(&bytes)?;
        let (_, file) = SafeTensors::read_metadata(&bytes)?;
        let header = file.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = header.context("it holds weights alone; `fovea-train import` makes a model of those")?;
        let header: serde_json::Value = serde_json::from_str(header)?;
        ensure!(header["format"] == FORMAT, "it has format {}, and this build reads {FORMAT}", header["format"]);
        Ok((Header::deserialize(header)?, weights))
    };
    read().with_context(|| format!("cannot read the checkpoint {}", path.display()))
}

#[derive(clap::Args)]
pub struct Export {
    /// A run's folder, or a checkpoint
    run: PathBuf,
    /// The ONNX file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Photos with boxes, which the run did not learn from, on which to fit the targets' thresholds
    #[arg(long, value_name = "DATASET")]
    check: Option<PathBuf>,
    /// Names in those photos that are animals, though WordNet's table lacks them
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "check")]
    animals: Vec<String>,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let checkpoint = if self.run.is_dir() { self.run.join(FILE) } else { self.run };
        file::check_distinct(&checkpoint, &self.out)?;
        file::check_writable(&self.out)?;
        let (Header { padding, mut metadata, .. }, weights) = load(&checkpoint)?;
        if let Some(check) = &self.check {
            metadata.calibration.clear();
            let net = export::to_net(&weights, padding, &metadata)?;
            metadata.calibration = calibration::fit(&net, Some(&Dataset::open(check, None)?), &self.animals)?;
        }
        export::save(&export::to_net(&weights, padding, &metadata)?, &self.out)
    }
}
