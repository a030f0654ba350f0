//! Finds a target and decides where to look. Nothing here touches a device, a file or a clock: it takes values and a
//! time and returns values, so a robot, the simulator and a replay run the same code.

pub mod detector;
pub mod gaze;
pub mod ignore;
pub mod search;
pub mod target;
pub mod teach;
pub mod verify;
