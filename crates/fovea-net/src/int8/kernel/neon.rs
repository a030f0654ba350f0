//! 64-bit Arm without dotprod, as in a Jetson Nano or a Pi 4: products are added in 16 bits, and widened once a burst.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{Block, Convolution, Dot, PANEL, Strip, Tile};
use crate::int8::filter::BURST;

#[target_feature(enable = "neon")]
pub(super) fn convolve(convolution: &Convolution, strip: Strip, out: &mut [Block]) {
    // SAFETY: this function has the instructions.
    unsafe { convolution.strip::<1, Neon>(strip, out) }
}

struct Neon;

impl Dot<1> for Neon {
    const CELLS: usize = 3;

    #[inline(never)]
    #[target_feature(enable = "neon")]
    unsafe fn sums<const CELLS: usize>(tile: &Tile) -> [[[i32; PANEL]; 1]; CELLS] {
        let mut sums = [[[0; PANEL]]; CELLS];
        // The registers are all taken, and the compiler does better when it does not try to keep these in them.
        let wide = std::hint::black_box(sums.as_mut_ptr().cast::<i32>());
        for row in 0..tile.rows {
            let mut start = 0;
            while start < tile.row {
                let end = tile.row.min(start + BURST);
                // For each cell and each four outputs, a sum for each of their 16 weights.
                let mut narrow = [[[vdupq_n_s16(0); 2]; 4]; CELLS];
                for quad in start..end {
                    // SAFETY: the caller vouches for the tile.
                    let weights = unsafe { *tile.quad(0, row, quad).cast::<[int8x16_t; 4]>() };
                    for (cell, narrow) in narrow.iter_mut().enumerate() {
                        // SAFETY: as above.
                        let levels = unsafe { tile.levels(cell, row, quad).read_unaligned() };
                        let levels = vreinterpretq_s8_s32(vdupq_n_s32(levels));
                        for (narrow, weights) in narrow.iter_mut().zip(weights) {
                            multiply_add(narrow, weights, levels);
                        }
                    }
                }
                for (index, &[low, high]) in narrow.as_flattened().iter().enumerate() {
                    // SAFETY: `sums` has four integers for each of these pairs.
                    unsafe {
                        let wide = wide.add(4 * index);
                        vst1q_s32(wide, vpadalq_s16(vld1q_s32(wide), vpaddq_s16(low, high)));
                    }
                }
                start = end;
            }
        }
        sums
    }
}

/// With intrinsics, the compiler moves the high halves to registers of their own, and runs out of them.
#[inline]
#[target_feature(enable = "neon")]
fn multiply_add([low, high]: &mut [int16x8_t; 2], weights: int8x16_t, levels: int8x16_t) {
    // SAFETY: this touches only its registers.
    unsafe {
        asm!(
            "smlal {low:v}.8h, {weights:v}.8b, {levels:v}.8b",
            "smlal2 {high:v}.8h, {weights:v}.16b, {levels:v}.16b",
            low = inout(vreg) *low,
            high = inout(vreg) *high,
            weights = in(vreg) weights,
            levels = in(vreg) levels,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
}
