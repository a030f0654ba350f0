//! The layers without weights. Each fills one ring of one block of its output.

use super::tensor::{BLOCK, Block, Floats, larger};

/// Which part of a layer's output is being filled.
#[derive(Clone, Copy)]
pub(super) struct Strip {
    pub block: usize,
    pub ring: usize,
}

#[inline(always)]
pub(super) fn max_pool(input: &Floats, wraps: bool, Strip { block, ring }: Strip, out: &mut [Block]) {
    // A cell that is missing at an edge is replaced by the middle one, which changes no maximum.
    let (last_ring, last_wedge) = (input.shape.rings - 1, input.shape.wedges - 1);
    let above = input.ring(block, (2 * ring).saturating_sub(1));
    let (level, below) = (input.ring(block, 2 * ring), input.ring(block, (2 * ring + 1).min(last_ring)));
    let (before_first, after_last) = if wraps { (last_wedge, 0) } else { (0, last_wedge) };
    for (wedge, out) in out.iter_mut().enumerate() {
        let middle = 2 * wedge;
        let left = middle.checked_sub(1).unwrap_or(before_first);
        let right = if middle < last_wedge { middle + 1 } else { after_last };
        let mut largest = [f32::NEG_INFINITY; BLOCK];
        for ring in [above, level, below] {
            let (left, middle, right) = (&ring[left].0, &ring[middle].0, &ring[right].0);
            for channel in 0..BLOCK {
                let across = larger(larger(left[channel], middle[channel]), right[channel]);
                largest[channel] = larger(largest[channel], across);
            }
        }
        out.0 = largest;
    }
}

#[inline(always)]
pub(super) fn shuffle(input: &Floats, Strip { block, ring }: Strip, out: &mut [Block]) {
    const QUARTER: usize = BLOCK / 4;
    let last_block = (input.shape.channels - 1) / BLOCK;
    for quarter in 0..4 {
        let cells = input.ring((4 * block + quarter).min(last_block), ring / 2);
        for ([left, right], cell) in out.as_chunks_mut().0.iter_mut().zip(cells) {
            for (channel, square) in (quarter * QUARTER..).zip(cell.0.as_chunks::<4>().0) {
                (left.0[channel], right.0[channel]) = (square[ring % 2 * 2], square[ring % 2 * 2 + 1]);
            }
        }
    }
}

#[inline(always)]
pub(super) fn mean(input: &Floats, Strip { block, .. }: Strip, out: &mut [Block]) {
    let mut sums = [0.0; BLOCK];
    for cell in input.plane(block) {
        sums.iter_mut().zip(&cell.0).for_each(|(sum, value)| *sum += value);
    }
    out[0].0 = sums.map(|sum| sum / input.shape.cells() as f32);
}
