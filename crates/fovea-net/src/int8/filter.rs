//! Rounds a convolution's weights to 8 bits, and lays them out as the kernels read them.
//!
//! Processors without a dot-product instruction are twice as fast when they add products in 16 bits. So each
//! output's scale is chosen such that a [`BURST`] of products cannot overflow, whatever the input.

use anyhow::{Result, ensure};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::kernel::Kernel;
use super::tensor::{BLOCK, TOP_LEVEL, larger};
use crate::program::Filter;

/// The outputs whose weights lie side by side.
pub(super) const PANEL: usize = 16;

/// So many quads of a row may be added in 16 bits, as two sums: of bytes 0 and 1, and of bytes 2 and 3.
pub(super) const BURST: usize = 8;

/// The most that the positive weights of one 16-bit sum may add up to, and likewise the negative ones.
pub(super) const BUDGET: usize = i16::MAX as usize / TOP_LEVEL as usize;

/// Adding this to a small float leaves the nearest integer in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// The share of a weight's rounding error that its neighbour makes up for, since neighbouring inputs are alike.
const CARRY: f32 = 0.8;

/// For each output of a panel, its weights for four successive input bytes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Quad(pub [[i8; 4]; PANEL]);

/// What turns a panel's sums back into floats.
#[derive(Clone, Copy, Default)]
pub(super) struct Scaling {
    /// The worth of one unit of weight.
    pub step: [f32; PANEL],
    /// The sum of the rounded weights, times `step`.
    pub total: [f32; PANEL],
    pub bias: [f32; PANEL],
}

pub(super) struct Packed {
    pub side: usize,
    /// The quads of one row of the window, whose cells are contiguous in the input. Even, with zeros to fill.
    pub row: usize,
    /// As (panel, row of the window, quad), with zero panels to fill the last block.
    pub quads: Vec<Quad>,
    pub scalings: Vec<Scaling>,
}

type Lanes = [f32; PANEL];

impl Packed {
    pub fn new(filter: &Filter, kernel: Kernel) -> Result<Self> {
        let Filter { outputs, inputs, side, .. } = *filter;
        let row = (side * inputs).next_multiple_of(8) / 4;
        let panels = outputs.next_multiple_of(BLOCK) / PANEL;
        let place = |weight: usize| {
            let (input, down, across) = (weight / (side * side), weight / side % side, weight % side);
            4 * row * down + across * inputs + input
        };
        let packer = Packer { filter, row, places: (0..inputs * side * side).map(place).collect() };
        let mut quads = bytemuck::zeroed_vec(panels * side * row);
        let scratch = || (vec![[f16::ZERO; PANEL]; 4 * side * row], vec![[0.0; PANEL]; 4 * side * row]);
        let scalings: Vec<_> = (quads.par_chunks_mut(side * row).enumerate())
            .map_init(scratch, |(halves, weights), (panel, quads)| {
                packer.widen(panel, halves, weights);
                kernel.vectorised(
                    #[inline(always)]
                    || packer.round(panel, weights, quads),
                )
            })
            .collect();
        let finite = |scaling: &Scaling| scaling.total.iter().chain(&scaling.bias).all(|value| value.is_finite());
        ensure!(scalings.iter().all(finite), "some of the model's weights are not numbers, so its file is damaged");
        Ok(Self { side, row, quads, scalings })
    }
}

/// The smallest steps that keep every weight in 8 bits and every burst in 16, with 1 to spare for each rounding.
#[inline(always)]
pub(super) fn steps(weights: &[Lanes], row: usize) -> Lanes {
    let (mut largest, mut heaviest) = ([f32::MIN_POSITIVE; PANEL], [0.0; PANEL]);
    for row in weights.as_chunks::<4>().0.chunks(row) {
        for burst in row.chunks(BURST) {
            for pair in [0, 2] {
                let (mut net, mut gross) = ([0.0; PANEL], [0.0; PANEL]);
                for quad in burst {
                    for lane in 0..PANEL {
                        let (a, b) = (quad[pair][lane], quad[pair + 1][lane]);
                        net[lane] += a + b;
                        gross[lane] += a.abs() + b.abs();
                        largest[lane] = larger(largest[lane], larger(a.abs(), b.abs()));
                    }
                }
                for lane in 0..PANEL {
                    heaviest[lane] = larger(heaviest[lane], (gross[lane] + net[lane].abs()) / 2.0);
                }
            }
        }
    }
    let budget = (BUDGET - 2 * BURST) as f32;
    std::array::from_fn(|lane| (largest[lane] / 126.0).max(heaviest[lane] / budget).max(1e-20))
}

struct Packer<'a> {
    filter: &'a Filter,
    row: usize,
    /// For each of an output's weights in the file, the input byte of the window that it multiplies.
    places: Vec<usize>,
}

impl Packer<'_> {
    /// Fills `weights` with a panel's, by input byte.
    fn widen(&self, panel: usize, halves: &mut [[f16; PANEL]], weights: &mut [Lanes]) {
        let (kernel, count) = (self.filter.kernel.as_chunks::<2>().0, self.places.len());
        // Outputs past the last repeat it, so that they widen no value's range.
        let output = |lane: usize| (panel * PANEL + lane).min(self.filter.outputs - 1);
        let outputs: [_; PANEL] = std::array::from_fn(|lane| &kernel[output(lane) * count..][..count]);
        for (index, &place) in self.places.iter().enumerate() {
            for (half, output) in halves[place].iter_mut().zip(outputs) {
                *half = f16::from_le_bytes(output[index]);
            }
        }
        halves.as_flattened().convert_to_f32_slice(weights.as_flattened_mut());
    }

    #[inline(always)]
    fn round(&self, panel: usize, weights: &mut [Lanes], quads: &mut [Quad]) -> Scaling {
        let step = steps(weights, self.row);
        let gain = step.map(f32::recip);
        let (mut error, mut total) = ([0.0; PANEL], [0.0; PANEL]);
        for &place in &self.places {
            let mut weight = weights[place];
            for lane in 0..PANEL {
                let exact = weight[lane] * gain[lane] + CARRY * error[lane];
                weight[lane] = (exact + ROUNDER) - ROUNDER;
                error[lane] = exact - weight[lane];
                total[lane] += weight[lane];
            }
            weights[place] = weight;
        }
        for (quad, weights) in quads.iter_mut().zip(weights.as_chunks::<4>().0) {
            let mut words = [0u32; PANEL];
            for (lane, word) in words.iter_mut().enumerate() {
                let byte = |byte: usize| ((weights[byte][lane] + ROUNDER).to_bits() & 0xFF) << (8 * byte);
                *word = (byte(0) | byte(1) | byte(2) | byte(3)).to_le();
            }
            *quad = Quad(bytemuck::cast(words));
        }
        let bias = std::array::from_fn(|lane| self.filter.bias[(panel * PANEL + lane).min(self.filter.outputs - 1)]);
        Scaling { step, total: std::array::from_fn(|lane| total[lane] * step[lane]), bias }
    }
}
