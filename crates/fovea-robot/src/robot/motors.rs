//! The head's thread: a command every period, towards the latest aim.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use fovea_core::geometry::{MotorAngles, Pose, Time};
use fovea_io::head::Head;
use fovea_track::gaze::{Aim, Motion, Rig, Steering};
use log::info;

use super::Clock;
use super::stop::{Stop, Worker, lock};

/// What the loop needs of a head, real or simulated. The methods are those of [`Head`].
///
/// Its poses are [nominal](MotorAngles::nominal_pose): those of a camera that is mounted squarely on the head. The rig's
/// mount makes up for one that is not.
pub trait Motors: Send {
    fn start(&self) -> Pose;
    fn period(&self) -> f64;
    fn command(&mut self, motors: Pose, now: Time) -> Pose;
    fn park(self: Box<Self>) -> Result<()>;

    /// `held` is where the head was when the brake came.
    fn brake(&mut self, held: Pose, now: Time) -> Pose {
        self.command(held, now)
    }

    fn leave_holding(self: Box<Self>) {}
}

impl Motors for Head {
    fn start(&self) -> Pose {
        Head::start(self).nominal_pose()
    }

    fn period(&self) -> f64 {
        Head::period(self)
    }

    fn command(&mut self, motors: Pose, now: Time) -> Pose {
        Head::command(self, MotorAngles::from_nominal(motors), now).nominal_pose()
    }

    fn park(self: Box<Self>) -> Result<()> {
        Head::park(*self)
    }

    fn brake(&mut self, _: Pose, now: Time) -> Pose {
        Head::brake(self, now).nominal_pose()
    }

    fn leave_holding(self: Box<Self>) {
        Head::leave_holding(*self);
    }
}

pub(super) struct Drive {
    state: Arc<Mutex<DriveState>>,
    worker: Worker,
}

struct DriveState {
    rig: Rig,
    steering: Steering,
    /// The last command, and where it left the head.
    command: MotorAngles,
    held: MotorAngles,
    is_braked: bool,
}

impl DriveState {
    fn new(rig: Rig, start: MotorAngles, now: Time) -> Self {
        Self { rig, steering: Steering::new(rig, start, now), command: start, held: start, is_braked: false }
    }

    /// A brake cuts the trajectory short, with no slowing down. The next one starts from rest.
    fn next_command(&mut self, brake: bool, now: Time) -> MotorAngles {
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

    fn held_at(&mut self, motors: MotorAngles) {
        self.held = motors;
        if self.is_braked {
            self.command = motors;
        }
        self.steering.held_at(motors);
    }
}

impl Drive {
    /// The head brakes or parks as soon as `halt` says so, whatever perception is doing.
    pub fn start(mut head: Box<dyn Motors>, rig: Rig, clock: Clock, halt: Stop) -> Result<Self> {
        let state = Arc::new(Mutex::new(DriveState::new(rig, MotorAngles::from_nominal(head.start()), clock.now())));
        let shared = Arc::clone(&state);
        let worker = Worker::spawn("head", move |stop| {
            loop {
                let (now, is_over, is_braked) = (clock.now(), stop.is_asked() || halt.is_asked(), halt.is_braked());
                if is_over && !is_braked {
                    return head.park();
                }
                // The device may be slow to take a command, so the lock is not held meanwhile.
                let command = lock(&shared).next_command(is_braked, now).nominal_pose();
                let held = if is_braked { head.brake(command, now) } else { head.command(command, now) };
                lock(&shared).held_at(MotorAngles::from_nominal(held));
                if is_over {
                    // To park would move it, and to let go would drop the camera.
                    head.leave_holding();
                    info!("the head was stopped, so it keeps holding; `fovea-edge release` lets go");
                    return Ok(());
                }
                clock.sleep_until(now + head.period());
            }
        })?;
        Ok(Self { state, worker })
    }

    /// Returns the latest command.
    pub fn aim(&self, aim: Aim) -> MotorAngles {
        let mut state = lock(&self.state);
        state.steering.aim(aim);
        state.command
    }

    pub fn motion_at(&self, captured: Time) -> Motion {
        lock(&self.state).steering.motion_at(captured)
    }

    pub fn finish(mut self) -> Result<()> {
        self.worker.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::Setup;

    /// Tells how it was left.
    struct Recorder(std::sync::mpsc::Sender<&'static str>);

    impl Motors for Recorder {
        fn start(&self) -> Pose {
            Pose::HOME
        }

        fn period(&self) -> f64 {
            0.001
        }

        fn command(&mut self, motors: Pose, _: Time) -> Pose {
            motors
        }

        fn park(self: Box<Self>) -> Result<()> {
            Ok(self.0.send("parked")?)
        }

        fn leave_holding(self: Box<Self>) {
            self.0.send("holding").unwrap();
        }
    }

    #[test]
    fn a_run_that_ends_parks_the_head_unless_it_was_stopped() {
        for (is_braked, ending) in [(false, "parked"), (true, "holding")] {
            let ((sender, endings), halt) = (std::sync::mpsc::channel(), Stop::default());
            let drive = Drive::start(Box::new(Recorder(sender)), Setup::default().rig, Clock::start(), halt.clone());
            if is_braked {
                halt.brake();
            }
            drive.unwrap().finish().unwrap();
            assert_eq!(Vec::from_iter(endings), [ending]);
        }
    }

    #[test]
    fn a_brake_ends_a_saccade_at_the_next_command_and_the_head_resumes_from_rest() {
        let mut state = DriveState::new(Setup::default().rig, MotorAngles::HOME, Time(0.0));
        let mut pan = |tick: u32, brake: bool| {
            let now = Time(f64::from(tick) / 100.0);
            state.steering.aim(Aim::resting(Pose::new(80.0, 0.0), now));
            let command = state.next_command(brake, now);
            state.held_at(command);
            command.pan
        };
        let pans: Vec<_> = (1..=200).map(|tick| pan(tick, (21..=100).contains(&tick))).collect();
        assert!(pans[19] - pans[18] > 1.5, "the head was at full speed");
        assert!(pans[20..100].iter().all(|&pan| pan == pans[19]));
        assert!(pans[100] - pans[99] < 1.0 && pans[199] > 79.0);
    }
}
