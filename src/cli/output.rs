//! Writes results: lines on standard output, and pictures.

use std::io::{Cursor, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fovea_io::file;
pub use fovea_robot::report::rounded;
use image::{ImageFormat, RgbImage};
use serde::Serialize;

/// Unlike `println!`, it fails rather than panics when the reader has gone.
pub fn line(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(error.into()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn json_line(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string(value)?)
}

/// Whole or not at all, in the format that the path's extension names. Missing folders are made.
pub fn save_picture(image: &RgbImage, path: &Path) -> Result<()> {
    let save = || -> Result<()> {
        let mut bytes = Cursor::new(Vec::new());
        image.write_to(&mut bytes, ImageFormat::from_path(path)?)?;
        file::replace(path, bytes.get_ref())
    };
    save().with_context(|| format!("cannot write the picture {}", path.display()))
}

/// The path of a picture to write, refused before any work is done if it names no format.
pub fn picture_path(text: &str) -> Result<std::path::PathBuf> {
    let known = ImageFormat::from_path(text).ok().filter(ImageFormat::writing_enabled);
    known.map(|_| text.into()).context("its name must end in .png or .jpg")
}

/// The path of a video to write.
pub fn video_path(text: &str) -> Result<std::path::PathBuf> {
    let is_mp4 = Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mp4"));
    is_mp4.then(|| text.into()).context("its name must end in .mp4")
}
