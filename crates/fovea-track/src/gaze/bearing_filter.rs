//! A target's bearing and its rate, filtered from noisy sightings.

use fovea_core::geometry::{AngularRate, Pose, Time};
use nalgebra::{Matrix2, Vector2};

use super::{Aim, Motion, Rig};

/// How fast a target may be moving when first seen, in degrees a second.
const FIRST_RATE: f64 = 20.0;

/// A sighting this many deviations from the prediction is a jump, not a burst of speed.
const JUMP: f64 = 5.0;

/// Seconds for which a head is taken to ring after a saccade.
const RINGING: f64 = 0.1;

/// How eagerly the filter follows its sightings.
///
/// A wrong delay turns the head's own motion into false motion of the target, which an eager filter feeds back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FilterGains {
    /// How much a target's rate may wander, in (degrees a second)² a second.
    agility: f64,
    /// The seconds of a saccade by which a frame's pose may be wrong.
    pose_doubt: f64,
}

impl FilterGains {
    pub const AGILE: Self = Self { agility: 200.0, pose_doubt: 0.05 };
    pub const CALM: Self = Self { agility: 20.0, pose_doubt: 0.1 };

    /// Agile only where the delay has been measured.
    pub fn of(rig: &Rig) -> Self {
        if rig.calibrated { Self::AGILE } else { Self::CALM }
    }
}

/// A constant-rate Kalman filter. Pan and tilt have the same noise, so they share a covariance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BearingFilter {
    gains: FilterGains,
    aim: Aim,
    covariance: Matrix2<f64>,
    /// The head's recent speed beyond the target's, in degrees a second.
    slip: f64,
}

impl BearingFilter {
    /// Starts from one sighting, which is good to `error` degrees.
    pub fn new(gains: FilterGains, motion: Motion, error: f64, at: Time) -> Self {
        let covariance = Matrix2::new(error * error, 0.0, 0.0, FIRST_RATE * FIRST_RATE);
        Self { gains, aim: Aim { motion, at }, covariance, slip: 0.0 }
    }

    /// The estimate, as of the last sighting.
    pub fn aim(&self) -> Aim {
        self.aim
    }

    /// Takes a sighting that is good to `error` degrees, from a head that was turning at `head_rate`.
    pub fn update(&mut self, bearing: Pose, error: f64, head_rate: AngularRate, at: Time) {
        let (dt, Motion { rate, .. }) = ((at - self.aim.at).max(0.0), self.aim.motion);
        self.slip = (head_rate - rate).magnitude().max(self.slip * (-dt / RINGING).exp());
        let error = error.hypot(self.gains.pose_doubt * self.slip);
        let step = Matrix2::new(1.0, dt, 0.0, 1.0);
        let wander = self.gains.agility * dt * Matrix2::new(dt * dt / 3.0, dt / 2.0, dt / 2.0, 1.0);
        let covariance = step * self.covariance * step.transpose() + wander;
        let (predicted, variance) = (self.aim.motion.after(dt), covariance.m11 + error * error);
        let surprise = bearing - predicted;
        if surprise.magnitude() > JUMP * variance.sqrt() {
            *self = Self { slip: self.slip, ..Self::new(self.gains, Motion { pose: bearing, rate }, error, at) };
            return;
        }
        let gain = Vector2::new(covariance.m11, covariance.m21) / variance;
        self.aim = Aim {
            motion: Motion { pose: predicted + surprise * gain.x, rate: rate + (surprise * gain.y).per(1.0) },
            at,
        };
        self.covariance = covariance - gain * covariance.row(0);
    }
}
