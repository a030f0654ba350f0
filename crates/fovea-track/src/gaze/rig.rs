//! What the gaze must know of the camera and the head that it runs on.

use fovea_core::geometry::{Backlash, Dynamics, Limits, MotorAngles, Pose, Reach, Scale, Size};
use serde::{Deserialize, Serialize};

use super::{Lens, Motion, MotorMotion, View, orientation};

/// How the head's own angles move the camera.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mount {
    /// The motor that the head calls pan tilts the camera, and the other pans it.
    pub swapped: bool,
    pub scale: Scale,
    /// Degrees that the camera is turned about its axis, clockwise as seen from behind.
    pub roll: f64,
    pub backlash: Backlash,
}

impl Default for Mount {
    fn default() -> Self {
        Self { swapped: false, scale: Scale::new(1.0, 1.0), roll: 0.0, backlash: Backlash::default() }
    }
}

impl Mount {
    /// The camera's pose for the head's own angles.
    pub fn pose(&self, motors: MotorAngles) -> Pose {
        let MotorAngles { pan, tilt } = self.route(motors);
        Pose::new(pan * self.scale.pan, tilt * self.scale.tilt)
    }

    /// The camera's motion for the motors'.
    pub fn motion(&self, MotorMotion { angles, rate }: MotorMotion) -> Motion {
        Motion { pose: self.pose(angles), rate: self.pose(rate.over(1.0)).per(1.0) }
    }

    /// The head's own angles for a pose of the camera.
    pub fn motors(&self, pose: Pose) -> MotorAngles {
        self.route(MotorAngles::new(pose.pan / self.scale.pan, pose.tilt / self.scale.tilt))
    }

    fn route(&self, angles: MotorAngles) -> MotorAngles {
        if self.swapped { MotorAngles::new(angles.tilt, angles.pan) } else { angles }
    }
}

/// A camera on a head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rig {
    /// Resized to each frame.
    pub lens: Lens,
    pub mount: Mount,
    pub dynamics: Dynamics,
    pub limits: Limits,
    /// Whether `mount` was measured. If it is a guess, the gaze stops when the picture contradicts it.
    pub calibrated: bool,
}

impl Rig {
    /// An ideal camera with a horizontal field of `fov` degrees, on no head.
    pub fn fixed(fov: f64) -> Self {
        Self {
            lens: Lens::pinhole(Size::new(640, 480), fov),
            mount: Mount::default(),
            dynamics: Dynamics::default(),
            limits: Limits::FIXED,
            calibrated: false,
        }
    }

    /// The camera's view in a frame of `size`, taken at `pose`.
    pub fn view(&self, size: Size, pose: Pose) -> View {
        View { lens: self.lens.resized(size), orientation: orientation(pose, self.mount.roll) }
    }

    /// The poses that the camera can take.
    pub fn reach(&self) -> Reach {
        let (a, b) = (self.mount.pose(self.limits.min), self.mount.pose(self.limits.max));
        Reach {
            min: Pose::new(a.pan.min(b.pan), a.tilt.min(b.tilt)),
            max: Pose::new(a.pan.max(b.pan), a.tilt.max(b.tilt)),
        }
    }
}
