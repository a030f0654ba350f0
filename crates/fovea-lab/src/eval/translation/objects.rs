//! A folder of pictures, as objects for the canvas.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fovea_io::photo;
use image::imageops::{self, FilterType};
use image::{DynamicImage, RgbImage};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::design::{BLANK, CANVAS, OBJECT, Place};
use crate::eval::Coverage;
use crate::eval::margins::{is_pale, trimmed};

/// The paper has 24. Each is shown at 382 places.
const MAX_OBJECTS: usize = 200;

pub struct Objects {
    /// [`OBJECT`] pixels square, in the order of their files' names.
    pub squares: Vec<RgbImage>,
    pub coverage: Coverage,
}

impl Objects {
    /// A picture that cannot be used is named, counted and left out.
    pub fn open(folder: &Path) -> Result<Self> {
        let (paths, name) = (photo::list(folder)?, folder.display());
        ensure!(paths.len() <= MAX_OBJECTS, "{name} has {} pictures, and the limit is {MAX_OBJECTS}", paths.len());
        let mut coverage = Coverage::default();
        let squares = paths.iter().filter_map(|path| square(path).inspect_err(|error| coverage.fault(error)).ok());
        let squares: Vec<_> = squares.collect();
        coverage.measured = squares.len();
        ensure!(squares.len() >= 2, "{name} has {} usable pictures, and two classes need at least 2", squares.len());
        Ok(Self { squares, coverage })
    }

    /// Whether each object is of the second class. The folder's first half pairs up with its second, in order, and
    /// the seed parts each pair between the classes.
    pub fn classes(&self, seed: u64) -> Vec<bool> {
        let (count, mut random) = (self.squares.len(), StdRng::seed_from_u64(seed));
        let firsts: Vec<bool> = (0..count.div_ceil(2)).map(|_| random.random()).collect();
        firsts.iter().copied().chain(firsts.iter().map(|first| !first)).take(count).collect()
    }

    /// The canvas, with one object on it.
    pub fn shown(&self, object: usize, Place { left, top }: Place) -> RgbImage {
        let mut canvas = RgbImage::from_pixel(CANVAS, CANVAS, BLANK);
        imageops::replace(&mut canvas, &self.squares[object], left.into(), top.into());
        canvas
    }
}

/// Trims a picture's margins, and fits the rest in the middle of a square.
fn square(path: &Path) -> Result<RgbImage> {
    let trimmed = trimmed(&photo::open_on_white(path)?, |colour| !is_pale(&colour.0))
        .with_context(|| format!("{} is all white or clear", path.display()))?;
    let fitted = DynamicImage::from(trimmed).resize(OBJECT, OBJECT, FilterType::CatmullRom).into_rgb8();
    let (mut square, margin) = (RgbImage::from_pixel(OBJECT, OBJECT, BLANK), |side| i64::from(OBJECT - side) / 2);
    imageops::replace(&mut square, &fitted, margin(fitted.width()), margin(fitted.height()));
    Ok(square)
}

#[cfg(test)]
mod tests {
    use image::{Rgb, Rgba, RgbaImage};

    use super::*;

    #[test]
    fn size_margins_and_alpha_make_no_difference() {
        let folder = tempfile::tempdir().unwrap();
        let bar = |x, y| (100..500).contains(&x) && (30..230).contains(&y);
        let on_clear_black =
            RgbaImage::from_fn(640, 480, |x, y| Rgba(if bar(x, y) { [200, 0, 0, 255] } else { [0; 4] }));
        on_clear_black.save(folder.path().join("1.png")).unwrap();
        RgbImage::from_pixel(8, 4, Rgb([200, 0, 0])).save(folder.path().join("2.BMP")).unwrap();
        RgbaImage::new(9, 9).save(folder.path().join("3.png")).unwrap();
        let Objects { squares, coverage } = Objects::open(folder.path()).unwrap();
        let expected = RgbImage::from_fn(40, 40, |_, y| if (10..30).contains(&y) { Rgb([200, 0, 0]) } else { BLANK });
        assert!(squares == [expected.clone(), expected]);
        assert!(coverage.faulty == 1 && coverage.faults[0].ends_with("3.png is all white or clear"));
    }

    #[test]
    fn each_pair_is_parted_and_seeds_differ() {
        let objects = |count| Objects { squares: vec![RgbImage::default(); count], coverage: Coverage::default() };
        let classes = objects(24).classes(0);
        assert!((0..12).all(|first| classes[first] != classes[first + 12]) && classes != objects(24).classes(1));
        let odd = objects(3).classes(0);
        assert!(odd.len() == 3 && odd[0] != odd[2]);
    }
}
