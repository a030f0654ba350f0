//! Where the objects are shown. Lengths are in pixels of the canvas.

use fovea_core::geometry::Pixel;
use image::Rgb;
use rand::{Rng, RngExt};

/// The sides of the canvas, and of an object's square on it.
pub const CANVAS: u32 = 224;
pub const OBJECT: u32 = 40;
pub const BLANK: Rgb<u8> = Rgb([255; 3]);

/// How far jitter moves an object, along each axis and to each side.
const JITTER: u32 = 20;

/// The largest displacement, and the step up to it, which meets each one that people were tested at.
pub(super) const FARTHEST: u32 = 160;
pub(super) const STEP: u32 = 8;

/// The grid's places along each side, and the distance between them.
pub(super) const GRID: usize = 19;
const PITCH: u32 = 10;
const MARGIN: u32 = (CANVAS - OBJECT - PITCH * (GRID as u32 - 1)) / 2;

/// The row and the column of the trained place: the leftmost from which jitter stays on the canvas.
pub(super) const TRAINED_CELL: (usize, usize) = (GRID / 2, 2);

/// The top left corner of an object's square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub left: u32,
    pub top: u32,
}

impl Place {
    pub const TRAINED: Self = Self::on_grid(TRAINED_CELL);

    const fn on_grid((row, column): (usize, usize)) -> Self {
        Self { left: MARGIN + PITCH * column as u32, top: MARGIN + PITCH * row as u32 }
    }

    /// A place near the trained one.
    pub fn jittered(random: &mut impl Rng) -> Self {
        let mut near = |middle: u32| random.random_range(middle - JITTER..=middle + JITTER);
        Self { left: near(Self::TRAINED.left), top: near(Self::TRAINED.top) }
    }

    /// Each displacement to the right of the trained place, and then the grid, row by row.
    pub fn tested() -> Vec<Self> {
        let displaced = displacements().map(|by| Self { left: Self::TRAINED.left + by, ..Self::TRAINED });
        displaced.chain(ndarray::indices((GRID, GRID)).into_iter().map(Self::on_grid)).collect()
    }

    pub(super) fn centre(self) -> Pixel {
        Pixel::new((self.left + OBJECT / 2) as f32, (self.top + OBJECT / 2) as f32)
    }
}

pub(super) fn displacements() -> impl Iterator<Item = u32> {
    (0..=FARTHEST).step_by(STEP as usize)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    #[test]
    fn every_object_is_wholly_on_the_canvas_and_jitter_reaches_twenty_pixels() {
        let (tested, mut random) = (Place::tested(), StdRng::seed_from_u64(0));
        let jittered: Vec<_> = (0..1000).map(|_| Place::jittered(&mut random)).collect();
        assert!(tested.iter().chain(&jittered).all(|place| place.left.max(place.top) + OBJECT <= CANVAS));
        assert_eq!((tested.len(), tested[0], tested[20].left), (21 + 361, Place::TRAINED, Place::TRAINED.left + 160));
        assert_eq!(tested[21 + 180].centre(), Pixel::new(112.0, 112.0));
        assert_eq!(jittered.iter().map(|place| place.top.abs_diff(Place::TRAINED.top)).max(), Some(20));
    }
}
