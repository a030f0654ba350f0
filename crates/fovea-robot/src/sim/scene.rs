//! Photos hung around the head.

use std::sync::Arc;

use fovea_core::geometry::{AngularRate, Pixel, Pose, Size, Time};
use fovea_core::picture::Picture;
use fovea_track::gaze::{Direction, Lens, View, orientation};
use nalgebra::{Matrix3, Rotation3};

/// Where a poster's middle is over time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Path {
    pub start: Pose,
    pub rate: AngularRate,
    /// The reach of a slow figure of eight about the path.
    pub sway: Pose,
}

impl Path {
    /// Seconds for one figure of eight.
    const SWAY_PERIOD: f64 = 10.0;

    pub fn at(&self, Time(seconds): Time) -> Pose {
        let phase = std::f64::consts::TAU * seconds / Self::SWAY_PERIOD;
        self.start
            + self.rate.over(seconds)
            + Pose::new(self.sway.pan * phase.sin(), self.sway.tilt * (2.0 * phase).sin())
    }
}

/// A flat photo that faces the head. Clones share their pixels.
#[derive(Clone, Debug)]
pub struct Poster {
    /// Red, green and blue in the three low bytes.
    texels: Arc<[u32]>,
    /// The camera at the head's place that would have taken the photo.
    lens: Lens,
    pub path: Path,
}

impl Poster {
    /// Hangs a photo straight ahead, `width` degrees wide.
    pub fn new(photo: &Picture, width: f64) -> Self {
        let texels = photo.to_rgb().pixels().map(|&image::Rgb([r, g, b])| u32::from_le_bytes([r, g, b, 0])).collect();
        Self { texels, lens: Lens::pinhole(photo.size(), width), path: Path::default() }
    }

    pub fn along(self, path: Path) -> Self {
        Self { path, ..self }
    }

    pub fn size(&self) -> Size {
        self.lens.size
    }

    /// The place in the photo's plane that lies in a direction of the world.
    pub fn place(&self, direction: Direction, time: Time) -> Option<Pixel> {
        self.view(time).pixel(direction)
    }

    /// The direction in the world of a place in the photo.
    pub fn direction(&self, place: Pixel, time: Time) -> Direction {
        self.view(time).direction(place)
    }

    fn view(&self, time: Time) -> View {
        View { lens: self.lens, orientation: orientation(self.path.at(time), 0.0) }
    }

    /// Takes the rays of a camera turned by `camera` to texel indices, in homogeneous form.
    pub(super) fn homography(&self, camera: Rotation3<f64>, time: Time) -> Matrix3<f32> {
        let Lens { focal: [fx, fy], centre, .. } = self.lens;
        let project =
            Matrix3::new(fx, 0.0, f64::from(centre.x) - 0.5, 0.0, fy, f64::from(centre.y) - 0.5, 0.0, 0.0, 1.0);
        (project * (self.view(time).orientation.inverse() * camera).matrix()).cast()
    }

    /// The colour at texel indices given in 256ths. `None` off the photo.
    pub(super) fn colour(&self, x: i32, y: i32) -> Option<u32> {
        let (width, left, top) = (self.size().width as usize, (x >> 8) as usize, (y >> 8) as usize);
        if left >= width - 1 || top >= self.size().height as usize - 1 {
            return None;
        }
        let row =
            |top: usize| mix(self.texels[top * width + left], self.texels[top * width + left + 1], x as u32 & 255);
        Some(mix(row(top), row(top + 1), y as u32 & 255))
    }
}

/// Goes `share` 256ths of the way from one colour to another, two channels to a multiplication.
pub(super) fn mix(from: u32, to: u32, share: u32) -> u32 {
    let channels =
        |mask: u32| (((from & mask) * (256 - share) + (to & mask) * share + (0x8080_8080 & mask)) >> 8) & mask;
    channels(0x00FF_00FF) | channels(0x0000_FF00)
}
