//! A run's record, in MCAP files that Foxglove opens. `docs/field-tests.md` specifies the format.

mod calibration;
mod crash_safe;
mod ending;
mod foxglove;
mod header;
pub mod messages;
mod outcome;
mod part;
mod reader;
mod space;
#[cfg(test)]
mod tests;
mod thread;
mod writer;

/// The messages of the `.proto` files, which `build.rs` generates.
#[allow(dead_code)]
mod schemas {
    include!(concat!(env!("OUT_DIR"), "/schemas.rs"));
}

pub use self::header::{FORMAT, Header, sha256};
pub use self::outcome::Outcome;
pub use self::reader::{Entry, Frame, Log};
pub use self::writer::{Frames, LogSettings, LogWriter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Image,
    Annotations,
    Pixels,
    Transform,
    Step,
    Trial,
    Verdict,
    Lesson,
    Ignored,
}

impl Topic {
    const ALL: [Self; 9] = [
        Self::Image,
        Self::Annotations,
        Self::Pixels,
        Self::Transform,
        Self::Step,
        Self::Trial,
        Self::Verdict,
        Self::Lesson,
        Self::Ignored,
    ];

    fn name(self) -> &'static str {
        self.name_and_schema().0
    }

    fn schema(self) -> &'static str {
        self.name_and_schema().1
    }

    fn name_and_schema(self) -> (&'static str, &'static str) {
        match self {
            Self::Image => ("/camera/image", "foxglove.CompressedImage"),
            Self::Annotations => ("/camera/annotations", "foxglove.ImageAnnotations"),
            Self::Pixels => ("/camera/pixels", "fovea_edge.Pixels"),
            Self::Transform => ("/tf", "foxglove.FrameTransform"),
            Self::Step => ("/step", "fovea_edge.Step"),
            Self::Trial => ("/trial", "fovea_edge.Trial"),
            Self::Verdict => ("/verdict", "fovea_edge.Verdict"),
            Self::Lesson => ("/lesson", "fovea_edge.Lesson"),
            Self::Ignored => ("/ignored", "fovea_edge.Ignored"),
        }
    }
}
