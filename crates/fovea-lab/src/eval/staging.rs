//! Makes a photo harder to search: small in another scene, or rolled.

use std::path::Path;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use fovea_core::retina::MEAN;
use fovea_io::photo;
use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgb, RgbImage};
use nalgebra::{Isometry2, Point2, Translation2, UnitComplex};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::dataset::Dataset;

#[derive(Clone, Copy, Default)]
pub struct Staging<'a> {
    /// Pastes each photo into the next of these that lacks the target, at twice the photo's width and height.
    pub scenes: Option<&'a Dataset>,
    /// Then turns it clockwise by so many degrees, on a canvas that holds all of it.
    pub roll: f32,
}

/// A picture that holds a photo.
pub(super) struct Staged {
    pub picture: Picture<'static>,
    photo_to_picture: Isometry2<f32>,
}

impl Staged {
    pub fn plain(picture: Picture<'static>) -> Self {
        Self { picture, photo_to_picture: Isometry2::identity() }
    }

    /// Where a place in the picture is in the photo.
    pub fn in_photo(&self, place: Pixel) -> Pixel {
        let point = self.photo_to_picture.inverse_transform_point(&Point2::new(place.x, place.y));
        Pixel::new(point.x, point.y)
    }

    pub fn in_picture(&self, place: Pixel) -> Pixel {
        let point = self.photo_to_picture * Point2::new(place.x, place.y);
        Pixel::new(point.x, point.y)
    }

    /// `seed` picks the place.
    pub fn pasted(self, scene: &Path, seed: u64) -> Result<Self> {
        let Size { width, height } = self.picture.size();
        let scene = DynamicImage::from(photo::open_rgb(scene)?);
        let mut scene = scene.resize_to_fill(2 * width, 2 * height, FilterType::Triangle).into_rgb8();
        let mut random = StdRng::seed_from_u64(seed);
        let (left, top) = (random.random_range(0..=width), random.random_range(0..=height));
        imageops::replace(&mut scene, &self.picture.to_rgb(), left.into(), top.into());
        let photo_to_picture = Translation2::new(left as f32, top as f32) * self.photo_to_picture;
        Ok(Self { picture: scene.try_into()?, photo_to_picture })
    }

    pub fn rolled(self, degrees: f32) -> Result<Self> {
        if degrees == 0.0 {
            return Ok(self);
        }
        let (source, centre) = (self.picture.to_rgb(), self.picture.size().centre());
        let turn = UnitComplex::new(degrees.to_radians());
        let (sin, cos) = (turn.sin_angle().abs(), turn.cos_angle().abs());
        let side = |along: f32, across: f32| (2.0 * (along * cos + across * sin)).round() as u32;
        let size = Size::new(side(centre.x, centre.y), side(centre.y, centre.x));
        let roll = Translation2::new(size.centre().x, size.centre().y) * turn * Translation2::new(-centre.x, -centre.y);
        let bounds = self.picture.size().bounds();
        let canvas = RgbImage::from_fn(size.width, size.height, |x, y| {
            let from = roll.inverse_transform_point(&Point2::new(x as f32 + 0.5, y as f32 + 0.5));
            let (column, row) = (from.x.clamp(0.5, bounds.right - 0.5), from.y.clamp(0.5, bounds.bottom - 0.5));
            let colour = imageops::interpolate_bilinear(&source, column - 0.5, row - 0.5);
            let inside = colour.filter(|_| bounds.contains(Pixel::new(from.x, from.y)));
            inside.unwrap_or(Rgb(MEAN.map(|mean| (255.0 * mean) as u8)))
        });
        Ok(Self { picture: canvas.try_into()?, photo_to_picture: roll * self.photo_to_picture })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_traced_through_pasting_and_rolling() {
        let scene = tempfile::Builder::new().suffix(".png").tempfile().unwrap();
        RgbImage::new(9, 9).save(scene.path()).unwrap();
        let mark = Pixel::new(31.5, 6.5);
        let near = |x: u32, y: u32| u8::from(x.abs_diff(31) < 3 && y.abs_diff(6) < 3);
        let photo = RgbImage::from_fn(40, 20, |x, y| Rgb([255 * near(x, y); 3]));
        for (degrees, size) in [(0.0, (80, 40)), (90.0, (40, 80)), (180.0, (80, 40)), (-30.0, (89, 75))] {
            let staged = Staged::plain(photo.clone().try_into().unwrap());
            let staged = staged.pasted(scene.path(), 7).unwrap().rolled(degrees).unwrap();
            let place = staged.in_picture(mark);
            assert_eq!(staged.picture.size(), Size::new(size.0, size.1));
            assert!(staged.picture.channels(place.x as u32, place.y as u32)[0] > 250, "{degrees}");
            assert!(staged.in_photo(place).distance(mark) < 1e-3);
        }
        let clockwise = Staged::plain(photo.try_into().unwrap()).rolled(90.0).unwrap();
        assert!(clockwise.in_picture(mark).distance(Pixel::new(13.5, 31.5)) < 1e-3);
    }
}
