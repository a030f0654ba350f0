//! Values between layers: as floats, and as the 7-bit levels that convolutions read.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32};

use ndarray::Array3;

use super::filter::ROUNDER;
use crate::program::Shape;

/// The channels that lie side by side in a tensor of floats.
pub(super) const BLOCK: usize = 64;

/// Levels have 7 bits, so that they are the same bytes signed and unsigned.
pub(super) const TOP_LEVEL: u8 = 127;

/// A window's last row is read in whole pairs of quads, which may end this far past the last cell.
const OVERREAD: usize = 8;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block(pub [f32; BLOCK]);

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if cfg!(target_arch = "aarch64") {
        a.max(b)
    } else if a > b {
        a
    } else {
        b
    }
}

/// How far some values reach below and above zero. Threads widen it together.
#[derive(Debug, Default)]
pub(super) struct Span {
    /// Both are the bits of floats. Floats of one sign are ordered as their bits are.
    lowest: AtomicU32,
    highest: AtomicI32,
}

impl Span {
    #[inline(always)]
    pub fn include(&self, values: &[f32]) {
        let (mut lowest, mut highest) = (0u32, 0i32);
        for value in values {
            lowest = lowest.max(value.to_bits());
            highest = highest.max(value.to_bits() as i32);
        }
        // Most calls change nothing, and then take the cache line from no other thread.
        if lowest > self.lowest.load(Relaxed).max((-0f32).to_bits()) {
            self.lowest.fetch_max(lowest, Relaxed);
        }
        if highest > self.highest.load(Relaxed) {
            self.highest.fetch_max(highest, Relaxed);
        }
    }
}

/// A value as (block, ring, wedge).
#[derive(Default)]
pub(super) struct Floats {
    pub shape: Shape,
    /// At least as long as the shape needs.
    blocks: Vec<Block>,
}

impl Floats {
    /// Gives the tensor a new shape, and its blocks to overwrite.
    pub fn reshape(&mut self, shape: Shape) -> &mut [Block] {
        let length = shape.channels.div_ceil(BLOCK) * shape.cells();
        if self.blocks.len() < length {
            self.blocks = bytemuck::zeroed_vec(length);
        }
        self.shape = shape;
        &mut self.blocks[..length]
    }

    /// One block of channels, for every cell.
    #[inline(always)]
    pub fn plane(&self, block: usize) -> &[Block] {
        &self.blocks[block * self.shape.cells()..][..self.shape.cells()]
    }

    #[inline(always)]
    pub fn ring(&self, block: usize, ring: usize) -> &[Block] {
        &self.plane(block)[ring * self.shape.wedges..][..self.shape.wedges]
    }

    pub fn to_array(&self) -> Array3<f32> {
        let mut values = Vec::with_capacity(self.shape.channels * self.shape.cells());
        for channel in 0..self.shape.channels {
            values.extend(self.plane(channel / BLOCK).iter().map(|cell| cell.0[channel % BLOCK]));
        }
        Array3::from_shape_vec(self.shape.dim(), values).expect("every channel has every cell")
    }
}

/// A level stands for `(level - zero) * step`.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    pub step: f32,
    pub zero: u8,
}

impl Scale {
    pub fn covering(span: Span) -> Self {
        let below = f32::from_bits(span.lowest.into_inner()).abs();
        let above = f32::from_bits(span.highest.into_inner() as u32);
        // Rounding the zero up can raise the top value by a level.
        let levels = f32::from(TOP_LEVEL - u8::from(below > 0.0));
        let step = ((below + above) / levels).max(1e-20);
        Self { step, zero: (below / step).ceil() as u8 }
    }

    #[inline(always)]
    pub fn level(self, value: f32) -> u8 {
        (value * self.step.recip() + (ROUNDER + f32::from(self.zero))).to_bits() as u8
    }
}

/// What surrounds a value's levels, so that no window needs a check.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Border {
    pub cells: usize,
    pub wraps: bool,
}

/// A value as (ring, wedge, channel), inside its border.
#[derive(Default)]
pub(super) struct Levels {
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    pub shape: Shape,
    pub border: Border,
    pub scale: Scale,
}

impl Levels {
    /// Gives the tensor a new layout, and its rings to fill, each with its border.
    pub fn reshape(&mut self, layout: Layout) -> &mut [u8] {
        let (margin, inside) = (layout.border.cells * layout.ring_bytes(), layout.shape.rings * layout.ring_bytes());
        self.layout = layout;
        self.bytes.resize(self.bytes.len().max(inside + 2 * margin + OVERREAD), 0);
        self.bytes[..margin].fill(layout.scale.zero);
        self.bytes[margin + inside..][..margin].fill(layout.scale.zero);
        &mut self.bytes[margin..][..inside]
    }
}

impl Layout {
    #[inline(always)]
    pub fn ring_bytes(&self) -> usize {
        (self.shape.wedges + 2 * self.border.cells) * self.shape.channels
    }

    #[inline(always)]
    pub fn round_floats(self, floats: &Floats, ring: usize, out: &mut [u8]) {
        let (channels, scale) = (self.shape.channels, self.scale);
        for block in 0..channels.div_ceil(BLOCK) {
            let cells = out[self.border.cells * channels..].chunks_exact_mut(channels);
            for (cell, values) in cells.zip(floats.ring(block, ring)) {
                let mut levels = [0; BLOCK];
                for (level, &value) in levels.iter_mut().zip(&values.0) {
                    *level = scale.level(value);
                }
                match &mut cell[block * BLOCK..] {
                    whole if whole.len() >= BLOCK => whole[..BLOCK].copy_from_slice(&levels),
                    part => part.copy_from_slice(&levels[..part.len()]),
                }
            }
        }
        self.surround(out);
    }

    /// `glimpse` is its channels, one after the other.
    #[inline(always)]
    pub fn round_glimpse(self, glimpse: &[f32], ring: usize, out: &mut [u8]) {
        let Shape { channels, rings, wedges } = self.shape;
        let channel = |channel: usize| &glimpse[(channel * rings + ring) * wedges..][..wedges];
        let cells = &mut out[self.border.cells * channels..];
        // With a known number of channels, the loop is vectorised.
        if channels == 3 {
            let colours = channel(0).iter().zip(channel(1)).zip(channel(2));
            for (cell, ((&red, &green), &blue)) in cells.as_chunks_mut().0.iter_mut().zip(colours) {
                *cell = [self.scale.level(red), self.scale.level(green), self.scale.level(blue)];
            }
        } else {
            for index in 0..channels {
                let levels = cells[index..].iter_mut().step_by(channels);
                levels.zip(channel(index)).for_each(|(level, &value)| *level = self.scale.level(value));
            }
        }
        self.surround(out);
    }

    /// Fills the border at both ends of a ring, from the inside out.
    fn surround(self, ring: &mut [u8]) {
        let Self { shape: Shape { channels, wedges, .. }, border, scale } = self;
        for cell in 0..border.cells {
            let (before, after) = (border.cells - 1 - cell, border.cells + wedges + cell);
            for (to, from) in [(before, before + wedges), (after, after - wedges)] {
                if border.wraps {
                    ring.copy_within(from * channels..(from + 1) * channels, to * channels);
                } else {
                    ring[to * channels..][..channels].fill(scale.zero);
                }
            }
        }
    }
}
