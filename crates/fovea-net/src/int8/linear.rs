//! A linear layer over tokens, on the convolutions' kernels. Each token is rounded to a range of its own.

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, ArrayView2};

use super::conv::Convolution;
use super::filter::{BUDGET, BURST, PANEL, Packed, Quad, Scaling, steps};
use super::kernel::Kernel;
use super::layers::Strip;
use super::tensor::{BLOCK, Block, Layout, Levels, Scale, Span};
use crate::program::Shape;

/// A linear layer's weights in 8 bits, small enough for the kernels that add in 16.
#[derive(Clone, Debug)]
pub struct RoundedWeights {
    /// As (output, input).
    pub levels: Array2<i8>,
    /// The worth of one level, for each output.
    pub steps: Array1<f32>,
}

impl RoundedWeights {
    pub fn new(weights: ArrayView2<f32>) -> Self {
        let (outputs, inputs) = weights.dim();
        let panel = |first: usize| {
            let weight = |lane: usize, input: usize| weights.get((first + lane, input)).copied().unwrap_or(0.0);
            let lanes = (0..4 * quads(inputs)).map(|input| std::array::from_fn(|lane| weight(lane, input)));
            steps(&Vec::from_iter(lanes), quads(inputs))
        };
        let steps: Array1<_> = (0..outputs).step_by(PANEL).flat_map(panel).take(outputs).collect();
        Self { levels: Array2::from_shape_fn(weights.dim(), |at| (weights[at] / steps[at.0]).round() as i8), steps }
    }
}

/// See [`Packed::row`].
fn quads(inputs: usize) -> usize {
    inputs.next_multiple_of(8) / 4
}

pub(crate) struct Linear {
    inputs: usize,
    /// Its scalings give plain sums, since the rest depends on the token.
    packed: Packed,
    /// For each output: the sum of its weights, and its bias.
    totals: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// From [`RoundedWeights`]. `inputs` is a multiple of 4.
    pub fn new(levels: &[i8], steps: &[f32], bias: Vec<f32>, inputs: usize, kernel: Kernel) -> Result<Self> {
        let (row, panels) = (quads(inputs), steps.len().next_multiple_of(BLOCK) / PANEL);
        let mut packed = Packed {
            side: 1,
            row,
            quads: bytemuck::zeroed_vec(panels * row),
            scalings: vec![Scaling::default(); panels],
        };
        let mut totals = Vec::with_capacity(panels * PANEL);
        let parts = packed.quads.chunks_mut(row).zip(&mut packed.scalings);
        for ((quads, scaling), (levels, steps)) in parts.zip(levels.chunks(PANEL * inputs).zip(steps.chunks(PANEL))) {
            for (lane, levels) in levels.chunks(inputs).enumerate() {
                quads.iter_mut().zip(levels.as_chunks().0).for_each(|(quad, &four)| quad.0[lane] = four);
            }
            let (sums, heaviest) = kernel.vectorised(
                #[inline(always)]
                || weigh(quads),
            );
            ensure!(heaviest as usize <= BUDGET, "its weights are too large for sums in 16 bits");
            scaling.step[..steps.len()].copy_from_slice(steps);
            totals.extend(steps.iter().zip(sums).map(|(step, sum)| step * sum as f32));
        }
        Ok(Self { inputs, packed, totals, bias })
    }

    /// Takes tokens, one after the other, to as many in `out`.
    #[inline(always)]
    pub fn apply(&self, kernel: Kernel, tokens: &[f32], out: &mut Vec<f32>) {
        let (count, outputs) = (tokens.len() / self.inputs, self.bias.len());
        let shape = Shape { channels: self.inputs, rings: 1, wedges: count };
        let mut levels = Levels::default();
        let bytes = levels.reshape(Layout { shape, scale: Scale { step: 1.0, zero: 0 }, ..Layout::default() });
        let mut scales = Vec::with_capacity(count);
        for (token, bytes) in tokens.chunks_exact(self.inputs).zip(bytes.chunks_exact_mut(self.inputs)) {
            let span = Span::default();
            span.include(token);
            let scale = Scale::covering(span);
            for (byte, &value) in bytes.iter_mut().zip(token) {
                *byte = scale.level(value);
            }
            scales.push(scale);
        }
        let convolution = Convolution { input: &levels, filter: &self.packed, stride: 1, residual: None, relu: false };
        let mut sums: Vec<Block> = bytemuck::zeroed_vec(count);
        out.resize(count * outputs, 0.0);
        for (block, (totals, bias)) in self.totals.chunks(BLOCK).zip(self.bias.chunks(BLOCK)).enumerate() {
            kernel.convolve(&convolution, Strip { block, ring: 0 }, &mut sums);
            for ((out, sums), scale) in out.chunks_exact_mut(outputs).zip(&sums).zip(&scales) {
                let zero = f32::from(scale.zero);
                for (((out, sum), total), bias) in out[block * BLOCK..].iter_mut().zip(&sums.0).zip(totals).zip(bias) {
                    *out = (sum - zero * total) * scale.step + bias;
                }
            }
        }
    }
}

/// Each output's sum of weights, and the most that the weights of one sign add up to in any 16-bit sum.
#[inline(always)]
fn weigh(quads: &[Quad]) -> ([i32; PANEL], i16) {
    let (mut totals, mut heaviest) = ([0; PANEL], 0);
    for burst in quads.chunks(BURST) {
        let (mut net, mut gross) = ([0i16; 4 * PANEL], [0i16; 4 * PANEL]);
        for quad in burst {
            for (index, &level) in quad.0.as_flattened().iter().enumerate() {
                net[index] += i16::from(level);
                gross[index] += i16::from(level).abs();
            }
        }
        for (&[a, b], &[c, d]) in net.as_chunks().0.iter().zip(gross.as_chunks().0) {
            heaviest = heaviest.max((c + d + (a + b).abs()) / 2);
        }
        for (total, &[a, b, c, d]) in totals.iter_mut().zip(net.as_chunks().0) {
            *total += i32::from(a + b + c + d);
        }
    }
    (totals, heaviest)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_kernel_gives_the_same_bits_and_they_are_near_the_plain_product() {
        let mut random = StdRng::seed_from_u64(0);
        for _ in 0..20 {
            let [count, quads, outputs] = [12, 40, 150].map(|most| random.random_range(1..most));
            let weights = Array2::from_shape_simple_fn((outputs, 4 * quads), || random.random_range(-0.5..1.0f32));
            let tokens = Array2::from_shape_fn((count, 4 * quads), |(token, _)| {
                random.random_range(-1.0..2.0f32) * 10f32.powi(token as i32 % 3)
            });
            let RoundedWeights { levels, steps } = RoundedWeights::new(weights.view());
            let apply = |kernel| {
                let (levels, steps, mut out) = (levels.as_slice().unwrap(), steps.as_slice().unwrap(), Vec::new());
                let linear = Linear::new(levels, steps, vec![0.5; outputs], 4 * quads, kernel).unwrap();
                linear.apply(kernel, tokens.as_slice().unwrap(), &mut out);
                out
            };
            let scalar = apply(Kernel::Scalar);
            assert!(Kernel::available().into_iter().all(|kernel| apply(kernel) == scalar));
            for (((token, _), exact), rounded) in (tokens.dot(&weights.t()) + 0.5).indexed_iter().zip(scalar) {
                assert!((exact - rounded).abs() < 0.05 * tokens.row(token).dot(&tokens.row(token)).sqrt());
            }
        }
    }

    #[test]
    fn weights_that_could_overflow_are_refused() {
        assert!(Linear::new(&[100; 32], &[1.0], vec![0.0], 32, Kernel::Scalar).is_err());
    }
}
