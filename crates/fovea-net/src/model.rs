//! A model: one standard ONNX file, whose metadata says which retinas it serves and what its outputs mean.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fovea_core::retina::Retina;
use prost::bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::runner::Source;
use super::{Output, onnx};

/// The newest format that this build reads, and the one that it writes.
const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "fovea-edge.format";
const METADATA_KEY: &str = "fovea-edge.metadata";

/// A ResNet-101 in fp32 has 180 MB.
const MAX_BYTES: u64 = 1 << 30;

/// Turns a map's log-odds into a probability, and says when its target counts as found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoreCalibration {
    pub slope: f32,
    pub offset: f32,
    pub threshold: f32,
}

impl ScoreCalibration {
    pub fn probability(self, score: f32) -> f32 {
        probability(self.slope * score + self.offset)
    }

    /// With its threshold at a probability.
    pub fn found_above(self, probability: f32) -> Result<Self> {
        ensure!(probability > 0.0 && probability < 1.0, "a threshold is above 0 and below 1, not {probability}");
        Ok(Self { threshold: ((probability / (1.0 - probability)).ln() - self.offset) / self.slope, ..self })
    }
}

pub fn probability(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// Widest first. Never empty in a [`Model`].
    pub retinas: Vec<Retina>,
    /// The name of each channel of `maps`. A plain classifier has none.
    pub maps: Vec<String>,
    /// The name of each logit: its WordNet id, for ImageNet's classes.
    pub classes: Vec<String>,
    /// By map name.
    pub calibration: BTreeMap<String, ScoreCalibration>,
}

impl Metadata {
    pub fn smallest_retina(&self) -> Retina {
        self.retinas[self.retinas.len() - 1]
    }

    /// The keys and values that an ONNX file stores this under.
    pub fn properties(&self) -> Result<[(&'static str, String); 2]> {
        self.check()?;
        Ok([(FORMAT_KEY, FORMAT.to_string()), (METADATA_KEY, serde_json::to_string(self)?)])
    }

    fn from_properties(properties: &[onnx::Property]) -> Result<Self> {
        let value = |key: &str| {
            let property = properties.iter().find(|property| property.key == key).with_context(|| {
                format!(
                    "it is ONNX without the metadata {key}, so it is another program's model or is cut short; \
                     `fovea-train import` makes one of ours"
                )
            });
            property.map(|property| property.value.as_str())
        };
        let format: u32 = value(FORMAT_KEY)?.parse().context("its format version is not a number")?;
        ensure!(format <= FORMAT, "it has format version {format}, and this build reads {FORMAT}; update fovea-edge");
        let metadata: Self = serde_json::from_str(value(METADATA_KEY)?).context("its metadata is damaged")?;
        metadata.check()?;
        Ok(metadata)
    }

    fn check(&self) -> Result<()> {
        ensure!(!self.retinas.is_empty(), "the model names no retina");
        ensure!(!self.classes.is_empty(), "the model names no class");
        self.retinas.iter().try_for_each(|retina| retina.check())
    }
}

/// Cheap to clone: clones share the file's bytes.
#[derive(Clone)]
pub struct Model {
    metadata: Metadata,
    pub(super) source: Source,
}

impl Model {
    /// The model inside this binary.
    #[cfg(feature = "builtin-model")]
    pub fn builtin() -> Result<Self> {
        static BUILTIN: &[u8] = include_bytes!("../../../models/fovea.onnx");
        Self::from_bytes(BUILTIN).context("the built-in model is unusable")
    }

    pub fn load(path: &Path) -> Result<Self> {
        read(path).and_then(Self::from_bytes).with_context(|| format!("cannot use the model {}", path.display()))
    }

    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        let file = bytes.into();
        let (graph, properties) = onnx::File::parse(&file)?;
        let metadata = Metadata::from_properties(&properties)?;
        ensure!(graph.inputs.len() == 1, "its graph has {} inputs, not one glimpse", graph.inputs.len());
        let model = Self { metadata, source: Source { file, graph } };
        ensure!(model.has(Output::Logits), "its graph has no output named logits");
        ensure!(model.has(Output::Maps) != model.metadata.maps.is_empty(), "its graph and metadata disagree on maps");
        Ok(model)
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The whole ONNX file.
    pub fn bytes(&self) -> &[u8] {
        &self.source.file
    }

    pub fn has(&self, output: Output) -> bool {
        self.source.graph.has(output)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("bytes", &self.bytes().len()).field("retinas", &self.metadata.retinas).finish()
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    // Asked before opening, since opening a pipe would wait for its writer.
    let file = path.metadata()?;
    ensure!(file.is_file(), "it is not a file");
    ensure!(file.len() <= MAX_BYTES, "it has {} bytes, and the limit is 1 GiB", file.len());
    Ok(std::fs::read(path)?)
}

/// Fails unless a file has the `key` of its `kind` of model, with a version up to the `newest`.
pub(super) fn check_format(properties: &[onnx::Property], (key, newest): (&str, u32), kind: &str) -> Result<()> {
    let format = properties.iter().find(|property| property.key == key);
    let format = format
        .with_context(|| format!("it is another kind of model, or is cut short; `fovea-train {kind}` makes one"))?;
    let format: u32 = format.value.parse().context("its format version is not a number")?;
    ensure!(format <= newest, "it has format version {format}, and this build reads {newest}; update fovea-edge");
    Ok(())
}
