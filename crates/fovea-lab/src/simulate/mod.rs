//! The closed loop on the simulated rig, judged by ground truth.

mod clip;
mod scene;
mod score;
mod trial;

pub use self::clip::{ClipOutcome, before_clip};
pub use self::scene::{PHOTO_WIDTH, Scene};
pub use self::score::Score;
pub use self::trial::{Outcome, Trial};
