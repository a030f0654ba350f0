//! Cameras, photos, pan-tilt heads, boards and files.

pub mod board;
pub mod camera;
pub mod file;
pub mod head;
pub mod photo;
pub mod text;
pub mod video;
pub mod wrong_value;
