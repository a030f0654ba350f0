//! Notices a head that turns the picture the wrong way, before it chases its own error into a limit.

use anyhow::{Result, anyhow, bail};
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::{AngularRate, Pose};

/// A move is judged once the head has been told to turn this many degrees, or has rested again.
const LONGEST_MOVE: f64 = 15.0;
const SHORTEST_MOVE: f64 = 3.0;

/// Degrees a second above which the head is making a move.
const MOVING: f64 = 20.0;

/// Seconds of rest that end a move. An uncalibrated head's delay is unknown, so its picture may turn this late.
const REST: f64 = 0.25;

/// Net degrees of moves the right way that prove an axis for good.
const PROOF: f64 = 30.0;

/// Net degrees the wrong way that stop an uncalibrated rig, and a calibrated one.
const DISPROOF: [f64; 2] = [6.0, 40.0];

#[derive(Clone, Debug, Default)]
pub(super) struct Wiring {
    calibrated: bool,
    /// How the picture was turning by itself before the move.
    background: AngularRate,
    /// The move so far: the turn asked for, and the turn seen.
    current: Option<[Pose; 2]>,
    /// The fastest that the picture itself has turned in that move, in degrees a second.
    fastest: f64,
    rested: f64,
    /// For pan and tilt, the degrees of right moves less those of wrong ones.
    credit: [f64; 2],
}

impl Wiring {
    pub fn new(calibrated: bool) -> Self {
        Self { calibrated, ..Self::default() }
    }

    /// Takes the camera's turn over the last `seconds`, as it was commanded and as the scene shows it, and the part of
    /// it that odometry puts down to the base.
    pub fn observe(&mut self, asked: Pose, seen: Pose, by_base: Pose, seconds: f64) -> Result<()> {
        let (speed, seen) = (seen.magnitude() / seconds, seen - by_base);
        let moving = asked.magnitude() > MOVING * seconds;
        self.rested = if moving { 0.0 } else { self.rested + seconds };
        if !moving && self.current.is_none() {
            let rate = (seen - asked).per(seconds);
            self.background = self.background + (rate - self.background) * (seconds / REST).min(1.0);
            return Ok(());
        }
        let [all_asked, all_seen] = self.current.unwrap_or_default();
        let whole @ [asked, seen] = [all_asked + asked, all_seen + seen - self.background.over(seconds)];
        let over = self.rested >= REST || asked.magnitude().min(seen.magnitude()) >= LONGEST_MOVE;
        self.current = (!over).then_some(whole);
        self.fastest = self.fastest.max(speed);
        // A frozen picture tells nothing of the wiring, whatever the background seemed to be.
        if over && std::mem::take(&mut self.fastest) > MOVING / 4.0 { self.judge(asked, seen) } else { Ok(()) }
    }

    pub fn forget_move(&mut self) {
        *self = Self { calibrated: self.calibrated, credit: self.credit, ..Self::default() };
    }

    fn judge(&mut self, asked: Pose, seen: Pose) -> Result<()> {
        let length = |turn: Pose| turn.pan.hypot(turn.tilt);
        // A head that does not move at all is stuck, not miswired.
        let turned = length(seen) > 0.4 * length(asked);
        let astray = turned && asked.pan * seen.pan + asked.tilt * seen.tilt < 0.7 * length(asked) * length(seen);
        let axes = [("pan", asked.pan, seen.pan), ("tilt", asked.tilt, seen.tilt)];
        for ((axis, asked, seen), credit) in axes.into_iter().zip(&mut self.credit) {
            if asked.abs() < SHORTEST_MOVE || *credit >= PROOF {
                continue;
            }
            let share = seen / asked;
            if share < -0.3 || (astray && !(0.5..1.5).contains(&share)) {
                *credit -= asked.abs();
            } else if share > 0.5 {
                *credit += asked.abs();
            }
            if *credit <= -DISPROOF[usize::from(self.calibrated)] {
                bail!(NeedsPerson(anyhow!(
                    "the picture turns the wrong way when the head is told to {axis}: a motor is reversed, the two are \
                     swapped, or the camera is not upright. Run `fovea-edge calibrate` to measure how they are mounted"
                )));
            }
        }
        Ok(())
    }
}
