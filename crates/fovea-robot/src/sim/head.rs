//! A servo head with delay, limits of speed and acceleration, and backlash.

use std::collections::VecDeque;

use fovea_core::geometry::{Limits, Pose, Time};
use fovea_track::gaze::{Motion, Rig};

pub(super) struct Servos {
    rig: Rig,
    /// Commands that have not yet taken effect, with the time at which each does.
    pending: VecDeque<(Time, Pose)>,
    goal: Pose,
    motors: Motion,
    /// The far side of the gears.
    shafts: Pose,
}

impl Servos {
    pub fn new(rig: Rig, start: Pose) -> Self {
        Self { rig, pending: VecDeque::new(), goal: start, motors: Motion::resting(start), shafts: start }
    }

    /// Obeys any command, even one past the limits: keeping to them is the sender's job.
    pub fn command(&mut self, motors: Pose, now: Time) {
        self.pending.push_back((now + self.rig.dynamics.delay, motors));
    }

    /// Runs the `seconds` that end at `now`.
    pub fn run(&mut self, seconds: f64, now: Time) {
        while let Some((_, goal)) = self.pending.pop_front_if(|(due, _)| *due <= now) {
            self.goal = goal;
        }
        self.motors = self.motors.chase(Motion::resting(self.goal), seconds, &self.rig.dynamics);
        let play = self.rig.mount.backlash * 0.5;
        self.shafts = Limits { min: self.motors.pose - play, max: self.motors.pose + play }.nearest(self.shafts);
    }

    /// The camera's true pose.
    pub fn pose(&self) -> Pose {
        self.rig.mount.pose(self.shafts)
    }
}
