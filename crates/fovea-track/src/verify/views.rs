//! The crops through which a thing is judged.

use fovea_core::geometry::{Bounds, Pixel, Size};
use fovea_core::retina::Fixation;

/// A crop's side in the longer sides of its thing's box; and at least and at most, in the picture's long sides.
const FIT: f32 = 1.5;
const SIDES: (f32, f32) = (0.1, 0.6);

/// The sides of a question's crops, in those of the fitted one.
const SCALES: [f32; 3] = [1.0, 1.5, 0.6];

/// The crop that is centred on a place, and fitted to the box of the thing there.
pub fn view(at: Pixel, bounds: Bounds, picture: Size) -> Fixation {
    let (side, long_side) = (FIT * bounds.width().max(bounds.height()), picture.long_side());
    Fixation::new(at, side.clamp(SIDES.0 * long_side, SIDES.1 * long_side) / 2.0)
}

/// The crops of one question. Those of each later `turn` are a little closer or further.
pub(super) fn variations(fitted: Fixation, turn: usize) -> [Fixation; 3] {
    SCALES.map(|scale| Fixation::new(fitted.at, [1.0, 0.85, 1.15][turn % 3] * scale * fitted.radius))
}
