//! What each cell usually shows, how restless it is, and whether it has changed.

use nalgebra::Vector2;
use ndarray::{Array2, Zip, s};

/// A change is of at least so many grey levels, and so many times a cell's usual unrest.
const LEAST_CHANGE: f32 = 9.0;
const UNUSUAL: f32 = 3.0;

/// The share of the step to a neighbouring cell that a misplaced picture accounts for: a still one, and one that moved.
const MISPLACED: (f32, f32) = (0.15, 0.7);

/// Seconds in which a cell learns its level, and its unrest: while it is as usual, and while it has changed.
const LEARNING: (f32, f32) = (1.0, 5.0);
const HABITUATION: (f32, f32) = (3.0, 12.0);

/// Seconds in which a background that is resampled, and so blurred, is replaced where it has not changed.
const RENEWAL: f32 = 0.25;

/// A change that has held still for so many seconds is the new background.
const SETTLING: f32 = 0.8;

/// If more of the picture than this changes at once, it is the light or the camera that did.
const UPHEAVAL: f32 = 0.45;

/// The cells along a side of a part that has its own change of light, as under a cloud.
const PART: usize = 32;

/// Added to levels before they are divided, so that the darkest do not rule a gain.
const PEDESTAL: f32 = 16.0;

#[derive(Clone, Copy, Debug)]
struct Cell {
    /// Not a number for a cell that has just come into view.
    usual: f32,
    last: f32,
    unrest: f32,
    /// Seconds since it last differed from the look before.
    idle: f32,
}

impl Cell {
    fn new(level: f32) -> Self {
        Self { usual: level, last: level, unrest: 2.0, idle: 0.0 }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Background(Array2<Cell>);

impl Background {
    pub fn new(levels: &Array2<f32>) -> Self {
        Self(levels.mapv(Cell::new))
    }

    /// At a column and a row that need not be whole.
    fn at(&self, at: Vector2<f32>) -> Option<Cell> {
        let (row, column) = (at.y as usize, at.x as usize);
        if !(at.x >= 0.0 && at.y >= 0.0 && row < self.0.nrows() - 1 && column < self.0.ncols() - 1) {
            return None;
        }
        let (down, across) = (at.y - row as f32, at.x - column as f32);
        let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(y, x)| self.0[(row + y, column + x)]);
        let mix = |value: fn(Cell) -> f32| {
            let [a, b, c, d] = corners.map(value);
            (1.0 - down) * (a + (b - a) * across) + down * (c + (d - c) * across)
        };
        let nearest = corners[2 * usize::from(down > 0.5) + usize::from(across > 0.5)];
        Some(Cell { usual: mix(|cell| cell.usual), last: mix(|cell| cell.last), ..nearest })
    }

    /// The mean difference of some levels from the last look's at their places. Large ones count as middling.
    pub fn mismatch(&self, probes: impl Iterator<Item = (Vector2<f32>, f32)>) -> f32 {
        let differences =
            probes.filter_map(|(at, level)| Some((self.at(at)?.last - level).abs().min(2.0 * LEAST_CHANGE)));
        let (sum, count) = differences.fold((0.0, 0.0), |(sum, count), difference| (sum + difference, count + 1.0));
        if count > 0.0 { sum / count } else { f32::INFINITY }
    }

    /// Each cell takes what was at its `source`.
    pub fn resample(&mut self, source: impl Fn((usize, usize)) -> Vector2<f32>) {
        self.0 = Array2::from_shape_fn(self.0.dim(), |cell| self.at(source(cell)).unwrap_or(Cell::new(f32::NAN)));
    }

    /// Takes in a look, `seconds` after the last, and returns the cells that have changed.
    pub fn update(&mut self, levels: &Array2<f32>, seconds: f32, has_moved: bool) -> Array2<bool> {
        let steps = steps(levels);
        let misplaced = if has_moved { MISPLACED.1 } else { MISPLACED.0 };
        let shares = |times: (f32, f32)| [times.0, times.1].map(|time| 1.0 - (-seconds / time).exp());
        let (learning, habituation) =
            (shares(if has_moved { (RENEWAL, LEARNING.1) } else { LEARNING }), shares(HABITUATION));
        let (whole, mut changed) =
            (self.gain(levels, 0..levels.nrows(), 0..levels.ncols()), Array2::default(levels.dim()));
        let parts = |count: usize| (0..count).step_by(PART).map(move |first| first..(first + PART).min(count));
        for (rows, columns) in parts(levels.nrows()).flat_map(|y| parts(levels.ncols()).map(move |x| (y.clone(), x))) {
            let (own, part) = (self.gain(levels, rows.clone(), columns.clone()), s![rows, columns]);
            let cells = Zip::from(self.0.slice_mut(part)).and(changed.slice_mut(part));
            cells.and(levels.slice(part)).and(steps.slice(part)).for_each(|cell, changed, &level, &step| {
                if cell.usual.is_nan() {
                    *cell = Cell::new(level);
                    return;
                }
                let lit = |gain: f32| (cell.usual + PEDESTAL) * gain - PEDESTAL;
                let (usual, excess) = (lit(whole), (level - lit(whole)).abs().min((level - lit(own)).abs()));
                let bar = LEAST_CHANGE.max(UNUSUAL * cell.unrest) + misplaced * step;
                cell.idle = if (level - cell.last).abs() > bar / 2.0 { 0.0 } else { cell.idle + seconds };
                let is_settled = excess > bar && cell.idle > SETTLING;
                *changed = excess > bar && !is_settled;
                cell.unrest +=
                    habituation[usize::from(excess > bar)] * ((excess - misplaced * step).max(0.0) - cell.unrest);
                cell.usual = if is_settled { level } else { usual + learning[usize::from(*changed)] * (level - usual) };
                cell.last = level;
            });
        }
        if changed.iter().filter(|&&has_changed| has_changed).count() as f32 > UPHEAVAL * changed.len() as f32 {
            *self = Self::new(levels);
            changed.fill(false);
        }
        changed
    }

    /// How many times brighter than usual most of some cells are.
    fn gain(&self, levels: &Array2<f32>, rows: std::ops::Range<usize>, columns: std::ops::Range<usize>) -> f32 {
        let stride = (rows.len().max(columns.len()) / 12).max(1);
        let cells =
            rows.step_by(stride).flat_map(|row| columns.clone().step_by(stride).map(move |column| (row, column)));
        let gains = cells.map(|cell| (levels[cell] + PEDESTAL) / (self.0[cell].usual + PEDESTAL));
        let mut gains: Vec<_> = gains.filter(|gain| gain.is_finite()).collect();
        let middle = gains.len() / 2;
        if gains.is_empty() { 1.0 } else { *gains.select_nth_unstable_by(middle, f32::total_cmp).1 }
    }
}

/// Each cell's greatest difference from the four beside it.
fn steps(levels: &Array2<f32>) -> Array2<f32> {
    let mut steps = Array2::<f32>::zeros(levels.dim());
    for [near, far] in [[s![1.., ..], s![..-1, ..]], [s![.., 1..], s![.., ..-1]]] {
        for side in [near, far] {
            let cells = Zip::from(steps.slice_mut(side)).and(levels.slice(near)).and(levels.slice(far));
            cells.for_each(|step, near, far| *step = step.max((near - far).abs()));
        }
    }
    steps
}
