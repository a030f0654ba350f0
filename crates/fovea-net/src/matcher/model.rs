//! A matcher's file: standard ONNX, with two graphs that share nothing.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use prost::bytes::Bytes;

use crate::runner::Source;
use crate::{Output, model, onnx};

/// The key of the format's version, and the newest that this build reads.
pub const FORMAT: (&str, u32) = ("fovea-edge.matcher", 1);

/// Cheap to clone: clones share the file's bytes.
#[derive(Clone)]
pub struct MatcherModel {
    /// Gives the `embedding` of a crop, and its objects as `classes`.
    pub(super) encoder: Source,
    /// Gives the `maps` of a comparison.
    pub(super) decoder: Source,
}

impl MatcherModel {
    /// The matcher inside this binary.
    pub fn builtin() -> Result<Self> {
        #[cfg(feature = "builtin-model")]
        return Self::from_bytes(&include_bytes!("../../../../models/matcher.onnx")[..])
            .context("the built-in matcher is unusable");
        #[cfg(not(feature = "builtin-model"))]
        anyhow::bail!("this build has no built-in matcher")
    }

    pub fn load(path: &Path) -> Result<Self> {
        model::read(path)
            .and_then(Self::from_bytes)
            .with_context(|| format!("cannot use the matcher {}", path.display()))
    }

    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Self> {
        let file = bytes.into();
        let (graph, properties) = onnx::File::parse(&file)?;
        model::check_format(&properties, FORMAT, "matcher")?;
        let source = |outputs: &[Output]| {
            let graph = graph.before(outputs);
            ensure!(
                graph.outputs.len() == outputs.len() && graph.inputs.len() == 1,
                "it has no graph from one input to {outputs:?}"
            );
            Ok(Source { file: file.clone(), graph })
        };
        Ok(Self { encoder: source(&[Output::Embedding, Output::Classes])?, decoder: source(&[Output::Maps])? })
    }

    /// The whole ONNX file.
    pub fn bytes(&self) -> &[u8] {
        &self.encoder.file
    }
}

impl fmt::Debug for MatcherModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatcherModel").field("bytes", &self.bytes().len()).finish()
    }
}
