//! Teaches each object from one photo, then hides it in other scenes at any place, roll and size.

use std::f32::consts::TAU;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Bounds, Pixel, Size};
use fovea_core::picture::Picture;
use fovea_io::photo;
use fovea_net::Net;
use fovea_track::search::{self, Policy};
use fovea_track::target::Target;
use fovea_track::teach::{self, Example, Role};
use image::imageops::{self, FilterType};
use image::{DynamicImage, Pixel as _, RgbImage, RgbaImage};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::Serialize;

use super::Coverage;
use super::margins::{is_pale, trimmed};
use crate::statistics::{Rate, Table};

/// An object's long side as it is taught, as a share of its scene's. It is sought at half to twice that.
const TAUGHT_SIZE: f32 = 0.2;

/// A pixel is the object's if it is more opaque than this. In a picture with white corners, it must be darker too.
const OPAQUE: u8 = 127;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Scores {
    /// The answer is inside the pasted object's box.
    pub right: Rate,
    pub always_the_centre: Rate,
    pub found_and_right: Rate,
    /// In the same scenes without the object.
    pub false_alarms: Rate,
}

pub struct Teaching<'a> {
    pub net: &'a Net,
    pub policy: Policy,
    pub scenes: &'a [PathBuf],
    /// The scenes that each object is sought in.
    pub trials: usize,
    /// Whether an object is taught from its own picture, rather than by a point on it in a scene.
    pub lone: bool,
    pub seed: u64,
}

impl Teaching<'_> {
    /// An object that cannot be read or taught, or that meets a broken scene, is named and counted.
    pub fn run(&self, objects: &[PathBuf]) -> Result<(Scores, Coverage)> {
        let (scenes, needed) = (self.scenes.len(), self.trials + 1);
        ensure!(
            scenes >= needed,
            "{} trials need {needed} scenes, one to teach in, and there are {scenes}",
            self.trials
        );
        let measure = |(index, path): (usize, &PathBuf)| {
            let random = StdRng::seed_from_u64(self.seed ^ (index as u64).rotate_left(32));
            self.outcomes(path, random).with_context(|| path.display().to_string())
        };
        let (mut outcomes, mut coverage) = (Vec::new(), Coverage::default());
        for object in objects.par_iter().enumerate().map(measure).collect::<Vec<_>>() {
            outcomes.extend(object.inspect_err(|error| coverage.fault(error)).unwrap_or_default());
        }
        coverage.measured = objects.len() - coverage.faulty;
        let [right, always_the_centre, found_and_right, false_alarms] =
            std::array::from_fn(|score| outcomes.iter().map(|outcome| outcome[score]).collect());
        Ok((Scores { right, always_the_centre, found_and_right, false_alarms }, coverage))
    }

    /// For each trial, in the order of [`Scores`]' fields.
    fn outcomes(&self, path: &Path, mut random: StdRng) -> Result<Vec<[bool; 4]>> {
        let object = cut_out(path)?;
        let scenes = rand::seq::index::sample(&mut random, self.scenes.len(), self.trials + 1);
        let target = self.teach(path, &object, &self.scenes[scenes.index(0)], &mut random)?;
        let locate = |scene: RgbImage| search::locate(self.net, &scene.try_into()?, &target, &self.policy);
        let trial = |scene: usize| {
            let empty = photo::open_rgb(&self.scenes[scene])?;
            let (mut scene, centre) = (empty.clone(), Size::new(empty.width(), empty.height()).centre());
            let (size, roll) = (TAUGHT_SIZE * random.random_range(-1.0..1.0f32).exp2(), random.random_range(0.0..TAU));
            let bounds = bounds(&paste(&object, &mut scene, size, roll, &mut random))?;
            let located = locate(scene)?;
            let is_right = bounds.contains(located.at);
            Ok([is_right, bounds.contains(centre), is_right && located.found, locate(empty)?.found])
        };
        scenes.iter().skip(1).map(trial).collect()
    }

    fn teach(&self, path: &Path, object: &RgbaImage, scene: &Path, random: &mut StdRng) -> Result<Target> {
        let (photo, at) = if self.lone {
            (photo::open_on_white(path)?, None)
        } else {
            let mut scene = photo::open_rgb(scene)?;
            let covered = paste(object, &mut scene, TAUGHT_SIZE, 0.0, random);
            (scene, Some(middle(&covered)?))
        };
        teach::learn(
            self.net,
            "object",
            &[Example::take(self.net, &Picture::try_from(photo)?, at, None, Role::Target)?],
        )
    }
}

/// An object's picture, clear around it and trimmed to it.
fn cut_out(path: &Path) -> Result<RgbaImage> {
    let mut picture = photo::open_rgba(path)?;
    let (right, bottom) = (picture.width() - 1, picture.height() - 1);
    if [(0, 0), (right, 0), (0, bottom), (right, bottom)].iter().all(|&corner| is_pale(&picture[corner].0)) {
        picture.pixels_mut().filter(|colour| is_pale(&colour.0)).for_each(|colour| colour[3] = 0);
    }
    trimmed(&picture, |colour| colour[3] > OPAQUE).context(NOTHING)
}

/// Pastes an object at a random place, with its long side `size` of the scene's. Gives the pixels that it covers.
fn paste(object: &RgbaImage, scene: &mut RgbImage, size: f32, roll: f32, random: &mut StdRng) -> Vec<Pixel> {
    let room = Size::new(scene.width(), scene.height());
    let side = (size * room.long_side()).ceil() as u32;
    let object = DynamicImage::from(object.clone()).resize(side, side, FilterType::Triangle).into_rgba8();
    let ((sin, cos), half) = (roll.sin_cos(), Size::new(object.width(), object.height()).centre());
    let mut place = |middle: f32, reach: f32| middle + (middle - reach).max(0.0) * random.random_range(-1.0..1.0);
    let centre = Pixel::new(
        place(room.centre().x, half.x * cos.abs() + half.y * sin.abs()),
        place(room.centre().y, half.x * sin.abs() + half.y * cos.abs()),
    );
    let mut covered = Vec::new();
    for (x, y, colour) in scene.enumerate_pixels_mut() {
        let pixel = Pixel::new(x as f32 + 0.5, y as f32 + 0.5);
        let (dx, dy) = (pixel.x - centre.x, pixel.y - centre.y);
        let (column, row) = (half.x + cos * dx + sin * dy - 0.5, half.y - sin * dx + cos * dy - 0.5);
        if let Some(over) = imageops::interpolate_bilinear(&object, column, row).filter(|over| over[3] > OPAQUE) {
            *colour = over.to_rgb();
            covered.push(pixel);
        }
    }
    covered
}

const NOTHING: &str = "it is all white or clear, or too thin to paste";

fn bounds(pixels: &[Pixel]) -> Result<Bounds> {
    let each = pixels.iter().map(|&Pixel { x, y }| Bounds { left: x, top: y, right: x, bottom: y });
    each.reduce(|a, b| Bounds {
        left: a.left.min(b.left),
        top: a.top.min(b.top),
        right: a.right.max(b.right),
        bottom: a.bottom.max(b.bottom),
    })
    .context(NOTHING)
}

/// Where a user would point: the pixel nearest to the middle of them all.
fn middle(pixels: &[Pixel]) -> Result<Pixel> {
    let mean = |along: fn(&Pixel) -> f32| pixels.iter().map(along).sum::<f32>() / pixels.len() as f32;
    let mean = Pixel::new(mean(|pixel| pixel.x), mean(|pixel| pixel.y));
    pixels.iter().copied().min_by(|a, b| a.distance(mean).total_cmp(&b.distance(mean))).context(NOTHING)
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::default();
        table.row("answer on the object", [self.right]);
        table.row("  always the centre", [self.always_the_centre]);
        table.row("found and right", [self.found_and_right]);
        table.row("found in the scenes without it", [self.false_alarms]);
        table.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_bar_keeps_its_area_and_stays_in_the_scene_at_any_roll() {
        let (bar, mut random) = (RgbaImage::from_pixel(400, 100, [255; 4].into()), StdRng::seed_from_u64(0));
        for degrees in [0.0f32, 37.0, 90.0, 200.0] {
            let mut scene = RgbImage::new(200, 100);
            let covered = paste(&bar, &mut scene, 0.4, degrees.to_radians(), &mut random);
            assert_eq!(covered.len(), scene.pixels().filter(|colour| colour[0] > 0).count());
            assert!((1450..=1600).contains(&covered.len()), "{degrees}: {}", covered.len());
            let Bounds { left, right, .. } = bounds(&covered).unwrap();
            let (sin, cos) = degrees.to_radians().sin_cos();
            assert!((right - left - 80.0 * cos.abs() - 20.0 * sin.abs()).abs() < 4.0, "{degrees}");
        }
    }
}
