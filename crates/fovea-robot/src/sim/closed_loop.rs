//! The closed loop in simulated time: the robot's own steering on a simulated head.

use anyhow::Result;
use fovea_core::geometry::Time;
use fovea_track::gaze::{Aim, Decision, Motion, Rig, Sight, Steering, Tracker};

use super::{FRAME_PERIOD, HEAD_PERIOD, World};
use crate::robot::{Platform, Polled, Response};

/// Steps a world from frame to frame. Deciding takes no simulated time: the rig's delay stands for that too.
pub struct ClosedLoop {
    pub world: World,
    /// Whether the gaze is told how the base turns.
    pub odometry: bool,
    steering: Steering,
    ticks: u32,
    frames: u64,
}

impl ClosedLoop {
    /// `believed` is what the steering is told of the rig.
    pub fn new(world: World, believed: Rig) -> Self {
        let steering = Steering::new(believed, world.setup().start, world.now());
        Self { world, odometry: false, steering, ticks: 0, frames: 0 }
    }

    /// The present frame.
    pub fn sight(&mut self) -> Result<Sight<'static>> {
        let (picture, time) = self.world.frame()?;
        let odometry = self.odometry.then(|| self.world.setup().base.odometry(time));
        Ok(Sight { picture, time, head: self.head_at(time), odometry })
    }

    /// Where the steering believes that the head was.
    pub fn head_at(&self, time: Time) -> Motion {
        self.steering.motion_at(time)
    }

    /// Steers towards `aim` until the next frame.
    pub fn follow(&mut self, aim: Aim) {
        self.steering.aim(aim);
        for _ in 0..(FRAME_PERIOD / HEAD_PERIOD).round() as u32 {
            let command = self.steering.command(self.world.now());
            self.world.command(command);
            self.steering.held_at(command);
            self.ticks += 1;
            self.world.run_until(Time(f64::from(self.ticks) * HEAD_PERIOD));
        }
    }

    /// Shows the tracker one frame, and obeys it until the next.
    pub fn step(&mut self, tracker: &mut Tracker) -> Result<Decision> {
        let decision = tracker.step(&self.sight()?)?;
        self.follow(decision.aim);
        Ok(decision)
    }
}

impl Platform for ClosedLoop {
    fn poll_sight(&mut self) -> Result<Polled> {
        self.frames += 1;
        Ok(Polled::Sight(self.frames - 1, self.sight()?))
    }

    fn aim(&mut self, aim: Aim, _captured: Time) -> Response {
        self.follow(aim);
        Response { follows: true, ..Response::default() }
    }

    fn is_live(&self) -> bool {
        false
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}
