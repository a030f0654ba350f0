//! A verifier's file: standard ONNX. Its format fixes the architecture, so our engine takes its weights by their names.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use prost::bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::onnx::{self, DataType};
use crate::runner::Source;
use crate::{ScoreCalibration, model};

/// The key of the format's version, and the newest that this build reads.
pub const FORMAT: (&str, u32) = ("fovea-edge.verifier", 1);
const METADATA_KEY: &str = "fovea-edge.verifier.metadata";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VerifierMetadata {
    /// Named as a [`Model`](crate::Model)'s are.
    pub maps: Vec<String>,
    pub classes: Vec<String>,
    /// Of a verdict's score, by map name.
    pub calibration: BTreeMap<String, ScoreCalibration>,
}

impl VerifierMetadata {
    /// The keys and values that an ONNX file stores this under.
    pub fn properties(&self) -> Result<[(&'static str, String); 2]> {
        Ok([(METADATA_KEY, serde_json::to_string(self)?), (FORMAT.0, FORMAT.1.to_string())])
    }
}

/// Cheap to clone: clones share the file's bytes.
#[derive(Clone)]
pub struct VerifierModel {
    pub(super) metadata: VerifierMetadata,
    pub(super) source: Source,
}

impl VerifierModel {
    /// The verifier inside this binary.
    pub fn builtin() -> Result<Self> {
        #[cfg(feature = "builtin-model")]
        {
            static BUILTIN: &[u8] = include_bytes!("../../../../models/verifier.onnx");
            Self::from_bytes(BUILTIN).context("the built-in verifier is unusable")
        }
        #[cfg(not(feature = "builtin-model"))]
        anyhow::bail!("this build has no built-in verifier")
    }

    pub fn load(path: &Path) -> Result<Self> {
        model::read(path)
            .and_then(Self::from_bytes)
            .with_context(|| format!("cannot use the verifier {}", path.display()))
    }

    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        let file = bytes.into();
        let (graph, properties) = onnx::File::parse(&file)?;
        model::check_format(&properties, FORMAT, "verifier")?;
        let metadata = properties.iter().find(|property| property.key == METADATA_KEY);
        let metadata = serde_json::from_str(metadata.map_or("", |it| &it.value)).context("its metadata is damaged")?;
        Ok(Self { metadata, source: Source { file, graph } })
    }

    /// The whole ONNX file.
    pub fn bytes(&self) -> &[u8] {
        &self.source.file
    }

    pub(super) fn floats(&self, name: &str, count: usize) -> Result<Vec<f32>> {
        let bytes = self.constant(name, DataType::Float, 4 * count)?;
        let floats: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        ensure!(floats.iter().all(|value| value.is_finite()), "its {name} has values that are not numbers");
        Ok(floats)
    }

    pub(super) fn levels(&self, name: &str, count: usize) -> Result<&[i8]> {
        self.constant(name, DataType::Int8, count).map(bytemuck::cast_slice)
    }

    fn constant(&self, name: &str, kind: DataType, bytes: usize) -> Result<&[u8]> {
        let fits = |it: &&onnx::Tensor| it.name == name && it.data_type == kind as i32 && it.data.len() == bytes;
        let constant = self.source.graph.constants.iter().find(fits);
        Ok(&constant.with_context(|| format!("it has no {name} of {bytes} bytes in {kind:?}"))?.data)
    }
}

impl fmt::Debug for VerifierModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VerifierModel").field("bytes", &self.bytes().len()).finish()
    }
}
