//! Learns a new target from a few looks at it.

mod example;
mod learn;
mod outline;
mod sketch;

pub use self::example::{Example, Role, Subject};
pub use self::learn::learn;
