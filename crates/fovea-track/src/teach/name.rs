//! What a taught target is called.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// In characters.
const MAX_LENGTH: usize = 100;

/// Any one line of text, with single spaces between its words. It is never used as a path.
///
/// Two names are equal if they differ only in letter case, or in how their accents are encoded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same for equal names. The store's files are named after it, so it must never change.
    pub fn key(&self) -> String {
        self.0.to_lowercase().nfc().collect()
    }
}

/// Whether it cannot be seen, or would disturb the text around it.
fn is_hidden(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{200B}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

impl FromStr for Name {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.trim().contains(is_hidden), "a name cannot hold control characters, such as a line break");
        let name = text.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!((1..=MAX_LENGTH).contains(&name.chars().count()), "a name must have 1 to {MAX_LENGTH} characters");
        Ok(Self(name))
    }
}

impl TryFrom<String> for Name {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

/// In quotes.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Name {
        text.parse().unwrap()
    }

    #[test]
    fn only_case_spacing_and_encoding_are_passed_over() {
        for (one, other) in [("my mug", " My\u{A0} MUG\r\n"), ("Café", "cafe\u{301}"), ("Кружка", "кружка")]
        {
            assert_eq!(name(one), name(other));
        }
        for (one, other) in [("🐸", "🦆"), ("C++", "C#"), ("1.5", "15"), ("a/b", "ab"), ("café", "cafe")] {
            assert_ne!(name(one), name(other));
        }
        assert_eq!(name("  My   Mug ").as_str(), "My Mug");
    }

    #[test]
    fn a_name_is_one_short_visible_line() {
        for text in ["", " \t", "a\nb", "a\0", "\x1b[2J", "a\u{202E}b", "\u{200B}", &"é".repeat(MAX_LENGTH + 1)] {
            assert!(text.parse::<Name>().is_err(), "{text:?}");
        }
        assert!("é".repeat(MAX_LENGTH).parse::<Name>().is_ok());
    }
}
