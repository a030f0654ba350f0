//! Applies EXIF orientation, plane by plane.

use anyhow::Result;
use image::metadata::Orientation;

use crate::geometry::Size;
use crate::picture::{Format, Layout, Picture};

/// The side of the squares that are copied together, so that a quarter turn stays in the cache.
const TILE: usize = 64;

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
    let mut bytes = vec![0; to.bytes()];
    for ((&size, from), to) in plane_sizes.iter().zip(from.planes).zip(to.planes) {
        turn_plane(&stored.bytes()[from.offset..], from.stride, size, orientation, &mut bytes[to.offset..]);
    }
    Picture::new(to, bytes)
}

/// Copies a plane of `N`-byte pixels to the start of `out`, upright and with no gaps between rows.
fn turn<const N: usize>(plane: &[u8], stride: usize, stored: Size, orientation: Orientation, out: &mut [u8]) {
    let walk = Walk::from(orientation);
    let axis = |count: u32, step: usize, reversed: bool| -> Vec<usize> {
        (0..count as usize).map(|index| step * if reversed { count as usize - 1 - index } else { index }).collect()
    };
    let (columns, rows) = (axis(stored.width, N, walk.right_to_left), axis(stored.height, stride, walk.bottom_to_top));
    let (across, down) = if walk.transposed { (rows, columns) } else { (columns, rows) };
    let (out, _) = out.as_chunks_mut::<N>();
    for (band, down) in out.chunks_mut(TILE * across.len()).zip(down.chunks(TILE)) {
        for (tile, offsets) in across.chunks(TILE).enumerate() {
            for (row, &start) in band.chunks_mut(across.len()).zip(down) {
                for (pixel, &offset) in row[tile * TILE..].iter_mut().zip(offsets) {
                    pixel.copy_from_slice(&plane[start + offset..][..N]);
                }
            }
        }
    }
}
