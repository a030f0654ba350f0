//! A crop that wanders about a clip's frames, as if the camera were carried.

use anyhow::{Result, ensure};
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A drifting crop's share of each side.
const CROP: f32 = 0.7;

/// The share of its speed that the crop keeps from frame to frame, and its random gain as a share of the long side.
const INERTIA: f32 = 0.8;
const JOLT: f32 = 0.01;

pub(super) struct Drift {
    random: StdRng,
    /// Across and down: how far through its range it is, and its speed in pixels a frame.
    axes: [(f32, f32); 2],
}

impl Drift {
    pub fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        Self { axes: [(); 2].map(|()| (random.random(), 0.0)), random }
    }

    /// The cropped picture, and its top left corner in the whole one.
    pub fn next(&mut self, whole: &Picture) -> Result<(Picture<'static>, Pixel)> {
        let size @ Size { width, height } = whole.size();
        ensure!(size.short_side() >= 8.0, "a {size} frame is too small to crop");
        let sides = [width, height].map(|side| (CROP * side as f32) as u32);
        let slack = [(width - sides[0]) as f32, (height - sides[1]) as f32];
        for ((share, speed), slack) in self.axes.iter_mut().zip(slack) {
            *speed = INERTIA * *speed + JOLT * size.long_side() * self.random.sample::<f32, _>(StandardNormal);
            *share += *speed / slack;
            if !(0.0..=1.0).contains(share) {
                (*share, *speed) = (share.clamp(0.0, 1.0), -*speed);
            }
        }
        let [left, top] = [0, 1].map(|axis| (self.axes[axis].0 * slack[axis]) as u32);
        let crop = whole.part_to_rgb(left, top, Size::new(sides[0], sides[1]));
        Ok((crop.try_into()?, Pixel::new(left as f32, top as f32)))
    }
}
