//! Reads text as people save it, with a bound on its size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// A file's UTF-8 text, without a byte-order mark. A file of over `max_mib` MiB is refused.
pub fn read(path: &Path, max_mib: u64) -> Result<String> {
    read_from(File::open(path)?, max_mib)
}

/// As [`read`], from a stream.
pub fn read_from(source: impl Read, max_mib: u64) -> Result<String> {
    let (mut bytes, max_bytes) = (Vec::new(), max_mib << 20);
    source.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, "it is larger than {max_mib} MiB");
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    Ok(text.context("it is not UTF-8 text; save it as UTF-8")?.trim_start_matches('\u{FEFF}').to_owned())
}
