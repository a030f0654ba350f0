//! The moves that a calibration makes, as a function of time alone.

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;

use anyhow::{Result, ensure};
use fovea_core::geometry::{Limits, MotorAngles, Time};
use fovea_track::gaze::Dynamics;

/// Degrees to each side of the middle, where the limits allow; and the fewest that will do.
const REACH: f64 = 8.0;
const LEAST_REACH: f64 = 3.0;
/// The peak speed of the gentle moves, in degrees a second. Any head can follow it.
const GENTLE: f64 = 25.0;
/// The longest delay that can be measured, in seconds.
pub const MAX_DELAY: f64 = 1.0;

/// Seconds of rest: with nothing but the scene to move the picture, after a gentle move, and after a leap.
const WATCH: f64 = 0.8;
const PAUSE: f64 = 0.45;
const LEAP_PAUSE: f64 = 0.9;

/// In units of the reach. Long and short moves part scale from backlash, and pauses part backlash from delay.
/// The corners show which motor carries the other.
const TOUR: [[f64; 2]; 13] = [
    [1.0, 0.0],
    [-1.0, 0.0],
    [0.0, 1.0],
    [0.0, -1.0],
    [1.0, 1.0],
    [-1.0, -1.0],
    [-1.0, 1.0],
    [1.0, -1.0],
    [0.4, 0.4],
    [-0.4, 0.4],
    [-0.4, -0.4],
    [0.4, -0.4],
    [-1.0, -1.0],
];
/// Commanded all at once, to see how fast the head can go.
const LEAPS: [[f64; 2]; 3] = [[1.0, 1.0], [-1.0, -1.0], [1.0, 1.0]];
/// A first small move, so that the gears' slack lies on a known side.
const TAKE_UP: [[f64; 2]; 2] = [[-0.4, -0.4], [0.0, 0.0]];

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: MotorAngles,
    pub to: MotorAngles,
    pub start: Time,
    seconds: f64,
}

#[derive(Clone, Debug)]
pub struct Routine {
    moves: Vec<Move>,
    /// When the picture is sure to show the head at rest in the middle.
    pub(super) watch: Range<Time>,
    end: Time,
}

impl Routine {
    /// Time zero is its start, with the head at `start`.
    pub fn new(start: MotorAngles, limits: Limits, usual: Dynamics) -> Result<Self> {
        let room = (limits.max - limits.min) * 0.5;
        ensure!(
            room.pan.min(room.tilt) >= LEAST_REACH,
            "the head's limits leave no room to calibrate: pan and tilt each need {}° of travel",
            2.0 * LEAST_REACH
        );
        let reach = MotorAngles::new(room.pan.min(REACH), room.tilt.min(REACH));
        let middle = Limits { min: limits.min + reach, max: limits.max - reach }.nearest(MotorAngles::HOME);
        let place = |[pan, tilt]: [f64; 2]| middle + MotorAngles::new(pan * reach.pan, tilt * reach.tilt);
        let speed = GENTLE.min(usual.speed / 2.0).max(GENTLE * 0.8);

        let first = Move { from: start, to: start, start: Time(0.0), seconds: 0.0 };
        let mut routine = Self { moves: vec![first], watch: Time(0.0)..Time(0.0), end: Time(0.0) };
        TAKE_UP.into_iter().for_each(|point| routine.go(place(point), speed, PAUSE / 2.0));
        routine.watch = routine.end + MAX_DELAY..routine.end + (MAX_DELAY + WATCH);
        routine.end = routine.watch.end;
        TOUR.into_iter().for_each(|point| routine.go(place(point), speed, PAUSE));
        LEAPS.into_iter().for_each(|point| routine.go(place(point), f64::INFINITY, LEAP_PAUSE));
        Ok(routine)
    }

    fn go(&mut self, to: MotorAngles, peak_speed: f64, pause: f64) {
        let from = self.moves[self.moves.len() - 1].to;
        let seconds = FRAC_PI_2 * (to - from).magnitude() / peak_speed;
        self.moves.push(Move { from, to, start: self.end, seconds });
        self.end = self.end + (seconds + pause);
    }

    pub fn end(&self) -> Time {
        self.end
    }

    /// The command for `now`, in the head's own degrees.
    pub fn pose(&self, now: Time) -> MotorAngles {
        let Move { from, to, start, seconds } =
            self.moves[self.moves.partition_point(|next| next.start <= now).saturating_sub(1)];
        let elapsed = (now - start).max(0.0);
        if elapsed >= seconds { to } else { from + (to - from) * (0.5 - 0.5 * (PI * elapsed / seconds).cos()) }
    }

    /// The last moves. All before them are gentle.
    pub(super) fn leaps(&self) -> &[Move] {
        &self.moves[self.moves.len() - LEAPS.len()..]
    }
}
