//! Viewing directions, and which pixel shows which of them.

use fovea_core::geometry::{Pixel, Pose};
use nalgebra::{Rotation3, Vector3};

use super::Lens;

/// A unit vector from the head, fixed to the robot's base: x to the right, y down, z ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Direction(pub Vector3<f64>);

impl Direction {
    /// The pose that puts the camera's axis on it.
    pub fn bearing(self) -> Pose {
        let Self(ray) = self;
        Pose::new(ray.x.atan2(ray.z).to_degrees(), (-ray.y).atan2(ray.x.hypot(ray.z)).to_degrees())
    }

    /// As [`Self::bearing`], with whole turns added so that the pan is within 180° of `near`'s.
    pub fn bearing_near(self, near: Pose) -> Pose {
        let Pose { pan, tilt } = self.bearing();
        Pose::new(pan + 360.0 * ((near.pan - pan) / 360.0).round(), tilt)
    }

    pub fn degrees_to(self, other: Self) -> f64 {
        self.0.angle(&other.0).to_degrees()
    }

    pub fn turned(self, rotation: Rotation3<f64>) -> Self {
        Self(rotation * self.0)
    }
}

impl From<Pose> for Direction {
    fn from(pose: Pose) -> Self {
        Self(orientation(pose, 0.0) * Vector3::z())
    }
}

/// Takes a camera's rays to directions. Pan carries tilt, and `roll` turns the camera clockwise as seen from behind.
pub fn orientation(pose: Pose, roll: f64) -> Rotation3<f64> {
    let about = |axis, degrees: f64| Rotation3::from_axis_angle(&axis, degrees.to_radians());
    about(Vector3::y_axis(), pose.pan) * about(Vector3::x_axis(), pose.tilt) * about(Vector3::z_axis(), roll)
}

/// A camera at one instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub lens: Lens,
    pub orientation: Rotation3<f64>,
}

impl View {
    pub fn direction(&self, pixel: Pixel) -> Direction {
        Direction(self.orientation * self.lens.ray(pixel))
    }

    /// May be outside the picture; see [`Lens::pixel`].
    pub fn pixel(&self, direction: Direction) -> Option<Pixel> {
        self.lens.pixel(self.orientation.inverse_transform_vector(&direction.0))
    }
}

#[cfg(test)]
mod tests {
    use fovea_core::geometry::Size;

    use super::*;

    #[test]
    fn pan_is_to_the_right_and_tilt_is_upward() {
        let view = View { lens: Lens::pinhole(Size::new(200, 200), 90.0), orientation: orientation(Pose::HOME, 0.0) };
        assert!((view.direction(Pixel::new(200.0, 100.0)).bearing() - Pose::new(45.0, 0.0)).magnitude() < 1e-9);
        assert!((view.direction(Pixel::new(100.0, 0.0)).bearing() - Pose::new(0.0, 45.0)).magnitude() < 1e-9);
    }

    #[test]
    fn a_bearing_brings_its_direction_to_the_centre() {
        let (lens, pose) = (Lens::pinhole(Size::new(640, 480), 62.0), Pose::new(190.0, -35.0));
        let view = View { lens, orientation: orientation(pose, 17.0) };
        assert!(view.pixel(pose.into()).unwrap().distance(lens.centre) < 1e-3);
        assert!((Direction::from(pose).bearing_near(Pose::new(170.0, 0.0)) - pose).magnitude() < 1e-9);
    }
}
