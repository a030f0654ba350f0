//! Writes a file whole or not at all, and checks before any work is done that it can be written.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// A power cut or a full disk leaves the old file or the new. Missing folders are made. A link stays a link, and the
/// owner and permissions stay too.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, false)
}

/// As [`replace`], and closes the file to other users.
pub fn replace_secret(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, true)
}

/// Fails if [`replace`] would, as far as can be told beforehand. It leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<()> {
    let check = || -> Result<()> {
        let path = resolved(path)?;
        ensure!(!path.is_dir(), "it is a folder");
        if is_stream(&path) {
            return Ok(());
        }
        check_not_protected(&path)?;
        let folder = path.ancestors().skip(1).find(|folder| folder.exists()).context("it is not a file")?;
        // One byte finds out a full disk.
        Ok(draft_in(folder)?.write_all(&[0])?)
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses an `output` that is `input`, under any name.
pub fn check_distinct(input: &Path, output: &Path) -> Result<()> {
    Inputs::from_iter([input]).check_distinct(output)
}

/// The files that a command reads, under their true names.
pub struct Inputs(HashSet<PathBuf>);

impl<P: AsRef<Path>> FromIterator<P> for Inputs {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        Self(paths.into_iter().filter_map(|path| resolved(path.as_ref()).ok()).collect())
    }
}

impl Inputs {
    /// Refuses an `output` that is one of these, or that cannot be written.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        self.check_distinct(output).and_then(|()| check_writable(output))
    }

    pub fn check_distinct(&self, output: &Path) -> Result<()> {
        let is_input = !is_stream(output) && resolved(output).is_ok_and(|output| self.0.contains(&output));
        ensure!(!is_input, "writing {} would overwrite a file that this command uses; name another", output.display());
        Ok(())
    }
}

/// A file that is being written. It takes its path, as by [`replace`], only when it is committed.
pub struct Draft {
    path: PathBuf,
    /// `None` for a device or a pipe, which is written as it is.
    temporary: Option<NamedTempFile>,
}

impl Draft {
    pub fn new(path: &Path) -> Result<Self> {
        Self::with_access(path, false)
    }

    fn with_access(path: &Path, secret: bool) -> Result<Self> {
        let path = resolved(path)?;
        if is_stream(&path) {
            return Ok(Self { path, temporary: None });
        }
        check_not_protected(&path)?;
        let folder = path.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        let temporary = draft_in(folder)?;
        inherit_access(temporary.as_file(), &path, secret)?;
        Ok(Self { path, temporary: Some(temporary) })
    }

    /// Where to write meanwhile, for another program.
    pub fn path(&self) -> &Path {
        self.temporary.as_ref().map_or(&self.path, NamedTempFile::path)
    }

    pub fn open(&self) -> std::io::Result<File> {
        self.temporary.as_ref().map_or_else(|| File::create(&self.path), |it| it.as_file().try_clone())
    }

    pub fn commit(self) -> Result<()> {
        let Some(temporary) = self.temporary else { return Ok(()) };
        temporary.as_file().sync_all()?;
        temporary.persist(&self.path)?;
        #[cfg(unix)]
        File::open(self.path.parent().context("it is not a file")?)?.sync_all()?;
        Ok(())
    }
}

fn write(path: &Path, bytes: &[u8], secret: bool) -> Result<()> {
    let draft = Draft::with_access(path, secret)?;
    draft.open()?.write_all(bytes)?;
    draft.commit()
}

/// The file that `path` names, or will name once its folders have been made.
fn resolved(path: &Path) -> Result<PathBuf> {
    if let Ok(path) = path.canonicalize() {
        return Ok(path);
    }
    let mut so_far = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            Component::ParentDir => _ = so_far.pop(),
            _ => so_far.push(part),
        }
        so_far = so_far.canonicalize().unwrap_or(so_far);
    }
    Ok(so_far)
}

/// A device or a pipe, which must be written to and never renamed over.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Renaming over a file asks for no permission on the file itself.
fn check_not_protected(path: &Path) -> Result<()> {
    if path.is_file() {
        File::options().append(true).open(path)?;
    }
    Ok(())
}

fn draft_in(folder: &Path) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
}

#[cfg(unix)]
fn inherit_access(draft: &File, path: &Path, secret: bool) -> Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let old = fs::metadata(path).ok();
    if let Some(old) = &old {
        // Only root can give a file away; any other writer keeps at least its group, if it may.
        fchown(draft, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(draft, None, Some(old.gid()))).ok();
    }
    let mode = match old {
        Some(old) => old.mode() & if secret { 0o770 } else { 0o777 },
        None if secret => 0o600,
        None => return Ok(()),
    };
    Ok(draft.set_permissions(fs::Permissions::from_mode(mode))?)
}

#[cfg(not(unix))]
fn inherit_access(_: &File, _: &Path, _: bool) -> Result<()> {
    Ok(())
}
