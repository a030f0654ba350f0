//! The crops that the heads learn from, and the files that keep them between runs.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use fovea_core::geometry::{Bounds, Pixel};
use fovea_net::verifier::EMBEDDING;
use half::f16;
use ndarray::Array1;
use sha2::{Digest, Sha256};

use crate::files;
use crate::photos::Maps;

pub const EXTENSION: &str = "bin";

/// What is in the middle of a crop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Truth {
    /// The maps for which it is known, and those of them that it is a kind of.
    pub known: Maps,
    pub present: Maps,
    pub class: Option<u16>,
    /// The side that the scene's top is at: see [`TURNS`](fovea_net::verifier::TURNS).
    pub turn: Option<u16>,
}

impl Truth {
    /// A place in a box's corner, or also in a smaller box such as a rider's, may or may not be on the boxed thing.
    pub fn in_boxes(boxed: Maps, boxes: &[(Maps, Bounds)], at: Pixel) -> Self {
        let around = boxes.iter().filter(|(_, bounds)| bounds.contains(at));
        let possible = around.clone().fold(0, |all, (maps, _)| all | maps);
        let is_inner = |&&(_, bounds): &&(Maps, Bounds)| {
            let Pixel { x, y } = bounds.centre();
            ((at.x - x) / bounds.width()).hypot((at.y - y) / bounds.height()) < 0.48
        };
        let smallest = around.min_by(|a, b| a.1.area().total_cmp(&b.1.area()));
        let present = smallest.filter(is_inner).map_or(0, |&(maps, _)| maps);
        Self { known: boxed & (present | !possible), present, ..Self::default() }
    }
}

/// Stands for a class or a turn that is not known.
const NONE: u16 = u16::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Example {
    embedding: [[f16; 128]; EMBEDDING / 128],
    known: Maps,
    present: Maps,
    class: u16,
    turn: u16,
}

impl Example {
    pub fn new(embedding: &Array1<f32>, Truth { known, present, class, turn }: Truth) -> Self {
        let [class, turn] = [class, turn].map(|it| it.unwrap_or(NONE));
        let mut example = Self { known, present, class, turn, ..Self::zeroed() };
        let halves = example.embedding.as_flattened_mut().iter_mut();
        halves.zip(embedding).for_each(|(half, &value)| *half = f16::from_f32(value));
        example
    }

    pub fn embedding(&self) -> Array1<f32> {
        half::slice::HalfFloatSliceExt::to_f32_vec(self.embedding.as_flattened()).into()
    }

    pub fn truth(&self) -> Truth {
        let [class, turn] = [self.class, self.turn].map(|it| Some(it).filter(|&it| it != NONE));
        Truth { known: self.known, present: self.present, class, turn }
    }
}

pub fn save(path: &Path, examples: &[Example]) -> Result<()> {
    files::write(path, bytemuck::cast_slice(examples))
}

/// All that a folder's files have, each once.
pub fn load(folder: &Path) -> Result<Vec<Example>> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    paths.sort();
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let bytes = files::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(bytes.len().is_multiple_of(size_of::<Example>()), "{} is damaged; delete it", path.display());
        let fresh = bytes.chunks(size_of::<Example>()).filter(|bytes| seen.insert(Sha256::digest(bytes)));
        all.extend(fresh.map(bytemuck::pod_read_unaligned::<Example>));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rider_says_nothing_of_the_horse_and_a_corner_nothing_at_all() {
        let (horse, person) = (0b001, 0b010);
        let boxes = [(horse, [0.0, 0.0, 100.0, 100.0].into()), (person, [40.0, 0.0, 60.0, 50.0].into())];
        let truth = |x, y| Some(Truth::in_boxes(0b111, &boxes, Pixel::new(x, y))).map(|it| (it.known, it.present));
        assert_eq!(truth(50.0, 75.0), Some((0b111, horse)));
        assert_eq!(truth(50.0, 25.0), Some((0b110, person)));
        assert_eq!(truth(2.0, 98.0), Some((0b110, 0)));
        assert_eq!(truth(150.0, 50.0), Some((0b111, 0)));
    }
}
