//! Lays an example's own pixels over a thing, at any roll and size.
//!
//! The net knows a kind of thing from any side, but not one of that kind from the next. Fine markings do tell them
//! apart, when the thing shows the side that was taught. When it does not, they say nothing.

use std::f32::consts::TAU;

use anyhow::Result;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina, Sampler};
use nalgebra::{Complex, ComplexField, Vector4};
use ndarray::Array2;

/// The pixels along the side of every square that is sampled.
const SIDE: usize = 32;

/// Half of that side in the thing's radii: to compare its markings, and to find its pose.
const CLOSE: f32 = 1.3;
const FAR: f32 = 2.0 * CLOSE;

/// The poses that are tried: sizes in expected radii, rolls, and shifts of up to so many pixels.
const SIZES: [f32; 5] = [0.85, 1.12, 1.47, 1.95, 2.6];
const ROLLS: usize = 18;
const SHIFT: i8 = 4;

/// Each is tried on one pixel in so many. Of each size, so many are then tried on all, and the best two are refined.
const SPARSE: usize = 4;
const SHORT_LIST: usize = 12;
const REFINED: usize = 2;

/// The steps of refining, in radii, radians and logarithms of size.
const STEPS: [f32; 9] = [0.1, 0.1, 0.1, 0.05, 0.05, 0.05, 0.025, 0.025, 0.012];

/// A marking is what a pixel differs by from the thing's others within so many pixels.
const NEARBY: usize = 2;

/// The variance that noise alone has, on the net's scale. It keeps two flat patches from correlating.
const NOISE: f32 = 6e-4;

/// Brightness, red against green, yellow against blue, and a zero that fills the processor's vector.
type Shade = Vector4<f32>;

/// Rows of pixels.
type Square = Box<[[Shade; SIDE]; SIDE]>;

/// A place as x + iy. Multiplying by one rolls and scales it.
type Point = Complex<f32>;

/// Takes the thing's own places, in its radii, to a picture's.
#[derive(Clone, Copy)]
struct Placement {
    middle: Point,
    axis: Point,
}

impl Placement {
    fn of(self, point: Point) -> Point {
        self.middle + self.axis * point
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PixelTemplate {
    /// Places on the thing, in its radii, with their blurred shades.
    points: Vec<(Point, Shade)>,
    /// The pixels of a close square that are wholly the thing's, and their markings.
    mask: Array2<bool>,
    markings: Vec<Shade>,
}

impl PixelTemplate {
    /// `covers` says which places are the thing's.
    pub fn cut(picture: &Picture, middle: Pixel, radius: f32, covers: impl Fn(Pixel) -> bool) -> Result<Self> {
        let (sampler, pose) = (sampler()?, Placement { middle: Point::new(middle.x, middle.y), axis: radius.into() });
        let is_own = |point: Point| {
            let Point { re: x, im: y } = pose.of(point);
            covers(Pixel { x, y })
        };
        let far = square(&sampler, picture, pose, FAR);
        let points =
            ndarray::indices((SIDE, SIDE)).into_iter().map(|index| (place(index) * FAR, far[index.0][index.1]));
        let margins = [Point::ONE, Point::I, -Point::ONE, -Point::I].map(|way| way * 2.0 * CLOSE / SIDE as f32);
        let mask = Array2::from_shape_fn([SIDE; 2], |index| margins.iter().all(|by| is_own(place(index) * CLOSE + by)));
        let markings = markings(&square(&sampler, picture, pose, CLOSE), &mask);
        Ok(Self { points: points.filter(|&(point, _)| is_own(point)).collect(), mask, markings })
    }

    /// The correlation of the markings with those of a thing near `at`, of about `radius`, in the pose that fits best.
    pub(super) fn fit(&self, picture: &Picture, at: Pixel, radius: f32) -> Result<f32> {
        let sampler = sampler()?;
        let of_size = |size: f32| {
            let guess = Placement { middle: Point::new(at.x, at.y), axis: (size * radius).into() };
            let (Placement { middle, axis }, fit) = self.best_pose(&square(&sampler, picture, guess, FAR));
            (Placement { middle: guess.of(middle), axis: guess.axis * axis }, fit)
        };
        let (pose, _) = best(SIZES.map(of_size));
        let seen = markings(&square(&sampler, picture, pose, CLOSE), &self.mask);
        Ok(correlation(seen.into_iter().zip(self.markings.iter().copied())))
    }

    /// In the radii of a far square, with its correlation.
    fn best_pose(&self, far: &Square) -> (Placement, f32) {
        let judge = |pose: Placement| {
            (pose, correlation(self.points.iter().map(|&(point, own)| (interpolated(far, pose.of(point) / FAR), own))))
        };
        let glance = |pose: Placement| {
            let points = self.points.iter().step_by(SPARSE);
            (pose, correlation(points.map(|&(point, own)| (nearest(far, pose.of(point) / FAR), own))))
        };
        let keep = |mut poses: Vec<(Placement, f32)>, count: usize| {
            poses.select_nth_unstable_by(count - 1, |a, b| b.1.total_cmp(&a.1));
            poses.into_iter().take(count).map(|(pose, _)| pose)
        };
        let short_list = keep(first_poses().map(glance).collect(), SHORT_LIST);
        let refine = |pose: Placement| {
            STEPS.iter().fold(judge(pose), |(Placement { middle, axis }, fit), &step| {
                let ways = [Point::ONE, Point::I, -Point::ONE, -Point::I].map(|way| way * step);
                let moves = ways
                    .map(|by| [Placement { middle: middle + by, axis }, Placement { middle, axis: axis * (by + 1.0) }]);
                best(moves.into_iter().flatten().map(judge).chain([(Placement { middle, axis }, fit)]))
            })
        };
        best(keep(short_list.map(judge).collect(), REFINED).map(refine))
    }
}

fn first_poses() -> impl Iterator<Item = Placement> {
    let shifts = (-SHIFT..=SHIFT).flat_map(|x| (-SHIFT..=SHIFT).map(move |y| (x, y)));
    let shifts = shifts.filter(|(x, y)| x * x + y * y <= SHIFT * SHIFT);
    let rolls: [Point; ROLLS] = std::array::from_fn(|roll| (Point::I * TAU * roll as f32 / ROLLS as f32).exp());
    shifts.flat_map(move |(x, y)| {
        rolls.map(|axis| Placement { middle: Point::new(x.into(), y.into()) * 2.0 * FAR / SIDE as f32, axis })
    })
}

fn best(poses: impl IntoIterator<Item = (Placement, f32)>) -> (Placement, f32) {
    let none = (Placement { middle: Point::ZERO, axis: Point::ONE }, f32::MIN);
    poses.into_iter().fold(none, |best, next| if next.1 > best.1 { next } else { best })
}

fn sampler() -> Result<Sampler> {
    Sampler::new(Retina { rings: SIDE, wedges: SIDE, ..Retina::SQUARE })
}

/// The (row, column) pixels of the square that reaches `reach` radii from a pose's middle.
fn square(sampler: &Sampler, picture: &Picture, Placement { middle, axis }: Placement, reach: f32) -> Square {
    let Point { re: cos, im: sin } = axis / axis.modulus();
    let fixation = Fixation::new(Pixel::new(middle.re, middle.im), reach * axis.modulus());
    let rgb = sampler.sample(picture, Fixation { warp: [[cos, -sin], [sin, cos]], ..fixation });
    let shade = |row: usize, column: usize| {
        let [red, green, blue] = [0, 1, 2].map(|channel| rgb[[channel, row, column]]);
        Shade::new((red + green + blue) / 3.0, 0.7 * (red - green), 0.35 * (red + green - 2.0 * blue), 0.0)
    };
    Box::new(std::array::from_fn(|row| std::array::from_fn(|column| shade(row, column))))
}

/// Where a pixel is in a square that spans -1 to 1.
fn place((row, column): (usize, usize)) -> Point {
    let along = |index: usize| 2.0 * (index as f32 + 0.5) / SIDE as f32 - 1.0;
    Point::new(along(column), along(row))
}

/// Where a place of a square that spans -1 to 1 is among its pixels' middles.
fn index(Point { re: x, im: y }: Point) -> [f32; 2] {
    [x, y].map(|along| ((along + 1.0) * SIDE as f32 / 2.0 - 0.5).clamp(0.0, SIDE as f32 - 1.001))
}

fn nearest(square: &Square, point: Point) -> Shade {
    let [column, row] = index(point).map(|along| (along + 0.5) as i32 as usize % SIDE);
    square[row][column]
}

fn interpolated(square: &Square, point: Point) -> Shade {
    let [(left, across), (top, down)] = index(point).map(|along| (along as i32 as usize, along - along as i32 as f32));
    let mix = |from: Shade, to: Shade, share: f32| from + (to - from) * share;
    let [upper, lower] =
        [top, top + 1].map(|row| &square[row % SIDE]).map(|row| mix(row[left % SIDE], row[(left + 1) % SIDE], across));
    mix(upper, lower, down)
}

fn markings(square: &Square, mask: &Array2<bool>) -> Vec<Shade> {
    let marking = |(row, column): (usize, usize)| {
        let nearby = |along: usize| along.saturating_sub(NEARBY)..(along + NEARBY + 1).min(SIDE);
        let nearby = nearby(row).flat_map(|row| nearby(column).map(move |column| (row, column)));
        let own = nearby.filter(|&index| mask[index]);
        let (sum, count) =
            own.fold((Shade::zeros(), 0.0), |(sum, count), index| (sum + square[index.0][index.1], count + 1.0));
        square[row][column] - sum / count
    };
    mask.indexed_iter().filter(|(_, is_own)| **is_own).map(|(index, _)| marking(index)).collect()
}

/// Pearson's, over all three channels, each less its own mean. It is 0 for no pairs.
fn correlation(pairs: impl Iterator<Item = (Shade, Shade)>) -> f32 {
    let (mut count, mut sums, mut products) = (f32::MIN_POSITIVE, [Shade::zeros(); 2], [Shade::zeros(); 3]);
    for (a, b) in pairs {
        (count, sums) = (count + 1.0, [sums[0] + a, sums[1] + b]);
        products =
            [products[0] + a.component_mul(&b), products[1] + a.component_mul(&a), products[2] + b.component_mul(&b)];
    }
    let ([a, b], products) = (sums.map(|sum| sum / count), products.map(|product| product.sum()));
    let variance = |square: f32, mean: Shade| square / count - mean.dot(&mean) + 3.0 * NOISE;
    (products[0] / count - a.dot(&b)) / (variance(products[1], a) * variance(products[2], b)).sqrt()
}

#[cfg(test)]
mod tests {
    use image::imageops::{self, FilterType};

    use super::*;

    #[test]
    fn markings_fit_their_own_thing_turned_and_resized_but_not_its_twin() {
        let dogs = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/dogs.jpg")).unwrap().into_rgb8();
        let head = Pixel::new(330.0, 370.0);
        let template =
            PixelTemplate::cut(&dogs.clone().try_into().unwrap(), head, 100.0, |it| it.distance(head) < 80.0).unwrap();
        let turned = imageops::rotate90(&imageops::resize(&dogs, 400, 601, FilterType::Triangle)).try_into().unwrap();
        let fit = |x, y| template.fit(&turned, Pixel::new(x, y), 38.0).unwrap();
        assert!(fit(404.0, 178.0) > 0.8, "{}", fit(404.0, 178.0));
        assert!(fit(286.0, 228.0) < 0.5 && fit(500.0, 320.0) < 0.3, "{} {}", fit(286.0, 228.0), fit(500.0, 320.0));
    }

    #[test]
    fn an_empty_stencil_fits_nothing() {
        let picture = image::RgbImage::new(50, 50).try_into().unwrap();
        let template = PixelTemplate::cut(&picture, Pixel::new(25.0, 25.0), 10.0, |_| false).unwrap();
        assert_eq!(template.fit(&picture, Pixel::new(25.0, 25.0), 10.0).unwrap(), 0.0);
    }
}
