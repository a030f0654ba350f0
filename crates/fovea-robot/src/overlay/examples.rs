//! Draws examples, so that people can check what was taught.

use fovea_core::geometry::{Pixel, Size};
use fovea_track::teach::{Example, Role};
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};

use super::Overlay;

/// The side of an example's tile, and the gap between tiles, in pixels.
const TILE: u32 = 320;
const GAP: u32 = 6;

const COLUMNS: u32 = 4;

/// The crops side by side, each with its number, a cross on its point and a ring at its radius.
pub fn example_sheet(examples: &[Example]) -> RgbImage {
    numbered_sheet(&Vec::from_iter((1..).zip(examples)))
}

/// The same, for examples that have numbers of their own.
pub fn numbered_sheet(examples: &[(u32, &Example)]) -> RgbImage {
    let count = examples.len().max(1) as u32;
    let [width, height] = [count.min(COLUMNS), count.div_ceil(COLUMNS)].map(|tiles| tiles * (TILE + GAP) - GAP);
    let mut sheet = RgbImage::new(width, height);
    for (index, &(number, example)) in (0..).zip(examples) {
        let [left, top] = [index % COLUMNS, index / COLUMNS].map(|place| i64::from(place * (TILE + GAP)));
        imageops::replace(&mut sheet, &tile(example, number), left, top);
    }
    sheet
}

fn tile(Example { crop, at, radius, role }: &Example, number: u32) -> RgbImage {
    let size = Size::new(crop.width(), crop.height());
    let scale = TILE as f32 / size.long_side();
    let [width, height] = [size.width, size.height].map(|side| ((side as f32 * scale).round() as u32).max(1));
    let mut tile = imageops::resize(crop, width, height, FilterType::Triangle);
    let middle = Pixel::new(at.x * scale, at.y * scale);
    for (x, y, colour) in tile.enumerate_pixels_mut() {
        // White, with black edges that keep it visible on any picture.
        match (Pixel::new(x as f32 + 0.5, y as f32 + 0.5).distance(middle) - radius * scale).abs() {
            ..1.0 => *colour = Rgb([255; 3]),
            1.0..2.0 => *colour = Rgb([0; 3]),
            _ => {}
        }
    }
    let found = *role == Role::Target;
    let caption = &format!("{number}: {}", role.noun());
    Overlay { size, likelihood: None, fixations: &[], boxes: &[], answer: Some(*at), found, caption }.draw(&mut tile);
    tile
}
