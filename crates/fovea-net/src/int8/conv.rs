//! A convolution with its bias, residual and ReLU, written once over each instruction set's [`Dot`].

use super::filter::{PANEL, Packed, Quad};
use super::kernel::{Dot, Tile};
use super::layers::Strip;
use super::tensor::{BLOCK, Block, Floats, Levels, larger};

pub(super) struct Convolution<'a> {
    pub input: &'a Levels,
    pub filter: &'a Packed,
    pub stride: usize,
    pub residual: Option<&'a Floats>,
    pub relu: bool,
}

/// For some panels, takes a sum to `sum * gain + offset`, and then to at least `floor`.
struct Finish<const PANELS: usize> {
    first_panel: usize,
    gain: [[f32; PANEL]; PANELS],
    offset: [[f32; PANEL]; PANELS],
    floor: f32,
}

impl Convolution<'_> {
    /// Fills a strip in tiles of `PANELS` panels and up to `D::CELLS` cells.
    ///
    /// # Safety
    /// The processor has `D`'s instructions.
    #[inline(always)]
    pub unsafe fn strip<const PANELS: usize, D: Dot<PANELS>>(&self, strip: Strip, out: &mut [Block]) {
        let residual = self.residual.map(|residual| residual.ring(strip.block, strip.ring));
        let tiles = out.len().div_ceil(D::CELLS);
        let (narrow, wider) = (out.len() / tiles, out.len() % tiles);
        for panel in (strip.block * BLOCK / PANEL..).step_by(PANELS).take(BLOCK / PANEL / PANELS) {
            let finish = self.finish::<PANELS>(panel);
            let mut tile = self.first_tile::<PANELS>(panel, strip.ring, out.len());
            let mut wedge = 0;
            for index in 0..tiles {
                let cells = narrow + usize::from(index < wider);
                let (out, residual) = (&mut out[wedge..], residual.map(|residual| &residual[wedge..]));
                macro_rules! widths {
                    ($($width:literal)*) => {
                        match cells {
                            // SAFETY: `first_tile` checked every read of the strip, and the caller the processor.
                            $($width if $width <= D::CELLS => finish.apply(&unsafe { D::sums::<$width>(&tile) }, residual, out),)*
                            _ => unreachable!("no kernel is wider"),
                        }
                    };
                }
                widths!(1 2 3 4 5 6);
                tile.input = tile.input.wrapping_add(cells * tile.cell_step);
                wedge += cells;
            }
        }
    }

    /// # Panics
    /// If a window of the strip's `cells` would leave the input, or a panel the weights.
    #[inline(always)]
    fn first_tile<const PANELS: usize>(&self, panel: usize, ring: usize, cells: usize) -> Tile {
        let (layout, &Packed { side, row, ref quads, .. }) = (&self.input.layout, self.filter);
        let (reach, middle) = (side / 2, ring * self.stride);
        // Rows of the window that see only zeros are left out: two of the three, when a layer has one ring.
        let (first, end) = match layout.scale.zero {
            0 => (reach.saturating_sub(middle), side.min(layout.shape.rings + reach - middle)),
            _ => (0, side),
        };
        let (rows, slack) = (end - first, layout.border.cells - reach);
        let (ring_step, cell_step) = (layout.ring_bytes(), self.stride * layout.shape.channels);
        let start = (middle + slack + first) * ring_step + slack * layout.shape.channels;
        let input = &self.input.bytes[start..][..(rows - 1) * ring_step + (cells - 1) * cell_step + 4 * row];
        let weights: &[Quad] = &quads[panel * side * row..][first * row..PANELS * side * row];
        let (input, weights) = (input.as_ptr(), weights.as_ptr());
        Tile { input, cell_step, ring_step, weights, panel_step: side * row, rows, row }
    }

    #[inline(always)]
    fn finish<const PANELS: usize>(&self, first_panel: usize) -> Finish<PANELS> {
        let scale = self.input.layout.scale;
        let zero = scale.step * f32::from(scale.zero);
        let (mut gain, mut offset) = ([[0.0; PANEL]; PANELS], [[0.0; PANEL]; PANELS]);
        for (panel, scaling) in self.filter.scalings[first_panel..][..PANELS].iter().enumerate() {
            for lane in 0..PANEL {
                gain[panel][lane] = scaling.step[lane] * scale.step;
                offset[panel][lane] = scaling.bias[lane] - scaling.total[lane] * zero;
            }
        }
        Finish { first_panel, gain, offset, floor: if self.relu { 0.0 } else { f32::NEG_INFINITY } }
    }
}

impl<const PANELS: usize> Finish<PANELS> {
    /// Multiplies and adds apart, never fused, so that every processor rounds alike.
    #[inline(always)]
    fn apply(&self, sums: &[[[i32; PANEL]; PANELS]], residual: Option<&[Block]>, out: &mut [Block]) {
        static NOTHING: Block = Block([0.0; BLOCK]);
        let first = self.first_panel % (BLOCK / PANEL) / PANELS * PANELS * PANEL;
        let (gain, offset) = (self.gain.as_flattened(), self.offset.as_flattened());
        for (cell, (sums, out)) in sums.iter().zip(out).enumerate() {
            let residual = &residual.map_or(&NOTHING, |residual| &residual[cell]).0[first..][..PANELS * PANEL];
            // Through a local, which the compiler knows to overlap nothing.
            let mut finished = [[0.0; PANEL]; PANELS];
            let (sums, values) = (sums.as_flattened(), finished.as_flattened_mut());
            for lane in 0..PANELS * PANEL {
                values[lane] = larger(sums[lane] as f32 * gain[lane] + offset[lane] + residual[lane], self.floor);
            }
            out.0[first..][..PANELS * PANEL].copy_from_slice(values);
        }
    }
}
