//! One closed-loop trial before a labelled photo, judged by its boxes.

use std::sync::Arc;

use anyhow::Result;
use fovea_core::geometry::{Pose, Time};
use fovea_net::Net;
use fovea_robot::sim::{ClosedLoop, FRAME_PERIOD, Setup, World};
use fovea_track::gaze::{Direction, Framing, Patrol, State, Tracker};
use fovea_track::search::Policy;
use fovea_track::target::Target;
use serde::Serialize;

use super::Scene;
use crate::statistics::Rate;

/// The rig starts at home, before a photo that hangs straight ahead.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub setup: Setup,
    pub policy: Policy,
    pub framing: Framing,
    pub seconds: f64,
    /// The time that the gaze is given to settle. Pointing is scored from then on.
    pub settled: Time,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Outcome {
    /// The settled frames in which the camera's true axis was inside a box.
    pub on_target: Rate,
    /// Whether a head that never moved would have pointed inside a box.
    pub centre_on_target: bool,
    /// When it first tracked a place inside a box.
    pub acquired: Option<Time>,
    /// How often it began to track a place outside every box.
    pub false_locks: usize,
    pub frames: usize,
    pub glimpses: usize,
}

impl Trial {
    pub fn run(&self, net: &Arc<Net>, target: &Target, scene: &Scene) -> Result<Outcome> {
        let rig = self.setup.calibrated();
        let policy = Policy { patrol: Patrol::Always, ..self.policy };
        let mut tracker = Tracker::new(Arc::clone(net), target.clone(), rig, &policy)?.with_framing(self.framing)?;
        let mut closed = ClosedLoop::new(World::new(self.setup, scene.posters.clone()), rig);
        let is_target = |direction: Direction| scene.is_target(direction, Time(0.0));
        let mut outcome = Outcome { centre_on_target: is_target(Pose::HOME.into()), ..Outcome::default() };
        let mut state = State::Searching;
        for _ in 0..(self.seconds / FRAME_PERIOD).round() as usize {
            let (now, camera) = (closed.world.now(), closed.world.camera());
            if now >= self.settled {
                outcome.on_target.record(is_target(closed.world.axis()));
            }
            let decision = closed.step(&mut tracker)?;
            let right = is_target(Direction(camera * rig.lens.ray(decision.at)));
            if decision.state == State::Tracking && right {
                outcome.acquired.get_or_insert(now);
            }
            outcome.false_locks +=
                usize::from((state, decision.state, right) == (State::Searching, State::Tracking, false));
            outcome.frames += 1;
            outcome.glimpses += decision.fixations.len();
            state = decision.state;
        }
        Ok(outcome)
    }
}
