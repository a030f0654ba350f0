//! How far the whole scene shifts from one frame to the next.

use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::{Format, Picture};
use nalgebra::Vector2;

/// Cells across a thumbnail, and the most down it.
const WIDTH: usize = 64;
const MAX_HEIGHT: usize = 128;

/// A match is believed if the mismatch this many cells to every side of it is `SHARPNESS` times its own.
const ASIDE: i32 = 3;
const SHARPNESS: f32 = 1.3;

/// From one frame to the next the scene is sought within a third of the picture, and afresh within half of it.
const NEAR: usize = 3;
const FAR: usize = 2;

/// Cells between the starts of a search with no guess.
const STRIDE: usize = 3;

/// Grey levels of mismatch that noise alone can give.
const NOISE: f32 = 1.0;

/// Cells across and down a patch whose detail is judged, and the patches of the middle nine that must have some.
const PATCH: [i32; 2] = [12, 8];
const DETAILED_PATCHES: usize = 3;

/// Detail is a second difference over this many cells, which smooth shading lacks, of at least so many grey levels.
const DETAIL_SPAN: i32 = 2;
const DETAIL: f32 = 6.0;

/// A frame's brightness on a coarse grid. It costs the same whatever the frame's size.
#[derive(Clone, Debug)]
pub struct Thumbnail {
    rows: Vec<[u8; WIDTH]>,
    /// Pixels to a cell.
    cell: Vector2<f32>,
}

/// A picture's brightness, row by row. Each cell averages four pixels, a quarter and three quarters of the way across
/// and down it.
pub(super) fn grey_cells(picture: &Picture, columns: usize, rows: usize) -> Vec<u8> {
    let (Size { width, height }, channel) = (picture.size(), usize::from(picture.layout().format == Format::Rgb));
    let reads = |cells: usize, side: u32| {
        (0..cells).map(move |cell| [1, 3].map(|at| ((4 * cell + at) * side as usize / (4 * cells)) as u32))
    };
    let pair = |[left, right]: [u32; 2], y: u32| {
        u16::from(picture.channels(left, y)[channel]) + u16::from(picture.channels(right, y)[channel])
    };
    let (across, mut cells) = (Vec::from_iter(reads(columns, width)), Vec::with_capacity(rows * columns));
    for [top, bottom] in reads(rows, height) {
        cells.extend(across.iter().map(|&xs| ((pair(xs, top) + pair(xs, bottom)) / 4) as u8));
    }
    cells
}

impl Thumbnail {
    pub fn new(picture: &Picture) -> Self {
        let (width, height) = (picture.size().width as usize, picture.size().height as usize);
        let count = (WIDTH * height / width).clamp(1, MAX_HEIGHT);
        let cell = Vector2::new(width as f32 / WIDTH as f32, height as f32 / count as f32);
        Self { rows: grey_cells(picture, WIDTH, count).as_chunks().0.into(), cell }
    }

    /// The pixels by which the scene has moved since `earlier`, searched for downhill from each of the `guesses`.
    ///
    /// `None` for a blank scene, a cut, or a shift beyond a third of the picture.
    pub fn shift_since(&self, earlier: &Self, guesses: &[Vector2<f32>]) -> Option<Vector2<f32>> {
        let cost = self.cost(earlier, NEAR)?;
        let mut starts: Vec<_> =
            guesses.iter().map(|at| at.component_div(&self.cell).map(|v| v.round() as i32)).collect();
        starts.dedup();
        let (best, least) = lowest(starts.into_iter(), cost)?;
        let refine = |step: Vector2<i32>| {
            let sharp = [-ASIDE, ASIDE].iter().all(|&aside| cost(best + step * aside) > SHARPNESS * least + NOISE);
            let (before, after) = (cost(best - step), cost(best + step));
            // Absolute differences rise in a V from the true shift.
            let fraction = 0.5 * (before - after) / (before.max(after) - least);
            (sharp && fraction.is_finite()).then(|| best.dot(&step) as f32 + fraction)
        };
        Some(Vector2::new(refine(Vector2::x())?, refine(Vector2::y())?).component_mul(&self.cell))
    }

    /// The best shift of up to half of the picture, to the nearest cell. It needs no guess, and may be blurred or wrong.
    pub fn rough_shift_since(&self, earlier: &Self) -> Option<Vector2<f32>> {
        let along = |cells: usize| (-((cells / FAR) as i32)..=(cells / FAR) as i32).step_by(STRIDE);
        let starts = along(self.rows.len()).flat_map(|y| along(WIDTH).map(move |x| Vector2::new(x, y)));
        Some(lowest(starts, self.cost(earlier, FAR)?)?.0.cast().component_mul(&self.cell))
    }

    /// The mismatch at each shift of up to one in `reach` of the picture. `None` for pictures of different sizes.
    fn cost(&self, earlier: &Self, reach: usize) -> Option<impl Fn(Vector2<i32>) -> f32 + Copy> {
        let is_alike = self.cell == earlier.cell && self.rows.len() == earlier.rows.len();
        is_alike.then_some(move |shift| self.mismatch(earlier, shift, reach))
    }

    /// Whether the middle of the picture has detail that `earlier` had too, `shift` pixels away. Noise has none, and
    /// captions and black borders lie further out.
    pub fn shares_detail(&self, earlier: &Self, shift: Vector2<f32>) -> bool {
        let shift = shift.component_div(&self.cell).map(|cells| cells.round() as i32);
        let along = |cells: usize| [5, 9, 13].map(|eighteenths| (cells * eighteenths / 18) as i32);
        let middles = along(self.rows.len()).into_iter().flat_map(|y| along(WIDTH).map(|x| Vector2::new(x, y)));
        middles.filter(|&middle| self.shares_patch(earlier, middle, shift)).nth(DETAILED_PATCHES - 1).is_some()
    }

    /// Whether there is detail around `place`, and `earlier` had the same there.
    pub fn repeats_at(&self, earlier: &Self, place: Pixel) -> bool {
        let middle = Vector2::new(place.x, place.y).component_div(&self.cell).map(|cells| cells as i32);
        self.shares_patch(earlier, middle, Vector2::zeros())
    }

    fn shares_patch(&self, earlier: &Self, middle: Vector2<i32>, shift: Vector2<i32>) -> bool {
        let around = |side: i32| -side / 2..side / 2;
        let cells = around(PATCH[1]).flat_map(|y| around(PATCH[0]).map(move |x| middle + Vector2::new(x, y)));
        let pairs = cells.filter_map(|cell| self.detail(cell).zip(earlier.detail(cell - shift)));
        let [mut count, mut common, mut energy] = [0.0; 3];
        for (now, before) in pairs {
            [count, common, energy] =
                [count + 1.0, common + now * before, energy + (now * now + before * before) / 2.0];
        }
        common > count * DETAIL * DETAIL && common > 0.5 * energy
    }

    fn detail(&self, cell: Vector2<i32>) -> Option<f32> {
        let level = |x: i32, y: i32| {
            let [x, y] = [cell.x + x, cell.y + y].map(|index| usize::try_from(index).ok());
            Some(f32::from(*self.rows.get(y?)?.get(x?)?))
        };
        let span = DETAIL_SPAN;
        Some(2.0 * level(0, 0)? - (level(-span, 0)? + level(span, 0)? + level(0, -span)? + level(0, span)?) / 2.0)
    }

    /// The mean absolute difference where the two overlap, or infinity if they overlap too little.
    fn mismatch(&self, earlier: &Self, shift: Vector2<i32>, reach: usize) -> f32 {
        let (across, down) = (shift.x.unsigned_abs() as usize, shift.y.unsigned_abs() as usize);
        if across > WIDTH / reach || down > self.rows.len() / reach {
            return f32::INFINITY;
        }
        let skip = |shift: i32| shift.max(0) as usize;
        let rows = self.rows[skip(shift.y)..].iter().zip(&earlier.rows[skip(-shift.y)..]);
        let row = |(now, before): (&[u8; WIDTH], &[u8; WIDTH])| -> u32 {
            now[skip(shift.x)..].iter().zip(&before[skip(-shift.x)..]).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
        };
        rows.map(row).sum::<u32>() as f32 / ((WIDTH - across) * (self.rows.len() - down)) as f32
    }
}

/// The cheapest shift downhill of any of the `starts`, and its cost.
pub(super) fn lowest(
    starts: impl Iterator<Item = Vector2<i32>>,
    cost: impl Fn(Vector2<i32>) -> f32 + Copy,
) -> Option<(Vector2<i32>, f32)> {
    starts.map(|start| descend(start, cost)).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Steps to the cheapest neighbour until there is none cheaper.
fn descend(start: Vector2<i32>, cost: impl Fn(Vector2<i32>) -> f32) -> (Vector2<i32>, f32) {
    let mut best = (start, cost(start));
    while best.1.is_finite() {
        let neighbours = [Vector2::x(), -Vector2::x(), Vector2::y(), -Vector2::y()].map(|step| best.0 + step);
        let next = neighbours
            .into_iter()
            .fold(best, |best, at| Some((at, cost(at))).filter(|it| it.1 < best.1).unwrap_or(best));
        if next.0 == best.0 {
            break;
        }
        best = next;
    }
    best
}
