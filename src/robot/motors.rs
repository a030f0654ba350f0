//! The head's thread: a command every period, towards the latest aim.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::Clock;
use super::stop::{Stop, Worker};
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
    steering: Arc<Mutex<Steering>>,
    worker: Worker,
}

impl Drive {
    /// The head parks as soon as `halt` is asked for, whatever perception is doing.
    pub fn start(mut head: Box<dyn Motors>, rig: Rig, clock: Clock, halt: Stop) -> Result<Self> {
        let steering = Arc::new(Mutex::new(Steering::new(rig, head.start(), clock.now())));
        let shared = Arc::clone(&steering);
        let worker = Worker::spawn("head", move |stop| {
            while !stop.is_asked() && !halt.is_asked() {
                let now = clock.now();
                // The device may be slow to take a command, so the lock is not held meanwhile.
                let command = lock(&shared).command(now);
                let held = head.command(command, now);
                lock(&shared).held_at(held);
                clock.sleep_until(now + head.period());
            }
            head.park()
        })?;
        Ok(Self { steering, worker })
    }

    pub fn aim(&self, aim: Aim) {
        lock(&self.steering).aim(aim);
    }

    pub fn motion_at(&self, captured: Time) -> Motion {
        lock(&self.steering).motion_at(captured)
    }

    pub fn finish(mut self) -> Result<()> {
        self.worker.finish()
    }
}

fn lock(steering: &Mutex<Steering>) -> MutexGuard<'_, Steering> {
    steering.lock().unwrap_or_else(PoisonError::into_inner)
}
