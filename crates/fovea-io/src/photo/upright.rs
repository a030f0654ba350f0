//! Applies EXIF orientation, plane by plane.

use std::array;

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::picture::{Format, Layout, Picture};
use image::metadata::Orientation;

use super::zeroed;

/// The side of the squares that are transposed in registers.
const BLOCK: usize = 16;
/// The stored rows that are turned together, so that whole cache lines are written.
const BAND: usize = 4 * BLOCK;

/// How to walk the stored pixels so as to meet them in upright order.
#[derive(Clone, Copy)]
struct Walk {
    /// An upright row is a stored column.
    transposed: bool,
    right_to_left: bool,
    bottom_to_top: bool,
}

impl From<Orientation> for Walk {
    fn from(orientation: Orientation) -> Self {
        let (transposed, right_to_left, bottom_to_top) = match orientation {
            Orientation::NoTransforms => (false, false, false),
            Orientation::FlipHorizontal => (false, true, false),
            Orientation::FlipVertical => (false, false, true),
            Orientation::Rotate180 => (false, true, true),
            Orientation::Rotate90FlipH => (true, false, false),
            Orientation::Rotate90 => (true, false, true),
            Orientation::Rotate270 => (true, true, false),
            Orientation::Rotate270FlipH => (true, true, true),
        };
        Self { transposed, right_to_left, bottom_to_top }
    }
}

pub(super) fn size(stored: Size, orientation: Orientation) -> Size {
    if Walk::from(orientation).transposed { Size::new(stored.height, stored.width) } else { stored }
}

/// Takes what the decoders give: RGB, grey or I420.
pub(super) fn picture(stored: Picture<'static>, orientation: Orientation) -> Result<Picture<'static>> {
    if orientation == Orientation::NoTransforms {
        return Ok(stored);
    }
    let from = stored.layout();
    let to = Layout::tight(from.format, size(from.size, orientation)).with_encoding(from.encoding);
    let halved = Size::new(from.size.width.div_ceil(2), from.size.height.div_ceil(2));
    let plane_sizes: &[Size] = if from.format == Format::I420 { &[from.size, halved, halved] } else { &[from.size] };
    let turn_plane = if from.format == Format::Rgb { turn::<3> } else { turn::<1> };
    let mut bytes = zeroed(to.bytes());
    for ((&size, from), to) in plane_sizes.iter().zip(from.planes).zip(to.planes) {
        turn_plane(&stored.bytes()[from.offset..], from.stride, size, orientation, &mut bytes[to.offset..]);
    }
    Picture::new(to, bytes)
}

/// Copies a plane of `N`-byte pixels to the start of `out`, upright and with no gaps between rows.
fn turn<const N: usize>(plane: &[u8], stride: usize, stored: Size, orientation: Orientation, out: &mut [u8]) {
    let (walk, width) = (Walk::from(orientation), stored.width as usize);
    let mut rows: Vec<_> =
        plane.chunks(stride).take(stored.height as usize).map(|row| &row.as_chunks().0[..width]).collect();
    if walk.bottom_to_top {
        rows.reverse();
    }
    let out = &mut out.as_chunks_mut::<N>().0[..width * rows.len()];
    if walk.transposed {
        let mut columns: Vec<_> = out.chunks_mut(rows.len()).collect();
        if walk.right_to_left {
            columns.reverse();
        }
        return transpose(&rows, &mut columns);
    }
    for (out, row) in out.chunks_mut(width).zip(rows) {
        out.copy_from_slice(row);
        if walk.right_to_left {
            out.reverse();
        }
    }
}

fn transpose<T: Copy>(rows: &[&[T]], columns: &mut [&mut [T]]) {
    let (whole_rows, whole_columns) = (rows.len() / BLOCK * BLOCK, columns.len() / BLOCK * BLOCK);
    for band in (0..whole_rows).step_by(BAND) {
        for x in (0..whole_columns).step_by(BLOCK) {
            for y in (band..whole_rows.min(band + BAND)).step_by(BLOCK) {
                let block = array::from_fn(|row| rows[y + row][x..].as_chunks().0[0]);
                for (column, turned) in columns[x..].iter_mut().zip(transpose_block(block)) {
                    column[y..][..BLOCK].copy_from_slice(&turned);
                }
            }
        }
    }
    for (x, column) in columns.iter_mut().enumerate() {
        let done = if x < whole_columns { whole_rows } else { 0 };
        column.iter_mut().zip(rows).skip(done).for_each(|(pixel, row)| *pixel = row[x]);
    }
}

/// Four rounds of interleaving the two halves transpose a block, and each compiles to vector shuffles.
#[inline(always)]
fn transpose_block<T: Copy>(mut block: [[T; BLOCK]; BLOCK]) -> [[T; BLOCK]; BLOCK] {
    for _ in 0..BLOCK.ilog2() {
        let before = block;
        let (first, second) = before.as_flattened().split_at(BLOCK * BLOCK / 2);
        for ((pair, &a), &b) in block.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(first).zip(second) {
            *pair = [a, b];
        }
    }
    block
}
