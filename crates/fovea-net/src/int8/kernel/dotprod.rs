//! 64-bit Arm with `sdot`, as in an Orin or a Pi 5. It adds four products to each 32-bit sum.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{Block, Convolution, Dot, PANEL, Strip, Tile};

#[target_feature(enable = "dotprod")]
pub(super) fn convolve(convolution: &Convolution, strip: Strip, out: &mut [Block]) {
    // SAFETY: this function has the instructions.
    unsafe { convolution.strip::<1, Dotprod>(strip, out) }
}

struct Dotprod;

impl Dot<1> for Dotprod {
    const CELLS: usize = 5;

    #[inline(never)]
    #[target_feature(enable = "dotprod")]
    unsafe fn sums<const CELLS: usize>(tile: &Tile) -> [[[i32; PANEL]; 1]; CELLS] {
        let mut sums = [[vdupq_n_s32(0); 4]; CELLS];
        for row in 0..tile.rows {
            for pair in 0..tile.row / 2 {
                let mut levels = [vdup_n_s8(0); CELLS];
                for (cell, levels) in levels.iter_mut().enumerate() {
                    // SAFETY: the caller vouches for the tile, whose rows are whole pairs of quads.
                    *levels = unsafe { vld1_s8(tile.levels(cell, row, 2 * pair).cast()) };
                }
                // SAFETY: as above.
                let [first, second] = unsafe { &*tile.quad(0, row, 2 * pair).cast::<[[int8x16_t; 4]; 2]>() };
                add_quad::<0, CELLS>(&mut sums, first, &levels);
                add_quad::<1, CELLS>(&mut sums, second, &levels);
            }
        }
        // SAFETY: the vectors of a panel are its 16 integers.
        unsafe { std::mem::transmute_copy(&sums) }
    }
}

/// Multiplies a quad of weights with the first or the second four of each cell's levels.
#[inline]
#[target_feature(enable = "dotprod")]
fn add_quad<const QUAD: usize, const CELLS: usize>(
    sums: &mut [[int32x4_t; 4]; CELLS],
    weights: &[int8x16_t; 4],
    levels: &[int8x8_t; CELLS],
) {
    for (part, &weights) in weights.iter().enumerate() {
        for (sums, &levels) in sums.iter_mut().zip(levels) {
            // SAFETY: this touches only its registers. Stable Rust has no intrinsic for it.
            unsafe {
                asm!(
                    "sdot {sum:v}.4s, {weights:v}.16b, {levels:v}.4b[{quad}]",
                    sum = inout(vreg) sums[part],
                    weights = in(vreg) weights,
                    levels = in(vreg) levels,
                    quad = const QUAD,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
        }
    }
}
