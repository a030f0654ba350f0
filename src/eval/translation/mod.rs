//! The experiment of Blything, Biscione, Vankov, Ludwig and Bowers: is an object that was learnt at one place
//! recognised at others? Here are its design, its scores and our net's part. `fovea-train` adds VGG16's.

pub mod design;
mod figures;
mod gaze;
mod objects;
mod scores;

use std::ops::Range;

pub(super) use self::figures::figures;
pub use self::gaze::rows;
pub use self::objects::Objects;
pub use self::scores::{Family, Outcome, Row, Scores};

/// The replications of each condition.
#[derive(Clone, Copy, clap::Args)]
pub struct Runs {
    /// How many times each condition is run, each time with other classes
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub runs: u16,
    /// That of the first run; the others count up from it
    #[arg(long, default_value_t = 0)]
    pub seed: u32,
}

impl Runs {
    pub fn seeds(self) -> Range<u64> {
        u64::from(self.seed)..u64::from(self.seed) + u64::from(self.runs)
    }
}
