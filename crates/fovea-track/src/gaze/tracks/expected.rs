//! Where an individual is expected in a frame, and the crop in which to look for it.

use fovea_core::geometry::{Bounds, Pixel};
use fovea_net::matcher::{Crop, THING};

/// The sides of crops, in samples. The least is for a lone thing that was plainly seen.
const SIDES: [usize; 5] = [80, USUAL_SIDE, 128, WIDE_SIDE, WIDEST_SIDE];
pub(super) const USUAL_SIDE: usize = 96;
pub(super) const WIDE_SIDE: usize = 160;
pub(super) const WIDEST_SIDE: usize = 192;

/// A crop is centred this share of the way back to where the thing was last seen, since it may have stopped or turned.
const BACK: f32 = 0.4;

/// A place is half as plausible at this many of the thing's sizes from its prediction, and so many deviations more.
const REACH: (f32, f32) = (0.7, 2.0);

/// A box is less plausible by each side's change, to this power.
const CHANGE: f32 = 0.3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    pub bounds: Bounds,
    /// The deviation of its middle, in pixels.
    pub doubt: f32,
    /// Where it was last seen.
    pub last: Pixel,
}

impl Expected {
    /// The least crop that holds it, wherever it may well be.
    pub fn crop(self, is_easy: bool) -> Crop {
        let (width, height) = (self.bounds.width(), self.bounds.height());
        let crop = Crop::around(self.bounds.blend(Bounds::around(self.last, width, height), BACK), USUAL_SIDE);
        let needed = (width.max(height) + 2.0 * REACH.1 * self.doubt) / crop.step;
        let side = SIDES.into_iter().skip(usize::from(!is_easy)).find(|&side| side as f32 >= needed);
        Crop { side: side.unwrap_or(WIDEST_SIDE), ..crop }
    }

    /// Whether a crop that was taken for another thing will do for this one.
    pub fn is_within(self, crop: Crop) -> bool {
        let side = crop.step * crop.side as f32;
        let scale = self.bounds.area().sqrt() / (THING * crop.step);
        (0.6..1.6).contains(&scale) && Bounds::around(crop.centre, side, side).contains(self.bounds.centre())
    }

    /// Up to 1. It falls off slowly, so that a plain match counts even where none was expected.
    pub fn plausibility(self, found: Bounds) -> f32 {
        let Self { bounds, doubt, .. } = self;
        let reach = REACH.0 * bounds.area().sqrt() + REACH.1 * doubt;
        let change = (found.width() / bounds.width()).ln().abs() + (found.height() / bounds.height()).ln().abs();
        (-CHANGE * change).exp() / (1.0 + (found.centre().distance(bounds.centre()) / reach).powi(2))
    }
}
