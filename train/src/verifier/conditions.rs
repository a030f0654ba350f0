//! A photo as a worse camera would have taken it: grey, by infrared at night, or blurred.

use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

/// Half of the time it is the photo itself. It keeps its size.
pub fn vary(photo: RgbImage, random: &mut StdRng) -> RgbImage {
    match random.random_range(0..100) {
        0..50 => photo,
        50..58 => grey(&photo, random, |_, _, _, level| level),
        58..84 => night(&blur(&photo, random.random_range(0.4..0.9), 1.0), random),
        84..94 => blur(&photo, random.random_range(0.2..0.5), 1.0),
        _ => blur(&photo, random.random_range(0.08..0.25), 3.5),
    }
}

/// Keeps a `share` of the detail across, and `smear` times as much down, as a turning head does.
fn blur(photo: &RgbImage, share: f32, smear: f32) -> RgbImage {
    let (width, height) = photo.dimensions();
    let side = |side: u32, share: f32| (side as f32 * share).ceil() as u32;
    let small = imageops::resize(photo, side(width, share), side(height, share * smear), FilterType::Triangle);
    imageops::resize(&small, width, height, FilterType::Triangle)
}

/// Lit by a lamp beside the lens, and noisy.
fn night(photo: &RgbImage, random: &mut StdRng) -> RgbImage {
    let [gain, ambient, falloff, noise] =
        [0.5..1.5, 0.1..0.6, 0.5..2.0, 1.0..10.0].map(|range| random.random_range::<f32, _>(range));
    grey(photo, random, |random, x, y, level| {
        let light = ambient + (1.0 - ambient) * (-falloff * (x * x + y * y)).exp();
        gain * light * level + noise * random.sample::<f32, _>(StandardNormal)
    })
}

/// By a random mix of the colours. `shade` changes each level, given its place from -1 to 1 each way.
fn grey(photo: &RgbImage, random: &mut StdRng, shade: impl Fn(&mut StdRng, f32, f32, f32) -> f32) -> RgbImage {
    let (red, blue) = (random.random_range(0.25..0.7), random.random_range(0.0..0.2));
    let (width, height) = photo.dimensions();
    RgbImage::from_fn(width, height, |x, y| {
        let [r, g, b] = photo[(x, y)].0.map(f32::from);
        let [x, y] = [(x, width), (y, height)].map(|(along, side)| 2.0 * along as f32 / side as f32 - 1.0);
        Rgb([shade(random, x, y, red * r + (1.0 - red - blue) * g + blue * b) as u8; 3])
    })
}
