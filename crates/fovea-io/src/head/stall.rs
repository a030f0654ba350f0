//! Notices a head that takes its commands and does not move.

use fovea_core::geometry::{MotorAngles, Time};

use super::driver::{axes, from_axes};

/// Degrees from its goal that sag, backlash and dead band do not explain.
pub const FAR: f64 = 4.0;
/// Degrees of travel that count as moving.
pub const STIRRED: f64 = 0.5;
/// Seconds that an axis may stand still while far from its goal.
const PATIENCE: f64 = 1.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Stall {
    axes: [Axis; 2],
    last_measured: Option<MotorAngles>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Axis {
    /// Where the axis stood when it last moved.
    resting: f64,
    far_since: Option<Time>,
    stuck: bool,
}

impl Stall {
    /// Takes in a measurement. Returns the name of an axis that has just outlasted the patience, once more or anew.
    pub fn observe(&mut self, goal: MotorAngles, measured: MotorAngles, now: Time) -> Option<&'static str> {
        self.last_measured = Some(measured);
        let mut overdue = None;
        for (index, (axis, name)) in self.axes.iter_mut().zip(["pan", "tilt"]).enumerate() {
            let (goal, angle) = (axes(goal)[index], axes(measured)[index]);
            if (angle - axis.resting).abs() > STIRRED {
                *axis = Axis { resting: angle, ..Axis::default() };
            } else if (angle - goal).abs() <= if axis.stuck { STIRRED } else { FAR } {
                axis.far_since = None;
            } else if now - *axis.far_since.get_or_insert(now) > PATIENCE {
                (axis.stuck, axis.far_since, overdue) = (true, None, Some(name));
            }
        }
        overdue
    }

    pub fn last_measured(&self) -> Option<MotorAngles> {
        self.last_measured
    }

    pub fn is_stuck(&self) -> bool {
        self.axes.iter().any(|axis| axis.stuck)
    }

    /// `goal`, except that a stuck axis is where it stuck.
    pub fn reached(&self, goal: MotorAngles) -> MotorAngles {
        from_axes([0, 1].map(|index| if self.axes[index].stuck { self.axes[index].resting } else { axes(goal)[index] }))
    }
}
