use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Kernel;
use crate::geometry::{Pixel, Size};
use crate::picture::{Encoding, Format, Layout, Picture};
use crate::retina::{Fixation, Grid, Retina, Sampler};

fn pictures() -> impl Strategy<Value = Picture<'static>> {
    let side = || prop_oneof![1..6u32, 60..260u32];
    let format = prop::sample::select(&Format::ALL);
    (format, side(), side(), 0..8usize, any::<([bool; 2], u64)>()).prop_map(|(format, width, height, gap, rest)| {
        let (size, ([bt709, full_range], seed)) = (Size::new(width, height), rest);
        let stride = Layout::tight(format, size).planes[0].stride + gap;
        let layout = Layout::strided(format, size, stride).with_encoding(Encoding { bt709, full_range });
        let mut random = StdRng::seed_from_u64(seed);
        Picture::new(layout, (0..layout.bytes()).map(|_| random.random()).collect::<Vec<u8>>()).unwrap()
    })
}

fn retinas() -> impl Strategy<Value = Retina> {
    let grid = prop::sample::select(&[Grid::Smooth, Grid::Paper, Grid::Cartesian, Grid::Square]);
    (1..5usize, grid).prop_map(|(side, grid)| Retina { rings: 16 * side, wedges: 16 * side, octaves: 4.0, grid })
}

/// Mostly within `range`, but now and then absurd.
fn numbers(range: std::ops::Range<f32>) -> impl Strategy<Value = f32> {
    prop_oneof![20 => range, 1 => prop::sample::select(&[f32::NAN, f32::INFINITY, -1e30, 3e9, 0.0])]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_kernel_samples_as_the_scalar_one_does(
        picture in pictures(),
        retina in retinas(),
        [x, y, radius] in [numbers(-0.1..1.1), numbers(-0.1..1.1), numbers(0.5..150.0)],
        shear in -1.0..1.0f32,
    ) {
        let at = Pixel::new(x * picture.size().width as f32, y * picture.size().height as f32);
        let fixation = Fixation { at, radius, warp: [[1.0, shear], [-shear, 0.8]] };
        let sample = |kernel| Sampler::with_kernel(retina, kernel).unwrap().sample(&picture, fixation);
        let expected = sample(Kernel::Scalar);
        for kernel in Kernel::available() {
            prop_assert!((sample(kernel) - &expected).iter().all(|error| error.abs() < 1e-4), "{kernel:?}");
        }
    }
}
