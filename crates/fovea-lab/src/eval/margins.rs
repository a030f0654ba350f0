//! The white or clear margins around a lone object's picture.

use image::{ImageBuffer, Pixel, imageops};

/// Whether every level is near enough to white for a margin, JPEG's ringing included.
pub(super) fn is_pale(levels: &[u8]) -> bool {
    levels.iter().all(|&level| level > 240)
}

/// The least part of a picture that holds all of the object's pixels. `None` if it has none.
pub(super) fn trimmed<P: Pixel<Subpixel = u8> + 'static>(
    picture: &ImageBuffer<P, Vec<u8>>,
    is_object: impl Fn(&P) -> bool,
) -> Option<ImageBuffer<P, Vec<u8>>> {
    let own = picture.enumerate_pixels().filter(|(.., colour)| is_object(colour));
    let [left, top, right, bottom] = own
        .map(|(x, y, _)| [x, y, x, y])
        .reduce(|[left, top, right, bottom], [x, y, ..]| [left.min(x), top.min(y), right.max(x), bottom.max(y)])?;
    Some(imageops::crop_imm(picture, left, top, right - left + 1, bottom - top + 1).to_image())
}
