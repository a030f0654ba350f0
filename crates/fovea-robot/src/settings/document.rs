//! Versioned TOML. A fault is told by its line and key, and a rewrite touches only what has changed.

use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};
use fovea_io::camera::without_password;
use fovea_io::wrong_value::{WrongValue, require};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue, Deserializer};
use toml::{Table, Value};
use toml_edit::{DocumentMut, Item, TableLike};

use super::file;

const FORMAT_KEY: &str = "format";
const FORMAT: i64 = 1;

pub trait Stored: Serialize + DeserializeOwned {
    /// Finds the first value that parses but cannot be right.
    fn check(&self) -> Result<(), WrongValue>;
}

/// A file with no `format` is taken to be of the present one.
pub fn parse<T: Stored>(text: &str) -> Result<T> {
    let mut table = DeTable::parse(text).map_err(|error| explain(text, &error, &[]))?;
    let keys = key_offsets(table.get_ref());
    let wrong = |WrongValue { key, reason }| {
        // A key that was left out is blamed on the nearest table that was not.
        let written = keys.iter().filter(|(path, _)| format!("{key}.").starts_with(&format!("{path}.")));
        fault(text, written.max_by_key(|(path, _)| path.len()).map_or(0, |&(_, offset)| offset), &key, &reason)
    };
    if let Some(format) = table.get_mut().remove(FORMAT_KEY) {
        let is_known = format.get_ref().as_integer().is_some_and(|number| number.as_str().parse() == Ok(FORMAT));
        let reason = format!("this fovea-edge reads format {FORMAT} only; upgrade it, or run `calibrate` afresh");
        ensure!(is_known, wrong(WrongValue { key: FORMAT_KEY.to_owned(), reason }));
    }
    let value = T::deserialize(Deserializer::from(table.clone()))
        .map_err(|error| anyhow!(censor(explain(text, &error, &keys).to_string(), table.get_ref())))?;
    check_lists(table.get_ref(), &Table::try_from(&value)?).and_then(|()| value.check()).map_err(wrong)?;
    Ok(value)
}

/// The parser drops whatever a list of fixed length has in excess.
fn check_lists(written: &DeTable<'_>, read: &Table) -> Result<(), WrongValue> {
    written.iter().try_for_each(|(key, value)| match (value.get_ref(), read.get(key.get_ref().as_ref())) {
        (DeValue::Table(inner), Some(Value::Table(read))) => {
            check_lists(inner, read).map_err(|it| it.under(key.get_ref()))
        }
        (DeValue::Array(list), Some(Value::Array(read))) => {
            require(key.get_ref(), list.len() == read.len(), &format!("it takes {} values", read.len()))
        }
        _ => Ok(()),
    })
}

/// Every key's dotted path, and where it is written.
fn key_offsets(table: &DeTable<'_>) -> Vec<(String, usize)> {
    let mut keys = Vec::new();
    for (key, value) in table {
        keys.push((key.get_ref().to_string(), key.span().start));
        if let DeValue::Table(inner) = value.get_ref() {
            keys.extend(key_offsets(inner).into_iter().map(|(path, at)| (format!("{}.{path}", key.get_ref()), at)));
        }
    }
    keys
}

fn explain(text: &str, error: &toml::de::Error, keys: &[(String, usize)]) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = text.lines().nth(line_number(text, offset) - 1).unwrap_or_default();
    // The value is never quoted, as it may hold a password.
    let as_typed = line.split(['=', ':']).next().unwrap_or_default().trim().trim_matches(['[', ']']);
    let last_before = keys.iter().filter(|&&(_, at)| at <= offset).max_by_key(|&&(_, at)| at);
    let key = last_before.filter(|_| !line.trim_start().starts_with('[')).map_or(as_typed, |(path, _)| path);
    fault(text, offset, &without_password(key).chars().take(80).collect::<String>(), error.message())
}

/// serde quotes a key or a string that it refuses, which may be a camera's address in the wrong place.
fn censor(message: String, table: &DeTable<'_>) -> String {
    fn hide(message: String, text: &str) -> String {
        let shown = without_password(text);
        message.replace(&format!("{text:?}"), &format!("{shown:?}")).replace(text, &shown)
    }
    fn hide_value(message: String, value: &DeValue<'_>) -> String {
        match value {
            DeValue::String(text) => hide(message, text),
            DeValue::Array(list) => list.iter().fold(message, |message, item| hide_value(message, item.get_ref())),
            DeValue::Table(inner) => censor(message, inner),
            _ => message,
        }
    }
    table.iter().fold(message, |message, (key, value)| hide_value(hide(message, key.get_ref()), value.get_ref()))
}

fn fault(text: &str, offset: usize, key: &str, reason: &str) -> Error {
    anyhow!("line {}, `{key}`: {}", line_number(text, offset), reason.trim_end())
}

fn line_number(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Refuses to overwrite a file that it cannot read, or to write one that it could not read back.
pub fn store<T: Stored>(value: &T, path: &Path, secret: bool) -> Result<()> {
    let write = || {
        let old_text = if path.exists() { file::read(path)? } else { String::new() };
        let old = Table::try_from(parse::<T>(&old_text)?)?;
        let mut document: DocumentMut = old_text.parse()?;
        if !document.contains_key(FORMAT_KEY) {
            document.insert(FORMAT_KEY, toml_edit::value(FORMAT));
        }
        update(document.as_table_mut(), &old, &Table::try_from(value)?, true)?;
        let text = document.to_string();
        parse::<T>(&text)?;
        file::replace(path, &text, secret)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Edits `written`, which reads as `old`, so that it reads as `new`. Only top-level tables get headings.
fn update(written: &mut dyn TableLike, old: &Table, new: &Table, is_top: bool) -> Result<()> {
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        written.remove(key);
    }
    for (key, value) in new {
        if is_top && value.is_table() && !written.contains_key(key) {
            written.insert(key, toml_edit::table());
        }
        match (written.get_mut(key), value) {
            (Some(item), Value::Table(inner)) if item.is_table_like() => {
                let before = old.get(key).and_then(Value::as_table).cloned().unwrap_or_default();
                update(item.as_table_like_mut().context("not a table")?, &before, inner, false)?;
            }
            (Some(_), _) if old.get(key) == Some(value) => {}
            (Some(Item::Value(stale)), _) => {
                let comments = stale.decor().clone();
                *stale = value.to_string().parse()?;
                *stale.decor_mut() = comments;
            }
            _ => drop(written.insert(key, Item::Value(value.to_string().parse()?))),
        }
    }
    Ok(())
}
