//! Decides where the head should look. Nothing here touches a device or a clock.

mod acquisition;
mod admission;
mod attention;
mod base;
mod bearing_filter;
mod candidate;
mod failures;
mod flow;
mod framing;
mod inquiry;
mod interlock;
mod lens;
mod memory;
mod motion;
mod observation;
mod pace;
mod patrol;
mod periphery;
mod pursuit;
mod recheck;
mod rig;
mod scan;
mod scene;
mod steering;
#[cfg(test)]
mod tests;
mod tracker;
mod tracks;
mod view;
mod wiring;

pub use fovea_core::geometry::Dynamics;

pub use self::attention::Choice;
pub use self::base::{BaseMotion, Odometry};
pub use self::bearing_filter::{BearingFilter, FilterGains};
pub use self::flow::Thumbnail;
pub use self::framing::Framing;
pub use self::inquiry::Verifying;
pub use self::interlock::Interlock;
pub use self::lens::{Distortion, Lens};
pub use self::motion::{Motion, MotorMotion};
pub use self::patrol::Patrol;
pub use self::rig::{Mount, Rig};
pub use self::steering::{Aim, Steering};
pub use self::tracker::{Decision, Sight, State, Tracker};
pub use self::tracks::{AngularSize, MOST_TRACKS, Sighted, Track};
pub use self::view::{Direction, View, orientation};

/// Seconds with no frame after which a camera counts as away, and what it last showed as unknown.
pub const CAMERA_AWAY: f64 = 3.0;
