//! A file of labels for each photo: PASCAL VOC, ImageNet's boxes, and what labelImg and LabelMe write.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fovea_io::photo;

use super::labels::{self, Kind};
use super::{Frame, Object, Sample, Samples, files, folders, labelme, voc};

const LISTS: &str = "ImageSets/Main";
const IMAGENET: (&str, &str) = ("Annotations/CLS-LOC", "Data/CLS-LOC");

type Parse = fn(&str) -> Result<(Frame, Vec<Object>)>;

#[derive(Clone, Copy, Debug)]
struct Format {
    extension: &'static str,
    is_one: fn(&Path) -> bool,
    parse: Parse,
}

const VOC: Format = Format { extension: "xml", is_one: |path| files::extension(path) == "xml", parse: voc::parse };
const LABELME: Format =
    Format { extension: "json", is_one: |path| files::extension(path) == "json", parse: labelme::parse };

#[derive(Debug)]
pub struct PerPhoto {
    format: Format,
    annotations: PathBuf,
    photos: PathBuf,
    /// The names of the photos, where a list picks them.
    list: Option<Vec<String>>,
}

impl PerPhoto {
    /// A set in VOC's or ImageNet's own folders, or with its XML files among its photos.
    pub fn find(root: &Path, set: Option<&str>) -> Result<Option<Self>> {
        let under = |(annotations, photos)| {
            let (annotations, photos) = (files::existing(root, annotations)?, files::existing(root, photos)?);
            Some(Self { format: VOC, annotations, photos, list: None })
        };
        if let Some(imagenet) = under(IMAGENET) {
            let set = set.context("ImageNet has several sets: choose one with --set train or --set val")?;
            return imagenet.split(set).map(Some);
        }
        let has_lists = root.join(LISTS).is_dir();
        let apart = ["JPEGImages", "images"].into_iter().filter_map(|photos| under(("Annotations", photos)));
        let mut apart = apart.filter(|voc| files::walk(&voc.annotations, VOC.is_one).flatten().next().is_some());
        let flat = || {
            let folder = set.filter(|_| !has_lists).map_or_else(|| root.to_owned(), |set| root.join(set));
            let mut xml = files::with_extension(&folder, &["xml"]);
            under(("", "")).filter(|_| xml.any(|file| labels::kind(&file) == Some(Kind::Voc)))
        };
        let Some(voc) = apart.next().or_else(flat) else { return Ok(None) };
        match set {
            None => Ok(Some(voc)),
            Some(set) if has_lists => Ok(Some(Self { list: Some(files::list(&list(root, set)?)?), ..voc })),
            Some(set) => voc.split(set).map(Some),
        }
    }

    /// The set that a file in `ImageSets/Main` lists.
    pub fn listed(list: &Path) -> Result<Option<Self>> {
        let list = std::path::absolute(list)?;
        let voc = list.ancestors().skip(1).take(3).find_map(|root| Self::find(root, None).ok()?);
        voc.map(|voc| Ok(Self { list: Some(files::list(&list)?), ..voc })).transpose()
    }

    /// A set in folders of any names, which follow from where the file `first` and its photo lie under `root`.
    pub fn around(root: &Path, first: &Path, kind: Kind) -> Result<Self> {
        let photo = files::photo_named_as(root, first);
        let photo = photo.with_context(|| format!("{} holds {kind}, but no photo has its name", first.display()))?;
        let mut pairs = first.ancestors().zip(photo.ancestors()).skip(1);
        let pair = pairs.find(|&(a, b)| a == root || b == root || a.file_name() != b.file_name());
        let (annotations, photos) = pair.unwrap_or((root, root));
        if let Some((other, _)) = labels::under(root).find(|(file, its)| *its == kind && !file.starts_with(annotations))
        {
            bail!("it has {kind} both in {} and at {}: choose with --set", annotations.display(), other.display());
        }
        let format = if kind == Kind::LabelMe { LABELME } else { VOC };
        Ok(Self { format, annotations: annotations.to_owned(), photos: photos.to_owned(), list: None })
    }

    fn split(self, set: &str) -> Result<Self> {
        let (annotations, photos) = (self.annotations.join(set), self.photos.join(set));
        ensure!(annotations.is_dir() && photos.is_dir(), "it has no set {set:?}, as a list in {LISTS} or as a folder");
        Ok(Self { annotations, photos, ..self })
    }

    pub fn samples(&self) -> Samples<'_> {
        if let Some(list) = &self.list {
            return Box::new(list.iter().map(|line| self.listed_sample(line)));
        }
        let annotations = files::walk(&self.annotations, self.format.is_one);
        let annotated = annotations
            .filter(|file| !file.as_ref().is_ok_and(|file| self.is_unrelated(file)))
            .map(|annotation| self.read(&annotation?));
        let others = files::walk(&self.photos, photo::is_picture)
            .filter(|photo| !photo.as_ref().is_ok_and(|photo| self.is_annotated(photo)))
            .map(|photo| self.unannotated(photo?));
        Box::new(annotated.chain(others))
    }

    /// A class's own list follows each name with 1, 0 or -1.
    fn listed_sample(&self, line: &str) -> Result<Sample> {
        let flagged = line.rsplit_once(char::is_whitespace).filter(|(_, flag)| ["1", "0", "-1"].contains(flag));
        let name = flagged.map_or(line, |(name, _)| name.trim_end());
        self.read(&self.annotations.join(format!("{name}.{}", self.format.extension)))
    }

    /// Among the photos there may be XML or JSON that is about none of them.
    fn is_unrelated(&self, file: &Path) -> bool {
        self.annotations == self.photos && files::photo_beside(file).is_none() && labels::kind(file).is_none()
    }

    /// ImageNet's validation photos are often sorted into class folders while their annotations are not.
    fn is_annotated(&self, photo: &Path) -> bool {
        let places = [photo.strip_prefix(&self.photos).ok(), photo.file_name().map(Path::new)];
        let annotation = |place| files::beside(&self.annotations.join(place), &[self.format.extension]);
        places.into_iter().flatten().any(|place| annotation(place).is_some())
    }

    /// Over half of ImageNet's training photos have a class folder and no box.
    fn unannotated(&self, photo: PathBuf) -> Result<Sample> {
        ensure!(files::class_folder(&self.photos, &photo).is_some(), "{} has no annotation", photo.display());
        folders::labelled_by_folder(&self.photos, photo)
    }

    fn read(&self, annotation: &Path) -> Result<Sample> {
        let read = || {
            let (frame, objects) = (self.format.parse)(&files::text(annotation)?)?;
            let place = annotation.strip_prefix(&self.annotations)?;
            let class_folders = objects.first().map(|object| self.photos.join(&object.name));
            let photo = [self.photos.clone()].into_iter().chain(class_folders);
            let photo = photo.filter_map(|folder| files::photo_beside(&folder.join(place))).next();
            let missing = || format!("its picture is missing from {}", self.photos.display());
            Sample::new(photo.with_context(missing)?, frame, objects)
        };
        read().with_context(|| annotation.display().to_string())
    }
}

fn list(root: &Path, set: &str) -> Result<PathBuf> {
    let lists = root.join(LISTS);
    let list = lists.join(format!("{}.txt", set.trim_end_matches(".txt")));
    if !list.is_file() {
        let stem = |path: PathBuf| Some(path.file_stem()?.to_string_lossy().into_owned());
        let known: Vec<_> = files::with_extension(&lists, &["txt"]).filter_map(stem).collect();
        bail!("it has no set {set:?}; {LISTS} lists {}", known.join(", "));
    }
    Ok(list)
}
