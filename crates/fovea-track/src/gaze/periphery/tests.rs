use fovea_core::geometry::{Pixel, Pose, Size};
use image::RgbImage;
use image::imageops::{self, FilterType};

use super::*;
use crate::gaze::{Lens, orientation};

const SIZE: Size = Size::new(320, 180);
const FPS: f64 = 15.0;

/// A number from 0 to 1 for each pair.
fn scatter(a: u32, b: u32) -> f32 {
    let mixed = (a.wrapping_mul(0x9E37_79B1) ^ b.wrapping_mul(0x85EB_CA6B)).wrapping_mul(0xC2B2_AE35);
    ((mixed ^ mixed >> 15).wrapping_mul(0x27D4_EB2F) >> 16) as f32 / 65_536.0
}

/// The mountains, through a head that pans at `rate` and knows its pose only roughly. `paint` changes each level,
/// given the time, the pixel and its bearing. Returns the movers that had travelled, at each look.
fn watch(rate: f64, paint: impl Fn(f32, Pixel, Pose, f32) -> f32) -> Vec<(f32, Pose)> {
    let scene = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/mountains.jpg")).unwrap().into_luma8();
    let (scene, lens) = (imageops::resize(&scene, 700, 300, FilterType::Triangle), Lens::pinhole(SIZE, 60.0));
    let (mut periphery, mut travelled) = (Periphery::default(), Vec::new());
    for frame in 0..45 {
        let seconds = f64::from(frame) / FPS;
        let view = |pan: f64| View { lens, orientation: orientation(Pose::new(pan, 0.0), 0.0) };
        let true_view = view(rate * (seconds - 1.5));
        let picture = RgbImage::from_fn(SIZE.width, SIZE.height, |x, y| {
            let at = Pixel::new(x as f32 + 0.5, y as f32 + 0.5);
            let bearing = true_view.direction(at).bearing();
            let [u, v] = [350.0 + 5.0 * bearing.pan as f32, 170.0 - 5.0 * bearing.tilt as f32];
            let level = f32::from(imageops::interpolate_bilinear(&scene, u, v).unwrap().0[0]);
            image::Rgb([(paint(seconds as f32, at, bearing, level) + 8.0 * scatter(x + 999 * y, frame)) as u8; 3])
        });
        let believed = view(rate * (seconds - 1.5 + 0.03 * f64::from(scatter(frame, 0))));
        periphery.step(&picture.try_into().unwrap(), [believed; 2], Time(seconds));
        let movers = periphery.movers.present().filter(|mover| mover.has_travelled);
        travelled.extend(movers.map(|mover| (seconds as f32, mover.direction.bearing())));
    }
    travelled
}

fn walker(seconds: f32) -> Pose {
    Pose::new(-6.0 + 4.0 * f64::from(seconds), -8.0)
}

/// A sixteenth of the picture wide. It comes just after the first look.
fn walk(seconds: f32, bearing: Pose, level: f32) -> f32 {
    let Pose { pan, tilt } = bearing - walker(seconds);
    if seconds > 0.1 && (pan / 1.9).hypot(tilt / 1.3) < 1.0 { (level + 128.0) % 256.0 * 0.4 + 150.0 } else { level }
}

fn rain(seconds: f32, at: Pixel, level: f32) -> f32 {
    let is_streak = scatter(at.x as u32 + 999 * (at.y as u32 / 9), (seconds * 99.0) as u32) < 0.02;
    level + 60.0 * f32::from(is_streak)
}

#[test]
fn a_small_walker_is_found_from_a_still_or_a_turning_head_and_in_rain() {
    for (rate, is_raining) in [(0.0, false), (15.0, false), (0.0, true)] {
        let travelled = watch(rate, |seconds, at, bearing, level| {
            let level = walk(seconds, bearing, level);
            if is_raining { rain(seconds, at, level) } else { level }
        });
        let on = travelled.iter().filter(|&&(seconds, bearing)| (bearing - walker(seconds)).magnitude() < 2.0).count();
        assert!(on >= 25 && travelled.len() - on <= 5, "{rate} {is_raining}: {on} of {travelled:.1?}");
    }
}

#[test]
fn turning_flicker_infrared_rain_leaves_and_a_clock_do_not_travel() {
    type Paint = fn(f32, Pixel, Pose, f32) -> f32;
    let cases: [(&str, f64, Paint); 6] = [
        ("turning", 20.0, |_, _, _, level| level),
        ("flicker", 0.0, |seconds, _, _, level| level * (0.8 + 0.2 * (40.0 * seconds).sin())),
        ("infrared", 0.0, |seconds, at, _, level| if seconds < 1.0 { level } else { 250.0 - level * at.y / 180.0 }),
        ("rain", 0.0, |seconds, at, _, level| rain(seconds, at, level)),
        ("leaves", 0.0, |seconds, at, _, level| {
            let leaf = scatter(((at.x + 4.0 * (7.0 * seconds).sin()) / 5.0) as u32, at.y as u32 / 5);
            if at.distance(Pixel::new(80.0, 70.0)) < 35.0 { 40.0 + 120.0 * leaf } else { level }
        }),
        ("a clock", 0.0, |seconds, at, _, level| {
            let digit = at.x as u32 / 2 + 999 * (at.y as u32 / 2);
            if at.x > 290.0 && at.y < 14.0 { 240.0 * scatter(digit, seconds as u32).round() } else { level }
        }),
    ];
    for (name, rate, paint) in cases {
        // A few drops line up by chance, and are left to the verifier.
        let travelled = watch(rate, paint);
        assert!(travelled.len() <= if name == "rain" { 5 } else { 0 }, "{name}: {travelled:.1?}");
    }
}
