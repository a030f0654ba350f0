//! Tells a fault that needs a person from one that may pass by itself.

use std::error::Error;
use std::fmt;

/// Marks an error that trying again cannot cure, such as a miswired head or a wrong setting. The service stays stopped
/// after one. A device that is unplugged, busy or still booting is not such a fault.
///
/// It leaves the message as it is: `result.map_err(NeedsPerson)?`, or `bail!(NeedsPerson(anyhow!("…")))`.
#[derive(Debug)]
pub struct NeedsPerson(pub anyhow::Error);

impl NeedsPerson {
    /// Whether `error` has the mark, under any number of contexts.
    pub fn marks(error: &anyhow::Error) -> bool {
        error.chain().any(|cause| cause.is::<Self>())
    }
}

impl fmt::Display for NeedsPerson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

impl Error for NeedsPerson {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.chain().nth(1)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn the_mark_outlasts_contexts_and_adds_no_words() {
        let cause = || anyhow!("line 3").context("bad settings");
        let marked = anyhow::Error::from(NeedsPerson(cause())).context("cannot start");
        assert_eq!(format!("{marked:#}"), "cannot start: bad settings: line 3");
        assert!(NeedsPerson::marks(&marked) && !NeedsPerson::marks(&cause()));
    }
}
