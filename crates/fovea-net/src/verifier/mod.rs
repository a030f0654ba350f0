//! Says what is in the middle of a crop: a vision transformer, with a head for the trained maps and one for classes.
//!
//! It is about three glimpses' work, and is asked once about each thing that the search proposes.

mod layers;
mod model;
#[cfg(all(test, feature = "builtin-model", feature = "tract"))]
mod tests;
mod transformer;

use anyhow::{Context, Result, ensure};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina, Sampler};
use ndarray::{Array1, Array3, Axis};

pub use self::model::{FORMAT, VerifierMetadata, VerifierModel};
use self::transformer::Transformer;
pub use crate::int8::RoundedWeights;
use crate::{Device, Kernel, Wanted, fp32};

/// The samples along a crop's side, and along a patch's.
pub const SIDE: usize = 112;
pub const PATCH: usize = 14;
pub const PATCHES: usize = SIDE / PATCH;
/// The class token, and then the patches row by row.
pub const TOKENS: usize = 1 + PATCHES * PATCHES;
pub const WIDTH: usize = 384;
pub const HEADS: usize = 6;
pub const LAYERS: usize = 12;
/// Of layer norm.
pub const EPSILON: f32 = 1e-6;
/// An embedding joins the class token with the means of the middle 2 × 2 and 4 × 4 patches.
pub const POOLS: usize = 3;
pub const EMBEDDING: usize = POOLS * WIDTH;
/// The units between the embedding and the maps' log-odds.
pub const HIDDEN: usize = 256;
/// After the maps' log-odds come the logits that the scene's top is at the crop's top, right, bottom and left.
pub const TURNS: usize = 4;

/// The samples of one square of a picture. They outlive the picture, so another thread can judge them.
#[derive(Clone, Debug)]
pub struct Crop(Array3<f32>);

impl Crop {
    /// Turned anticlockwise by so many right angles, and then perhaps mirrored.
    pub fn arranged(&self, turns: usize, is_mirrored: bool) -> Self {
        let mut samples = self.0.view();
        for _ in 0..turns {
            samples.swap_axes(1, 2);
            samples.invert_axis(Axis(1));
        }
        if is_mirrored {
            samples.invert_axis(Axis(2));
        }
        Self(samples.as_standard_layout().into_owned())
    }
}

/// What the verifier makes of one crop.
#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    /// Standardised, so that unrelated things have a cosine near 0.
    pub embedding: Array1<f32>,
    /// For each of its maps, the log-odds that the crop's middle is on such a thing.
    pub maps: Array1<f32>,
    /// See [`TURNS`].
    pub turns: Array1<f32>,
    pub logits: Array1<f32>,
}

impl Opinion {
    fn new(embedding: Array1<f32>, maps_and_turns: Array1<f32>, logits: Array1<f32>) -> Self {
        let (maps, turns) = maps_and_turns.view().split_at(Axis(0), maps_and_turns.len() - TURNS);
        Self { embedding, maps: maps.into_owned(), turns: turns.into_owned(), logits }
    }
}

/// A [`VerifierModel`], ready to run. It always runs on the processor.
pub struct Verifier {
    model: VerifierModel,
    sampler: Sampler,
    engine: Engine,
}

enum Engine {
    Int8(Box<Transformer>),
    Fp32(fp32::Plan),
}

impl Verifier {
    pub const RETINA: Retina = Retina { rings: SIDE, wedges: SIDE, ..Retina::SQUARE };

    pub fn new(model: VerifierModel, device: Device) -> Result<Self> {
        if device != Device::Fp32 {
            return Self::with_kernel(model, Kernel::fastest());
        }
        let plan =
            fp32::Plan::new(&model.source, Self::RETINA.shape().into()).context("tract cannot run the verifier")?;
        Ok(Self { model, sampler: Sampler::new(Self::RETINA)?, engine: Engine::Fp32(plan) })
    }

    /// Every instruction set gives the same bits.
    pub fn with_kernel(model: VerifierModel, kernel: Kernel) -> Result<Self> {
        let transformer = Transformer::new(&model, kernel).context("the verifier is damaged")?;
        Ok(Self { model, sampler: Sampler::new(Self::RETINA)?, engine: Engine::Int8(transformer.into()) })
    }

    pub fn model(&self) -> &VerifierModel {
        &self.model
    }

    pub fn metadata(&self) -> &VerifierMetadata {
        &self.model.metadata
    }

    /// The square that reaches the fixation's radius to each side.
    pub fn crop(&self, picture: &Picture, fixation: Fixation) -> Crop {
        Crop(self.sampler.sample(picture, fixation))
    }

    /// It runs on this thread alone.
    pub fn judge(&self, Crop(samples): &Crop) -> Result<Opinion> {
        let plan = match &self.engine {
            Engine::Int8(transformer) => return Ok(transformer.judge(samples)),
            Engine::Fp32(plan) => plan,
        };
        let wanted = Wanted { maps: true, logits: true, embedding: true, classes: false };
        let answer = plan.infer(samples.as_slice().context("the crop is not contiguous")?, wanted)?;
        let (VerifierMetadata { maps, classes, .. }, lengths) =
            (self.metadata(), [answer.maps.len(), answer.logits.len()]);
        let fits = lengths == [maps.len() + TURNS, classes.len()] && answer.embedding.len() == EMBEDDING;
        ensure!(fits, "the verifier's outputs do not fit its metadata");
        Ok(Opinion::new(answer.embedding.into_flat(), answer.maps.into_flat(), answer.logits))
    }
}
