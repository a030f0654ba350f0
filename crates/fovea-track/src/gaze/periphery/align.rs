//! Lays the background of an earlier frame over the present one.

use nalgebra::Vector2;
use ndarray::Array2;

use super::background::Background;
use super::grid::Grid;
use crate::gaze::View;
use crate::gaze::flow::lowest;

/// The cells from one exactly projected point to the next. Those between are interpolated.
const MESH: usize = 16;

/// A picture that has moved by fewer cells is still.
const STILL: f32 = 0.15;

/// The most cells by which a pose may be wrong.
const REACH: i32 = 8;

/// For each point of the mesh, the cells from it to where its direction was. Not a number where the lens cannot say.
struct Mesh(Array2<Vector2<f32>>);

impl Mesh {
    fn new(grid: Grid, earlier: &View, now: &View) -> Self {
        Self(Array2::from_shape_fn((grid.rows / MESH + 2, grid.columns / MESH + 2), |(row, column)| {
            let at = Vector2::new(column * MESH, row * MESH).cast();
            earlier.pixel(now.direction(grid.place(at))).map_or(Vector2::repeat(f32::NAN), |then| grid.at(then) - at)
        }))
    }

    fn is_still(&self) -> bool {
        self.0.iter().all(|shift| shift.norm() < STILL)
    }

    fn source(&self, (row, column): (usize, usize)) -> Vector2<f32> {
        let [down, across] = [row, column].map(|at| (at % MESH) as f32 / MESH as f32);
        let along = |row: usize| self.0[(row, column / MESH)].lerp(&self.0[(row, column / MESH + 1)], across);
        Vector2::new(column, row).cast() + along(row / MESH).lerp(&along(row / MESH + 1), down)
    }
}

/// Returns whether the picture has moved. The views of each frame are fixed to the base, and to the scene.
pub(super) fn align(
    background: &mut Background,
    levels: &Array2<f32>,
    grid: Grid,
    earlier: [View; 2],
    now: [View; 2],
) -> bool {
    let [by_head, by_scene] = [0, 1].map(|index| Mesh::new(grid, &earlier[index], &now[index]));
    if by_head.is_still() && by_scene.is_still() {
        return false;
    }
    // A large thing that moves can pass for the scene, so the head's word alone is tried too.
    let fits = [&by_head, &by_scene].map(|mesh| {
        let probes =
            (0..grid.rows).step_by(3).flat_map(|row| (row % 5..grid.columns).step_by(5).map(move |x| (row, x)));
        let probes: Vec<_> = probes.map(|cell| (mesh.source(cell), levels[cell])).collect();
        let cost = |shift: Vector2<i32>| match shift.amax() > REACH {
            true => f32::INFINITY,
            false => background.mismatch(probes.iter().map(|&(source, level)| (source + shift.cast(), level))),
        };
        (mesh, lowest([Vector2::zeros()].into_iter(), cost).unwrap_or_default())
    });
    let [head @ (_, (_, head_cost)), scene @ (_, (_, scene_cost))] = fits;
    let (mesh, (shift, _)) = if head_cost <= scene_cost { head } else { scene };
    let has_moved = !mesh.is_still() || shift != Vector2::zeros();
    if has_moved {
        background.resample(|cell| mesh.source(cell) + shift.cast());
    }
    has_moved
}
