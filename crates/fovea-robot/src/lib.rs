//! The running robot: its loop, what it stores, those who watch it, and the simulator.

pub mod calibrate;
pub mod connect;
pub mod export;
pub mod logbook;
pub mod mqtt;
pub mod overlay;
pub mod replay;
pub mod report;
pub mod robot;
pub mod run;
pub mod settings;
pub mod sim;
pub mod store;
pub mod view;

// The fixtures are fovea-lab's too, so they name this crate as it does.
#[cfg(test)]
extern crate self as fovea_robot;
#[cfg(test)]
mod fixtures;
