//! A metadata record at the end of each file that the run outlasted.

use mcap::records::Metadata;

const RECORD: &str = "fovea-edge-end";
const KEY: &str = "reason";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// The run goes on in its next file.
    Continued,
    /// The run went on with no log.
    DiskFull,
}

impl Ending {
    fn name(self) -> &'static str {
        match self {
            Self::Continued => "continued",
            Self::DiskFull => "disk_full",
        }
    }

    pub fn record(self) -> Metadata {
        Metadata { name: RECORD.into(), metadata: [(KEY.into(), self.name().into())].into() }
    }

    pub fn from_record(record: &Metadata) -> Option<Self> {
        let reason = record.metadata.get(KEY).filter(|_| record.name == RECORD)?;
        [Self::Continued, Self::DiskFull].into_iter().find(|ending| ending.name() == reason)
    }
}
