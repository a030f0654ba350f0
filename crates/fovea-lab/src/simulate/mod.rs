//! The closed loop on the simulated rig, judged by ground truth.

mod score;
mod trial;

pub use self::score::Score;
pub use self::trial::{Outcome, Trial};
