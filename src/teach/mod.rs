//! Learns a new target from a few looks at it, and keeps those looks under its name.

mod example;
mod format;
mod learn;
mod lesson;
mod mask;
mod name;
mod outline;
mod quarry;
mod sheet;
mod sketch;
mod store;

pub use self::example::{Example, Role, Subject};
pub use self::format::{Listing, MAX_FILE_MIB};
pub use self::learn::learn;
pub use self::lesson::{Count, Lesson, MAX_EXAMPLES};
pub use self::name::Name;
pub use self::quarry::{Quarry, resolve};
pub use self::sheet::sheet;
pub use self::store::{Added, Store};
