//! Learns a new target from a few looks at it.

mod example;
pub(crate) mod format;
mod learn;
mod lesson;
mod mask;
mod name;
mod outline;
mod resolved;
mod sketch;

pub use self::example::{Example, Role, Subject};
pub use self::format::{Listing, MAX_FILE_MIB};
pub use self::learn::learn;
pub use self::lesson::{Count, Lesson, MAX_EXAMPLES};
pub use self::name::Name;
pub use self::resolved::ResolvedTarget;
