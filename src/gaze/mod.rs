//! Decides where the head should look. Nothing here touches a device or a clock.

mod course;
mod lens;
mod motion;
mod rig;
mod steering;
mod view;

pub use self::course::Course;
pub use self::lens::{Distortion, Lens};
pub use self::motion::Motion;
pub use self::rig::{Dynamics, Mount, Rig};
pub use self::steering::{Aim, Steering};
pub use self::view::{Direction, View, orientation};
