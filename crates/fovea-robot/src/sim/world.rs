//! The simulated rig and its surroundings, through time.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use anyhow::Result;
use fovea_core::geometry::{Backlash, Limits, MotorAngles, Pose, Time};
use fovea_core::picture::Picture;
use fovea_track::gaze::{Direction, Lens, Odometry, Rig, orientation};
use nalgebra::{Rotation3, Vector3};

use super::camera::{Attitude, Renderer, Sensor};
use super::head::Servos;
use super::scene::Poster;

/// The longest step of the physics, in seconds.
const STEP: f64 = 0.001;

/// Seconds by which the simulated servos trail a steady stream of commands, beyond their delay.
const SERVO_LAG: f64 = 0.01;

/// How the robot moves under its head.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Base {
    /// Degrees a second, to the right.
    pub yaw_rate: f64,
    /// The amplitude of a shaking at 7 to 13 Hz about each axis, in degrees.
    pub vibration: f64,
    /// When it starts to move.
    pub from: Time,
}

impl Base {
    pub fn odometry(&self, time: Time) -> Odometry {
        let seconds = (time - self.from).max(0.0);
        let shake = |hertz: f64| self.vibration * (TAU * hertz * seconds).sin();
        Odometry { yaw: self.yaw_rate * seconds + shake(7.0), pitch: shake(11.3), roll: shake(13.1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setup {
    /// The truth, which the gaze may or may not be told.
    pub rig: Rig,
    pub sensor: Sensor,
    pub base: Base,
    /// Where the head starts.
    pub start: MotorAngles,
    pub seed: u64,
}

impl Default for Setup {
    /// A 640×480 camera of 62° on a 180°/s head with 100 ms of delay and half a degree of backlash.
    fn default() -> Self {
        let mut rig = Rig { limits: Limits::symmetric(90.0, 45.0), calibrated: true, ..Rig::fixed(Lens::USUAL_FOV) };
        rig.mount.backlash = Backlash::new(0.5, 0.5);
        Self { rig, sensor: Sensor::default(), base: Base::default(), start: MotorAngles::HOME, seed: 0 }
    }
}

impl Setup {
    /// The rig as `calibrate` finds it. A command waits for its turn and the servo trails it, which adds to the delay.
    pub fn calibrated(&self) -> Rig {
        let mut rig = Rig { calibrated: true, ..self.rig };
        rig.dynamics.delay += SERVO_LAG;
        rig
    }
}

pub struct World {
    /// Later ones hang in front of earlier ones.
    pub posters: Vec<Poster>,
    setup: Setup,
    servos: Servos,
    /// Made for the first frame.
    renderer: Option<Renderer>,
    /// The camera's attitudes over the last exposure, oldest first, and never empty.
    exposure: VecDeque<Attitude>,
    now: Time,
}

impl World {
    pub fn new(setup: Setup, posters: Vec<Poster>) -> Self {
        let servos = Servos::new(setup.rig, setup.start);
        let mut world = Self { posters, setup, servos, renderer: None, exposure: VecDeque::new(), now: Time(0.0) };
        world.exposure.push_back((world.now, world.camera()));
        world
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn command(&mut self, motors: MotorAngles) {
        self.servos.command(motors, self.now);
    }

    pub fn run_until(&mut self, time: Time) {
        while self.now < time {
            let next = Time(time.0.min(self.now.0 + STEP));
            self.servos.run(next - self.now, next);
            self.now = next;
            self.exposure.push_back((next, self.camera()));
            while self.exposure.pop_front_if(|(time, _)| next - *time > self.setup.sensor.exposure).is_some() {}
        }
    }

    /// The frame whose exposure ends now, and its stamp: the middle of that exposure.
    pub fn frame(&mut self) -> Result<(Picture<'static>, Time)> {
        let Setup { rig, sensor, seed, .. } = self.setup;
        let (open, close) = (self.exposure[0], self.exposure[self.exposure.len() - 1]);
        let renderer = self.renderer.get_or_insert_with(|| Renderer::new(rig.lens, sensor, seed));
        Ok((renderer.render(&self.posters, open, close)?, open.0 + (close.0 - open.0) / 2.0))
    }

    /// The head's true pose.
    pub fn pose(&self) -> Pose {
        self.servos.pose()
    }

    /// Where the camera's axis points in the world.
    pub fn axis(&self) -> Direction {
        Direction(self.camera() * Vector3::z())
    }

    /// Takes the camera's rays to directions of the world.
    pub fn camera(&self) -> Rotation3<f64> {
        self.setup.base.odometry(self.now).rotation() * orientation(self.pose(), self.setup.rig.mount.roll)
    }
}
