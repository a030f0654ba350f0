//! The photos that the robot's model learns from, and what their data sets say of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Size};
use fovea_lab::dataset::{Dataset, Object, Sample};
use fovea_lab::eval::Coverage;
use fovea_net::Metadata;
use fovea_track::target::Target;
use ndarray::Array3;
use tch::Tensor;

use super::dino::PATCHES;
use super::labels::{ANIMAL, MAPS};
use super::tensors::tensor;
use crate::import;

#[derive(clap::Args)]
pub struct Options {
    /// Data sets of cluttered scenes, with or without boxes. A set with boxes must box every object of those kinds
    #[arg(value_name = "DATASET", required_unless_present = "portraits")]
    scenes: Vec<PathBuf>,
    /// A data set of photos that each show one thing, such as ImageNet. Its boxes are not used
    #[arg(long, value_name = "DATASET")]
    portraits: Vec<PathBuf>,
    /// The part of each data set to use: a VOC list, or a split such as train
    #[arg(long)]
    set: Option<String>,
    /// Names in the data that are animals, though WordNet's table lacks them
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub animals: Vec<String>,
}

/// A bit for each map.
type Maps = u32;

/// About 200 bytes. The pixels and the labels stay on disk.
pub struct Photo {
    pub path: PathBuf,
    pub size: Size,
    /// A cluttered scene rather than a portrait.
    pub scene: bool,
    /// Whether it shows an animal, where its class says.
    pub animal: Option<bool>,
    /// The maps for which its set has boxes, so that what lies outside `boxes` is known not to be theirs.
    boxed: Maps,
    boxes: Vec<(Maps, Bounds)>,
}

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

/// Which maps a data set's names belong to.
struct Names<'a> {
    targets: Vec<Target>,
    animals: &'a [String],
    seen: BTreeMap<String, Maps>,
}

impl Names<'_> {
    fn maps(&mut self, Object { name, .. }: &Object) -> Maps {
        *self.seen.entry(name.clone()).or_insert_with(|| {
            let animal = self.animals.iter().any(|animal| animal.eq_ignore_ascii_case(name));
            let covering = (0..).zip(&self.targets).map(|(map, target)| Maps::from(target.covers(name)) << map);
            covering.fold(Maps::from(animal) << ANIMAL, |maps, map| maps | map)
        })
    }

    fn photo(&mut self, Sample { photo: path, size, objects }: Sample, scene: bool) -> Photo {
        let boxed = scene && objects.iter().all(|object| object.bounds.is_some());
        let boxes =
            objects.iter().filter(|_| boxed).filter_map(|object| Some((self.maps(object), object.bounds?))).collect();
        let animal = objects.first().filter(|_| !boxed).map(|object| self.maps(object) >> ANIMAL & 1 == 1);
        Photo { path, size, scene, animal, boxed: if boxed { Maps::MAX } else { 0 }, boxes }
    }
}

impl Options {
    /// Each faulty photo is named, and counted in `coverage`.
    pub fn index(&self, coverage: &mut Coverage) -> Result<Vec<Photo>> {
        let model = Metadata { maps: import::maps(), ..Metadata::default() };
        let targets = model.maps.iter().map(|map| Target::resolve(map, &model)).collect::<Result<_>>()?;
        let mut names = Names { targets, animals: &self.animals, seen: BTreeMap::new() };
        let mut photos = Vec::new();
        for (sets, scene) in [(&self.scenes, true), (&self.portraits, false)] {
            for path in sets {
                photos.extend(self.read(path, scene, &mut names, coverage)?);
            }
        }
        ensure!(!photos.is_empty(), "no photo can be trained on ({} are faulty)", coverage.faulty);
        Ok(photos)
    }

    fn read(&self, path: &Path, scene: bool, names: &mut Names, coverage: &mut Coverage) -> Result<Vec<Photo>> {
        let (mut photos, mut background) = (Vec::new(), BTreeSet::new());
        for sample in Dataset::open(path, self.set.as_deref())?.samples() {
            let Ok(sample) = sample.inspect_err(|error| coverage.fault(error)) else { continue };
            let unmapped =
                sample.objects.iter().filter(|object| scene && object.bounds.is_some() && names.maps(object) == 0);
            background.extend(unmapped.map(|object| object.name.clone()));
            photos.push(names.photo(sample, scene));
        }
        let boxed = photos.iter().flat_map(|photo| &photo.boxes).fold(0, |all, (maps, _)| all | maps);
        photos.iter_mut().for_each(|photo| photo.boxed &= boxed);
        if !background.is_empty() {
            let background = Vec::from_iter(background).join(", ");
            ensure!(
                boxed != 0,
                "no box in {} is of a map's kind; name the animals among {background} with --animals",
                path.display()
            );
            log::warn!("{}: these count as background, unless --animals names them: {background}", path.display());
        }
        Ok(photos)
    }
}
