//! A servo head with delay, limits of speed and acceleration, and backlash.

use std::collections::VecDeque;

use fovea_core::geometry::{MotorAngles, Pose, Time};
use fovea_track::gaze::{MotorMotion, Rig};

pub(super) struct Servos {
    rig: Rig,
    /// Commands that have not yet taken effect, with the time at which each does.
    pending: VecDeque<(Time, MotorAngles)>,
    goal: MotorAngles,
    motors: MotorMotion,
    /// The far side of the gears.
    shafts: MotorAngles,
}

impl Servos {
    pub fn new(rig: Rig, start: MotorAngles) -> Self {
        Self { rig, pending: VecDeque::new(), goal: start, motors: MotorMotion::resting(start), shafts: start }
    }

    /// Obeys any command, even one past the limits: keeping to them is the sender's job.
    pub fn command(&mut self, motors: MotorAngles, now: Time) {
        self.pending.push_back((now + self.rig.dynamics.delay, motors));
    }

    /// Runs the `seconds` that end at `now`.
    pub fn run(&mut self, seconds: f64, now: Time) {
        while let Some((_, goal)) = self.pending.pop_front_if(|(due, _)| *due <= now) {
            self.goal = goal;
        }
        self.motors = self.motors.chase(MotorMotion::resting(self.goal), seconds, &self.rig.dynamics);
        self.shafts = self.rig.mount.backlash.around(self.motors.angles).nearest(self.shafts);
    }

    /// The camera's true pose.
    pub fn pose(&self) -> Pose {
        self.rig.mount.pose(self.shafts)
    }
}
