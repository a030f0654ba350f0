//! Where in the scene a thing is going: a constant-velocity Kalman filter on the sphere of directions.

use fovea_core::geometry::Time;
use nalgebra::{Matrix2, Vector2, Vector3};

use crate::gaze::Direction;

/// How fast a thing may be moving when first seen, in its own sizes a second.
const FIRST_SPEED: f64 = 2.5;

/// How well the matcher places a thing, in its own sizes.
const ERROR: f64 = 0.06;

/// How much its velocity may wander, in (its own sizes a second)² a second.
const AGILITY: f64 = 3.0;

/// Unseen, it keeps its last velocity for so many seconds and then its mean one. It slows by e in the second figure.
const COASTING: (f64, f64) = (0.25, 2.0);

/// Seconds over which its velocity is averaged.
const MEMORY: f64 = 0.4;

/// The share of its unseen travel that is added to the doubt, since things stop and bounce.
const STOPPING: f64 = 0.3;

/// Lengths are radians.
#[derive(Clone, Copy, Debug)]
pub(super) struct Course {
    direction: Vector3<f64>,
    velocity: Vector3<f64>,
    /// Its mean of late, which the last sightings of a thing that is going out of sight do not throw.
    mean_velocity: Vector3<f64>,
    /// Of place and velocity, along any one axis.
    covariance: Matrix2<f64>,
    /// The last sighting.
    pub time: Time,
}

impl Course {
    pub fn new(Direction(direction): Direction, size: f64, time: Time) -> Self {
        let covariance = Matrix2::from_diagonal(&Vector2::new(ERROR, FIRST_SPEED).map(|it| (it * size).powi(2)));
        Self { direction, velocity: Vector3::zeros(), mean_velocity: Vector3::zeros(), covariance, time }
    }

    /// An unseen thing is taken to slow down, so that it is never looked for far from where it was.
    pub fn direction(&self, now: Time) -> Direction {
        let slowing = COASTING.1;
        let seconds = slowing * (1.0 - ((self.time - now).min(0.0) / slowing).exp());
        let brief = seconds.min(COASTING.0);
        Direction((self.direction + self.velocity * brief + self.mean_velocity * (seconds - brief)).normalize())
    }

    /// Where it was last seen.
    pub fn last(&self) -> Direction {
        Direction(self.direction)
    }

    /// The deviation of [`Self::direction`].
    pub fn doubt(&self, size: f64, now: Time) -> f64 {
        let travel = (self.direction(now).0 - self.direction).norm();
        self.predicted(size, now).m11.sqrt() + STOPPING * travel
    }

    /// Where it will be after so many seconds, if it goes on as when it was last seen.
    pub fn ahead(&self, seconds: f64) -> Direction {
        Direction((self.direction + self.velocity * seconds).normalize())
    }

    /// Takes a sighting of a thing of this `size`. It counts in full at a `trust` of 1.
    pub fn update(&mut self, Direction(seen): Direction, size: f64, trust: f64, now: Time) {
        let (covariance, Direction(expected)) = (self.predicted(size, now), self.direction(now));
        let gain = covariance.column(0) / (covariance.m11 + (ERROR * size / trust.max(0.1)).powi(2));
        let direction = (expected + (seen - expected) * gain.x).normalize();
        let velocity = self.velocity + (seen - expected) * gain.y;
        let velocity = velocity - direction * direction.dot(&velocity);
        let mean_velocity = self.mean_velocity.lerp(&velocity, trust * (1.0 - ((self.time - now) / MEMORY).exp()));
        *self =
            Self { direction, velocity, mean_velocity, covariance: covariance - gain * covariance.row(0), time: now };
    }

    /// Moves it, as when its box is corrected, without taking that for motion.
    pub fn shift(&mut self, from: Direction, to: Direction, now: Time) {
        (self.direction, self.time) = ((self.direction(now).0 + to.0 - from.0).normalize(), now);
    }

    fn predicted(&self, size: f64, now: Time) -> Matrix2<f64> {
        let dt = (now - self.time).max(0.0);
        let step = Matrix2::new(1.0, dt, 0.0, 1.0);
        let wander = AGILITY * size * size * dt * Matrix2::new(dt * dt / 3.0, dt / 2.0, dt / 2.0, 1.0);
        step * self.covariance * step.transpose() + wander
    }
}
