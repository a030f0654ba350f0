//! The photos that the robot's model and the verifier learn from, and what their data sets say of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Size};
use fovea_lab::dataset::{Dataset, Object, Sample};
use fovea_lab::eval::Coverage;
use fovea_net::Metadata;
use fovea_track::target::Target;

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
pub type Maps = u32;

/// The maps of any animal, and of people.
pub const ANIMAL: i64 = 0;
pub const PERSON: i64 = 1;

/// About 200 bytes. The pixels and the labels stay on disk.
pub struct Photo {
    pub path: PathBuf,
    #[cfg_attr(not(feature = "libtorch"), expect(dead_code))]
    pub size: Size,
    /// A cluttered scene rather than a portrait.
    pub scene: bool,
    /// What its set calls the whole of it, and the maps that this is a kind of.
    pub label: Option<(String, Maps)>,
    /// The maps for which its set has boxes, so that what lies outside `boxes` is known not to be theirs.
    pub boxed: Maps,
    pub boxes: Vec<(Maps, Bounds)>,
}

impl Photo {
    /// Whether it shows an animal, where its class says.
    pub fn has_animal(&self) -> Option<bool> {
        self.label.as_ref().map(|(_, maps)| maps >> ANIMAL & 1 == 1)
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
        let label = objects.first().filter(|_| !boxed).map(|object| (object.name.clone(), self.maps(object)));
        Photo { path, size, scene, label, boxed: if boxed { Maps::MAX } else { 0 }, boxes }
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
