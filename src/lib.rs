//! Finds a target with a log-polar retina and keeps a pan-tilt camera looking at it.

pub mod board;
pub mod calibrate;
pub mod camera;
pub mod dataset;
pub mod eval;
pub mod gaze;
pub mod geometry;
pub mod head;
pub mod logbook;
pub mod mqtt;
pub mod net;
pub mod overlay;
pub mod photo;
pub mod picture;
pub mod replay;
pub mod report;
pub mod retina;
pub mod robot;
pub mod search;
pub mod settings;
pub mod sim;
pub mod teach;
pub mod text;
pub mod trial;
pub mod view;
pub mod wrong_value;
