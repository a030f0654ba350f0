//! How often a head with nothing to follow sweeps its reach.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// A week, in seconds.
const LONGEST: f64 = 604_800.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patrol {
    /// It sweeps once, and again after each rest of so many seconds at home.
    Every(f64),
    Always,
    /// It waits at home.
    Never,
}

impl Default for Patrol {
    fn default() -> Self {
        Self::Every(120.0)
    }
}

impl FromStr for Patrol {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            seconds => (seconds.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= LONGEST).map(Self::Every))
                .with_context(|| format!("give always, never, or seconds above 0 and up to {LONGEST}")),
        }
    }
}

impl fmt::Display for Patrol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every(seconds) => seconds.fmt(f),
            Self::Always => f.write_str("always"),
            Self::Never => f.write_str("never"),
        }
    }
}
