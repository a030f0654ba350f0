//! Measures a camera on a head from a few small moves before any textured scene.
//!
//! Nothing here touches a device or a clock. The caller streams [`Routine::pose`] to the head, shows the frames to a
//! [`Calibrator`], and hands it the commands at the end.

mod fit;
mod grey;
mod mechanics;
mod optics;
mod patches;
mod routine;
mod speed;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{MotorAngles, Size, Time};
use fovea_core::picture::Picture;
use fovea_track::gaze::{Dynamics, Lens, Mount};
use serde::Serialize;

use self::mechanics::{Commands, Mechanics, Turn, between};
use self::patches::{FEWEST, Match, Reference};
pub use self::routine::Routine;

/// A picture that shifts by less than this share of its long side stands still.
const STILL: f64 = 0.005;
/// The fewest frames of the gentle moves that will do: about three a second.
const FEWEST_FRAMES: usize = 45;
const TOO_FEW_FRAMES: &str = "too few frames came; calibrating needs a camera that gives about five a second or more";

/// What is known beforehand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Known {
    /// A lens to keep, rather than to measure.
    pub lens: Option<Lens>,
    /// The camera's roll to within 90°, which tells an upside-down camera from reversed motors.
    pub roll: f64,
    pub dynamics: Dynamics,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measured {
    pub lens: Lens,
    pub mount: Mount,
    /// The acceleration is the known one: small moves do not show it.
    pub dynamics: Dynamics,
    /// Degrees that the camera looks above the plane of panning when the head is at home.
    pub elevation: f64,
    /// How far the frames lie from where these figures put them: a root mean square, in degrees.
    pub error: f64,
}

pub struct Calibrator {
    routine: Routine,
    known: Known,
    reference: Option<(Reference, Size, Time)>,
    /// The frames since the reference, and the matches of each that could be placed.
    frames: Vec<(Time, Option<Vec<Match>>)>,
}

impl Calibrator {
    pub fn new(routine: Routine, known: Known) -> Self {
        Self { routine, known, reference: None, frames: Vec::new() }
    }

    /// Takes in a frame stamped on the routine's clock. Fails as soon as the scene proves unfit.
    pub fn see(&mut self, picture: &Picture, captured: Time) -> Result<()> {
        if captured < self.routine.watch.start {
            return Ok(());
        }
        let Some((reference, size, _)) = &mut self.reference else { return self.take_reference(picture, captured) };
        ensure!(picture.size() == *size, "the picture changed from {size} to {} while calibrating", picture.size());
        let matches = reference.find(picture);
        ensure!(
            captured >= self.routine.watch.end || matches.as_ref().is_some_and(|matches| is_still(matches, *size)),
            "the picture changes while the head is at rest; keep the robot still, and face it towards a still, \
             well-lit scene"
        );
        self.frames.push((captured, matches));
        Ok(())
    }

    fn take_reference(&mut self, picture: &Picture, captured: Time) -> Result<()> {
        ensure!(captured < self.routine.watch.end, TOO_FEW_FRAMES);
        let reference = Reference::new(picture);
        ensure!(
            reference.patch_count() >= 3 * FEWEST / 2,
            "the scene is too blank to calibrate on; take off any lens cap, turn on the light, and face the camera \
             towards something with detail all over, such as a bookshelf or a garden"
        );
        self.reference = Some((reference, picture.size(), captured));
        Ok(())
    }

    /// `commands` are the poses that the head was held at, in order of time.
    pub fn finish(self, commands: &[(Time, MotorAngles)]) -> Result<Measured> {
        let (_, size, reference) = self.reference.filter(|_| !commands.is_empty()).context(TOO_FEW_FRAMES)?;
        let leaps = self.routine.leaps();
        ensure!(self.frames.partition_point(|(time, _)| *time < leaps[0].start) >= FEWEST_FRAMES, TOO_FEW_FRAMES);
        let (times, placed): (Vec<Time>, Vec<&[Match]>) =
            self.frames.iter().filter_map(|(time, matches)| Some((*time, matches.as_deref()?))).unzip();
        let gentle = times.partition_point(|&time| time < leaps[0].start);
        ensure!(
            gentle >= FEWEST_FRAMES.max(self.frames.len() / 3),
            "the scene was lost once the head moved; zoom out, add light, or face a still scene with more detail"
        );
        ensure!(
            placed.iter().filter(|matches| !is_still(matches, size)).count() > gentle / 10,
            "the picture did not move with the head; check the motors' power, their channels or ids, and that this \
             is the camera on the head"
        );

        let lens = self.known.lens.map_or_else(|| optics::lens(size, &placed), |lens| lens.resized(size));
        let turns: Vec<Turn> = times.into_iter().zip(placed.iter().map(|it| optics::rotation(&lens, it))).collect();
        let mechanics = Mechanics::fit(Commands { log: commands, reference }, &turns[..gentle], self.known.roll)?;
        let Mechanics { mount, delay, elevation, error } = mechanics;
        let origin = between(commands, reference);
        let seen: Vec<_> = turns[gentle..].iter().map(|&(time, turn)| (time, mechanics.motors(origin, turn))).collect();
        let speed = speed::top_speed(self.known.dynamics.speed, leaps, &seen);
        Ok(Measured { lens, mount, dynamics: Dynamics { delay, speed, ..self.known.dynamics }, elevation, error })
    }
}

fn is_still(matches: &[Match], size: Size) -> bool {
    Match::typical_shift(matches).norm() < STILL * f64::from(size.long_side())
}
