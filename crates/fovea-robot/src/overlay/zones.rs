//! Hatches the parts of a frame that are ignored.

use fovea_core::geometry::Pixel;
use image::RgbImage;

use crate::robot::Moment;

/// The pixels along each side of a square that is in a zone or not as a whole.
const BLOCK: u32 = 4;

/// The pixels from one stripe to the next.
const STRIPES: u32 = 12;

pub(super) fn draw(Moment { ignored, view, .. }: &Moment, image: &mut RgbImage) {
    if ignored.zones().next().is_none() {
        return;
    }
    let ((width, height), scale) = (image.dimensions(), view.lens.size.width as f32 / image.width() as f32);
    let starts = |side: u32| (0..side).step_by(BLOCK as usize);
    for (left, top) in starts(height).flat_map(|top| starts(width).map(move |left| (left, top))) {
        let [x, y] = [left, top].map(|start| (start + BLOCK / 2) as f32 * scale);
        if !ignored.covers(view.direction(Pixel { x, y })) {
            continue;
        }
        for (x, y) in (top..height.min(top + BLOCK)).flat_map(|y| (left..width.min(left + BLOCK)).map(move |x| (x, y)))
        {
            let stripe = if (x + y) % STRIPES < 2 { 110 } else { 0 };
            image[(x, y)].0.iter_mut().for_each(|level| *level = *level / 2 + stripe);
        }
    }
}
