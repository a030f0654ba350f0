//! Turns the latest aim into a smooth stream of commands, and remembers where they put the camera.
//!
//! The stream stays within the head's own speed, so the head follows it after a plain delay. The past commands then
//! give the pose of every frame, on heads with no feedback too.

use std::collections::VecDeque;

use fovea_core::geometry::{MotorAngles, MotorRate, Pose, Time};
use serde::{Deserialize, Serialize};

use super::{Motion, MotorMotion, Rig};

/// Seconds of commands that are kept. No live frame is that old.
const MEMORY: f64 = 3.0;

/// Seconds for which an aim is followed beyond when the next is due. If perception stalls, the head stops there.
const FORESIGHT: f64 = 0.4;

/// The most seconds that deciding on a frame is believed to take.
const SLOWEST_PERCEPTION: f64 = 0.6;

/// The longest step, in seconds. After a stall the head resumes; it does not leap.
const LONGEST_STEP: f64 = 0.15;

/// How much faster than the head's own motion the slack is taken up. All at once would chatter.
const SLACK_GAIN: f64 = 4.0;

/// A head held this many degrees from its command is not following it.
const TRAILING: f64 = 3.0;

/// Where the camera's axis should be at one time, and how that place is moving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    pub motion: Motion,
    pub at: Time,
}

impl Aim {
    pub fn resting(pose: Pose, at: Time) -> Self {
        Self { motion: Motion::resting(pose), at }
    }
}

#[derive(Clone, Copy, Debug)]
struct Waypoint {
    motion: MotorMotion,
    at: Time,
}

#[derive(Clone, Debug)]
pub struct Steering {
    rig: Rig,
    aim: Aim,
    /// How old the aim's frame may grow while it is extrapolated.
    horizon: f64,
    /// The trajectory as of the last command.
    planned: Waypoint,
    /// Where the head was held after each command, oldest first. Never empty.
    history: VecDeque<Waypoint>,
    /// What is added to the commands to hold the gears against one side of their backlash.
    slack: MotorAngles,
}

impl Steering {
    /// For a head that rests at `motors`.
    pub fn new(rig: Rig, motors: MotorAngles, now: Time) -> Self {
        let (aim, planned) =
            (Aim::resting(rig.mount.pose(motors), now), Waypoint { motion: MotorMotion::resting(motors), at: now });
        Self { rig, aim, horizon: FORESIGHT, planned, history: VecDeque::from([planned]), slack: MotorAngles::HOME }
    }

    pub fn aim(&mut self, aim: Aim) {
        if aim.at != self.aim.at {
            // It took this long to come, and the next will take as long again.
            self.horizon = FORESIGHT + 2.0 * (self.planned.at - aim.at).clamp(0.0, SLOWEST_PERCEPTION);
        }
        self.aim = aim;
    }

    /// The next command, within the head's limits. Follow it with [`Self::held_at`].
    pub fn command(&mut self, now: Time) -> MotorAngles {
        let (Rig { limits, mount, dynamics, .. }, Waypoint { motion: last, at: then }) = (self.rig, self.planned);
        if now > then {
            let mut next = last.chase(self.goal(now), (now - then).min(LONGEST_STEP), &dynamics);
            next.angles = limits.nearest(next.angles);
            let play = mount.backlash.around(MotorAngles::HOME);
            self.slack = play.nearest(self.slack + (next.angles - last.angles) * SLACK_GAIN);
            self.planned = Waypoint { motion: next, at: now };
        }
        limits.nearest(self.planned.motion.angles + self.slack)
    }

    /// Takes the head's word for where the last command left it. A head rounds, and may be stuck or unplugged.
    pub fn held_at(&mut self, motors: MotorAngles) {
        let Waypoint { motion: planned, at: now } = self.planned;
        let angles = motors - self.slack;
        let trails = (angles - planned.angles).magnitude() > TRAILING;
        let rate = if trails { MotorRate::ZERO } else { planned.rate };
        self.history.push_back(Waypoint { motion: MotorMotion { angles, rate }, at: now });
        while self.history.pop_front_if(|held| now - held.at > MEMORY).is_some() {}
    }

    /// The camera's pose and rate in a frame stamped `captured`.
    pub fn motion_at(&self, captured: Time) -> Motion {
        let sent = captured + -self.rig.dynamics.delay;
        let after = self.history.partition_point(|held| held.at <= sent);
        let from = self.history[after.saturating_sub(1)];
        let motors = match self.history.get(after) {
            Some(to) if to.at > from.at => {
                let share = (sent - from.at) / (to.at - from.at);
                MotorMotion {
                    angles: from.motion.angles + (to.motion.angles - from.motion.angles) * share,
                    rate: to.motion.rate,
                }
            }
            _ => from.motion,
        };
        self.rig.mount.motion(motors)
    }

    /// Where the aim will be when a command sent `now` takes effect.
    fn goal(&self, now: Time) -> MotorMotion {
        let Rig { limits, mount, dynamics, .. } = self.rig;
        let at = |age: f64| limits.nearest(mount.motors(self.aim.motion.after(age.min(self.horizon) + dynamics.delay)));
        // A difference rather than the aim's own rate, so that it falls to zero at a limit and for a stale aim.
        let (age, step) = ((now - self.aim.at).max(0.0), 0.02);
        MotorMotion { angles: at(age), rate: (at(age + step) - at(age)).per(step) }
    }
}
