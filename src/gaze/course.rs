//! A target's bearing and its rate, filtered from noisy sightings.

use nalgebra::{Matrix2, Vector2};

use super::{Aim, Motion};
use crate::geometry::{Pose, Time};

/// How much a target's rate may wander, in (degrees a second)² a second.
const AGILITY: f64 = 400.0;

/// How fast a target may be moving when first seen, in degrees a second.
const FIRST_RATE: f64 = 20.0;

/// A sighting this many deviations from the prediction is a jump, not a burst of speed.
const JUMP: f64 = 5.0;

/// A constant-rate Kalman filter. Pan and tilt have the same noise, so they share a covariance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Course {
    aim: Aim,
    covariance: Matrix2<f64>,
}

impl Course {
    /// Starts from one sighting, which is good to `error` degrees.
    pub fn new(motion: Motion, error: f64, at: Time) -> Self {
        Self { aim: Aim { motion, at }, covariance: Matrix2::new(error * error, 0.0, 0.0, FIRST_RATE * FIRST_RATE) }
    }

    /// The estimate, as of the last sighting.
    pub fn aim(&self) -> Aim {
        self.aim
    }

    /// Takes a sighting that is good to `error` degrees.
    pub fn update(&mut self, bearing: Pose, error: f64, at: Time) {
        let (dt, Motion { rate, .. }) = ((at - self.aim.at).max(0.0), self.aim.motion);
        let step = Matrix2::new(1.0, dt, 0.0, 1.0);
        let wander = AGILITY * dt * Matrix2::new(dt * dt / 3.0, dt / 2.0, dt / 2.0, 1.0);
        let covariance = step * self.covariance * step.transpose() + wander;
        let (predicted, variance) = (self.aim.motion.after(dt), covariance.m11 + error * error);
        let surprise = bearing - predicted;
        if surprise.magnitude() > JUMP * variance.sqrt() {
            *self = Self::new(Motion { pose: bearing, rate }, error, at);
            // The jump may have been speed after all; the next sighting tells.
            self.covariance.m22 *= 9.0;
            return;
        }
        let gain = Vector2::new(covariance.m11, covariance.m21) / variance;
        self.aim = Aim { motion: Motion { pose: predicted + surprise * gain.x, rate: rate + surprise * gain.y }, at };
        self.covariance = covariance - gain * covariance.row(0);
    }
}
