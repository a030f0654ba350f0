//! `fovea-train import`: a safetensors file becomes a model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fovea_core::retina::Retina;
use fovea_io::{file, text};
use fovea_net::{Metadata, ScoreCalibration};

use crate::export;
use crate::onnx::Padding;
use crate::weights::Weights;

/// The channels of the head's `maps`: any animal, then PASCAL VOC's classes.
const MAPS: &str = "animal person bird cat cow dog horse sheep aeroplane bicycle boat bottle bus car chair \
                        diningtable motorbike pottedplant sofa train tvmonitor";

const WORDNET: &str = include_str!("../../crates/fovea-track/src/target/wordnet.tsv");

/// A calibration has a few numbers for each map.
const MAX_CALIBRATION_MIB: u64 = 16;

#[derive(clap::Args)]
pub struct Import {
    /// A ResNet's weights, ours, torchvision's or timm's: a safetensors or .pth file, or hf:OWNER/NAME on Hugging Face
    weights: PathBuf,
    /// The ONNX file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// What the model looks through [default: smooth if the weights have maps, else cartesian]
    #[arg(long)]
    retina: Option<Retinas>,
    /// What lies beyond the first and last wedge [default: wrap for the smooth retinas, else zeros]
    #[arg(long)]
    padding: Option<Padding>,
    /// JSON that gives targets their slope, offset and threshold
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Retinas {
    /// The robot's three log-polar retinas
    Smooth,
    /// The paper's 224 x 224 log-polar grid
    Paper,
    /// The paper's 224 x 224 control
    Cartesian,
}

impl Retinas {
    pub fn list(self) -> Vec<Retina> {
        match self {
            Self::Smooth => vec![Retina::WIDE, Retina::NARROW, Retina::TINY],
            Self::Paper => vec![Retina::PAPER],
            Self::Cartesian => vec![Retina::CARTESIAN],
        }
    }

    /// Of an uncalibrated model that looks through these retinas.
    pub fn metadata(self, weights: &Weights) -> Metadata {
        let maps = if weights.has("maps") { maps() } else { Vec::new() };
        Metadata { retinas: self.list(), maps, classes: imagenet_classes(), calibration: BTreeMap::new() }
    }
}

impl Import {
    pub fn run(self) -> Result<()> {
        file::check_distinct(&self.weights, &self.out)?;
        let weights = Weights::load(&self.weights)?;
        let headed = weights.has("maps");
        let retinas = self.retina.unwrap_or(if headed { Retinas::Smooth } else { Retinas::Cartesian });
        let padding = self.padding.unwrap_or(if retinas == Retinas::Smooth { Padding::Wrap } else { Padding::Zeros });
        let metadata = Metadata {
            calibration: self.calibration.as_deref().map(read_calibration).transpose()?.unwrap_or_default(),
            ..retinas.metadata(&weights)
        };
        let net = export::to_net(&weights, padding, &metadata);
        export::save(&net.with_context(|| format!("cannot import {}", self.weights.display()))?, &self.out)
    }
}

pub fn maps() -> Vec<String> {
    MAPS.split(' ').map(String::from).collect()
}

/// The WordNet id of each of ImageNet's classes, in the order of the logits.
pub fn imagenet_classes() -> Vec<String> {
    let class = |line: &str| {
        let mut fields = line.split('\t');
        let id = fields.next()?.to_owned();
        Some((fields.next()?.parse::<usize>().ok()?, id))
    };
    WORDNET.lines().filter_map(class).collect::<BTreeMap<_, _>>().into_values().collect()
}

pub fn read_calibration(path: &Path) -> Result<BTreeMap<String, ScoreCalibration>> {
    let read = || anyhow::Ok(serde_json::from_str(&text::read(path, MAX_CALIBRATION_MIB)?)?);
    read().with_context(|| format!("cannot read the calibration {}", path.display()))
}
