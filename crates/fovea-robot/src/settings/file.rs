//! Small text files, read with a bound and replaced in one step.

use std::path::Path;

use anyhow::Result;
use fovea_io::file;

/// OpenCV's samples can append every corner that they saw to a lens file. Even those stay far below this.
const MAX_MIB: u64 = 16;

pub fn read(path: &Path) -> Result<String> {
    fovea_io::text::read(path, MAX_MIB)
}

pub fn replace(path: &Path, text: &str, secret: bool) -> Result<()> {
    if secret { file::replace_secret(path, text.as_bytes()) } else { file::replace(path, text.as_bytes()) }
}
