//! Finds patches of one reference frame in later frames. Every frame is matched to the reference itself,
//! so that errors do not add up and a lost frame costs nothing.

use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_track::gaze::Thumbnail;
use nalgebra::{Matrix2, Matrix3, SMatrix, SVector, Vector2};

use super::fit::{median, weight};
use super::grey::{Grey, Place};

/// Frames are shrunk until their long side is at most this many pixels.
const WORKING_SIDE: u32 = 400;
/// Patches are followed down this many halvings.
const LEVELS: usize = 3;
/// At most one patch is taken from each square of this many working pixels.
const CELL: usize = 28;
const RADIUS: i32 = 4;
const AREA: usize = ((2 * RADIUS + 1) * (2 * RADIUS + 1)) as usize;
/// The least mean squared gradient across a patch's weakest direction, in the half-size picture.
const LEAST_TEXTURE: f64 = 3.0;
const LEAST_CORRELATION: f32 = 0.85;
const STEPS: usize = 10;
/// Pixels: a step that ends the search for a patch, and an error beyond which its match is doubted or dropped.
const CONVERGED: f64 = 0.02;
const DOUBT: f64 = 1.0;
const STRAY: f64 = 5.0;
/// Fewer matches than this do not place a frame.
pub const FEWEST: usize = 12;

/// One patch, in the picture's own pixels.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub reference: Pixel,
    pub seen: Pixel,
}

impl Match {
    pub fn typical_shift(matches: &[Self]) -> Vector2<f64> {
        let along =
            |axis: fn(Pixel) -> f32| median(matches.iter().map(|it| f64::from(axis(it.seen) - axis(it.reference))));
        Vector2::new(along(|pixel| pixel.x), along(|pixel| pixel.y))
    }
}

pub struct Reference {
    shrink: u32,
    thumbnail: Thumbnail,
    /// Each patch's place in working pixels, and its looks at each level where it fits.
    patches: Vec<(Place, [Option<Template>; LEVELS])>,
    /// The homography of the last frame that was placed.
    last: Matrix3<f64>,
}

impl Reference {
    pub fn new(picture: &Picture) -> Self {
        let shrink = (picture.size().long_side() as u32).div_ceil(WORKING_SIDE);
        let levels = pyramid(picture, shrink);
        let (columns, rows) = (levels[0].width / CELL, levels[0].height / CELL);
        let cells = (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row)));
        let describe = |place| (place, std::array::from_fn(|level| Template::new(&levels[level], place / zoom(level))));
        let patches = cells.filter_map(|cell| most_textured(&levels[1], cell)).map(describe).collect();
        Self { shrink, thumbnail: Thumbnail::new(picture), patches, last: Matrix3::identity() }
    }

    pub fn patch_count(&self) -> usize {
        self.patches.len()
    }

    /// `picture` must have the reference's size. Returns `None` if too few patches are found.
    pub fn find(&mut self, picture: &Picture) -> Option<Vec<Match>> {
        let levels = pyramid(picture, self.shrink);
        let mut best = self.follow(&levels, self.last);
        if 2 * best.1.len() < self.patches.len()
            && let Some(shift) = Thumbnail::new(picture).rough_shift_since(&self.thumbnail)
        {
            let afresh = self.follow(&levels, Matrix3::new_translation(&(shift / self.shrink as f32).cast()));
            best = std::cmp::max_by_key(best, afresh, |(_, pairs)| pairs.len());
        }
        let (homography, pairs) = Some(best).filter(|(_, pairs)| !pairs.is_empty())?;
        self.last = homography;
        let pixel = |place: Place| Pixel::new(place.x as f32 * self.shrink as f32, place.y as f32 * self.shrink as f32);
        Some(pairs.into_iter().map(|(from, to)| Match { reference: pixel(from), seen: pixel(to) }).collect())
    }

    /// From coarse to fine. The homography warps the patches, and starts those that the level above lost.
    /// The pairs are the finest level's that had enough, so that a blurred frame is still placed.
    fn follow(&self, levels: &[Grey], mut homography: Matrix3<f64>) -> (Matrix3<f64>, Vec<(Place, Place)>) {
        let (mut found, mut pairs) = (vec![None; self.patches.len()], Vec::new());
        for (level, grey) in levels.iter().enumerate().rev() {
            for ((place, templates), found) in self.patches.iter().zip(&mut found) {
                let mapped = |offset: Place| project(&homography, place + offset);
                let expected = mapped(Place::zeros());
                let warp = Matrix2::from_columns(&[mapped(Place::x()) - expected, mapped(Place::y()) - expected]);
                let is_near = |seen: &Place| (seen - expected).norm() < STRAY * zoom(level);
                let start = found.filter(is_near).unwrap_or(expected) / zoom(level);
                let seen = templates[level].as_ref().and_then(|template| template.seek(grey, start, warp));
                *found = seen.map(|seen| seen * zoom(level)).filter(is_near);
            }
            let matched = self.patches.iter().zip(&found).filter_map(|((place, _), seen)| Some((*place, (*seen)?)));
            let matched: Vec<_> = matched.collect();
            if matched.len() >= FEWEST {
                homography = refit(homography, &matched, DOUBT * zoom(level)).unwrap_or(homography);
                pairs = matched;
            }
        }
        (homography, pairs)
    }
}

fn zoom(level: usize) -> f64 {
    f64::from(1 << level)
}

fn pyramid(picture: &Picture, shrink: u32) -> Vec<Grey> {
    let halvings = std::iter::successors(Some(Grey::of(picture, shrink)), |grey| Some(grey.halved()));
    halvings.take(LEVELS).collect()
}

/// The best place for a patch in a cell, in working pixels, judged on the half-size picture where noise is weaker.
fn most_textured(half: &Grey, (column, row): (usize, usize)) -> Option<Place> {
    let along = |cell: usize| (cell * CELL / 2..(cell + 1) * CELL / 2).step_by(2).map(|index| index as f64 + 0.25);
    let places = along(row).flat_map(|y| along(column).map(move |x| Place::new(x, y)));
    let scored = places.filter_map(|place| Some((Template::new(half, place)?.texture, place * 2.0)));
    scored.filter(|&(texture, _)| texture >= LEAST_TEXTURE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
}

fn project(homography: &Matrix3<f64>, place: Place) -> Place {
    let mapped = homography * place.push(1.0);
    mapped.xy() / mapped.z
}

/// Reweighted linear least squares, starting from the weights that `homography` gives.
fn refit(homography: Matrix3<f64>, pairs: &[(Place, Place)], doubt: f64) -> Option<Matrix3<f64>> {
    (0..3).try_fold(homography, |homography, _| {
        let (mut normal, mut moments) = (SMatrix::<f64, 8, 8>::zeros(), SVector::<f64, 8>::zeros());
        for &(from, to) in pairs {
            let trust = weight((project(&homography, from) - to).norm(), doubt);
            let for_x = [from.x, from.y, 1.0, 0.0, 0.0, 0.0, -from.x * to.x, -from.y * to.x];
            let for_y = [0.0, 0.0, 0.0, from.x, from.y, 1.0, -from.x * to.y, -from.y * to.y];
            for (row, value) in [(SVector::from(for_x), to.x), (SVector::from(for_y), to.y)] {
                normal += row * row.transpose() * trust;
                moments += row * (value * trust);
            }
        }
        Some(Matrix3::from_row_iterator(normal.cholesky()?.solve(&moments).iter().copied().chain([1.0])))
    })
}

/// A patch for inverse-compositional Lucas–Kanade. It ignores brightness and contrast, which auto-exposure changes.
struct Template {
    /// With no mean, and of unit length.
    levels: SVector<f32, AREA>,
    /// Takes a difference in levels to the shift that explains it.
    solver: SMatrix<f32, 2, AREA>,
    texture: f64,
}

impl Template {
    fn new(grey: &Grey, place: Place) -> Option<Self> {
        let around = |offset: Place| sample(grey, place + offset, Matrix2::identity());
        let levels = around(Place::zeros())?;
        let slope = |step: Place| Some((around(step)? - around(-step)?) / 2.0);
        let slopes = SMatrix::from_columns(&[slope(Place::x())?, slope(Place::y())?]);
        let moments: Matrix2<f32> = slopes.tr_mul(&slopes);
        let weakest = moments.trace() / 2.0 - ((moments.m11 - moments.m22) / 2.0).hypot(moments.m12);
        let solver = moments.try_inverse()? * slopes.transpose() * levels.norm();
        Some(Self { levels: levels.try_normalize(f32::EPSILON)?, solver, texture: f64::from(weakest) / AREA as f64 })
    }

    fn seek(&self, grey: &Grey, mut place: Place, warp: Matrix2<f64>) -> Option<Place> {
        for _ in 0..STEPS {
            let levels = sample(grey, place, warp)?.try_normalize(f32::EPSILON)?;
            let step = warp * (self.solver * (levels - self.levels)).cast::<f64>();
            place -= step;
            if step.norm() < CONVERGED {
                return (levels.dot(&self.levels) >= LEAST_CORRELATION).then_some(place);
            }
        }
        None
    }
}

/// A patch's levels, less their mean.
fn sample(grey: &Grey, centre: Place, warp: Matrix2<f64>) -> Option<SVector<f32, AREA>> {
    let offsets = (-RADIUS..=RADIUS).flat_map(|y| (-RADIUS..=RADIUS).map(move |x| Place::new(x.into(), y.into())));
    let mut levels = SVector::<f32, AREA>::zeros();
    for (level, offset) in levels.iter_mut().zip(offsets) {
        *level = grey.at(centre + warp * offset)?;
    }
    Some(levels.add_scalar(-levels.mean()))
}
