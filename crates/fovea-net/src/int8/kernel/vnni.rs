//! x86-64 with VNNI, whose one instruction adds four products to each 32-bit sum.

use std::arch::x86_64::*;

use super::{Block, Convolution, Dot, PANEL, Strip, Tile};

#[target_feature(enable = "avx512bw,avx512vl")]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Defines a kernel whose tile has `$panels` panels of `$parts` vectors each.
macro_rules! kernel {
    ($convolve:ident, $name:ident, $features:literal, $panels:literal x $parts:literal x $vector:ty, $splat:ident, $dot:ident) => {
        #[target_feature(enable = $features)]
        pub(super) fn $convolve(convolution: &Convolution, strip: Strip, out: &mut [Block]) {
            // SAFETY: this function has the instructions.
            unsafe { convolution.strip::<$panels, $name>(strip, out) }
        }

        struct $name;

        impl Dot<$panels> for $name {
            const CELLS: usize = 6;

            #[inline(never)]
            #[target_feature(enable = $features)]
            unsafe fn sums<const CELLS: usize>(tile: &Tile) -> [[[i32; PANEL]; $panels]; CELLS] {
                let mut sums = [[[$splat(0); $parts]; $panels]; CELLS];
                for row in 0..tile.rows {
                    for quad in 0..tile.row {
                        let mut weights = [[$splat(0); $parts]; $panels];
                        for (panel, weights) in weights.iter_mut().enumerate() {
                            // SAFETY: the caller vouches for the tile.
                            *weights = unsafe { *tile.quad(panel, row, quad).cast::<[$vector; $parts]>() };
                            tile.prefetch(panel + $panels, row, quad);
                        }
                        for (cell, sums) in sums.iter_mut().enumerate() {
                            // SAFETY: as above.
                            let levels = $splat(unsafe { tile.levels(cell, row, quad).read_unaligned() });
                            for (sum, &weights) in sums.as_flattened_mut().iter_mut().zip(weights.as_flattened()) {
                                *sum = $dot(*sum, levels, weights);
                            }
                        }
                    }
                }
                // SAFETY: the vectors of a panel are its 16 integers.
                unsafe { std::mem::transmute_copy(&sums) }
            }
        }
    };
}

kernel!(convolve_256, AvxVnni, "avx2,avxvnni", 1 x 2 x __m256i, _mm256_set1_epi32, _mm256_dpbusd_avx_epi32);
kernel!(convolve_512, Avx512Vnni, "avx512bw,avx512vl,avx512vnni", 4 x 1 x __m512i, _mm512_set1_epi32, _mm512_dpbusd_epi32);
