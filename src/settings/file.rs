//! Small text files, read with a bound and replaced in one step.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// OpenCV's samples can append every corner that they saw to a lens file. Even those stay far below this.
const MAX_MIB: u64 = 16;

pub fn read(path: &Path) -> Result<String> {
    crate::text::read(path, MAX_MIB)
}

/// A power cut leaves the old text or the new. A link stays a link, and the owner and permissions stay too,
/// except that a `secret` is closed to other users.
pub fn replace(path: &Path, text: &str, secret: bool) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("it is not a file")?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    inherit_access(draft.as_file(), &path, secret)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}

#[cfg(unix)]
fn inherit_access(draft: &File, path: &Path, secret: bool) -> Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let old = fs::metadata(path).ok();
    if let Some(old) = &old {
        // Only root can give a file away; any other writer keeps at least its group, if it may.
        fchown(draft, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(draft, None, Some(old.gid()))).ok();
    }
    let mode = old.map_or(if secret { 0o600 } else { 0o644 }, |old| old.mode() & if secret { 0o770 } else { 0o777 });
    Ok(draft.set_permissions(fs::Permissions::from_mode(mode))?)
}

#[cfg(not(unix))]
fn inherit_access(_: &File, _: &Path, _: bool) -> Result<()> {
    Ok(())
}
