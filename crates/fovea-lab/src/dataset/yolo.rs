//! Ultralytics' layout: `images`, a text file for each in `labels`, and the class names in a `.yaml` or `classes.txt`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fovea_core::geometry::{Bounds, Pixel};
use fovea_io::photo;

use super::description::{Description, NAME_LISTS};
use super::labels::{self, Kind};
use super::{Frame, Object, Sample, Samples, files};

const NOT_LABELS: [&str; 5] = ["classes.txt", "train.txt", "val.txt", "valid.txt", "test.txt"];

#[derive(Debug)]
pub struct Yolo {
    root: PathBuf,
    /// The folders of photos, and the lists of them, that are read.
    parts: Vec<PathBuf>,
    description: Description,
    /// Labels lie beside their photos, as Darknet and labelImg keep them.
    side_by_side: bool,
}

impl Yolo {
    pub fn find(root: &Path, set: Option<&str>) -> Result<Option<Self>> {
        let named = NAME_LISTS.iter().any(|list| files::existing(root, list).is_some());
        if !(is_apart(root) || named && is_side_by_side(root)) {
            return Ok(None);
        }
        Self::new(root, Description::find(root)?).split(set).map(Some)
    }

    pub fn new(root: &Path, description: Description) -> Self {
        Self { root: root.to_owned(), parts: vec![root.to_owned()], description, side_by_side: !is_apart(root) }
    }

    /// The set in the folder that a `.yaml` names, or else lies in.
    pub fn described(yaml: &Path, set: Option<&str>) -> Result<Self> {
        let description = Description::from_yaml(yaml)?;
        let mut roots = description.root.clone().into_iter().chain([std::path::absolute(yaml)?.with_file_name("")]);
        let root = roots.find(|root| is_apart(root) || is_side_by_side(root));
        let root = root.context("there are no folders `images` and `labels` beside it, or at its `path`")?;
        Self::new(&root, description).split(set)
    }

    /// The photos that a list in a set's folder names.
    pub fn listed(list: &Path) -> Result<Option<Self>> {
        let list = std::path::absolute(list)?;
        let root = list.with_file_name("");
        if !is_apart(&root) && !is_side_by_side(&root) {
            return Ok(None);
        }
        Ok(Some(Self { parts: vec![list], ..Self::new(&root, Description::find(&root)?) }))
    }

    fn split(self, set: Option<&str>) -> Result<Self> {
        let Some(set) = set else { return Ok(self) };
        let roots = std::slice::from_ref(&self.root);
        // Roboflow writes `../train/images` for a folder that lies beside the file.
        let place = |place: &String| {
            let place = place.trim_start_matches("../");
            files::existing(&self.root, place).or_else(|| files::locate(roots, place).filter(|_| is_rooted(place)))
        };
        let described = self.description.splits.get(set).and_then(|places| places.iter().map(place).collect());
        let usual = [format!("images/{set}"), format!("{set}/images"), set.into(), format!("{set}.txt")];
        let usual = || Some(vec![usual.iter().find_map(|place| files::existing(&self.root, place))?]);
        let parts: Option<Vec<_>> = described.or_else(usual);
        let parts = parts.with_context(|| format!("it has none of images/{set}, {set}/images and {set}.txt"))?;
        for part in parts.iter().filter(|part| part.is_dir()) {
            if let Some(labels) = self.counterpart(part, "images", "labels") {
                ensure!(labels.is_dir(), "{} has no folder of labels, {}", part.display(), labels.display());
            }
        }
        Ok(Self { parts, ..self })
    }

    /// Where a photo's labels are, or the other way round, but for the extension.
    fn counterpart(&self, path: &Path, from: &str, to: &str) -> Option<PathBuf> {
        if self.side_by_side { Some(path.to_owned()) } else { twin(path, from, to) }
    }

    pub fn samples(&self) -> Samples<'_> {
        Box::new(
            self.parts.iter().flat_map(|part| if part.is_dir() { self.in_folder(part) } else { self.in_list(part) }),
        )
    }

    fn in_folder(&self, folder: &Path) -> Samples<'_> {
        let photos = files::walk(folder, photo::is_picture).filter_map(|photo| match photo {
            Ok(photo) => self.counterpart(&photo, "images", "labels").map(|labels| self.read(photo, &labels)),
            Err(error) => Some(Err(error)),
        });
        let labels = self.counterpart(folder, "images", "labels").unwrap_or_else(|| folder.to_owned());
        let is_labels =
            |path: &Path| files::extension(path) == "txt" && !NOT_LABELS.iter().any(|name| path.ends_with(name));
        let orphans = files::walk(&labels, is_labels).flatten().filter_map(|labels| {
            let photo = files::photo_beside(&labels);
            let photo = photo.or_else(|| files::photo_beside(&self.counterpart(&labels, "labels", "images")?));
            (photo.is_none() && labels::kind(&labels) == Some(Kind::Yolo))
                .then(|| Err(anyhow!("{}: its picture is missing", labels.display())))
        });
        Box::new(photos.chain(orphans))
    }

    fn in_list<'a>(&'a self, list: &'a Path) -> Samples<'a> {
        let folders = [list.with_file_name(""), self.root.clone()];
        let sample = move |name: String| {
            let photo = files::locate(&folders, &name);
            let photo = photo.with_context(|| format!("{}: the picture {name} is missing", list.display()))?;
            let labels = self.counterpart(&photo, "images", "labels").unwrap_or_else(|| photo.clone());
            self.read(photo, &labels)
        };
        match files::list(list) {
            Ok(names) => Box::new(names.into_iter().map(sample)),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }

    /// By YOLO's convention, a photo with no file of labels shows no object.
    fn read(&self, photo: PathBuf, labels: &Path) -> Result<Sample> {
        let among_photos = || files::beside(&photo, &["txt"]).filter(|file| labels::kind(file) == Some(Kind::Yolo));
        let Some(labels) = files::beside(labels, &["txt"]).or_else(among_photos) else {
            return Sample::new(photo, Frame::Unit, Vec::new());
        };
        let read = || {
            let text = files::text(&labels)?;
            let rows = (1..).zip(text.split(['\n', '\r']).filter(|row| !row.trim().is_empty()));
            let objects = rows.map(|(number, row)| self.object(row).with_context(|| format!("row {number}")));
            Sample::new(photo, Frame::Unit, objects.collect::<Result<_>>()?)
        };
        read().with_context(|| labels.display().to_string())
    }

    /// A row is a class and then a box's centre and size, with keypoints in a pose set, or else an outline's corners.
    /// A model's predictions end each row with a confidence.
    fn object(&self, row: &str) -> Result<Object> {
        let number = |word: &str| {
            word.parse().ok().filter(|n: &f32| n.is_finite()).with_context(|| format!("{word:?} is not a number"))
        };
        let numbers = row.split_whitespace().map(number).collect::<Result<Vec<f32>>>()?;
        let (&class, numbers) = numbers.split_first().context("it is empty")?;
        let name = self.description.names.get(&(class as i64)).filter(|_| class.fract() == 0.0);
        let name = name.with_context(|| format!("class {class} has no name"))?;
        let each = self.description.keypoint_numbers;
        let numbers = match numbers {
            [rest @ .., 0.0..=1.0] if rest.len() >= 4 && (rest.len() - 4).is_multiple_of(each.unwrap_or(2)) => rest,
            _ => numbers,
        };
        match (numbers, each) {
            (&[x, y, width, height], _) => Ok(centred(name, x, y, width, height)),
            (&[x, y, width, height, ref points @ ..], Some(each)) if points.len().is_multiple_of(each) => {
                let labelled = points.chunks(each).filter(|point| point[each - 1] > 0.0);
                let keypoints = labelled.map(|point| Pixel::new(point[0], point[1])).collect();
                Ok(Object { keypoints, ..centred(name, x, y, width, height) })
            }
            (outline, None) if outline.len() >= 6 && outline.len().is_multiple_of(2) => {
                Ok(Object::around(name, outline.chunks(2).map(|corner| Pixel::new(corner[0], corner[1]))))
            }
            _ => bail!("{} numbers follow the class, but a box has 4: x, y, width and height", numbers.len()),
        }
    }
}

fn centred(name: &str, x: f32, y: f32, width: f32, height: f32) -> Object {
    let (left, top, right, bottom) = (x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0);
    Object::new(name, Some(Bounds { left, top, right, bottom }))
}

/// Whether `root` is, holds or has splits that hold `images`, beside `labels` that are in no other format.
fn is_apart(root: &Path) -> bool {
    let has_labels = |images: &Path| {
        let labels = twin(images, "images", "labels").filter(|labels| labels.is_dir());
        labels.is_some_and(|labels| labels::under(&labels).next().is_none_or(|(_, kind)| kind == Kind::Yolo))
    };
    let holds_both = |folder: &Path| files::existing(folder, "images").is_some_and(|images| has_labels(&images));
    holds_both(root) || has_labels(root) || files::entries(root).flatten().any(|split| holds_both(&split))
}

fn is_side_by_side(root: &Path) -> bool {
    files::walk(root, photo::is_picture).flatten().any(|photo| files::beside(&photo, &["txt"]).is_some())
}

/// Whether a path starts at the top of a computer's folders, which may be another computer's.
fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.get(1..2) == Some(":")
}

/// `path` with its last folder called `from` renamed `to`, in any letter case.
fn twin(path: &Path, from: &str, to: &str) -> Option<PathBuf> {
    let folder =
        path.ancestors().find(|folder| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(from)))?;
    let twin = files::existing(folder.parent()?, to).unwrap_or_else(|| folder.with_file_name(to));
    Some(twin.join(path.strip_prefix(folder).ok()?))
}
