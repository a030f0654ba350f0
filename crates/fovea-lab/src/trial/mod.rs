//! Numbered trials: home, search, saccade, settle. Someone other than the model judges each.

mod keys;
mod record;
mod series;
mod simulated;
mod task;
#[cfg(test)]
mod tests;

pub use fovea_robot::logbook::Outcome;
pub use fovea_robot::run::{Action, Judgement, Phase, Plan};

pub use self::keys::Keyboard;
pub use self::record::{Record, Tally};
pub use self::series::{Event, Series};
pub use self::simulated::SimulatedTester;
pub use self::task::{Tester, Trials, Unattended};
