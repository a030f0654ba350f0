//! The periphery's cells, and the patches that those which have changed make up.

use fovea_core::geometry::{Bounds, Pixel, Size};
use fovea_core::picture::Picture;
use nalgebra::Vector2;
use ndarray::{Array2, ArrayView2, s};

use crate::gaze::flow::grey_cells;

/// Cells along a picture's long side.
const CELLS: f32 = 160.0;

/// A cell counts only if so many of the nine about it have changed. Specks of noise and streaks of rain have fewer.
const SOLID: usize = 4;

/// Cells this far apart are of one patch.
const GAP: usize = 2;

/// A patch has at least so many cells, and at least this share of those in its box.
const SMALLEST: usize = 4;
const SPARSEST: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    pub rows: usize,
    pub columns: usize,
    /// Pixels to a cell.
    cell: Vector2<f32>,
}

impl Grid {
    pub fn new(size: Size) -> Self {
        let [columns, rows] =
            [size.width, size.height].map(|side| (CELLS * side as f32 / size.long_side()).ceil().max(2.0));
        let cell = Vector2::new(size.width as f32 / columns, size.height as f32 / rows);
        Self { rows: rows as usize, columns: columns as usize, cell }
    }

    pub fn levels(self, picture: &Picture) -> Array2<f32> {
        let levels = grey_cells(picture, self.columns, self.rows).into_iter().map(f32::from).collect();
        Array2::from_shape_vec((self.rows, self.columns), levels).expect("every row has every column")
    }

    /// From a column and a row, which are whole at a cell's middle.
    pub fn place(self, at: Vector2<f32>) -> Pixel {
        Pixel::new((at.x + 0.5) * self.cell.x, (at.y + 0.5) * self.cell.y)
    }

    pub fn at(self, Pixel { x, y }: Pixel) -> Vector2<f32> {
        Vector2::new(x / self.cell.x - 0.5, y / self.cell.y - 0.5)
    }

    pub fn within<T>(self, cells: &Array2<T>, Bounds { left, top, right, bottom }: Bounds) -> ArrayView2<'_, T> {
        let span = |from: f32, to: f32, cell: f32, count: usize| {
            let end = ((to / cell).ceil() as usize).min(count);
            ((from / cell) as usize).min(end)..end
        };
        cells.slice(s![span(top, bottom, self.cell.y, self.rows), span(left, right, self.cell.x, self.columns)])
    }

    /// The box of each patch.
    pub fn patches(self, changed: &Array2<bool>) -> Vec<Bounds> {
        let around = |(row, column): (usize, usize), reach: usize| {
            let span = move |at: usize, count: usize| at.saturating_sub(reach)..(at + reach + 1).min(count);
            span(row, self.rows).flat_map(move |row| span(column, self.columns).map(move |column| (row, column)))
        };
        let is_solid = |cell| around(cell, 1).filter(|&near| changed[near]).count() >= SOLID;
        let solid = changed.indexed_iter().filter(|&(cell, &has_changed)| has_changed && is_solid(cell));
        let (starts, mut open) = (Vec::from_iter(solid.map(|(cell, _)| cell)), Array2::default(changed.dim()));
        starts.iter().for_each(|&cell| open[cell] = true);
        let mut patches = Vec::new();
        for start in starts {
            let (mut cells, mut next) = (Vec::from_iter(std::mem::take(&mut open[start]).then_some(start)), 0);
            while let Some(&cell) = cells.get(next) {
                cells.extend(around(cell, GAP).filter(|&near| std::mem::take(&mut open[near])));
                next += 1;
            }
            if cells.len() >= SMALLEST {
                let inner = Bounds::enclosing(cells.iter().map(|&(y, x)| self.place(Vector2::new(x, y).cast())));
                let bounds = Bounds::around(inner.centre(), inner.width() + self.cell.x, inner.height() + self.cell.y);
                patches.extend((cells.len() as f32 * self.cell.product() > SPARSEST * bounds.area()).then_some(bounds));
            }
        }
        patches
    }
}
