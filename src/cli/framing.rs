//! The flags that say how a target is framed, laid over the stored settings.

use clap::Args;
use fovea_track::gaze::Framing;

use super::values::within;

#[derive(Args)]
#[command(next_help_heading = "Framing")]
pub struct FramingFlags {
    /// Where to aim on the target's box, from its top at 0 to its bottom at 1 [default: a person's head and shoulders,
    /// or else the middle]
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1.0))]
    aim: Option<f64>,
    /// How far a still target may be off the axis before the head moves [default: to suit the target's size]
    #[arg(long, value_name = "DEGREES", value_parser = within(0.0..=45.0))]
    dead_band: Option<f64>,
    /// Move slowly and softly, and less often, for a camera that people watch
    #[arg(long)]
    gentle: bool,
}

impl FramingFlags {
    pub fn over(&self, stored: Framing) -> Framing {
        Framing {
            aim: self.aim.map(|aim| aim as f32).or(stored.aim),
            dead_band: self.dead_band.or(stored.dead_band),
            gentle: self.gentle || stored.gentle,
        }
    }
}
