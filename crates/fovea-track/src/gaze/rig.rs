//! What the gaze must know of the camera and the head that it runs on.

use fovea_core::geometry::{Dynamics, Limits, Pose, Size};
use serde::{Deserialize, Serialize};

use super::{Lens, View, orientation};

/// How the head's own angles move the camera.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mount {
    /// The motor that the head calls pan tilts the camera, and the other pans it.
    pub swapped: bool,
    /// The camera's degrees of pan and of tilt for one of the head's. Negative where a motor runs backwards.
    pub scale: Pose,
    /// Degrees that the camera is turned about its axis, clockwise as seen from behind.
    pub roll: f64,
    /// The slack that each motor takes up when it reverses, in the head's own degrees and axes.
    pub backlash: Pose,
}

impl Default for Mount {
    fn default() -> Self {
        Self { swapped: false, scale: Pose::new(1.0, 1.0), roll: 0.0, backlash: Pose::HOME }
    }
}

impl Mount {
    /// The camera's pose for the head's own angles.
    pub fn pose(&self, motors: Pose) -> Pose {
        let Pose { pan, tilt } = self.route(motors);
        Pose::new(pan * self.scale.pan, tilt * self.scale.tilt)
    }

    /// The head's own angles for a pose of the camera.
    pub fn motors(&self, pose: Pose) -> Pose {
        self.route(Pose::new(pose.pan / self.scale.pan, pose.tilt / self.scale.tilt))
    }

    fn route(&self, angles: Pose) -> Pose {
        if self.swapped { Pose::new(angles.tilt, angles.pan) } else { angles }
    }
}

/// A camera on a head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rig {
    /// Resized to each frame.
    pub lens: Lens,
    pub mount: Mount,
    pub dynamics: Dynamics,
    /// In the head's own degrees.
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
    pub fn reach(&self) -> Limits {
        let (a, b) = (self.mount.pose(self.limits.min), self.mount.pose(self.limits.max));
        Limits {
            min: Pose::new(a.pan.min(b.pan), a.tilt.min(b.tilt)),
            max: Pose::new(a.pan.max(b.pan), a.tilt.max(b.tilt)),
        }
    }
}
