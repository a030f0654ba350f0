//! The words that a verdict is stored in.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The cross is on the target.
    Hit,
    Miss,
    /// The trial was spoilt. It is counted, but is in no rate.
    Void,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hit => "hit",
            Self::Miss => "miss",
            Self::Void => "void",
        }
    }

    /// Takes its name, or yes or no, or the first letter of these, in any case.
    pub fn named(word: &str) -> Option<Self> {
        match word.trim().to_lowercase().as_str() {
            "hit" | "h" | "yes" | "y" => Some(Self::Hit),
            "miss" | "m" | "no" | "n" => Some(Self::Miss),
            "void" | "v" => Some(Self::Void),
            _ => None,
        }
    }
}
