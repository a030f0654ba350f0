//! Decides where the head should look. Nothing here touches a device or a clock.

mod lens;
mod rig;
mod view;

pub use self::lens::{Distortion, Lens};
pub use self::rig::{Dynamics, Mount, Rig};
pub use self::view::{Direction, View, orientation};
