//! Finds a target in a picture. Nothing here touches a device or a clock.

mod belief;
mod classify;
pub(crate) mod extent;
mod eye;
pub mod grid;
mod locate;
mod objects;
mod peaks;
mod policy;
mod round;
mod saccades;
mod sighting;

pub(crate) use self::belief::{Belief, Evidence};
pub use self::classify::classify;
pub(crate) use self::eye::Eye;
pub use self::locate::{Located, locate, locate_unverified};
pub use self::objects::{Object, objects};
pub(crate) use self::peaks::peaks;
pub use self::policy::{Policy, Tuning};
pub use self::round::{Place, places};
pub(crate) use self::saccades::{Check, Search, Step};
pub use self::sighting::Sighting;
