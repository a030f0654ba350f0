//! COCO's JSON, with boxes and keypoints.
//!
//! The file lists images and annotations apart and in any order, so it is read twice for each batch of images.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::{Bounds, Pixel};
use serde::de::{DeserializeOwned, DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use super::files::{self, BATCH, Least};
use super::labels::{self, Kind};
use super::{Frame, Object, Sample, Samples};

/// Files that have been through a data frame write 7 as 7.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "Number")]
struct Whole(i128);

impl TryFrom<Number> for Whole {
    type Error = &'static str;

    fn try_from(number: Number) -> Result<Self, Self::Error> {
        let pointed = number.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i128);
        number.as_i128().or(pointed).map(Self).ok_or("expected a whole number")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(untagged, expecting = "an id: a whole number or a string")]
enum Id {
    Number(Whole),
    Text(String),
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(Whole(id)) => id.fmt(f),
            Self::Text(id) => id.fmt(f),
        }
    }
}

#[derive(Deserialize)]
struct Category {
    id: Id,
    name: String,
}

/// Sorts by its id.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Image {
    id: Id,
    file_name: String,
    width: Option<Whole>,
    height: Option<Whole>,
}

/// Its fields stay unchecked until its image is read, so that a broken one costs only that image.
#[derive(Deserialize)]
struct Annotation {
    image_id: Id,
    #[serde(default)]
    category_id: Value,
    #[serde(default)]
    bbox: Value,
    #[serde(default)]
    keypoints: Value,
}

#[derive(Debug)]
pub struct Coco {
    file: PathBuf,
    names: HashMap<Id, String>,
    /// Where the photos may be, likeliest first.
    folders: Vec<PathBuf>,
}

impl Coco {
    pub fn find(root: &Path, set: Option<&str>) -> Result<Option<Self>> {
        let folders = [Some(root.to_owned()), files::existing(root, "annotations"), set.map(|set| root.join(set))];
        let found = folders.iter().flatten().flat_map(|folder| files::with_extension(folder, &["json"]));
        let mut found: Vec<_> = found.filter(|file| looks_like_coco(file)).collect();
        let all = found.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ");
        if found.is_empty() {
            return Ok(None);
        }
        found.retain(|file| file.strip_prefix(root).is_ok_and(|f| f.to_string_lossy().contains(set.unwrap_or(""))));
        match &found[..] {
            [file] => Self::open(file).map(Some),
            _ => bail!("name one of its COCO files, by its path or with --set: {all}"),
        }
    }

    pub fn open(file: &Path) -> Result<Self> {
        let mut names = HashMap::new();
        each(file, "categories", |Category { id, name }| drop(names.insert(id, name.trim().to_owned())))?;
        let beside = std::path::absolute(file)?.with_file_name("");
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let split = stem.rsplit(['_', '-']).next().unwrap_or_default();
        let places = [split, &format!("images/{split}"), &format!("{split}2017"), "images", "data", ""];
        let folders = beside.ancestors().take(2).flat_map(|root| places.map(|place| files::existing(root, place)));
        Ok(Self { file: file.to_owned(), names, folders: folders.flatten().filter(|folder| folder.is_dir()).collect() })
    }

    pub fn samples(&self) -> Samples<'_> {
        let mut next = Some(None);
        let batches = std::iter::from_fn(move || {
            let (samples, last) = self.batch(next.take()?).unwrap_or_else(|error| (vec![Err(error)], None));
            next = last.map(Some);
            Some(samples)
        });
        Box::new(batches.flatten())
    }

    /// The samples whose ids follow `after` and, if more may remain, the last of those ids.
    fn batch(&self, after: Option<Id>) -> Result<(Vec<Result<Sample>>, Option<Id>)> {
        let is_new = |id: &Id| Some(id) > after.as_ref();
        let mut least = Least::new();
        each(&self.file, "images", |image: Image| {
            if is_new(&image.id) {
                least.offer(image);
            }
        })?;
        let images = least.sorted();
        let last = images.get(BATCH - 1).map(|image| image.id.clone());
        let mut objects = BTreeMap::<Id, Vec<Result<Object>>>::new();
        each(&self.file, "annotations", |annotation: Annotation| {
            let id = &annotation.image_id;
            if is_new(id) && last.as_ref().is_none_or(|last| id <= last) {
                objects.entry(id.clone()).or_default().push(self.object(&annotation));
            }
        })?;
        let named = |id: &Id| format!("{}, image {id}", self.file.display());
        let mut samples = Vec::new();
        for (index, image) in images.iter().enumerate() {
            let shared = index > 0 && images[index - 1].id == image.id;
            let sample = self.sample(image, objects.remove(&image.id).unwrap_or_default(), shared);
            samples.push(sample.with_context(|| named(&image.id)));
        }
        samples.extend(objects.keys().map(|id| bail!("{}: it has annotations but is not in `images`", named(id))));
        Ok((samples, last))
    }

    fn sample(&self, image: &Image, objects: Vec<Result<Object>>, shared_id: bool) -> Result<Sample> {
        ensure!(!shared_id, "two images have this id");
        let photo = files::locate(&self.folders, &image.file_name);
        let photo = photo.with_context(|| format!("its picture {} is missing", image.file_name))?;
        let frame = Frame::declared(image.width.map(|side| side.0 as f32), image.height.map(|side| side.0 as f32));
        Sample::new(photo, frame, objects.into_iter().collect::<Result<_>>()?)
    }

    fn object(&self, Annotation { category_id, bbox, keypoints, .. }: &Annotation) -> Result<Object> {
        let name = Id::deserialize(category_id).ok().and_then(|id| self.names.get(&id));
        let name = name.with_context(|| format!("category_id {category_id} is not in `categories`"))?;
        let [left, top, width, height] =
            <[f32; 4]>::deserialize(bbox).ok().with_context(|| format!("bbox is {bbox}, not [x, y, width, height]"))?;
        let points = Option::<Vec<f32>>::deserialize(keypoints).ok().map(Option::unwrap_or_default);
        let points = points.filter(|points| points.len().is_multiple_of(3));
        let points = points.context("keypoints are not triples of x, y and visibility")?;
        let keypoints = points.chunks(3).filter(|point| point[2] > 0.0).map(|point| Pixel::new(point[0], point[1]));
        let bounds = Bounds { left, top, right: left + width, bottom: top + height };
        Ok(Object { keypoints: keypoints.collect(), ..Object::new(name, Some(bounds)) })
    }
}

/// An empty file that is named as an export is may have been COCO, so it is left to be reported.
fn looks_like_coco(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_export =
        ["coco", "instances", "annotation", "result", "train", "val"].iter().any(|word| name.contains(word));
    is_export && file.metadata().is_ok_and(|file| file.len() == 0) || labels::kind(file) == Some(Kind::Coco)
}

/// Hands over each item of the file's top-level list `key`, and keeps none.
fn each<T: DeserializeOwned>(file: &Path, key: &'static str, take: impl FnMut(T)) -> Result<()> {
    let read = || {
        let mut reader = BufReader::new(File::open(file)?);
        let mark = "\u{feff}".as_bytes();
        if reader.fill_buf()?.starts_with(mark) {
            reader.consume(mark.len());
        }
        let mut list = List { key, take, item: PhantomData };
        anyhow::Ok(serde_json::Deserializer::from_reader(reader).deserialize_map(&mut list)?)
    };
    read().with_context(|| format!("cannot read {} as COCO JSON in UTF-8", file.display()))
}

/// Visits the top-level object, and then the list in it.
struct List<T, F> {
    key: &'static str,
    take: F,
    item: PhantomData<T>,
}

impl<'de, T: DeserializeOwned, F: FnMut(T)> Visitor<'de> for &mut List<T, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with a list `{}`", self.key)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut found = false;
        while let Some(key) = map.next_key::<String>()? {
            if key == self.key {
                map.next_value_seed(&mut *self)?;
                found = true;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        if found { Ok(()) } else { Err(A::Error::missing_field(self.key)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.take)(item);
        }
        Ok(())
    }
}

impl<'de, T: DeserializeOwned, F: FnMut(T)> DeserializeSeed<'de> for &mut List<T, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}
