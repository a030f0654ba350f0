//! A photo's boxes, on the grid of DINOv2's patches.

use fovea_core::geometry::Bounds;
use ndarray::Array3;
use tch::Tensor;

use super::dino::PATCHES;
use super::labels::MAPS;
use super::tensors::tensor;
use crate::photos::Photo;

/// What boxes say of each (map, row, column) of a photo's patches.
pub struct Boxed {
    /// The patches that an object may cover: all of them, for a map with no boxes in the set.
    pub outer: Tensor,
    /// Those that it surely covers.
    pub core: Tensor,
}

impl Photo {
    pub fn is_boxed(&self) -> bool {
        self.boxed != 0
    }

    pub fn boxed(&self) -> Boxed {
        let unknown: Vec<_> = (0..MAPS).map(|map| f32::from(self.boxed >> map & 1 == 0)).collect();
        Boxed {
            outer: self.patches(1.0, 0.7) + Tensor::from_slice(&unknown).view([MAPS, 1, 1]),
            core: self.patches(0.35, 0.5),
        }
    }

    /// Marks the patches inside each box, after scaling it about its centre and adding a margin in patches.
    fn patches(&self, scale: f32, margin: f32) -> Tensor {
        let within = |patch: usize, from: f32, to: f32, side: u32| {
            let [from, to] = [from, to].map(|edge| edge / side as f32 * PATCHES as f32);
            (patch as f32 + 0.5 - (from + to) / 2.0).abs() <= scale * (to - from) / 2.0 + margin
        };
        let marks = Array3::from_shape_fn([MAPS, PATCHES, PATCHES].map(|side| side as usize), |(map, row, column)| {
            f32::from(self.boxes.iter().any(|&(maps, Bounds { left, top, right, bottom })| {
                maps >> map & 1 == 1
                    && within(column, left, right, self.size.width)
                    && within(row, top, bottom, self.size.height)
            }))
        });
        tensor(marks.view().into_dyn())
    }
}
