//! A ResNet's graph as a short list of fused steps, which our own back ends run.

mod lower;
#[cfg(test)]
pub(super) mod reference;

use anyhow::{Context, Result, ensure};
use prost::bytes::Bytes;

use super::{Output, onnx};

/// An index into a program's values. Value 0 is the glimpse, and step `n` makes value `n + 1`.
pub(super) type Value = usize;

pub(super) const GLIMPSE: Value = 0;

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    pub filters: Vec<Filter>,
    pub outputs: Vec<(Output, Value)>,
    /// Whether windows see round the circle of wedges. Otherwise they see zeros there, as beyond the rings.
    pub wraps: bool,
}

/// A convolution's weights, still in the model's file.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Filter {
    pub outputs: usize,
    pub inputs: usize,
    /// Odd.
    pub side: usize,
    /// Little-endian 16-bit floats as (output, input, ring, wedge).
    pub kernel: Bytes,
    pub bias: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    /// Only a convolution reads the glimpse.
    pub input: Value,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Conv(Conv),
    /// The largest of 3 × 3 cells, around every second cell.
    MaxPool,
    /// Channel `4c + 2i + j` of each cell becomes channel `c` of cell (i, j) in a 2 × 2 square.
    Shuffle,
    /// The mean over all cells, as one cell.
    Mean,
}

/// Convolves, adds the bias and the residual, then applies ReLU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Conv {
    pub filter: usize,
    pub stride: usize,
    pub residual: Option<Value>,
    pub relu: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub channels: usize,
    pub rings: usize,
    pub wedges: usize,
}

impl From<(usize, usize, usize)> for Shape {
    fn from((channels, rings, wedges): (usize, usize, usize)) -> Self {
        Self { channels, rings, wedges }
    }
}

impl Shape {
    pub fn cells(self) -> usize {
        self.rings * self.wedges
    }

    pub fn dim(self) -> (usize, usize, usize) {
        (self.channels, self.rings, self.wedges)
    }

    fn strided(self, stride: usize) -> Self {
        Self { rings: self.rings.div_ceil(stride), wedges: self.wedges.div_ceil(stride), ..self }
    }
}

impl Step {
    pub fn residual(&self) -> Option<Value> {
        if let Operation::Conv(conv) = self.operation { conv.residual } else { None }
    }

    pub fn reads(&self) -> impl Iterator<Item = Value> {
        std::iter::once(self.input).chain(self.residual())
    }
}

impl Program {
    /// Each step with the value that it makes.
    pub fn numbered(&self) -> impl DoubleEndedIterator<Item = (Value, &Step)> {
        self.steps.iter().enumerate().map(|(index, step)| (index + 1, step))
    }

    /// The shape of every value. Back ends rely on this having checked that the steps fit together.
    pub fn shapes(&self, input: impl Into<Shape>) -> Result<Vec<Shape>> {
        let mut shapes = vec![input.into()];
        for (value, step) in self.numbered() {
            let input = shapes[step.input];
            let (shape, fits) = match step.operation {
                Operation::Conv(conv) => {
                    let filter = &self.filters[conv.filter];
                    let shape = Shape { channels: filter.outputs, ..input.strided(conv.stride) };
                    let adds = conv.residual.is_none_or(|residual| shapes[residual] == shape);
                    (shape, adds && filter.inputs == input.channels)
                }
                Operation::MaxPool => (input.strided(2), true),
                Operation::Shuffle => {
                    let shape =
                        Shape { channels: input.channels / 4, rings: 2 * input.rings, wedges: 2 * input.wedges };
                    (shape, input.channels.is_multiple_of(4))
                }
                Operation::Mean => (Shape { rings: 1, wedges: 1, ..input }, true),
            };
            ensure!(fits, "layer {value} of the model does not fit its input of {:?}", input.dim());
            onnx::values([shape.channels, shape.rings, shape.wedges])
                .with_context(|| format!("layer {value} of the model is too large"))?;
            shapes.push(shape);
        }
        Ok(shapes)
    }

    /// The value that holds an output, if the model has it.
    pub fn output(&self, output: Output) -> Option<Value> {
        self.outputs.iter().find(|(own, _)| *own == output).map(|&(_, value)| value)
    }

    /// For each value that `outputs` depend on, the last value made from it. Outputs are used for ever.
    pub fn last_uses(&self, outputs: impl Iterator<Item = Output>) -> Vec<Option<Value>> {
        let mut last_uses = vec![None; self.steps.len() + 1];
        for value in outputs.filter_map(|output| self.output(output)) {
            last_uses[value] = Some(Value::MAX);
        }
        for (value, step) in self.numbered().rev() {
            if last_uses[value].is_some() {
                step.reads().for_each(|read| _ = last_uses[read].get_or_insert(value));
            }
        }
        last_uses
    }
}
