//! How a camera turns rays into pixels.

use fovea_core::geometry::{Pixel, Size};
use nalgebra::Vector3;
use serde::{Deserialize, Serialize};

/// Rounds of undoing distortion. Enough for a hundredth of a pixel in the corners of wide lenses.
const UNDISTORT_ROUNDS: usize = 20;

/// The distortion models of OpenCV and ROS, with their coefficients' usual names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model", rename_all = "snake_case", deny_unknown_fields)]
pub enum Distortion {
    #[default]
    None,
    /// `plumb_bob` when k4 to k6 are zero.
    RationalPolynomial { k: [f64; 6], p: [f64; 2] },
    /// A fisheye.
    Equidistant { k: [f64; 4] },
}

/// A camera's intrinsics at one picture size. Rays have x to the right, y down and z along the axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lens {
    pub size: Size,
    /// The focal lengths along x and y, in pixels.
    pub focal: [f64; 2],
    /// Where the axis meets the picture. OpenCV's and ROS's figures are half a pixel less.
    pub centre: Pixel,
    #[serde(default)]
    pub distortion: Distortion,
}

impl Lens {
    /// The horizontal field of view that is assumed of an unknown camera, in degrees.
    pub const USUAL_FOV: f64 = 62.0;

    /// An ideal lens with a horizontal field of view of `fov` degrees.
    pub fn pinhole(size: Size, fov: f64) -> Self {
        let focal = f64::from(size.width) / 2.0 / (fov / 2.0).to_radians().tan();
        Self { size, focal: [focal; 2], centre: size.centre(), distortion: Distortion::None }
    }

    /// The same lens in another mode of its camera, which is taken to keep the width and crop the height evenly,
    /// unless it is a squeezed picture that has been given square pixels.
    pub fn resized(self, size: Size) -> Self {
        let (across, stretch) =
            (size.width as f32 / self.size.width as f32, size.height as f32 / self.size.height as f32);
        let squeeze = |down: f32| (self.focal[1] / self.focal[0] * f64::from(down / across)).ln().abs();
        let down = if squeeze(stretch) < squeeze(across) { stretch } else { across };
        let y = size.centre().y + (self.centre.y - self.size.centre().y) * down;
        let focal = [self.focal[0] * f64::from(across), self.focal[1] * f64::from(down)];
        Self { size, focal, centre: Pixel::new(self.centre.x * across, y), ..self }
    }

    /// The degrees across and down the picture, through the axis.
    pub fn field(&self) -> [f64; 2] {
        let (Pixel { x, y }, edges) = (self.centre, self.size.bounds());
        let off_axis = |x, y| self.ray(Pixel::new(x, y)).z.acos().to_degrees();
        [off_axis(0.0, y) + off_axis(edges.right, y), off_axis(x, 0.0) + off_axis(x, edges.bottom)]
    }

    /// The angle that `pixels` span near the axis, in degrees.
    pub fn degrees(&self, pixels: f32) -> f64 {
        (f64::from(pixels) / self.focal[0]).to_degrees()
    }

    /// Where a ray lands, which may be outside the picture. `None` if the lens cannot see that way.
    pub fn pixel(&self, ray: Vector3<f64>) -> Option<Pixel> {
        let [x, y] = match self.distortion {
            Distortion::Equidistant { k } => {
                let aside = ray.xy().norm();
                let scale = fisheye(k, aside.atan2(ray.z)) / aside.max(f64::MIN_POSITIVE);
                [ray.x * scale, ray.y * scale]
            }
            _ if ray.z <= 1e-6 => return None,
            Distortion::None => [ray.x / ray.z, ray.y / ray.z],
            Distortion::RationalPolynomial { k, p } => {
                let (x, y) = (ray.x / ray.z, ray.y / ray.z);
                let (radial, [dx, dy]) = rational(k, p, x, y);
                [x * radial + dx, y * radial + dy]
            }
        };
        let pixel = Pixel::new(self.centre.x + (x * self.focal[0]) as f32, self.centre.y + (y * self.focal[1]) as f32);
        // Past the field that they were fitted on, polynomials fold distant rays back into the picture.
        let unfolded = self.distortion == Distortion::None || self.ray(pixel).angle(&ray) < 0.01;
        unfolded.then_some(pixel)
    }

    /// The unit ray that lands on a pixel.
    pub fn ray(&self, pixel: Pixel) -> Vector3<f64> {
        let x = f64::from(pixel.x - self.centre.x) / self.focal[0];
        let y = f64::from(pixel.y - self.centre.y) / self.focal[1];
        let rounds = 0..UNDISTORT_ROUNDS;
        let ray = match self.distortion {
            Distortion::None => Vector3::new(x, y, 1.0),
            Distortion::RationalPolynomial { k, p } => rounds.fold(Vector3::new(x, y, 1.0), |guess, _| {
                let (radial, [dx, dy]) = rational(k, p, guess.x, guess.y);
                if radial > 0.0 { Vector3::new((x - dx) / radial, (y - dy) / radial, 1.0) } else { guess }
            }),
            Distortion::Equidistant { k } => {
                let seen = x.hypot(y).max(1e-12);
                let angle = rounds.fold(seen, |guess, _| guess * seen / fisheye(k, guess).max(seen / 2.0));
                Vector3::new(x / seen * angle.sin(), y / seen * angle.sin(), angle.cos())
            }
        };
        ray.normalize()
    }
}

/// The radial factor and the tangential shift at a point of the ideal picture.
fn rational(k: [f64; 6], p: [f64; 2], x: f64, y: f64) -> (f64, [f64; 2]) {
    let r2 = x * x + y * y;
    let series = |k: &[f64]| 1.0 + r2 * (k[0] + r2 * (k[1] + r2 * k[2]));
    let shift = [2.0 * p[0] * x * y + p[1] * (r2 + 2.0 * x * x), p[0] * (r2 + 2.0 * y * y) + 2.0 * p[1] * x * y];
    (series(&k[..3]) / series(&k[3..]), shift)
}

/// How far from the axis, in focal lengths, a ray at `angle` radians lands.
fn fisheye(k: [f64; 4], angle: f64) -> f64 {
    let square = angle * angle;
    angle * (1.0 + square * (k[0] + square * (k[1] + square * (k[2] + square * k[3]))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lens(distortion: Distortion) -> Lens {
        Lens { size: Size::new(1280, 720), focal: [800.0, 810.0], centre: Pixel::new(650.5, 350.5), distortion }
    }

    const BARREL: Distortion =
        Distortion::RationalPolynomial { k: [-0.3, 0.1, -0.01, 0.02, 0.0, 0.0], p: [0.001, -0.002] };
    const FISHEYE: Distortion = Distortion::Equidistant { k: [-0.04, 0.01, -0.005, 0.001] };

    #[test]
    fn projects_as_opencv_does() {
        // From `cv2.projectPoints` and `cv2.fisheye.projectPoints`, plus half a pixel.
        for (distortion, expected) in
            [(BARREL, Pixel::new(1069.036, 138.616)), (FISHEYE, Pixel::new(1067.821, 139.231))]
        {
            let pixel = lens(distortion).pixel(Vector3::new(0.6, -0.3, 1.0)).unwrap();
            assert!(pixel.distance(expected) < 0.01, "{pixel:?}");
        }
    }

    #[test]
    fn rays_return_to_their_pixels() {
        for lens in [Distortion::None, BARREL, FISHEYE].map(lens) {
            for pixel in [Pixel::new(0.0, 0.0), Pixel::new(1280.0, 700.0), lens.centre, Pixel::new(300.0, 500.0)] {
                assert!(lens.pixel(lens.ray(pixel)).unwrap().distance(pixel) < 0.02, "{lens:?} {pixel:?}");
            }
        }
    }

    #[test]
    fn rays_far_outside_the_field_do_not_fold_into_it() {
        assert_eq!(lens(BARREL).pixel(Vector3::new(2.7, 0.0, 1.0)), None);
        assert_eq!(lens(Distortion::None).pixel(Vector3::new(0.1, 0.0, -1.0)), None);
    }

    #[test]
    fn a_squeezed_lens_keeps_its_field_with_square_pixels() {
        let squeezed = Lens { focal: [320.0, 320.0 * 4.0 / 3.0], ..Lens::pinhole(Size::new(640, 480), 90.0) };
        assert_eq!(squeezed.resized(squeezed.size), squeezed);
        assert_eq!(squeezed.resized(Size::new(640, 360)).focal, [320.0, 320.0]);
    }

    #[test]
    fn another_mode_keeps_the_horizontal_field() {
        let [across, down] = Lens::pinhole(Size::new(640, 480), 62.0).resized(Size::new(1920, 1080)).field();
        assert!((across - 62.0).abs() < 1e-4 && (down - 37.35).abs() < 0.01, "{across} {down}");
    }
}
