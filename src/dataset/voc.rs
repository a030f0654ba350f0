//! An XML file for each photo: PASCAL VOC, ImageNet's boxes, and what labelImg writes.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use roxmltree::{Document, Node};

use super::{Frame, Object, Sample, Samples, files, folders};
use crate::geometry::Bounds;
use crate::photo;

const LISTS: &str = "ImageSets/Main";
const IMAGENET: (&str, &str) = ("Annotations/CLS-LOC", "Data/CLS-LOC");

/// Where a set may keep its annotations and its photos.
const FOLDERS: [(&str, &str); 4] =
    [("Annotations", "JPEGImages"), ("annotations", "images"), ("Annotations", "Images"), ("", "")];

#[derive(Debug)]
pub struct Voc {
    annotations: PathBuf,
    photos: PathBuf,
    list: Option<PathBuf>,
}

fn is_xml(path: &Path) -> bool {
    files::extension(path) == "xml"
}

impl Voc {
    pub fn find(root: &Path, set: Option<&str>) -> Result<Option<Self>> {
        let under = |root: &Path, (annotations, photos): (&str, &str)| Self {
            annotations: root.join(annotations),
            photos: root.join(photos),
            list: None,
        };
        if root.join(IMAGENET.0).is_dir() {
            let set = set.context("ImageNet has several sets: choose one with --set train or --set val")?;
            return under(root, IMAGENET).split(set).map(Some);
        }
        let has_lists = root.join(LISTS).is_dir();
        let annotated = |voc: &Self| {
            let flat = voc.annotations == voc.photos;
            let folder = set.filter(|_| flat && !has_lists).map_or(voc.annotations.clone(), |set| root.join(set));
            let any_below = || files::walk(&folder, is_xml).flatten().next().is_some();
            voc.photos.is_dir() && if flat { files::with_extension(&folder, &["xml"]).count() > 0 } else { any_below() }
        };
        let Some(voc) = FOLDERS.into_iter().map(|folders| under(root, folders)).find(annotated) else {
            return Ok(None);
        };
        match set {
            None => Ok(Some(voc)),
            Some(set) if has_lists => Ok(Some(Self { list: Some(list(root, set)?), ..voc })),
            Some(set) => voc.split(set).map(Some),
        }
    }

    /// The set that a file in `ImageSets/Main` lists.
    pub fn listed(list: &Path) -> Result<Self> {
        let list = std::path::absolute(list)?;
        let voc = list.ancestors().skip(1).take(3).find_map(|root| Self::find(root, None).ok()?);
        let voc = voc.context("a list of photos belongs in ImageSets/Main, beside Annotations and JPEGImages")?;
        Ok(Self { list: Some(list), ..voc })
    }

    fn split(self, set: &str) -> Result<Self> {
        let (annotations, photos) = (self.annotations.join(set), self.photos.join(set));
        ensure!(annotations.is_dir() && photos.is_dir(), "it has no set {set:?}, as a list in {LISTS} or as a folder");
        Ok(Self { annotations, photos, list: None })
    }

    pub fn samples(&self) -> Samples<'_> {
        if let Some(list) = &self.list {
            return self.listed_samples(list);
        }
        let annotated = files::walk(&self.annotations, is_xml).map(|annotation| self.read(&annotation?));
        let others = files::walk(&self.photos, photo::is_picture)
            .filter(|photo| !photo.as_ref().is_ok_and(|photo| self.is_annotated(photo)))
            .map(|photo| self.unannotated(photo?));
        Box::new(annotated.chain(others))
    }

    fn listed_samples<'a>(&'a self, list: &'a Path) -> Samples<'a> {
        let failed = move || format!("cannot read {}", list.display());
        let lines = match File::open(list).with_context(failed) {
            Ok(file) => BufReader::new(file).split(b'\n'),
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        Box::new(lines.filter_map(move |line| {
            let line = match line.with_context(failed) {
                Ok(line) => String::from_utf8_lossy(&line).into_owned(),
                Err(error) => return Some(Err(error)),
            };
            // A class's own list follows each name with 1, 0 or -1.
            let line = line.trim_start_matches('\u{feff}').trim();
            let flagged = line.rsplit_once(char::is_whitespace).filter(|(_, flag)| ["1", "0", "-1"].contains(flag));
            let name = flagged.map_or(line, |(name, _)| name.trim_end());
            (!name.is_empty()).then(|| self.read(&self.annotations.join(format!("{name}.xml"))))
        }))
    }

    /// ImageNet's validation photos are often sorted into class folders while their annotations are not.
    fn is_annotated(&self, photo: &Path) -> bool {
        let places = [photo.strip_prefix(&self.photos).ok(), photo.file_name().map(Path::new)];
        places.into_iter().flatten().any(|place| files::beside(&self.annotations.join(place), &["xml"]).is_some())
    }

    /// Over half of ImageNet's training photos have a class folder and no box.
    fn unannotated(&self, photo: PathBuf) -> Result<Sample> {
        ensure!(files::class_folder(&self.photos, &photo).is_some(), "{} has no annotation", photo.display());
        folders::labelled_by_folder(&self.photos, photo)
    }

    fn read(&self, annotation: &Path) -> Result<Sample> {
        let read = || {
            let (frame, objects) = parse(&files::text(annotation)?)?;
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

fn child<'a>(node: Node<'a, 'a>, tag: &str) -> Result<Node<'a, 'a>> {
    let line = || node.document().text_pos_at(node.range().start).row;
    let found = node.children().find(|child| child.has_tag_name(tag));
    found.with_context(|| format!("<{}> on line {} has no <{tag}>", node.tag_name().name(), line()))
}

fn number(node: Node, tag: &str) -> Result<f32> {
    let text = child(node, tag)?.text().unwrap_or_default().trim();
    text.parse().with_context(|| format!("<{tag}> is {text:?}, not a number"))
}

fn parse(xml: &str) -> Result<(Frame, Vec<Object>)> {
    let document = Document::parse(xml.trim_start()).context("it is not well-formed XML")?;
    let root = document.root_element();
    ensure!(root.has_tag_name("annotation"), "it holds <{}>, not a VOC <annotation>", root.tag_name().name());
    let side = |tag| number(child(root, "size").ok()?, tag).ok();
    let objects = root.children().filter(|node| node.has_tag_name("object")).map(object);
    Ok((Frame::declared(side("width"), side("height")), objects.collect::<Result<_>>()?))
}

/// VOC numbers pixels from 1, and a box includes its last pixel.
fn object(node: Node) -> Result<Object> {
    let name = child(node, "name")?.text().unwrap_or_default().trim();
    ensure!(!name.is_empty(), "an <object> has an empty <name>");
    let corner = |tag| number(child(node, "bndbox")?, tag);
    let (left, top) = (corner("xmin")? - 1.0, corner("ymin")? - 1.0);
    Ok(Object::new(name, Some(Bounds { left, top, right: corner("xmax")?, bottom: corner("ymax")? })))
}
