//! x86-64 without VNNI: products are added in 16 bits, and widened once a burst.

use std::arch::x86_64::*;

use super::{Block, Convolution, Dot, PANEL, Strip, Tile};
use crate::int8::filter::BURST;

#[target_feature(enable = "avx2")]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx2")]
pub(super) fn convolve(convolution: &Convolution, strip: Strip, out: &mut [Block]) {
    // SAFETY: this function has the instructions.
    unsafe { convolution.strip::<1, Avx2>(strip, out) }
}

struct Avx2;

impl Dot<1> for Avx2 {
    const CELLS: usize = 6;

    #[inline(never)]
    #[target_feature(enable = "avx2")]
    unsafe fn sums<const CELLS: usize>(tile: &Tile) -> [[[i32; PANEL]; 1]; CELLS] {
        let mut sums = [[[0; PANEL]]; CELLS];
        let wide = sums.as_mut_ptr().cast::<__m256i>();
        for row in 0..tile.rows {
            let mut start = 0;
            while start < tile.row {
                let end = tile.row.min(start + BURST);
                let mut narrow = [[_mm256_setzero_si256(); 2]; CELLS];
                for quad in start..end {
                    // SAFETY: the caller vouches for the tile.
                    let weights = unsafe { *tile.quad(0, row, quad).cast::<[__m256i; 2]>() };
                    tile.prefetch(1, row, quad);
                    for (cell, narrow) in narrow.iter_mut().enumerate() {
                        // SAFETY: as above.
                        let levels = _mm256_set1_epi32(unsafe { tile.levels(cell, row, quad).read_unaligned() });
                        for (narrow, weights) in narrow.iter_mut().zip(weights) {
                            *narrow = _mm256_add_epi16(*narrow, _mm256_maddubs_epi16(levels, weights));
                        }
                    }
                }
                for (index, &narrow) in narrow.as_flattened().iter().enumerate() {
                    let widened = _mm256_madd_epi16(narrow, _mm256_set1_epi16(1));
                    // SAFETY: `sums` has as many vectors as `narrow`.
                    unsafe {
                        _mm256_storeu_si256(
                            wide.add(index),
                            _mm256_add_epi32(_mm256_loadu_si256(wide.add(index)), widened),
                        )
                    };
                }
                start = end;
            }
        }
        sums
    }
}
