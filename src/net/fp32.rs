//! The reference back end: tract in 32-bit floats. It runs any graph that tract knows.

use std::sync::Arc;

use anyhow::{Result, bail};
use ndarray::Array3;
use tract_onnx::prelude::*;

use super::{Answer, Model, Output, Wanted};
use crate::retina::Retina;

/// The model, optimised for one retina's shape.
pub(super) struct Plan {
    plan: Arc<TypedRunnableModel>,
    outputs: Vec<Output>,
    input: [usize; 4],
}

impl Plan {
    pub fn new(model: &Model, retina: Retina) -> Result<Self> {
        let outputs: Vec<_> = Output::ALL.into_iter().filter(|&output| model.has(output)).collect();
        let input = [1, 3, retina.rings, retina.wedges];
        let plan = tract_onnx::onnx()
            .with_ignore_output_shapes(true)
            .with_ignore_value_info(true)
            .model_for_read(&mut model.bytes())?
            .with_input_fact(0, f32::fact(input).into())?
            .with_outputs_by_name(outputs.iter().map(|output| output.name()))?
            .into_optimized()?
            .into_runnable()?;
        Ok(Self { plan, outputs, input })
    }

    pub fn infer(&self, glimpse: &[f32], wanted: Wanted) -> Result<Answer> {
        let tensors = self.plan.run(tvec![Tensor::from_shape(&self.input, glimpse)?.into()])?;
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
