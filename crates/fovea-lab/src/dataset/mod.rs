//! Labelled photos as users have them: image folders, PASCAL VOC, ImageNet, COCO, YOLO and LabelMe.
//!
//! A set is streamed, so memory does not grow with it. A sample that cannot be used is an error that names its file.

mod clip;
mod coco;
mod description;
mod files;
mod folders;
mod labelme;
mod labels;
mod per_photo;
#[cfg(test)]
mod tests;
mod voc;
mod yolo;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::{Bounds, Pixel, Size};
use fovea_io::photo;

pub use self::clip::{Clip, Labelled};
use self::labels::Kind;
use self::per_photo::PerPhoto;
use self::yolo::Yolo;

/// How many pixels a box may overhang its picture. Tools round, and disagree on counting from 0 or from 1.
const OVERHANG: f32 = 2.0;

/// Something that a photo shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// As the set spells it: a word or a WordNet id.
    pub name: String,
    /// `None` where the set labels only the whole photo.
    pub bounds: Option<Bounds>,
    pub keypoints: Vec<Pixel>,
}

impl Object {
    fn new(name: impl Into<String>, bounds: Option<Bounds>) -> Self {
        Self { name: name.into(), bounds, keypoints: Vec::new() }
    }

    /// With the box around an outline's corners.
    fn around(name: &str, corners: impl IntoIterator<Item = Pixel>) -> Self {
        Self::new(name, Some(Bounds::enclosing(corners)))
    }

    /// Takes the object from a picture's coordinates to those of the same picture, stretched.
    fn stretch(&mut self, across: f32, down: f32) {
        self.bounds = self.bounds.map(|Bounds { left, top, right, bottom }| Bounds {
            left: left * across,
            top: top * down,
            right: right * across,
            bottom: bottom * down,
        });
        self.keypoints.iter_mut().for_each(|point| *point = Pixel::new(point.x * across, point.y * down));
    }

    /// Trims a slight overhang, and refuses a box that is empty or further out.
    fn fit(&mut self, size: Size) -> Result<()> {
        let Some(Bounds { left, top, right, bottom }) = self.bounds else { return Ok(()) };
        let corners = [Pixel::new(left, top), Pixel::new(right, bottom)];
        let [first, last] = corners.map(|corner| size.bounds().nearest(corner));
        let place = || format!("the box of {:?}, from ({left}, {top}) to ({right}, {bottom}),", self.name);
        let overhangs = [first.x - left, first.y - top, last.x - right, last.y - bottom];
        ensure!(overhangs.iter().all(|by| by.abs() <= OVERHANG), "{} is outside its {size} picture", place());
        ensure!(left < right && top < bottom, "{} is empty", place());
        self.bounds = Some(Bounds { left: first.x, top: first.y, right: last.x, bottom: last.y });
        Ok(())
    }
}

/// A photo that exists, with objects that lie inside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub photo: PathBuf,
    /// Of the upright photo.
    pub size: Size,
    pub objects: Vec<Object>,
}

/// What an annotation's coordinates count.
#[derive(Clone, Copy)]
enum Frame {
    Pixels,
    /// Pixels of a picture of this size. The photo may be a resized copy of it.
    Declared(Size),
    /// Fractions of the width and the height.
    Unit,
}

impl Frame {
    /// Labelling tools write a size of 0 when they do not know it.
    fn declared(width: Option<f32>, height: Option<f32>) -> Self {
        match (width, height) {
            (Some(width @ 1.0..), Some(height @ 1.0..)) => Self::Declared(Size::new(width as u32, height as u32)),
            _ => Self::Pixels,
        }
    }

    /// The photo's pixels to one of the annotation's units, across and down.
    fn scale(self, size: Size) -> Result<(f32, f32)> {
        let (width, height) = (size.width as f32, size.height as f32);
        match self {
            Self::Pixels => Ok((1.0, 1.0)),
            Self::Unit => Ok((width, height)),
            Self::Declared(declared) => {
                let (across, down) = (width / declared.width as f32, height / declared.height as f32);
                ensure!(
                    (across / down - 1.0).abs() < 0.02,
                    "it describes a {declared} picture, but the photo, turned upright, is {size}"
                );
                Ok((across, down))
            }
        }
    }
}

impl Sample {
    /// Checks `objects` against the photo's header, and takes them to its pixels.
    fn new(photo: PathBuf, frame: Frame, mut objects: Vec<Object>) -> Result<Self> {
        let size = photo::size(&photo)?;
        let (across, down) = frame.scale(size)?;
        for object in &mut objects {
            object.stretch(across, down);
            object.fit(size)?;
        }
        Ok(Self { photo, size, objects })
    }
}

type Samples<'a> = Box<dyn Iterator<Item = Result<Sample>> + Send + 'a>;

#[derive(Debug)]
enum Layout {
    PerPhoto(PerPhoto),
    Coco(coco::Coco),
    Yolo(Yolo),
    Folders(folders::Folders),
}

#[derive(Debug)]
pub struct Dataset(Layout);

impl Dataset {
    /// Recognises the layout at `path`: a set's folder, a list of photos (`.txt`), a COCO `.json` or a YOLO `.yaml`.
    ///
    /// `set` picks a part: a list in VOC's `ImageSets/Main`, or a split such as `val`.
    pub fn open(path: &Path, set: Option<&str>) -> Result<Self> {
        Self::recognise(path, set).map(Self).with_context(|| format!("cannot open the data set {}", path.display()))
    }

    fn recognise(path: &Path, set: Option<&str>) -> Result<Layout> {
        if path.metadata()?.is_file() {
            let whole = || set.map_or(Ok(()), |set| bail!("this file is one set already, so it has no set {set:?}"));
            return match files::extension(path).as_str() {
                "txt" => whole().and_then(|()| Self::listed(path)),
                "json" => whole().and_then(|()| coco::Coco::open(path)).map(Layout::Coco),
                "yaml" | "yml" => Yolo::described(path, set).map(Layout::Yolo),
                _ => bail!("give the set's folder, a list of photos (.txt), a COCO .json or a YOLO .yaml"),
            };
        }
        Ok(if let Some(voc) = PerPhoto::find(path, set)? {
            Layout::PerPhoto(voc)
        } else if let Some(yolo) = Yolo::find(path, set)? {
            Layout::Yolo(yolo)
        } else if let Some(coco) = coco::Coco::find(path, set)? {
            Layout::Coco(coco)
        } else {
            Self::by_contents(set.map_or_else(|| path.to_owned(), |set| path.join(set)))?
        })
    }

    fn listed(list: &Path) -> Result<Layout> {
        if let Some(voc) = PerPhoto::listed(list)? {
            return Ok(Layout::PerPhoto(voc));
        }
        let misplaced = "a list of photos belongs in VOC's ImageSets/Main, or in a YOLO set's own folder";
        Yolo::listed(list)?.map(Layout::Yolo).context(misplaced)
    }

    /// Where the folders' names tell nothing. Only photos with no file of labels among them go by their folders.
    fn by_contents(root: PathBuf) -> Result<Layout> {
        ensure!(root.is_dir(), "it has no folder {}", root.display());
        // Frames often come with a table of numbers, such as the camera's poses.
        let is_table = |file: &Path| {
            let is_text_on_top = files::extension(file) == "txt" && file.parent() == Some(&root);
            is_text_on_top && files::photo_named_as(&root, file).is_none()
        };
        let Some((first, kind)) = labels::under(&root).find(|(file, _)| !is_table(file)) else {
            return folders::Folders::open(root).map(Layout::Folders);
        };
        let holds = format!("{} holds {kind}", first.display());
        match kind {
            Kind::Voc | Kind::LabelMe => PerPhoto::around(&root, &first, kind).map(Layout::PerPhoto),
            Kind::Yolo if files::photo_beside(&first).is_some() => {
                Ok(Layout::Yolo(Yolo::new(&root, description::Description::find(&root).context(holds)?)))
            }
            Kind::Yolo => bail!("{holds}: put them beside their photos, or in a folder `labels` beside `images`"),
            Kind::Coco => bail!("{holds}: give that file's path, or its folder with --set"),
            Kind::Other => bail!("{holds} in a form that is not read: export them as VOC, YOLO, COCO or LabelMe"),
        }
    }

    /// Every sample, always in the same order. Each error names its file, and the samples after it still come.
    pub fn samples(&self) -> impl Iterator<Item = Result<Sample>> + Send + '_ {
        match &self.0 {
            Layout::PerPhoto(per_photo) => per_photo.samples(),
            Layout::Coco(coco) => coco.samples(),
            Layout::Yolo(yolo) => yolo.samples(),
            Layout::Folders(folders) => folders.samples(),
        }
    }
}
