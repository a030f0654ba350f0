//! DINOv2-small, the vision transformer whose features label the training photos. Names are those of `transformers`.

use std::path::Path;

use anyhow::{Context, Result};
use image::RgbImage;
use image::imageops::{self, FilterType};
use tch::{Kind, Tensor};

use super::machine::Machine;
use super::tensors::{Tensors, normalise};
use crate::weights::Weights;

pub const DEFAULT: &str = "hf:facebook/dinov2-small";
/// The patches along each side of a photo, which is stretched to a square.
pub const PATCHES: i64 = 32;
pub const FEATURES: i64 = 384;
const PATCH: i64 = 14;
/// The patches along each side of the pictures that it was trained on.
const TRAINED_PATCHES: i64 = 37;
const LAYERS: usize = 12;
const HEADS: i64 = 6;
const POSITIONS: &str = "embeddings.position_embeddings";

pub struct Dino {
    tensors: Tensors,
    positions: Tensor,
    machine: Machine,
}

/// The square that DINOv2 sees.
pub fn stretch(photo: &RgbImage) -> RgbImage {
    let side = (PATCHES * PATCH) as u32;
    imageops::resize(photo, side, side, FilterType::Triangle)
}

impl Dino {
    pub fn load(source: &Path, machine: Machine) -> Result<Self> {
        let tensors = Tensors::new(&Weights::load(source)?, machine.device);
        let check = || {
            tensors.check_shape(POSITIONS, &[1, 1 + TRAINED_PATCHES.pow(2), FEATURES])?;
            tensors.check_shape(&format!("encoder.layer.{}.mlp.fc2.weight", LAYERS - 1), &[FEATURES, 4 * FEATURES])
        };
        check().with_context(|| format!("{} is not {DEFAULT}", source.display()))?;
        let parts = tensors[POSITIONS].split_with_sizes([1, TRAINED_PATCHES.pow(2)], 1);
        let grid = parts[1].transpose(1, 2).unflatten(2, [TRAINED_PATCHES; 2]);
        let grid = grid.upsample_bicubic2d([PATCHES; 2], false, None, None).flatten(2, 3).transpose(1, 2);
        Ok(Self { positions: Tensor::cat(&[&parts[0], &grid], 1), tensors, machine })
    }

    /// (photo, patch, feature), of photos that are [`stretch`]ed.
    pub fn patches(&self, squares: &[RgbImage]) -> Tensor {
        let _inference = tch::no_grad_guard();
        let pixels = |square: &RgbImage| Tensor::from_slice(square).view([PATCHES * PATCH, -1, 3]).permute([2, 0, 1]);
        let pixels = Tensor::stack(&squares.iter().map(pixels).collect::<Vec<_>>(), 0).to(self.machine.device);
        let pixels = self.machine.admit(&normalise(&(pixels.to_kind(Kind::Float) / 255.0)));
        let (kernel, bias) = self.tensors.layer("embeddings.patch_embeddings.projection", &pixels);
        let patches = pixels.conv2d(&kernel, bias, [PATCH; 2], [0; 2], [1; 2], 1).flatten(2, 3).transpose(1, 2);
        let class = self.tensors["embeddings.cls_token"].expand([squares.len() as i64, 1, FEATURES], false);
        let tokens = Tensor::cat(&[class, patches.to_kind(Kind::Float)], 1) + &self.positions;
        let tokens = (0..LAYERS).fold(tokens, |tokens, layer| self.layer(&format!("encoder.layer.{layer}"), tokens));
        self.norm("layernorm", &tokens).narrow(1, 1, PATCHES * PATCHES)
    }

    /// The tokens themselves stay in fp32.
    fn layer(&self, layer: &str, tokens: Tensor) -> Tensor {
        let linear = |name: &str, input: &Tensor| self.tensors.linear(&format!("{layer}.{name}"), input);
        let norm =
            |name: &str, input: &Tensor| self.norm(&format!("{layer}.{name}"), input).to_kind(self.machine.activations);
        let scale = |index: usize| &self.tensors[&format!("{layer}.layer_scale{index}.lambda1")];
        let normed = norm("norm1", &tokens);
        let [query, key, value] = ["query", "key", "value"].map(|part| {
            linear(&format!("attention.attention.{part}"), &normed).unflatten(2, [HEADS, -1]).transpose(1, 2)
        });
        let attended =
            Tensor::scaled_dot_product_attention(&query, &key, &value, None::<Tensor>, 0.0, false, None, false);
        let tokens = tokens + linear("attention.output.dense", &attended.transpose(1, 2).flatten(2, 3)) * scale(1);
        linear("mlp.fc2", &linear("mlp.fc1", &norm("norm2", &tokens)).gelu("none")) * scale(2) + tokens
    }

    fn norm(&self, layer: &str, tokens: &Tensor) -> Tensor {
        let (gain, bias) = self.tensors.layer(layer, tokens);
        tokens.layer_norm([FEATURES], Some(gain), bias, 1e-6, true)
    }
}
