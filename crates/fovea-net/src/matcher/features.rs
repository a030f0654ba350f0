//! A crop's cells, the templates that are cut from them, and the comparison of the two.

use anyhow::{Result, ensure};
use fovea_core::geometry::Bounds;
use ndarray::{Array2, Array3, ArrayViewMut2, Axis, s};

use super::{CELL, CHANNELS, COMPARISON, Crop, EDGES, HEAD, HEADS, Match, PARTS, RANGE};

/// What the encoder makes of a crop.
#[derive(Clone, Debug)]
pub struct Features {
    crop: Crop,
    /// As (channel, cell), with the cells row by row.
    cells: Array2<f32>,
    objects: Vec<Match>,
}

/// What one individual looks like: a vector for each part of its box, as (channel, part).
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Array2<f32>);

/// Gives each head of each column a length of 1.
fn normalise(mut vectors: ArrayViewMut2<f32>) {
    for mut head in vectors.axis_chunks_iter_mut(Axis(0), HEAD).take(HEADS) {
        let squares = head.fold_axis(Axis(0), 1e-12, |sum, value| sum + value * value);
        head *= &squares.mapv_into(|square| square.sqrt().recip());
    }
}

impl Features {
    pub(super) fn new(crop: Crop, embedding: Array3<f32>, objects: Vec<Match>) -> Result<Self> {
        let (side, shape) = (crop.side / CELL, embedding.dim());
        ensure!(shape == (CHANNELS, side, side), "the matcher's embedding has the shape {shape:?}");
        let mut cells = embedding.into_shape_with_order((CHANNELS, side * side))?;
        normalise(cells.view_mut());
        Ok(Self { crop, cells, objects })
    }

    pub fn crop(&self) -> Crop {
        self.crop
    }

    /// For each cell, the box of the whole object whose middle it may be, of any kind.
    pub fn objects(&self) -> &[Match] {
        &self.objects
    }

    /// Of what is in a box. Its surroundings are left out, and parts beyond the crop take the nearest cells.
    pub fn template(&self, bounds: Bounds) -> Template {
        let (side, first) = (self.crop.side / CELL, self.crop.place(0, 0));
        // The two cells on either side of a part, with their shares.
        let between = |part: usize, from: f32, to: f32, first: f32| {
            let place = from + (to - from) * (part as f32 + 0.5) / PARTS as f32;
            let along = ((place - first) / (self.crop.step * CELL as f32)).clamp(0.0, (side - 1) as f32);
            [(along as usize, 1.0 - along.fract()), ((along as usize + 1).min(side - 1), along.fract())]
        };
        let mut parts = Array2::zeros((HEADS * HEAD, PARTS * PARTS));
        for (index, mut part) in parts.columns_mut().into_iter().enumerate() {
            for (row, down) in between(index / PARTS, bounds.top, bounds.bottom, first.y) {
                for (column, across) in between(index % PARTS, bounds.left, bounds.right, first.x) {
                    part.scaled_add(down * across, &self.cells.slice(s![..HEADS * HEAD, row * side + column]));
                }
            }
        }
        normalise(parts.view_mut());
        Template(parts)
    }

    /// The decoder's input, as (channel, row, column). See [`COMPARISON`].
    pub(super) fn compare(&self, Template(parts): &Template, aspect: f32) -> Array3<f32> {
        let side = self.crop.side / CELL;
        let mut values = Vec::with_capacity(COMPARISON * side * side);
        let mut greatest = Vec::new();
        for (parts, cells) in parts.axis_chunks_iter(Axis(0), HEAD).zip(self.cells.axis_chunks_iter(Axis(0), HEAD)) {
            let mut most = vec![-RANGE; side * side];
            for part in parts.columns() {
                // Multiplied and added apart, in one order, so that every processor rounds alike.
                let mut cosines = ndarray::Array1::zeros(side * side);
                part.iter().zip(cells.rows()).for_each(|(value, cells)| cosines.scaled_add(RANGE * value, &cells));
                most.iter_mut().zip(&cosines).for_each(|(most, &cosine)| *most = most.max(cosine));
                values.extend(cosines);
            }
            greatest.extend(most);
        }
        values.extend(greatest);
        values.extend(std::iter::repeat_n(aspect.ln().clamp(-RANGE, RANGE), side * side));
        values.extend(self.cells.slice(s![CHANNELS - EDGES.., ..]).iter().map(|edge| edge.clamp(-RANGE, RANGE)));
        Array3::from_shape_vec((COMPARISON, side, side), values).expect("every channel has every cell")
    }
}

impl Template {
    /// Goes `share` of the way to `other`.
    pub fn blend(&self, other: &Self, share: f32) -> Self {
        let mut parts = &self.0 * (1.0 - share) + &other.0 * share;
        normalise(parts.view_mut());
        Self(parts)
    }

    /// How alike two things are, up to 1: the mean cosine of their rows of parts, which turning round changes little.
    pub fn likeness(&self, other: &Self) -> f32 {
        let [ours, theirs] = [self, other].map(|Self(parts)| {
            let row =
                |(channel, row): (usize, usize)| (0..PARTS).map(|part| parts[[channel, PARTS * row + part]]).sum();
            let mut rows = Array2::from_shape_fn((HEADS * HEAD, PARTS), row);
            normalise(rows.view_mut());
            rows
        });
        (ours * theirs).sum() / (HEADS * PARTS) as f32
    }
}
