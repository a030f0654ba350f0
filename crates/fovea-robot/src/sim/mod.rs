//! A camera on a head that exist only in software, looking at real photos.

mod camera;
mod closed_loop;
mod head;
mod live;
mod scene;
#[cfg(test)]
mod tests;
mod world;

pub use self::camera::Sensor;
pub use self::closed_loop::ClosedLoop;
pub use self::scene::{Path, Poster};
pub use self::world::{Base, Setup, World};

/// Seconds from one frame to the next.
pub const FRAME_PERIOD: f64 = 1.0 / 30.0;

/// Seconds from one command to the next.
const HEAD_PERIOD: f64 = FRAME_PERIOD / 4.0;
