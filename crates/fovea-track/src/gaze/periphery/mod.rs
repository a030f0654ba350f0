//! Finds what moves, on a small grey copy of the frame, with the head's own turning and changes of light taken out.

mod align;
mod background;
mod grid;
mod movers;
#[cfg(test)]
mod tests;

use fovea_core::geometry::{Bounds, Time};
use fovea_core::picture::Picture;
use ndarray::Array2;

use self::background::Background;
use self::grid::Grid;
pub(super) use self::movers::Mover;
use self::movers::Movers;
use super::View;

/// The least seconds from one look to the next, and the most after which the last one is still of use.
const PERIOD: (f64, f64) = (0.06, 3.0);

/// A box is stirring if this share of it has changed.
const STIRRING: f32 = 0.06;

#[derive(Clone, Debug, Default)]
pub(super) struct Periphery {
    last: Option<Look>,
    pub movers: Movers,
}

#[derive(Clone, Debug)]
struct Look {
    time: Time,
    grid: Grid,
    /// With directions fixed to the base, and to the scene.
    views: [View; 2],
    background: Background,
    changed: Array2<bool>,
}

impl Periphery {
    /// `views` have their directions fixed to the base, and to the scene.
    pub fn step(&mut self, picture: &Picture, views: [View; 2], time: Time) {
        if self.last.as_ref().is_some_and(|last| (0.0..PERIOD.0).contains(&(time - last.time))) {
            return;
        }
        let grid = Grid::new(picture.size());
        let levels = grid.levels(picture);
        let last = self.last.take().filter(|last| last.grid == grid && (0.0..PERIOD.1).contains(&(time - last.time)));
        let (background, changed) = match last {
            None => (Background::new(&levels), Array2::default(levels.dim())),
            Some(Look { time: then, views: earlier, mut background, .. }) => {
                let has_turned = align::align(&mut background, &levels, grid, earlier, views);
                let changed = background.update(&levels, (time - then) as f32, has_turned);
                (background, changed)
            }
        };
        self.movers.step(&grid.patches(&changed), &views[1], time);
        self.last = Some(Look { time, grid, views, background, changed });
    }

    /// Whether what is in a box has just changed.
    pub fn is_stirring(&self, bounds: Bounds) -> bool {
        self.last.as_ref().is_some_and(|Look { grid, changed, .. }| {
            let cells = grid.within(changed, bounds);
            cells.iter().filter(|&&has_changed| has_changed).count() as f32 > STIRRING * cells.len() as f32
        })
    }
}
