//! Writes results: lines on standard output, and pictures.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use image::RgbImage;
use serde::Serialize;

/// Unlike `println!`, it fails rather than panics when the reader has gone.
pub fn line(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn json_line(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string(value)?)
}

/// Drops the digits that mean nothing.
pub fn rounded(value: impl Into<f64>, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    // Adding zero turns -0 into 0.
    (value.into() * scale).round() / scale + 0.0
}

/// In the format that the path's extension names. Missing folders are made.
pub fn save_picture(image: &RgbImage, path: &Path) -> Result<()> {
    let save = || -> Result<()> {
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        Ok(image.save(path)?)
    };
    save().with_context(|| format!("cannot write the picture {}", path.display()))
}

/// The path of a picture to write, refused before any work is done if it names no format.
pub fn picture_path(text: &str) -> Result<std::path::PathBuf> {
    let known = image::ImageFormat::from_path(text).ok().filter(image::ImageFormat::writing_enabled);
    known.map(|_| text.into()).context("its name must end in .png or .jpg")
}
