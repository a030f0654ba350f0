//! Colours, in bins coarse enough to outlast a change of light. The net's embedding all but ignores them.

use fovea_core::retina;
use ndarray::{Array1, ArrayView3};

/// Steps of brightness, of red against green, and of yellow against blue.
const STEPS: [usize; 3] = [5, 7, 7];
const BINS: usize = STEPS[0] * STEPS[1] * STEPS[2];

/// Added to each channel, so that noise gives no hue to the darkest pixels.
const VEIL: f32 = 12.0;

/// The share of a bin that spills into each of its neighbours.
const SPILL: f32 = 0.072;

/// One of the bins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Colour(u8);

impl Colour {
    /// In order.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..BINS as u8).map(Self)
    }

    /// That of one sample of a glimpse.
    pub(super) fn sampled(glimpse: ArrayView3<f32>, row: usize, column: usize) -> Self {
        Self::of([0, 1, 2].map(|channel| retina::level(channel, glimpse[[channel, row, column]])))
    }

    /// Takes red, green and blue in 0..=255.
    pub fn of(rgb: [f32; 3]) -> Self {
        let [red, green, blue] = rgb.map(|level| level.clamp(0.0, 255.0) + VEIL);
        let sum = red + green + blue;
        // Most things are nearly grey, so the steps are finest there.
        let hue = |difference: f32, span: f32| (difference.abs() / sum).sqrt().copysign(difference) / span + 0.5;
        let brightness = (sum / (3.0 * (255.0 + VEIL))).sqrt() * 1.3 - 0.3;
        let shares = [brightness, hue(red - green, 1.2), hue(red + green - 2.0 * blue, 1.7)];
        let step = |share: f32, steps: usize| ((share * steps as f32) as usize).min(steps - 1);
        Self(shares.into_iter().zip(STEPS).fold(0, |bin, (share, steps)| bin * steps + step(share, steps)) as u8)
    }
}

/// How much of a region has each colour. The shares add up to 1, or to 0 for an empty region.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram(Array1<f32>);

impl Histogram {
    /// Takes colours with their weights.
    pub fn new(colours: impl IntoIterator<Item = (Colour, f32)>) -> Self {
        let mut counts = [0.0; BINS];
        colours.into_iter().for_each(|(Colour(bin), weight)| counts[usize::from(bin)] += weight);
        for (stride, steps) in [STEPS[1] * STEPS[2], STEPS[2], 1].into_iter().zip(STEPS) {
            let before = counts;
            for bin in (0..BINS).filter(|bin| bin / stride % steps + 1 < steps) {
                let flow = SPILL * (before[bin + stride] - before[bin]);
                counts[bin] += flow;
                counts[bin + stride] -= flow;
            }
        }
        let counts = Array1::from_iter(counts);
        Self(&counts / counts.sum().max(f32::MIN_POSITIVE))
    }

    /// All of them count alike.
    pub(super) fn mean<'a>(each: impl ExactSizeIterator<Item = &'a Self>) -> Self {
        let count = each.len() as f32;
        Self(each.fold(Array1::zeros(BINS), |sum, one| sum + &one.0) / count)
    }

    pub fn share(&self, Colour(bin): Colour) -> f32 {
        self.0[usize::from(bin)]
    }

    /// The dot product of two of these is their overlap, Bhattacharyya's coefficient: 1 for the same colours, and 0 for
    /// none in common.
    pub fn roots(&self) -> Array1<f32> {
        self.0.mapv(f32::sqrt)
    }

    /// How many times commoner a colour is here than in `scene`.
    pub(super) fn telling(&self, scene: &Self) -> impl Fn(Colour) -> f32 + use<> {
        // A colour that the scene lacks is rare, not impossible.
        const UNSEEN: f32 = 0.1;
        let ratios = &self.0 / &scene.0.mapv(|share| (1.0 - UNSEEN) * share + UNSEEN / BINS as f32);
        move |Colour(bin)| ratios[usize::from(bin)]
    }

    /// The mean logarithm of how fully `region` shows each of these colours: about 0 if it shows them all.
    pub(super) fn shown_by(&self, region: &Self) -> f32 {
        // Some colours may be turned away or hidden.
        const HIDDEN: f32 = 0.1;
        let own = self.0.iter().zip(&region.0).filter(|(own, _)| **own > 0.0);
        own.map(|(own, shown)| own * (HIDDEN + (shown / own).min(1.0)).ln()).sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(rgb: [f32; 3]) -> Histogram {
        Histogram::new([(Colour::of(rgb), 3.0)])
    }

    #[test]
    fn hues_part_and_a_shade_stays_close() {
        let overlap = |rgb| plain([200.0, 30.0, 30.0]).roots().dot(&plain(rgb).roots());
        assert!(overlap([160.0, 24.0, 24.0]) > 0.4);
        assert!([[30.0, 200.0, 30.0], [30.0, 30.0, 200.0], [90.0; 3]].iter().all(|&it| overlap(it) == 0.0));
    }

    proptest! {
        #[test]
        fn any_colour_has_a_bin_and_spilling_loses_nothing(rgb in [-50.0f32..400.0, -50.0f32..400.0, -50.0f32..400.0]) {
            let histogram = plain(rgb);
            prop_assert!((histogram.0.sum() - 1.0).abs() < 1e-5 && histogram.share(Colour::of(rgb)) > 0.6);
        }
    }
}
