//! The run loop.

mod trial;

pub use self::trial::{Action, Judgement, Phase, Plan, Progress};
