//! A ResNet that can learn. As in [`crate::export`], its depth, its blocks and its head follow from its weights' names.

use std::path::Path;

use anyhow::{Context, Result};
use fovea_net::Model;
use tch::{Kind, Tensor};

use super::labels::{EMBEDDING, MAPS};
use super::machine::Machine;
use super::tensors::{self, Tensors};
use crate::export;
use crate::import::Retinas;
use crate::onnx::Padding;
use crate::weights::{EPSILON, Weights};

/// The channels of the head's cells.
const CELL_CHANNELS: i64 = 128;
/// The log-odds that a new map starts from: most cells hold no target.
const PRIOR: f64 = -4.0;
const NORM_MOMENTUM: f64 = 0.1;
const HEAD: [&str; 3] = ["up", "maps", "embedding"];
/// What a checkpoint's names begin with, where they are not the net's.
pub const STATE: &str = "state.";

/// Takes one of our models, a safetensors file or `hf:OWNER/NAME`.
pub fn load(source: &Path) -> Result<Weights> {
    if source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx")) {
        return tensors::unpack(&Model::load(source)?);
    }
    let weights = Weights::load(source)?;
    let check = export::to_net(&weights, Padding::Zeros, &Retinas::Cartesian.metadata(&weights));
    check.with_context(|| format!("{} is not an ImageNet ResNet", source.display()))?;
    Ok(weights)
}

pub fn is_head(name: &str) -> bool {
    HEAD.iter().any(|start| name.starts_with(start))
}

pub struct ResNet {
    pub tensors: Tensors,
    pub padding: Padding,
    /// Whether batch norms use the batch's statistics, and learn from them.
    pub adapting: bool,
    pub machine: Machine,
}

/// The outputs of the last three stages.
pub struct Stages([Tensor; 3]);

impl Stages {
    /// What `fc` makes logits of.
    pub fn pooled(&self) -> Tensor {
        self.0[2].mean_dim(&[2i64, 3][..], false, Kind::Float)
    }
}

impl ResNet {
    /// `weights` must be a whole ResNet's, as those of [`load`] are.
    pub fn new(weights: &Weights, padding: Padding, machine: Machine) -> Self {
        let mut tensors = Tensors::new(weights, machine.device);
        tensors.0.retain(|name, _| !name.starts_with(STATE));
        Self { tensors, padding, adapting: false, machine }
    }

    /// Gives a plain classifier an untrained head, which answers for each cell of 8 × 8 samples.
    pub fn add_head(&mut self) {
        let width = |stage: usize| {
            let last = ["conv3", "conv2"]
                .iter()
                .find_map(|conv| self.tensors.get(&format!("layer{stage}.0.{conv}"), "weight"));
            last.map_or(0, |weight| weight.size()[0])
        };
        for (up, coarse, fine) in [("up3", width(4), width(3)), ("up2", CELL_CHANNELS, width(2))] {
            self.add_up(up, coarse, fine, CELL_CHANNELS);
        }
        for (layer, outputs) in [("maps", MAPS), ("embedding", EMBEDDING)] {
            self.tensors.add_random(layer, &[outputs, CELL_CHANNELS, 1, 1], true, self.machine.device);
        }
        self.tensors.0.insert("maps.bias".into(), Tensor::full([MAPS], PRIOR, self.machine.floats()));
    }

    /// Adds an untrained convolution and its batch norm, as a PyTorch `Sequential`.
    pub fn add_pair(&mut self, name: &str, shape: [i64; 4]) {
        self.add_conv_norm(&format!("{name}.0"), &format!("{name}.1"), shape);
    }

    pub fn add_conv_norm(&mut self, layer: &str, norm: &str, shape: [i64; 4]) {
        self.tensors.add_random(layer, &shape, false, self.machine.device);
        for (part, value) in [("weight", 1.0), ("bias", 0.0), ("running_mean", 0.0), ("running_var", 1.0)] {
            self.tensors.0.insert(format!("{norm}.{part}"), Tensor::full([shape[0]], value, self.machine.floats()));
        }
    }

    /// Adds the layers of [`Self::up`], given the channels of its inputs and of its output.
    pub fn add_up(&mut self, name: &str, coarse: i64, fine: i64, outputs: i64) {
        self.add_pair(&format!("{name}.coarse"), [4 * outputs, coarse, 1, 1]);
        self.add_pair(&format!("{name}.fine"), [outputs, fine, 1, 1]);
        self.add_pair(&format!("{name}.merge"), [outputs, outputs, 3, 3]);
    }

    /// The tensors that gradients can change.
    pub fn parameters(&self) -> impl Iterator<Item = (&String, &Tensor)> {
        self.tensors.0.iter().filter(|(name, _)| !name.contains(".running_"))
    }

    pub fn stages(&self, glimpses: &Tensor) -> Stages {
        let edges = self.conv_norm("conv1", "bn1", &self.machine.admit(glimpses), 2).relu();
        let (edges, padding) = self.window(&edges, 3);
        let first = self.stage(1, edges.max_pool2d([3, 3], [2, 2], padding, [1, 1], false));
        let second = self.stage(2, first);
        let third = self.stage(3, second.shallow_clone());
        let fourth = self.stage(4, third.shallow_clone());
        Stages([second, third, fourth])
    }

    pub fn logits(&self, pooled: &Tensor) -> Tensor {
        self.tensors.linear("fc", pooled)
    }

    /// The maps' log-odds and the embeddings.
    pub fn cells(&self, Stages([second, third, fourth]): &Stages) -> [Tensor; 2] {
        let cells = self.up("up2", &self.up("up3", fourth, third), second);
        ["maps", "embedding"].map(|layer| self.conv(layer, &cells, 1).to_kind(Kind::Float))
    }

    fn stage(&self, stage: usize, input: Tensor) -> Tensor {
        let blocks = (0..).map(|index| (format!("layer{stage}.{index}"), if stage > 1 && index == 0 { 2 } else { 1 }));
        let blocks = blocks.take_while(|(block, _)| self.has(&format!("{block}.conv1")));
        blocks.fold(input, |input, (block, stride)| self.block(&block, input, stride))
    }

    pub fn block(&self, block: &str, input: Tensor, stride: i64) -> Tensor {
        let layer = |index: usize, input: &Tensor, stride| {
            self.conv_norm(&format!("{block}.conv{index}"), &format!("{block}.bn{index}"), input, stride)
        };
        let residual = if self.has(&format!("{block}.conv3")) {
            layer(3, &layer(2, &layer(1, &input, 1).relu(), stride).relu(), 1)
        } else {
            layer(2, &layer(1, &input, stride).relu(), 1)
        };
        let projected = self.has(&format!("{block}.downsample.0"));
        (residual + if projected { self.pair(&format!("{block}.downsample"), &input, stride) } else { input }).relu()
    }

    pub fn up(&self, name: &str, coarse: &Tensor, fine: &Tensor) -> Tensor {
        let part = |part: &str, input: &Tensor| self.pair(&format!("{name}.{part}"), input, 1);
        part("merge", &(part("coarse", coarse).pixel_shuffle(2) + part("fine", fine)).relu()).relu()
    }

    fn has(&self, layer: &str) -> bool {
        self.tensors.get(layer, "weight").is_some()
    }

    pub fn pair(&self, name: &str, input: &Tensor, stride: i64) -> Tensor {
        self.conv_norm(&format!("{name}.0"), &format!("{name}.1"), input, stride)
    }

    fn conv_norm(&self, layer: &str, norm: &str, input: &Tensor, stride: i64) -> Tensor {
        let output = self.conv(layer, input, stride);
        if !self.has(norm) {
            return output;
        }
        let [gain, bias, mean, variance] =
            ["weight", "bias", "running_mean", "running_var"].map(|part| self.tensors.get(norm, part));
        output.batch_norm(gain, bias, mean, variance, self.adapting, NORM_MOMENTUM, EPSILON.into(), true)
    }

    pub fn conv(&self, layer: &str, input: &Tensor, stride: i64) -> Tensor {
        let (kernel, bias) = self.tensors.layer(layer, input);
        let (input, padding) = self.window(input, kernel.size()[3]);
        input.conv2d(&kernel, bias, [stride; 2], padding, [1; 2], 1)
    }

    /// Wraps `input` for a square window if the wedges wrap, and gives the zeros that the window must still add.
    fn window(&self, input: &Tensor, side: i64) -> (Tensor, [i64; 2]) {
        let reach = side / 2;
        if self.padding == Padding::Zeros || reach == 0 {
            return (input.shallow_clone(), [reach; 2]);
        }
        (Tensor::cat(&[&input.narrow(3, -reach, reach), input, &input.narrow(3, 0, reach)], 3), [reach, 0])
    }
}
