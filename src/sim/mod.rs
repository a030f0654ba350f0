//! A camera on a head that exist only in software, looking at real photos.

mod camera;
mod head;
mod scene;
mod world;

pub use self::camera::Sensor;
pub use self::scene::{Path, Poster};
pub use self::world::{Base, Setup, World};
