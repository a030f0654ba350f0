//! Small grey copies of a frame.

use fovea_core::picture::{Format, Picture};
use nalgebra::Vector2;

/// The most pixels that are averaged along each side of one grey pixel.
const MOST_TAPS: u32 = 4;

/// Places count from the picture's corner, so that halving a picture halves them.
pub type Place = Vector2<f64>;

pub struct Grey {
    pub width: usize,
    pub height: usize,
    levels: Vec<f32>,
}

impl Grey {
    /// Each pixel stands for a square of `shrink` of the picture's own.
    pub fn of(picture: &Picture, shrink: u32) -> Self {
        let is_rgb = picture.layout().format == Format::Rgb;
        let brightness = |x, y| {
            let [a, b, c] = picture.channels(x, y).map(f32::from);
            if is_rgb { (a + 2.0 * b + c) / 4.0 } else { a }
        };
        let taps = shrink.min(MOST_TAPS);
        let offsets: Vec<_> = (0..taps).map(|tap| (2 * tap + 1) * shrink / (2 * taps)).collect();
        let (width, height) = (picture.size().width / shrink, picture.size().height / shrink);
        Self::from_fn(width as usize, height as usize, |x, y| {
            let row =
                |dy| offsets.iter().map(|dx| brightness(x as u32 * shrink + dx, y as u32 * shrink + dy)).sum::<f32>();
            offsets.iter().map(row).sum::<f32>() / (taps * taps) as f32
        })
    }

    fn from_fn(width: usize, height: usize, level: impl Fn(usize, usize) -> f32) -> Self {
        Self {
            width,
            height,
            levels: (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).map(|(x, y)| level(x, y)).collect(),
        }
    }

    pub fn halved(&self) -> Self {
        let pair = |x: usize, y| self.row(y)[2 * x] + self.row(y)[2 * x + 1];
        Self::from_fn(self.width / 2, self.height / 2, |x, y| (pair(x, 2 * y) + pair(x, 2 * y + 1)) / 4.0)
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.levels[y * self.width..][..self.width]
    }

    /// Interpolates. `None` outside the pixels' centres.
    pub fn at(&self, place: Place) -> Option<f32> {
        let (x, y) = (place.x as f32 - 0.5, place.y as f32 - 0.5);
        let is_inside = x >= 0.0 && y >= 0.0 && x + 1.0 < self.width as f32 && y + 1.0 < self.height as f32;
        is_inside.then(|| {
            let (left, top) = (x as usize, y as usize);
            let along = |row: &[f32]| row[left] + (row[left + 1] - row[left]) * (x - left as f32);
            let (upper, lower) = (along(self.row(top)), along(self.row(top + 1)));
            upper + (lower - upper) * (y - top as f32)
        })
    }
}
