//! Gives square pixels to a picture that was stored squeezed. Its width stays, and its rows are resampled.

use anyhow::{Result, ensure};
use fovea_core::geometry::Size;
use fovea_core::picture::{Format, Layout, Picture};

use crate::photo;

/// A pixel that is within this of square is left so.
const TOLERANCE: f64 = 0.01;
const MAX_ASPECT: f64 = 8.0;

/// The size that has square pixels, if `size` has not. `aspect` is a pixel's width over its height.
pub(super) fn size(size: Size, aspect: f64) -> Result<Option<Size>> {
    ensure!(
        aspect.max(1.0 / aspect) <= MAX_ASPECT,
        "its pixel aspect ratio of {aspect:.3} is beyond {MAX_ASPECT} to 1"
    );
    let square = Size::new(size.width, (f64::from(size.height) / aspect).round().max(1.0) as u32);
    photo::check_size(square)?;
    Ok(((aspect - 1.0).abs() > TOLERANCE).then_some(square))
}

/// Interpolates a grey or I420 picture to another height, in `buffer`'s memory.
pub(super) fn resample(picture: &Picture, height: u32, mut buffer: Vec<u8>) -> Result<Picture<'static>> {
    let from = picture.layout();
    let to = Layout::tight(from.format, Size::new(from.size.width, height)).with_encoding(from.encoding);
    buffer.resize(to.bytes(), 0);
    let extents = Format::extents(from.format, from.size).into_iter().zip(to.format.extents(to.size));
    for (plane, ((bytes, old_rows), (_, new_rows))) in extents.enumerate() {
        let (old, new) = (from.planes[plane], to.planes[plane]);
        let old_row = |row: usize| &picture.bytes()[old.offset + row.min(old_rows - 1) * old.stride..][..bytes];
        for (row, pixels) in buffer[new.offset..].chunks_mut(bytes).take(new_rows).enumerate() {
            let y = ((row as f64 + 0.5) * old_rows as f64 / new_rows as f64 - 0.5).max(0.0);
            let lower = (y.fract() * 256.0) as u16;
            for ((pixel, &above), &below) in pixels.iter_mut().zip(old_row(y as usize)).zip(old_row(y as usize + 1)) {
                *pixel = ((u16::from(above) * (256 - lower) + u16::from(below) * lower + 128) >> 8) as u8;
            }
        }
    }
    Picture::new(to, buffer)
}
