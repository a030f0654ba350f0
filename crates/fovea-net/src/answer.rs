//! What a caller asks of a glimpse, and what the net answers.

use anyhow::{Context, Result, ensure};
use ndarray::{Array1, Array3, ArrayView3};

/// One of a model's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Logits,
    Maps,
    Embedding,
    Classes,
}

impl Output {
    pub const ALL: [Self; 4] = [Self::Logits, Self::Maps, Self::Embedding, Self::Classes];

    /// Its name in the ONNX file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Logits => "logits",
            Self::Maps => "maps",
            Self::Embedding => "embedding",
            Self::Classes => "classes",
        }
    }
}

/// The parts of an [`Answer`] to work out. Layers that feed only the others are skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub maps: bool,
    pub logits: bool,
    pub classes: bool,
    pub embedding: bool,
}

impl Wanted {
    pub const ALL: Self = Self { maps: true, logits: true, classes: true, embedding: true };
    pub const MAPS: Self = Self { maps: true, logits: false, classes: false, embedding: false };

    pub fn outputs(self) -> impl Iterator<Item = Output> {
        Output::ALL.into_iter().filter(move |output| match output {
            Output::Logits => self.logits,
            Output::Maps => self.maps,
            Output::Embedding => self.embedding,
            Output::Classes => self.classes,
        })
    }
}

/// Axes are (channel, ring, wedge). What was not wanted is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// The log-odds of each of [`Metadata::maps`](super::Metadata::maps), for each cell of 8 × 8 samples.
    pub maps: Array3<f32>,
    /// What is at the fixation: a logit for each of [`Metadata::classes`](super::Metadata::classes).
    pub logits: Array1<f32>,
    /// The same logits for each cell of 32 × 32 samples. Their mean is `logits`.
    pub classes: Array3<f32>,
    /// A vector for each cell of 8 × 8 samples, to match by cosine.
    pub embedding: Array3<f32>,
}

impl Answer {
    /// Takes an output as (channel, ring, wedge); the logits have one cell.
    pub(super) fn set(&mut self, output: Output, values: Array3<f32>) -> Result<()> {
        ensure!(all_finite(values.view()), "the model's {} are not numbers, so its weights are damaged", output.name());
        match output {
            Output::Maps => self.maps = values,
            Output::Embedding => self.embedding = values,
            Output::Classes => self.classes = values,
            Output::Logits => {
                let classes = values.dim().0;
                self.logits = values.into_shape_with_order(classes).context("the model's logits are not a vector")?;
            }
        }
        Ok(())
    }
}

pub(super) fn all_finite(values: ArrayView3<f32>) -> bool {
    values.fold(true, |finite, value| finite & value.is_finite())
}
