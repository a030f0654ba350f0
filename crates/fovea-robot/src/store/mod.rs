//! The folder of taught targets, with a file for each, and one for what is ignored.

mod ignored;
mod resolve;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fovea_io::text;
use fovea_track::target::Target;
use fovea_track::teach::{Example, Lesson, Listing, MAX_FILE_MIB, Name};

pub use self::resolve::{ignored, resolve};
use crate::logbook::sha256;
use crate::settings;

const EXTENSION: &str = "json";

/// The bytes of a digest that go into a file's name.
const DIGEST_BYTES: usize = 16;

/// Every change is made under a lock and in one step, so any number of programs may share a store.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// What [`Store::add`] did.
#[derive(Clone, Debug)]
pub struct Added {
    /// As it is now stored.
    pub lesson: Lesson,
    /// How many of the examples it did not have before.
    pub new: usize,
}

impl Store {
    /// The folder is made by the first change.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// In the XDG data folder.
    pub fn user() -> Result<Self> {
        let data = dirs::data_dir().context("this user has no home folder for taught targets; set XDG_DATA_HOME")?;
        Ok(Self::at(data.join("fovea-edge").join("targets")))
    }

    /// In the order of their names. A file that cannot be used is named in a warning, and passed over.
    pub fn list(&self) -> Result<Vec<Listing>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => {
                entries.with_context(|| format!("cannot list the taught targets in {}", self.folder.display()))?
            }
        };
        let is_lesson = |path: &PathBuf| path.extension().is_some_and(|it| it == EXTENSION) && path.is_file();
        let listing = |path: PathBuf| {
            let warn = |error: &_| log::warn!("{} is passed over: {error:#}", path.display());
            self.listing(&path).inspect_err(warn).ok()
        };
        let mut all: Vec<_> =
            entries.flatten().map(|entry| entry.path()).filter(is_lesson).filter_map(listing).collect();
        all.sort_by_cached_key(|listing| listing.name.key());
        Ok(all)
    }

    fn listing(&self, path: &Path) -> Result<Listing> {
        let listing = Listing::from_json(&text::read(path, MAX_FILE_MIB)?)?;
        ensure!(self.path(&listing.name) == path, "it was put there by hand; give it to `fovea-edge targets import`");
        Ok(listing)
    }

    /// `None` if the name was never taught.
    pub fn find(&self, name: &Name) -> Result<Option<Lesson>> {
        let path = self.path(name);
        let read = || {
            let lesson = Lesson::from_json(&text::read(&path, MAX_FILE_MIB)?)?;
            ensure!(lesson.name == *name, "its name was changed to {} by hand; import it", lesson.name);
            Ok(lesson)
        };
        let lesson = path.is_file().then(read).transpose();
        lesson.with_context(|| format!("cannot use the taught target {name} in {}", path.display()))
    }

    /// Fails if the name was never taught.
    pub fn get(&self, name: &Name) -> Result<Lesson> {
        self.find(name)?.ok_or_else(|| not_taught(name))
    }

    /// One that was taught before it became built-in is not.
    pub fn is_built_in(&self, name: &Name) -> bool {
        Target::is_built_in(name.as_str()) && !self.path(name).is_file()
    }

    /// Fails if it is a built-in name.
    pub fn check_name(&self, name: &Name) -> Result<()> {
        ensure!(
            !self.is_built_in(name),
            "{name} is a built-in target; give yours a name of its own, such as \"my {}\"",
            name.as_str()
        );
        Ok(())
    }

    /// Makes a new target, or adds to the one of that name. After a failure the store is as it was.
    pub fn add(&self, name: &Name, examples: Vec<Example>) -> Result<Added> {
        let _lock = self.lock()?;
        self.merge(name, examples)
    }

    /// If `to` is another taught target, it fails unless the two are to `merge`.
    pub fn rename(&self, from: &Name, to: &Name, merge: bool) -> Result<Lesson> {
        let _lock = self.lock()?;
        let mut lesson = self.get(from)?;
        if from == to {
            lesson.name = to.clone();
            return self.write(&lesson).map(|()| lesson);
        }
        ensure!(
            merge || !self.path(to).exists(),
            "{to} is taught already; give another name, or --merge to join the two"
        );
        let Added { lesson, .. } = self.merge(to, lesson.into_examples())?;
        self.rewrite_ignored(|list| {
            list.retarget(&from.key(), &to.key(), to.as_str());
            Ok(())
        })?;
        fs::remove_file(self.path(from)).with_context(|| self.cannot_change())?;
        Ok(lesson)
    }

    /// Removes even a damaged target. Returns where its file is kept, from which it can be imported again.
    pub fn remove(&self, name: &Name) -> Result<PathBuf> {
        let _lock = self.lock()?;
        ensure!(self.path(name).is_file(), not_taught(name));
        let kept = self.place_among_removed(name)?;
        fs::rename(self.path(name), &kept).with_context(|| self.cannot_change())?;
        Ok(kept)
    }

    /// Removes the examples with these numbers, which count from 1. Returns where the lesson is kept as it was.
    pub fn remove_examples(&self, name: &Name, numbers: &[usize]) -> Result<PathBuf> {
        let _lock = self.lock()?;
        let lesson = self.get(name)?;
        let known = 1..=lesson.examples().len();
        if let Some(number) = numbers.iter().find(|number| !known.contains(number)) {
            bail!("{name} has no example {number}; `fovea-edge targets show NAME` numbers them");
        }
        let rest = known.zip(lesson.examples()).filter(|(number, _)| !numbers.contains(number));
        let rest = Lesson::new(lesson.name.clone(), rest.map(|(_, example)| example.clone()))?;
        let kept = self.place_among_removed(name)?;
        fs::copy(self.path(name), &kept).with_context(|| self.cannot_change())?;
        self.write(&rest).map(|()| kept)
    }

    fn merge(&self, name: &Name, examples: Vec<Example>) -> Result<Added> {
        self.check_name(name)?;
        let (name, old) =
            self.find(name)?.map_or((name.clone(), Vec::new()), |it| (it.name.clone(), it.into_examples()));
        let had = old.len();
        let lesson = Lesson::new(name, old.into_iter().chain(examples))?;
        self.write(&lesson)?;
        Ok(Added { new: lesson.examples().len() - had, lesson })
    }

    /// The crops are the user's own photos, so other users may not read them.
    fn write(&self, lesson: &Lesson) -> Result<()> {
        settings::replace(&self.path(&lesson.name), &lesson.to_json()?, true).with_context(|| self.cannot_change())
    }

    /// Waits for any other change. The lock ends with the file, even in a crash.
    fn lock(&self) -> Result<File> {
        let lock = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::options().create(true).append(true).open(self.folder.join(".lock"))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| self.cannot_change())
    }

    /// A name for the target's file that no other removed file has, unless that one has the same bytes.
    fn place_among_removed(&self, name: &Name) -> Result<PathBuf> {
        let folder = self.folder.join("removed");
        let bytes = fs::create_dir_all(&folder).and_then(|()| fs::read(self.path(name)));
        Ok(folder.join(file_name(&bytes.with_context(|| self.cannot_change())?)))
    }

    fn path(&self, name: &Name) -> PathBuf {
        self.folder.join(file_name(name.key().as_bytes()))
    }

    fn cannot_change(&self) -> String {
        format!("cannot change the taught targets in {}", self.folder.display())
    }
}

fn file_name(of: &[u8]) -> String {
    format!("{}.{EXTENSION}", &sha256(of)[..2 * DIGEST_BYTES])
}

fn not_taught(name: &Name) -> anyhow::Error {
    let fact = if Target::is_built_in(name.as_str()) { "is built in, not taught" } else { "has not been taught" };
    anyhow!("{name} {fact}; `fovea-edge targets --taught` lists those that were")
}
