//! Named tensors on libtorch, and the layers that several nets share.

use std::collections::{BTreeMap, HashMap};
use std::ops::Index;

use anyhow::{Context, Result, ensure};
use fovea_core::retina::{DEVIATION, MEAN};
use fovea_net::Model;
use half::f16;
use ndarray::{ArrayD, ArrayViewD};
use prost::Message;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use tch::{Device, Kind, Tensor};
use tract_onnx::pb::ModelProto;
use tract_onnx::pb::tensor_proto::DataType;

use crate::weights::Weights;

#[derive(Default)]
pub struct Tensors(pub BTreeMap<String, Tensor>);

pub fn tensor(array: ArrayViewD<f32>) -> Tensor {
    let shape: Vec<_> = array.shape().iter().map(|&side| side as i64).collect();
    Tensor::from_slice(array.as_standard_layout().as_slice().expect("a standard layout is a slice")).reshape(shape)
}

pub fn array(tensor: &Tensor) -> Result<ArrayD<f32>> {
    let shape: Vec<_> = tensor.size().iter().map(|&side| side as usize).collect();
    let values = Vec::try_from(tensor.detach().to(Device::Cpu).to_kind(Kind::Float).flatten(0, -1))?;
    Ok(ArrayD::from_shape_vec(shape, values)?)
}

/// Takes (picture, channel, row, column) in 0..1 to the nets' scale.
pub fn normalise(rgb: &Tensor) -> Tensor {
    (rgb - channels(MEAN, rgb)) / channels(DEVIATION, rgb)
}

pub fn denormalise(pictures: &Tensor) -> Tensor {
    pictures * channels(DEVIATION, pictures) + channels(MEAN, pictures)
}

fn channels(values: [f32; 3], beside: &Tensor) -> Tensor {
    Tensor::from_slice(&values).view([3, 1, 1]).to(beside.device())
}

impl Tensors {
    pub fn new(weights: &Weights, device: Device) -> Self {
        Self(weights.0.iter().map(|(name, array)| (name.clone(), tensor(array.view()).to(device))).collect())
    }

    pub fn weights(&self) -> Result<Weights> {
        self.0.iter().map(|(name, tensor)| Ok((name.clone(), array(tensor)?))).collect::<Result<_>>().map(Weights)
    }

    pub fn get(&self, layer: &str, part: &str) -> Option<&Tensor> {
        self.0.get(&format!("{layer}.{part}"))
    }

    pub fn check_shape(&self, name: &str, shape: &[i64]) -> Result<()> {
        let found = self.0.get(name).with_context(|| format!("there is no {name}"))?.size();
        ensure!(found == shape, "{name} has the shape {found:?}, not {shape:?}");
        Ok(())
    }

    /// A layer's weight and bias, in the floats of `input`.
    pub fn layer(&self, layer: &str, input: &Tensor) -> (Tensor, Option<Tensor>) {
        let cast = |tensor: &Tensor| tensor.to_kind(input.kind());
        (cast(&self[&format!("{layer}.weight")]), self.get(layer, "bias").map(cast))
    }

    pub fn linear(&self, layer: &str, input: &Tensor) -> Tensor {
        let (weight, bias) = self.layer(layer, input);
        input.linear(&weight.flatten(1, -1), bias)
    }

    /// Adds a layer as PyTorch starts one. `shape` is its weight's, outputs first.
    pub fn add_random(&mut self, layer: &str, shape: &[i64], biased: bool, device: Device) {
        let most = (shape[1..].iter().product::<i64>() as f64).sqrt().recip();
        let uniform = |shape: &[i64]| Tensor::empty(shape, (Kind::Float, device)).uniform_(-most, most);
        self.0.insert(format!("{layer}.weight"), uniform(shape));
        self.0.extend(biased.then(|| (format!("{layer}.bias"), uniform(&shape[..1]))));
    }

    /// The bytes of a safetensors file.
    pub fn serialise(&self, header: Option<HashMap<String, String>>) -> Result<Vec<u8>> {
        let Weights(arrays) = self.weights()?;
        let bytes: Vec<Vec<_>> =
            arrays.values().map(|array| array.iter().flat_map(|v| v.to_le_bytes()).collect()).collect();
        let views = arrays.iter().zip(&bytes);
        let views =
            views.map(|((name, array), bytes)| Ok((name, TensorView::new(Dtype::F32, array.shape().into(), bytes)?)));
        Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, header)?)
    }
}

/// Panics on a name that is missing: a net checks its names when it is made.
impl Index<&str> for Tensors {
    type Output = Tensor;

    fn index(&self, name: &str) -> &Tensor {
        &self.0[name]
    }
}

/// The weights in a model that `fovea-train` wrote. Its batch norms stay folded into its convolutions.
pub fn unpack(model: &Model) -> Result<Weights> {
    let mut weights = BTreeMap::new();
    for tensor in ModelProto::decode(model.bytes())?.graph.context("the model has no graph")?.initializer {
        let (pairs, quads) = (tensor.raw_data.as_chunks().0.iter(), tensor.raw_data.as_chunks().0.iter());
        let values = match DataType::try_from(tensor.data_type) {
            Ok(DataType::Float16) => pairs.map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
            Ok(DataType::Float) => quads.map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            _ => continue,
        };
        let shape: Vec<_> = tensor.dims.iter().map(|&side| side as usize).collect();
        weights.insert(tensor.name, ArrayD::from_shape_vec(shape, values)?);
    }
    Ok(Weights(weights))
}
