//! Renders what a camera sees of the posters, with motion blur and noise.

use anyhow::Result;
use fovea_core::geometry::{Pixel, Time};
use fovea_core::picture::{Format, Layout, Picture};
use fovea_track::gaze::Lens;
use nalgebra::{Matrix3, Rotation3, Vector3};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::scene::{Poster, mix};

/// The wall behind the posters.
const WALL: u32 = 0x0070_7478;

/// Pixels of blur for each render that is averaged into a frame, and the most such renders.
const BLUR_STEP: f64 = 2.5;
const MAX_RENDERS: usize = 8;

/// A frame is rendered anew once a poster has moved by this many of its own pixels.
const UNMOVED: f32 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensor {
    /// Seconds for which the shutter is open.
    pub exposure: f64,
    /// The noise's standard deviation, in grey levels.
    pub noise: f32,
}

impl Default for Sensor {
    fn default() -> Self {
        Self { exposure: 0.01, noise: 3.0 }
    }
}

/// A camera's orientation in the world at one time.
pub(super) type Attitude = (Time, Rotation3<f64>);

pub(super) struct Renderer {
    lens: Lens,
    /// The x, the y and the z of each pixel's ray.
    rays: [Vec<f32>; 3],
    /// Each frame adds a stretch of this, from a random start.
    noise: Vec<i8>,
    random: SmallRng,
    /// The last frame before its noise, and the homographies that gave it.
    clean: Vec<u8>,
    homographies: Vec<Matrix3<f32>>,
}

impl Renderer {
    pub fn new(lens: Lens, sensor: Sensor, seed: u64) -> Self {
        let (width, height) = (lens.size.width, lens.size.height);
        let pixels = (0..height).flat_map(|y| (0..width).map(move |x| Pixel::new(x as f32 + 0.5, y as f32 + 0.5)));
        let rays: Vec<_> = pixels.map(|pixel| lens.ray(pixel).cast::<f32>()).collect();
        let mut random = SmallRng::seed_from_u64(seed);
        let noise = (0..4 * rays.len()).map(|_| (sensor.noise * random.sample::<f32, _>(StandardNormal)).round() as i8);
        let noise = noise.collect();
        let rays = [0, 1, 2].map(|axis| rays.iter().map(|ray| ray[axis]).collect());
        Self { lens, rays, noise, random, clean: Vec::new(), homographies: Vec::new() }
    }

    /// The frame whose shutter opens and closes at the two attitudes.
    pub fn render(&mut self, posters: &[Poster], open: Attitude, close: Attitude) -> Result<Picture<'static>> {
        let blur = (open.1 * Vector3::z() - close.1 * Vector3::z()).norm() * self.lens.focal[0];
        let renders = ((blur / BLUR_STEP).ceil() as usize).clamp(1, MAX_RENDERS);
        let instants = (0..renders).map(|render| {
            let share = (render as f64 + 0.5) / renders as f64;
            let blend = open.1.matrix() * (1.0 - share) + close.1.matrix() * share;
            (open.0 + (close.0 - open.0) * share, Rotation3::from_matrix_unchecked(blend))
        });
        let homographies: Vec<_> =
            instants.flat_map(|(time, camera)| posters.iter().map(move |it| it.homography(camera, time))).collect();
        let unmoved = homographies.len() == self.homographies.len()
            && homographies.iter().zip(&self.homographies).all(|(now, before)| (now - before).amax() < UNMOVED);
        if self.clean.is_empty() || !unmoved {
            self.homographies = homographies;
            self.clean = self.expose(posters);
        }
        let noise = &self.noise[self.random.random_range(0..self.rays[0].len())..];
        let bytes: Vec<u8> =
            self.clean.iter().zip(noise).map(|(level, &noise)| level.saturating_add_signed(noise)).collect();
        Picture::new(Layout::tight(Format::Rgb, self.lens.size), bytes)
    }

    /// Averages one render for each set of the posters' homographies.
    fn expose(&self, posters: &[Poster]) -> Vec<u8> {
        let width = self.lens.size.width as usize;
        let mut bytes = vec![0; 3 * self.rays[0].len()];
        let (mut mean, mut line, mut texels) = (vec![WALL; width], vec![WALL; width], vec![(0, 0); width]);
        for (row, out) in bytes.chunks_exact_mut(3 * width).enumerate() {
            for (done, instant) in (1..).zip(self.homographies.chunks(posters.len().max(1))) {
                line.fill(WALL);
                for (poster, homography) in posters.iter().zip(instant) {
                    self.project(row * width, homography, &mut texels);
                    for (colour, &(x, y)) in line.iter_mut().zip(&texels) {
                        *colour = poster.colour(x, y).unwrap_or(*colour);
                    }
                }
                mean.iter_mut().zip(&line).for_each(|(mean, &colour)| *mean = mix(*mean, colour, 256 / done));
            }
            out.chunks_exact_mut(3)
                .zip(&mean)
                .for_each(|(out, colour)| out.copy_from_slice(&colour.to_le_bytes()[..3]));
        }
        bytes
    }

    /// Texel indices, in 256ths, of the pixels from `first` on. What is behind the poster's camera gets -1.
    fn project(&self, first: usize, h: &Matrix3<f32>, texels: &mut [(i32, i32)]) {
        let [xs, ys, zs] = self.rays.each_ref().map(|axis| &axis[first..]);
        for (texel, ((x, y), z)) in texels.iter_mut().zip(xs.iter().zip(ys).zip(zs)) {
            let depth = h.m31 * x + h.m32 * y + h.m33 * z;
            let index = |along: f32| if depth > 0.0 { (256.0 / depth * along) as i32 } else { -1 };
            *texel = (index(h.m11 * x + h.m12 * y + h.m13 * z), index(h.m21 * x + h.m22 * y + h.m23 * z));
        }
    }
}
