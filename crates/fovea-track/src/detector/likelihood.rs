//! One glimpse's evidence of where a target is.

use std::f32::consts::TAU;

use fovea_core::geometry::Pixel;
use fovea_core::retina::Fixation;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

/// The log-odds of the target in each (ring, wedge) cell of a glimpse.
#[derive(Clone, Debug, PartialEq)]
pub struct LikelihoodMap {
    pub log_odds: Array2<f32>,
    pub fixation: Fixation,
    /// Those of the retina that took the glimpse.
    pub octaves: f32,
}

impl LikelihoodMap {
    /// Interpolates between cells. `None` beyond the rim.
    pub fn at(&self, place: Pixel) -> Option<f32> {
        let Fixation { at, radius, warp: [[a, b], [c, d]] } = self.fixation;
        let (dx, dy, scale) = (place.x - at.x, place.y - at.y, radius * (a * d - b * c));
        let (u, v) = ((d * dx - b * dy) / scale, (a * dy - c * dx) / scale);
        let square = u * u + v * v;
        (square <= 1.0)
            .then(|| interpolate(self.log_odds.view(), -0.5 * square.log2() / self.octaves, v.atan2(u) / TAU))
    }

    /// See [`Fixation::cell`].
    pub fn cell(&self, ring: usize, wedge: usize) -> (Pixel, f32) {
        self.fixation.cell(self.octaves, self.log_odds.dim(), (ring, wedge))
    }

    /// The mean log-odds of the innermost quarter of the rings: whether the target is at the fixation itself.
    pub fn foveal(&self) -> f32 {
        let rings = self.log_odds.nrows();
        self.log_odds.slice_axis(Axis(0), (rings - rings.div_ceil(4)..).into()).mean().unwrap_or(f32::MIN)
    }
}

/// Reads a map `inward` of the way from its rim to its fovea and `turns` around it. Only the wedges wrap.
pub(super) fn interpolate(map: ArrayView2<f32>, inward: f32, turns: f32) -> f32 {
    let (rings, wedges) = map.dim();
    let ring = (inward * rings as f32 - 0.5).clamp(0.0, (rings - 1) as f32);
    let wedge = (turns + 1.0) * wedges as f32 - 0.5;
    let (outer, before) = (ring as usize, wedge as usize);
    let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
    let around = |ring| mix(map[[ring, before % wedges]], map[[ring, (before + 1) % wedges]], wedge - before as f32);
    mix(around(outer), around((outer + 1).min(rings - 1)), ring - outer as f32)
}

/// The log-odds that the softmax of `logits` gives to `classes` together.
pub fn class_log_odds(logits: ArrayView1<f32>, classes: &[usize]) -> f32 {
    // Keeps the odds finite when one side takes all of the probability.
    const FLOOR: f64 = 1e-12;
    let top = logits.fold(f32::MIN, |top, &logit| top.max(logit));
    let share = |logit: f32| f64::from((logit - top).exp());
    let inside: f64 = classes.iter().map(|&class| share(logits[class])).sum();
    let outside = logits.iter().map(|&logit| share(logit)).sum::<f64>() - inside;
    (inside.max(FLOOR) / outside.max(FLOOR)).ln() as f32
}
