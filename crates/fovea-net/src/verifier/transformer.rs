//! The verifier on our own engine: linear layers in 8-bit integers, and floats between them.

use anyhow::Result;
use ndarray::Array3;

use super::layers::{Norm, add_scaled, attend, gelu};
use super::{EMBEDDING, HIDDEN, LAYERS, Opinion, PATCH, POOLS, TOKENS, TURNS, VerifierModel, WIDTH};
use crate::int8::{Kernel, Linear};

pub(super) struct Transformer {
    kernel: Kernel,
    patches: Linear,
    /// The first has the class token added.
    positions: Vec<f32>,
    layers: Vec<Layer>,
    norm: Norm,
    /// Each token's share in each part of the embedding.
    pools: Vec<f32>,
    /// Its gain and bias standardise the embedding.
    standard: Norm,
    hidden: Linear,
    maps: Linear,
    classes: Linear,
}

struct Layer {
    norms: [Norm; 2],
    query_key_value: Linear,
    attended: Linear,
    widen: Linear,
    narrow: Linear,
}

impl Transformer {
    pub fn new(model: &VerifierModel, kernel: Kernel) -> Result<Self> {
        kernel.check()?;
        let floats = |layer: &str, part: &str, count: usize| model.floats(&format!("{layer}.{part}"), count);
        let linear = |layer: &str, inputs: usize, outputs: usize| {
            let levels = model.levels(&format!("{layer}.levels"), inputs * outputs)?;
            Linear::new(levels, &floats(layer, "steps", outputs)?, floats(layer, "bias", outputs)?, inputs, kernel)
        };
        let norm = |layer: &str, width: usize| {
            anyhow::Ok(Norm { gain: floats(layer, "gain", width)?, bias: floats(layer, "bias", width)? })
        };
        let layer = |index: usize| {
            let name = |part: &str| format!("layer{index}.{part}");
            Ok(Layer {
                norms: [norm(&name("norm1"), WIDTH)?, norm(&name("norm2"), WIDTH)?],
                query_key_value: linear(&name("query_key_value"), WIDTH, 3 * WIDTH)?,
                attended: linear(&name("attended"), WIDTH, WIDTH)?,
                widen: linear(&name("widen"), WIDTH, 4 * WIDTH)?,
                narrow: linear(&name("narrow"), 4 * WIDTH, WIDTH)?,
            })
        };
        Ok(Self {
            kernel,
            patches: linear("patches", 3 * PATCH * PATCH, WIDTH)?,
            positions: model.floats("positions", TOKENS * WIDTH)?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            norm: norm("norm", WIDTH)?,
            pools: model.floats("pools", POOLS * TOKENS)?,
            standard: norm("standard", EMBEDDING)?,
            hidden: linear("hidden", EMBEDDING, HIDDEN)?,
            maps: linear("maps", HIDDEN, model.metadata.maps.len() + TURNS)?,
            classes: linear("classes", EMBEDDING, model.metadata.classes.len())?,
        })
    }

    pub fn judge(&self, crop: &Array3<f32>) -> Opinion {
        let mut pixels = Vec::with_capacity(crop.len());
        for patch in crop.exact_chunks((3, PATCH, PATCH)) {
            patch.rows().into_iter().for_each(|row| pixels.extend(row.to_slice().expect("a crop's rows are whole")));
        }
        self.kernel.vectorised(
            #[inline(always)]
            || self.heads(self.embed(pixels)),
        )
    }

    /// Never inlined, since that would make a dozen copies.
    #[inline(never)]
    fn apply(&self, linear: &Linear, tokens: &[f32], out: &mut Vec<f32>) {
        self.kernel.vectorised(
            #[inline(always)]
            || linear.apply(self.kernel, tokens, out),
        );
    }

    #[inline(always)]
    fn embed(&self, mut wide: Vec<f32>) -> Vec<f32> {
        let (mut tokens, mut narrow, mut change) = (self.positions.clone(), Vec::new(), Vec::new());
        self.apply(&self.patches, &wide, &mut change);
        add_scaled(&mut tokens[WIDTH..], &change, 1.0);
        for layer in &self.layers {
            layer.norms[0].apply(&tokens, &mut narrow);
            self.apply(&layer.query_key_value, &narrow, &mut wide);
            attend(&wide, &mut narrow);
            self.apply(&layer.attended, &narrow, &mut change);
            add_scaled(&mut tokens, &change, 1.0);
            layer.norms[1].apply(&tokens, &mut narrow);
            self.apply(&layer.widen, &narrow, &mut wide);
            gelu(&mut wide);
            self.apply(&layer.narrow, &wide, &mut change);
            add_scaled(&mut tokens, &change, 1.0);
        }
        self.norm.apply(&tokens, &mut narrow);
        let mut embedding = vec![0.0; EMBEDDING];
        for (part, shares) in embedding.chunks_exact_mut(WIDTH).zip(self.pools.chunks_exact(TOKENS)) {
            for (token, &share) in narrow.chunks_exact(WIDTH).zip(shares) {
                add_scaled(part, token, share);
            }
        }
        for ((value, gain), bias) in embedding.iter_mut().zip(&self.standard.gain).zip(&self.standard.bias) {
            *value = *value * gain + bias;
        }
        embedding
    }

    fn heads(&self, embedding: Vec<f32>) -> Opinion {
        let [mut hidden, mut maps, mut logits] = Default::default();
        self.apply(&self.hidden, &embedding, &mut hidden);
        hidden.iter_mut().for_each(|value| *value = value.max(0.0));
        self.apply(&self.maps, &hidden, &mut maps);
        self.apply(&self.classes, &embedding, &mut logits);
        Opinion::new(embedding.into(), maps.into(), logits.into())
    }
}
