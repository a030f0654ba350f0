//! The reference kernel: one product at a time, in 32 bits.

use super::{Dot, PANEL, Tile};

pub(super) struct Scalar;

impl Dot<1> for Scalar {
    const CELLS: usize = 1;

    unsafe fn sums<const CELLS: usize>(tile: &Tile) -> [[[i32; PANEL]; 1]; CELLS] {
        let mut sums = [[[0; PANEL]]; CELLS];
        for (cell, [sums]) in sums.iter_mut().enumerate() {
            for row in 0..tile.rows {
                for quad in 0..tile.row {
                    // SAFETY: the caller vouches for the tile.
                    let (levels, weights) =
                        unsafe { (*tile.levels(cell, row, quad).cast::<[u8; 4]>(), &*tile.quad(0, row, quad)) };
                    for (sum, weights) in sums.iter_mut().zip(weights.0) {
                        *sum += (0..4).map(|byte| i32::from(levels[byte]) * i32::from(weights[byte])).sum::<i32>();
                    }
                }
            }
        }
        sums
    }
}
