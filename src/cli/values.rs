//! Parsers for the values of flags.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use fovea_edge::geometry::Pixel;

/// Makes a parser of numbers in a range.
pub fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64> + Clone {
    move |text| {
        let value = text.trim().parse().context("it is not a number")?;
        ensure!(range.contains(&value), "it must be from {} to {}", range.start(), range.end());
        Ok(value)
    }
}

/// A horizontal field of view, in degrees.
pub fn fov(text: &str) -> Result<f64> {
    within(1.0..=170.0)(text)
}

pub fn seconds(text: &str) -> Result<f64> {
    within(0.0..=1e9)(text)
}

/// `X,Y`.
pub fn pixel(text: &str) -> Result<Pixel> {
    let (x, y) = text.split_once(',').context("it must be X,Y in pixels from the top left")?;
    let coordinate = within(-1e6..=1e6);
    Ok(Pixel::new(coordinate(x)? as f32, coordinate(y)? as f32))
}
