//! A setting that parses but cannot be right. It carries its key, so that a file's reader can find its line.

use std::fmt;
use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrongValue {
    /// Dotted, as in TOML.
    pub key: String,
    pub reason: String,
}

impl WrongValue {
    /// The same fault, as seen from outside `table`.
    pub fn under(self, table: &str) -> Self {
        Self { key: format!("{table}.{}", self.key), ..self }
    }
}

impl fmt::Display for WrongValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.key, self.reason)
    }
}

impl std::error::Error for WrongValue {}

pub fn require(key: &str, holds: bool, reason: &str) -> Result<(), WrongValue> {
    if holds { Ok(()) } else { Err(WrongValue { key: key.to_owned(), reason: reason.to_owned() }) }
}

/// Requires each of `values` to lie in `range`, which NaN never does.
pub fn within<T: PartialOrd + fmt::Display>(
    key: &str,
    values: impl IntoIterator<Item = T>,
    range: RangeInclusive<T>,
) -> Result<(), WrongValue> {
    match values.into_iter().find(|value| !range.contains(value)) {
        Some(value) => require(key, false, &format!("{value} is not between {} and {}", range.start(), range.end())),
        None => Ok(()),
    }
}
