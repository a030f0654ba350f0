//! The head's thread: a command every period, towards the latest aim.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::Clock;
use super::stop::{Stop, Worker, lock};
use crate::gaze::{Aim, Motion, Rig, Steering};
use crate::geometry::{Pose, Time};
use crate::head::Head;

/// What the loop needs of a head, real or simulated. The methods are those of [`Head`].
pub trait Motors: Send {
    fn start(&self) -> Pose;
    fn period(&self) -> f64;
    fn command(&mut self, motors: Pose, now: Time) -> Pose;
    fn park(self: Box<Self>) -> Result<()>;
}

impl Motors for Head {
    fn start(&self) -> Pose {
        Head::start(self)
    }

    fn period(&self) -> f64 {
        Head::period(self)
    }

    fn command(&mut self, motors: Pose, now: Time) -> Pose {
        Head::command(self, motors, now)
    }

    fn park(self: Box<Self>) -> Result<()> {
        Head::park(*self)
    }
}

pub(super) struct Drive {
    helm: Arc<Mutex<Helm>>,
    worker: Worker,
}

struct Helm {
    rig: Rig,
    steering: Steering,
    /// The last command, and where it left the head, in the head's own degrees.
    command: Pose,
    held: Pose,
    is_braked: bool,
}

impl Helm {
    fn new(rig: Rig, start: Pose, now: Time) -> Self {
        Self { rig, steering: Steering::new(rig, start, now), command: start, held: start, is_braked: false }
    }

    /// A brake cuts the trajectory short, with no slowing down. The next one starts from rest.
    fn next_command(&mut self, brake: bool, now: Time) -> Pose {
        if brake && !self.is_braked {
            self.command = self.held;
        }
        self.is_braked = brake;
        if brake {
            self.steering = Steering::new(self.rig, self.command, now);
        } else {
            self.command = self.steering.command(now);
        }
        self.command
    }

    fn held_at(&mut self, motors: Pose) {
        self.held = motors;
        self.steering.held_at(motors);
    }
}

impl Drive {
    /// The head brakes or parks as soon as `halt` says so, whatever perception is doing.
    pub fn start(mut head: Box<dyn Motors>, rig: Rig, clock: Clock, halt: Stop) -> Result<Self> {
        let helm = Arc::new(Mutex::new(Helm::new(rig, head.start(), clock.now())));
        let shared = Arc::clone(&helm);
        let worker = Worker::spawn("head", move |stop| {
            while !stop.is_asked() && !halt.is_asked() {
                let now = clock.now();
                // The device may be slow to take a command, so the lock is not held meanwhile.
                let command = lock(&shared).next_command(halt.is_braked(), now);
                let held = head.command(command, now);
                lock(&shared).held_at(held);
                clock.sleep_until(now + head.period());
            }
            if halt.is_braked() { Ok(()) } else { head.park() }
        })?;
        Ok(Self { helm, worker })
    }

    /// Returns the latest command, in the head's own degrees.
    pub fn aim(&self, aim: Aim) -> Pose {
        let mut helm = lock(&self.helm);
        helm.steering.aim(aim);
        helm.command
    }

    pub fn motion_at(&self, captured: Time) -> Motion {
        lock(&self.helm).steering.motion_at(captured)
    }

    pub fn finish(mut self) -> Result<()> {
        self.worker.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::Setup;

    #[test]
    fn a_brake_ends_a_saccade_at_the_next_command_and_the_head_resumes_from_rest() {
        let mut helm = Helm::new(Setup::default().rig, Pose::HOME, Time(0.0));
        let mut pan = |tick: u32, brake: bool| {
            let now = Time(f64::from(tick) / 100.0);
            helm.steering.aim(Aim::resting(Pose::new(80.0, 0.0), now));
            let command = helm.next_command(brake, now);
            helm.held_at(command);
            command.pan
        };
        let pans: Vec<_> = (1..=200).map(|tick| pan(tick, (21..=100).contains(&tick))).collect();
        assert!(pans[19] - pans[18] > 1.5, "the head was at full speed");
        assert!(pans[20..100].iter().all(|&pan| pan == pans[19]));
        assert!(pans[100] - pans[99] < 1.0 && pans[199] > 79.0);
    }
}
