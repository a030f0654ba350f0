//! Pairs of a pan and a tilt. Each unit and each frame has a type of its own; only a mount converts between frames.

use std::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};

macro_rules! pan_and_tilt {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            pub pan: f64,
            pub tilt: f64,
        }

        impl $name {
            pub const fn new(pan: f64, tilt: f64) -> Self {
                Self { pan, tilt }
            }

            /// The larger of the two, without its sign.
            pub fn magnitude(self) -> f64 {
                self.pan.abs().max(self.tilt.abs())
            }
        }

        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self::new(self.pan + other.pan, self.tilt + other.tilt)
            }
        }

        impl Sub for $name {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self::new(self.pan - other.pan, self.tilt - other.tilt)
            }
        }

        impl Mul<f64> for $name {
            type Output = Self;

            fn mul(self, factor: f64) -> Self {
                Self::new(self.pan * factor, self.tilt * factor)
            }
        }
    )*};
}

pan_and_tilt! {
    /// Where the camera's axis points, or would to face something, in degrees from its home. Pan is positive to the
    /// right and tilt upward.
    Pose;
    /// How fast a [`Pose`] changes, in degrees a second.
    AngularRate;
    /// What a head's motors are told, in its own degrees. They may be reversed, swapped or geared.
    MotorAngles;
    /// How fast [`MotorAngles`] change, in the head's own degrees a second.
    MotorRate;
    /// The camera's degrees for one of the head's. Negative where a motor runs backwards.
    Scale;
    /// The slack that each motor takes up when it reverses, in the head's own degrees.
    Backlash;
}

/// What ties the angles of one frame to their rate and their range.
macro_rules! frame {
    ($angles:ident, $rate:ident, $(#[$doc:meta])* $range:ident) => {
        impl $angles {
            pub const HOME: Self = Self::new(0.0, 0.0);

            /// The rate of turning this far in `seconds`.
            pub fn per(self, seconds: f64) -> $rate {
                $rate::new(self.pan, self.tilt) * (1.0 / seconds)
            }
        }

        impl $rate {
            pub const ZERO: Self = Self::new(0.0, 0.0);

            /// The turn that it makes in `seconds`.
            pub fn over(self, seconds: f64) -> $angles {
                $angles::new(self.pan, self.tilt) * seconds
            }
        }

        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $range {
            pub min: $angles,
            pub max: $angles,
        }

        impl $range {
            /// For a camera that cannot move.
            pub const FIXED: Self = Self::symmetric(0.0, 0.0);

            pub const fn symmetric(pan: f64, tilt: f64) -> Self {
                Self { min: $angles::new(-pan, -tilt), max: $angles::new(pan, tilt) }
            }

            /// The allowed angles that are closest to these.
            pub fn nearest(self, $angles { pan, tilt }: $angles) -> $angles {
                $angles::new(pan.max(self.min.pan).min(self.max.pan), tilt.max(self.min.tilt).min(self.max.tilt))
            }

            pub fn contains(self, angles: $angles) -> bool {
                self.nearest(angles) == angles
            }
        }
    };
}

frame!(
    Pose,
    AngularRate,
    /// The poses that a camera can take.
    Reach
);
frame!(
    MotorAngles,
    MotorRate,
    /// The angles that a head's motors may take.
    Limits
);

impl MotorAngles {
    /// The pose that they give a camera on a head that is neither reversed, swapped nor geared.
    pub fn nominal_pose(self) -> Pose {
        Pose::new(self.pan, self.tilt)
    }

    /// The inverse of [`Self::nominal_pose`].
    pub fn from_nominal(pose: Pose) -> Self {
        Self::new(pose.pan, pose.tilt)
    }
}

impl Backlash {
    /// Where the far side of the gears may be while the motors are at `motors`.
    pub fn around(self, motors: MotorAngles) -> Limits {
        let play = MotorAngles::new(self.pan, self.tilt) * 0.5;
        Limits { min: motors - play, max: motors + play }
    }
}
