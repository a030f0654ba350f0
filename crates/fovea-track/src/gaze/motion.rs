//! A camera's motion, and its motors' travel under limits of speed and acceleration.

use fovea_core::geometry::{AngularRate, MotorAngles, MotorRate, Pose};

use super::Dynamics;

/// Where a camera points, and how fast it is turning.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Motion {
    pub pose: Pose,
    pub rate: AngularRate,
}

impl Motion {
    pub fn resting(pose: Pose) -> Self {
        Self { pose, rate: AngularRate::ZERO }
    }

    /// Where it is `seconds` later if its rate holds.
    pub fn after(self, seconds: f64) -> Pose {
        self.pose + self.rate.over(seconds)
    }
}

/// Where a head's motors are, and how fast they are turning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MotorMotion {
    pub angles: MotorAngles,
    pub rate: MotorRate,
}

impl MotorMotion {
    pub fn resting(angles: MotorAngles) -> Self {
        Self { angles, rate: MotorRate::ZERO }
    }

    /// Spends `seconds` on the quickest way to join `goal`, given as it stands at their end, without passing it.
    pub fn chase(self, goal: Self, seconds: f64, dynamics: &Dynamics) -> Self {
        let Dynamics { speed, acceleration, .. } = *dynamics;
        let kick = acceleration * seconds;
        let rate = |now: f64, behind: f64, goal_rate: f64| {
            let gap = behind - goal_rate * seconds;
            // The fastest approach from which braking, in steps of `kick`, stops in time.
            let braking = (2.0 * acceleration * gap.abs() + kick * kick / 4.0).sqrt() - kick / 2.0;
            let wanted = goal_rate + braking.min(gap.abs() / seconds).copysign(gap);
            wanted.clamp(-speed, speed).clamp(now - kick, now + kick)
        };
        let behind = goal.angles - self.angles;
        let rate = MotorRate::new(
            rate(self.rate.pan, behind.pan, goal.rate.pan),
            rate(self.rate.tilt, behind.tilt, goal.rate.tilt),
        );
        Self { angles: self.angles + rate.over(seconds), rate }
    }
}
