//! The reference back end: tract in 32-bit floats. It runs any graph that tract knows.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use ndarray::Array3;
use tract_onnx::prelude::*;

use super::program::Shape;
use super::runner::Source;
use super::{Answer, Output, Wanted, onnx};

pub(super) fn check_built() -> Result<()> {
    Ok(())
}

/// A graph, optimised for one shape of input.
pub(super) struct Plan {
    plan: Arc<TypedRunnableModel>,
    outputs: Vec<Output>,
    input: [usize; 4],
}

impl Plan {
    pub fn new(Source { file, graph }: &Source, input: Shape) -> Result<Self> {
        let outputs: Vec<_> = Output::ALL.into_iter().filter(|&output| graph.has(output)).collect();
        let input = [1, input.channels, input.rings, input.wedges];
        let plan = without_panic(|| {
            let typed = tract_onnx::onnx()
                .with_ignore_output_shapes(true)
                .with_ignore_value_info(true)
                .model_for_read(&mut &file[..])?
                .with_input_names(graph.inputs.iter().map(|port| &port.name))?
                .with_input_fact(0, f32::fact(input).into())?
                .with_outputs_by_name(outputs.iter().map(|output| output.name()))?
                .into_typed()?;
            check_sizes(&typed)?;
            typed.into_optimized()?.into_runnable()
        })?;
        Ok(Self { plan, outputs, input })
    }

    pub fn infer(&self, glimpse: &[f32], wanted: Wanted) -> Result<Answer> {
        let tensors = without_panic(|| self.plan.run(tvec![Tensor::from_shape(&self.input, glimpse)?.into()]))?;
        let mut answer = Answer::default();
        for (&output, tensor) in self.outputs.iter().zip(tensors) {
            if wanted.outputs().any(|other| other == output) {
                let shape = match *tensor.shape() {
                    [1, channels] => (channels, 1, 1),
                    [1, channels, rings, wedges] => (channels, rings, wedges),
                    ref shape => bail!("the model's {} have the shape {shape:?}", output.name()),
                };
                let values = tensor.to_plain_array_view::<f32>()?.iter().copied().collect();
                answer.set(output, Array3::from_shape_vec(shape, values)?)?;
            }
        }
        Ok(answer)
    }
}

/// A layer that cannot be allocated would abort the program.
fn check_sizes(model: &TypedModel) -> Result<()> {
    for node in model.nodes() {
        for output in &node.outputs {
            let sides = output.fact.shape.iter().filter_map(|side| side.as_i64());
            onnx::values(sides.map(|side| usize::try_from(side).unwrap_or(usize::MAX)))
                .with_context(|| format!("the layer {} is too large", node.name))?;
        }
    }
    Ok(())
}

/// tract asserts, rather than checks, that a node's attributes fit its inputs.
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| bail!("its graph is damaged"))
}
