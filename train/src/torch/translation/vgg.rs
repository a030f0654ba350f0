//! VGG16, up to the layer that makes the two-way choice.

use std::path::Path;

use anyhow::{Context, Result};
use tch::{Kind, Tensor};

use super::maps::Maps;
use crate::torch::machine::Machine;
use crate::torch::tensors::Tensors;
use crate::weights::Weights;

/// The channels of each block, and its convolutions' numbers in torchvision and timm. A pooling ends each block.
pub const BLOCKS: [(i64, &[u8]); 5] =
    [(64, &[0, 2]), (128, &[5, 7]), (256, &[10, 12, 14]), (512, &[17, 19, 21]), (512, &[24, 26, 28])];

/// The side of the last block's maps.
const LAST_SIDE: i64 = 7;

/// The two dense layers, as timm names them.
const DENSE: [&str; 2] = ["pre_logits.fc1", "pre_logits.fc2"];
const DENSE_UNITS: i64 = 4096;

/// What lies between the last block's maps and the choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neck {
    /// VGG16's own two dense layers.
    Dense,
    /// Nothing: the choice reads every cell.
    Flat,
    /// Global average pooling.
    Gap,
}

pub struct Vgg(pub Tensors);

/// Each layer's name and its weight's shape, with the channels divided by `narrowing`.
fn layers(narrowing: i64, neck: Neck) -> Vec<(String, [i64; 4])> {
    let convolutions = BLOCKS
        .iter()
        .flat_map(|&(channels, numbers)| numbers.iter().map(move |number| (format!("features.{number}"), channels, 3)));
    let dense = DENSE.iter().zip([LAST_SIDE, 1]).map(|(&name, side)| (name.to_owned(), DENSE_UNITS, side));
    let mut inputs = 3;
    let shaped = |(name, channels, side)| {
        let outputs = channels / narrowing;
        (name, [outputs, std::mem::replace(&mut inputs, outputs), side, side])
    };
    convolutions.chain(dense.filter(|_| neck == Neck::Dense)).map(shaped).collect()
}

impl Vgg {
    /// Its weights will not learn, so they are kept in the activations' floats.
    pub fn pretrained(source: &Path, machine: Machine) -> Result<Self> {
        let tensors = Tensors::new(&Weights::load(source)?, machine.device);
        let check = |(name, shape): (String, [i64; 4])| {
            tensors.check_shape(&format!("{name}.weight"), &shape)?;
            tensors.check_shape(&format!("{name}.bias"), &shape[..1])
        };
        let checked = layers(1, Neck::Dense).into_iter().try_for_each(check);
        checked.with_context(|| format!("{} is not a VGG16 under timm's names", source.display()))?;
        Ok(Self(Tensors(tensors.0.into_iter().map(|(name, all)| (name, all.to_kind(machine.activations))).collect())))
    }

    /// With He's initialisation, from libtorch's generator.
    pub fn random(narrowing: i64, neck: Neck, machine: Machine) -> Self {
        let mut tensors = Tensors::default();
        for (name, shape) in layers(narrowing, neck) {
            let deviation = (2.0 / shape[1..].iter().product::<i64>() as f64).sqrt();
            tensors.0.insert(format!("{name}.weight"), Tensor::randn(shape, machine.floats()) * deviation);
            tensors.0.insert(format!("{name}.bias"), Tensor::zeros(shape[0], machine.floats()));
        }
        Self(tensors)
    }

    /// The last block's maps.
    pub fn maps(&self, canvases: Maps) -> Tensor {
        let block = |maps: Maps, (_, numbers): (i64, &[u8])| {
            numbers.iter().fold(maps, |maps, number| maps.convolved(&self.0, &format!("features.{number}"))).pooled()
        };
        BLOCKS.into_iter().fold(canvases, block).whole()
    }

    /// What the choice reads: a vector for each picture, in fp32.
    pub fn features(&self, maps: &Tensor, neck: Neck) -> Tensor {
        let cells = maps.flatten(1, -1);
        let features = match neck {
            Neck::Dense => DENSE.iter().fold(cells, |units, layer| self.0.linear(layer, &units).relu()),
            Neck::Flat => cells,
            Neck::Gap => maps.mean_dim([2, 3].as_slice(), false, Kind::Float),
        };
        features.to_kind(Kind::Float)
    }
}
