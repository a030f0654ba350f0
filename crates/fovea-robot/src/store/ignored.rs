//! The one list of all that the user said to ignore.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fovea_io::{file, text};
use fovea_track::ignore::IgnoreList;

use super::Store;

/// It has room for the most things, even if none of their crops can be compressed.
const MAX_MIB: u64 = 250;

impl Store {
    pub fn ignored(&self) -> Result<IgnoreList> {
        let path = self.ignored_path();
        let list = path.exists().then(|| IgnoreList::from_json(&text::read(&path, MAX_MIB)?)).transpose();
        list.map(Option::unwrap_or_default).with_context(|| format!("cannot use the ignore list {}", path.display()))
    }

    /// After a failure the list is as it was.
    pub fn change_ignored<T>(&self, change: impl FnOnce(&mut IgnoreList) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        self.rewrite_ignored(change)
    }

    /// For a caller who has the lock. The crops are the user's own photos, so other users may not read them.
    pub(super) fn rewrite_ignored<T>(&self, change: impl FnOnce(&mut IgnoreList) -> Result<T>) -> Result<T> {
        let before = self.ignored()?;
        let mut list = before.clone();
        let outcome = change(&mut list)?;
        if list != before {
            file::replace_secret(&self.ignored_path(), list.to_json()?.as_bytes())
                .with_context(|| self.cannot_change())?;
        }
        Ok(outcome)
    }

    fn ignored_path(&self) -> PathBuf {
        self.folder.join("ignored").join("list.json")
    }
}
