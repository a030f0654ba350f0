//! Walks a set's folders in order and reads its small text files.

use std::collections::BinaryHeap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use fovea_io::photo;

/// How many names, or COCO images, are held at once. A larger folder or file is read again for each batch.
pub const BATCH: usize = if cfg!(test) { 3 } else { 32_768 };

/// Folders nested deeper than this are taken for a loop of links.
const MAX_DEPTH: usize = 16;

/// The largest annotation of one photo, or list of class names.
const MAX_TEXT_MIB: u64 = 16;

/// The largest list of photos.
const MAX_LIST_MIB: u64 = 256;

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The file that differs from `path` only in having one of `extensions`, in either case.
pub fn beside(path: &Path, extensions: &[&str]) -> Option<PathBuf> {
    let spellings = extensions.iter().flat_map(|extension| [extension.to_string(), extension.to_uppercase()]);
    spellings.map(|extension| path.with_extension(extension)).find(|path| path.is_file())
}

pub fn photo_beside(path: &Path) -> Option<PathBuf> {
    beside(path, &photo::EXTENSIONS)
}

/// The photo that has the name of `file`: beside it, or else anywhere under `root`.
pub fn photo_named_as(root: &Path, file: &Path) -> Option<PathBuf> {
    let has_its_name = |photo: &PathBuf| photo.file_stem() == file.file_stem();
    photo_beside(file).or_else(|| walk(root, photo::is_picture).flatten().find(has_its_name))
}

/// What `path` names under `folder`. Windows ignores letter case, so `images` may be `Images` or `IMAGES`.
pub fn existing(folder: &Path, path: &str) -> Option<PathBuf> {
    let child = |folder: PathBuf, name: &OsStr| {
        let name = name.to_string_lossy();
        let (lower, upper) = (name.to_lowercase(), name.to_uppercase());
        let capitalised = upper.chars().take(1).chain(lower.chars().skip(1)).collect();
        [name.into_owned(), lower, capitalised, upper].iter().map(|name| folder.join(name)).find(|path| path.exists())
    };
    Path::new(&path.replace('\\', "/")).iter().filter(|name| *name != ".").try_fold(folder.to_owned(), child)
}

/// What a set's own file means by `path`. An export may keep the start of a path on the computer that made it, so
/// the longest end of it that exists in one of `folders` counts.
pub fn locate(folders: &[PathBuf], path: &str) -> Option<PathBuf> {
    let ends = std::iter::once(path).chain(path.match_indices(['/', '\\']).map(|(at, _)| &path[at + 1..]));
    ends.filter(|end| !end.is_empty()).find_map(|end| folders.iter().find_map(|folder| existing(folder, end)))
}

/// The lines of a list of photos, trimmed, but for empty ones.
pub fn list(path: &Path) -> Result<Vec<String>> {
    let text = fovea_io::text::read(path, MAX_LIST_MIB).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// A small file's text.
pub fn text(path: &Path) -> Result<String> {
    fovea_io::text::read(path, MAX_TEXT_MIB)
}

/// Keeps the [`BATCH`] least of the items that it is offered.
pub struct Least<T>(BinaryHeap<T>);

impl<T: Ord> Least<T> {
    pub fn new() -> Self {
        Self(BinaryHeap::new())
    }

    pub fn offer(&mut self, item: T) {
        self.0.push(item);
        if self.0.len() > BATCH {
            self.0.pop();
        }
    }

    pub fn sorted(self) -> Vec<T> {
        self.0.into_sorted_vec()
    }
}

/// The next names in `folder` that sort after `after`, hidden ones aside.
fn names(folder: &Path, after: &OsString) -> Result<Vec<OsString>> {
    let mut least = Least::new();
    let failed = || format!("cannot list {}", folder.display());
    for entry in fs::read_dir(folder).with_context(failed)? {
        let name = entry.with_context(failed)?.file_name();
        if name > *after && !name.as_encoded_bytes().starts_with(b".") {
            least.offer(name);
        }
    }
    Ok(least.sorted())
}

/// The files and folders in `folder`, by name.
pub fn entries(folder: &Path) -> impl Iterator<Item = Result<PathBuf>> + Send + use<> {
    let (folder, mut after) = (folder.to_owned(), Some(OsString::new()));
    let batches = std::iter::from_fn(move || match names(&folder, &after.take()?) {
        Ok(names) => {
            after = names.get(BATCH - 1).cloned();
            Some(names.iter().map(|name| Ok(folder.join(name))).collect())
        }
        Err(error) => Some(vec![Err(error)]),
    });
    batches.flatten()
}

/// The entries of `folder` that have one of `extensions`.
pub fn with_extension(folder: &Path, extensions: &'static [&str]) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).flatten().filter(move |path| extensions.contains(&extension(path).as_str()))
}

/// Every file under `folder` that is `wanted`, by name.
pub fn walk(folder: &Path, wanted: fn(&Path) -> bool) -> impl Iterator<Item = Result<PathBuf>> + Send + use<> {
    let mut open = vec![entries(folder)];
    std::iter::from_fn(move || {
        loop {
            match open.last_mut()?.next() {
                None => drop(open.pop()),
                Some(Ok(path)) if path.is_dir() && open.len() == MAX_DEPTH => {
                    open.clear();
                    return Some(Err(anyhow!("{} is over {MAX_DEPTH} folders deep: do links loop?", path.display())));
                }
                Some(Ok(path)) if path.is_dir() => open.push(entries(&path)),
                Some(Ok(path)) if !wanted(&path) => {}
                found => return found,
            }
        }
    })
}

/// The folder directly under `root` that holds `file`, unless `root` itself does.
pub fn class_folder(root: &Path, file: &Path) -> Option<String> {
    let folders = file.strip_prefix(root).ok()?.parent()?;
    folders.iter().next().map(|name| name.to_string_lossy().into_owned())
}
