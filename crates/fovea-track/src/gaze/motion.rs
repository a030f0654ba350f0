//! A head's travel under limits of speed and acceleration.

use fovea_core::geometry::Pose;

use super::Dynamics;

/// Where a head is, and how fast it is turning.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Motion {
    pub pose: Pose,
    /// Degrees a second.
    pub rate: Pose,
}

impl Motion {
    pub fn resting(pose: Pose) -> Self {
        Self { pose, rate: Pose::HOME }
    }

    /// Where it is `seconds` later if its rate holds.
    pub fn after(self, seconds: f64) -> Pose {
        self.pose + self.rate * seconds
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
        let behind = goal.pose - self.pose;
        let rate = Pose::new(
            rate(self.rate.pan, behind.pan, goal.rate.pan),
            rate(self.rate.tilt, behind.tilt, goal.rate.tilt),
        );
        Self { pose: self.pose + rate * seconds, rate }
    }
}
