//! A small copy of a picture, and its blank parts: a wall, the sky, or the sheet behind a lone object.

use fovea_core::geometry::{Pixel, Size};
use image::{RgbImage, imageops};
use ndarray::Array2;

/// A picture is judged at this many pixels along its long side, which averages its noise away.
const SIDE: f32 = 96.0;

/// The most levels by which a blank pixel differs from its neighbour, and from the first.
const STEP: u8 = 3;
const DRIFT: u8 = 20;

/// How far, in judged pixels, the middle of a lone object should be from the backdrop.
const DEPTH: usize = 5;

/// A small copy of a picture.
pub(super) struct Sketch {
    pixels: RgbImage,
    size: Size,
}

/// The pixels of a sketch, as (row, column), that one flat colour covers without a break.
pub(super) struct Blank(Array2<bool>);

impl Sketch {
    pub fn new(picture: &RgbImage, long_side: f32) -> Self {
        let size = Size::new(picture.width(), picture.height());
        let side = |pixels: u32| (pixels as f32 * (long_side / size.long_side()).min(1.0)).round().max(1.0) as u32;
        Self { pixels: imageops::thumbnail(picture, side(size.width), side(size.height)), size }
    }

    pub fn coarse(picture: &RgbImage) -> Self {
        Self::new(picture, SIDE)
    }

    pub fn into_pixels(self) -> RgbImage {
        self.pixels
    }

    pub fn contains(&self, place: Pixel) -> bool {
        self.size.bounds().contains(place)
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.pixels.height() as usize, self.pixels.width() as usize)
    }

    pub fn rgb(&self, (row, column): (usize, usize)) -> [u8; 3] {
        self.pixels[(column as u32, row as u32)].0
    }

    /// Where the middle of a pixel of the sketch is in the picture.
    pub fn place(&self, (row, column): (usize, usize)) -> Pixel {
        let [across, down] = self.steps();
        Pixel::new((column as f32 + 0.5) * across, (row as f32 + 0.5) * down)
    }

    /// The pixel of the sketch that is nearest to a place in the picture.
    pub fn index(&self, place: Pixel) -> (usize, usize) {
        let ([across, down], (rows, columns)) = (self.steps(), self.shape());
        (((place.y / down) as usize).min(rows - 1), ((place.x / across) as usize).min(columns - 1))
    }

    /// The radius in the picture of a disc that covers so many pixels of the sketch.
    pub fn radius(&self, pixels: f32) -> f32 {
        (pixels * self.steps().iter().product::<f32>() / std::f32::consts::PI).sqrt()
    }

    fn steps(&self) -> [f32; 2] {
        let (rows, columns) = self.shape();
        [self.size.width as f32 / columns as f32, self.size.height as f32 / rows as f32]
    }

    /// What lies around each of `seeds` with no edge between.
    pub fn blank_around(&self, seeds: &[Pixel]) -> Blank {
        let is_within = |a, b, levels: u8| self.rgb(a).iter().zip(self.rgb(b)).all(|(a, b)| a.abs_diff(b) <= levels);
        let mut blank = Array2::from_elem(self.shape(), false);
        for seed in seeds.iter().map(|&seed| self.index(seed)) {
            blank[seed] = true;
            let mut open = vec![seed];
            while let Some(from @ (row, column)) = open.pop() {
                for to in
                    [(row + 1, column), (row, column + 1), (row.wrapping_sub(1), column), (row, column.wrapping_sub(1))]
                {
                    if blank.get(to) == Some(&false) && is_within(from, to, STEP) && is_within(seed, to, DRIFT) {
                        blank[to] = true;
                        open.push(to);
                    }
                }
            }
        }
        Blank(blank)
    }

    /// A place well inside whatever `backdrop` leaves, as central as can be, and the radius of a disc as large.
    pub fn rest(&self, Blank(backdrop): &Blank) -> Option<(Pixel, f32)> {
        let depth = |(row, column): (usize, usize)| {
            let around = |along: usize| along.saturating_sub(DEPTH)..=along + DEPTH;
            let around = around(row).flat_map(|row| around(column).map(move |column| (row, column)));
            around.filter(|&index| backdrop.get(index) == Some(&false)).count()
        };
        let rest: Vec<_> =
            backdrop.indexed_iter().filter(|(_, is_blank)| !**is_blank).map(|(index, _)| index).collect();
        let rank = |&index: &(usize, usize)| (depth(index), -(self.place(index).distance(self.size.centre()) as i64));
        Some((self.place(rest.iter().copied().max_by_key(rank)?), self.radius(rest.len() as f32)))
    }
}

impl Blank {
    /// The share of the picture's edge that it runs along.
    pub fn along_edge(&self) -> f32 {
        let (rows, columns) = self.0.dim();
        let edges = [self.0.row(0), self.0.row(rows - 1), self.0.column(0), self.0.column(columns - 1)];
        edges.into_iter().flatten().filter(|&&is_blank| is_blank).count() as f32 / (2 * (rows + columns)) as f32
    }

    /// The share of the picture that it covers.
    pub fn share(&self) -> f32 {
        self.0.iter().filter(|&&is_blank| is_blank).count() as f32 / self.0.len() as f32
    }
}
