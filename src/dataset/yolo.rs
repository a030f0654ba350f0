//! Ultralytics' layout: `images`, a text file for each in `labels`, and the class names in a `.yaml` or `classes.txt`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use yaml_rust2::{Yaml, YamlLoader};

use super::{Frame, Object, Sample, Samples, files};
use crate::geometry::{Bounds, Pixel};
use crate::photo;

const NAME_LISTS: [&str; 3] = ["classes.txt", "labels/classes.txt", "obj.names"];
const NOT_LABELS: [&str; 5] = ["classes.txt", "train.txt", "val.txt", "valid.txt", "test.txt"];

#[derive(Debug)]
pub struct Yolo {
    root: PathBuf,
    classes: Classes,
    /// Labels lie beside their photos, as Darknet and labelImg keep them.
    side_by_side: bool,
}

/// What a `.yaml` or a list of names says.
#[derive(Debug, Default)]
struct Classes {
    names: BTreeMap<i64, String>,
    /// In a pose set, the numbers that make one keypoint: 2, or 3 with its visibility.
    keypoint_numbers: Option<usize>,
    /// The folder of each split.
    splits: BTreeMap<&'static str, PathBuf>,
}

impl Classes {
    /// A split's own folder finds them further up.
    fn find(root: &Path) -> Result<Self> {
        for folder in std::path::absolute(root)?.ancestors().take(3) {
            let names_classes = |path: &PathBuf| files::text(path).is_ok_and(|text| text.contains("names"));
            if let Some(description) = files::with_extension(folder, &["yaml", "yml"]).find(names_classes) {
                return Self::from_yaml(&description);
            }
            if let Some(list) = NAME_LISTS.iter().map(|name| folder.join(name)).find(|list| list.is_file()) {
                let text = files::text(&list).with_context(|| list.display().to_string())?;
                let names = (0..).zip(text.trim().lines().map(|name| name.trim().to_owned())).collect();
                return Ok(Self { names, ..Self::default() });
            }
        }
        bail!("it has YOLO labels but no class names: add a data.yaml with `names`, or a classes.txt")
    }

    fn from_yaml(description: &Path) -> Result<Self> {
        let read = || {
            let yaml = YamlLoader::load_from_str(&files::text(description)?)?.pop().context("it is empty")?;
            let name = |name: &Yaml| name.as_str().map(str::to_owned).or(name.as_i64().map(|n| n.to_string()));
            let names: Option<_> = match &yaml["names"] {
                Yaml::Array(names) => (0..).zip(names).map(|(class, n)| Some((class, name(n)?))).collect(),
                Yaml::Hash(names) => names.iter().map(|(class, n)| Some((class.as_i64()?, name(n)?))).collect(),
                _ => None,
            };
            let names = names.context("`names` must list the classes, or map their numbers to them")?;
            let keypoint_numbers = yaml["kpt_shape"][1].as_i64().map(|numbers| numbers as usize);
            ensure!(matches!(keypoint_numbers, None | Some(2 | 3)), "`kpt_shape` must end in 2 or 3");
            // Roboflow writes `../train/images` for a folder that lies beside the file.
            let split = |split: &'static str| Some((split, yaml[split].as_str()?.trim_start_matches("../").into()));
            anyhow::Ok(Self {
                names,
                keypoint_numbers,
                splits: ["train", "val", "test"].into_iter().filter_map(split).collect(),
            })
        };
        read().with_context(|| description.display().to_string())
    }
}

impl Yolo {
    pub fn find(root: &Path, set: Option<&str>) -> Result<Option<Self>> {
        let labelled = |folder: &Path| folder.join("labels").is_dir() && folder.join("images").is_dir();
        let apart = labelled(root)
            || twin(root, "images", "labels").is_some_and(|labels| labels.is_dir())
            || files::entries(root).flatten().any(|split| labelled(&split));
        let is_paired = |photo: PathBuf| files::beside(&photo, &["txt"]).is_some();
        let named = NAME_LISTS.iter().any(|list| root.join(list).is_file());
        let side_by_side = !apart && named && files::walk(root, photo::is_picture).flatten().any(is_paired);
        if !apart && !side_by_side {
            return Ok(None);
        }
        Self { root: root.to_owned(), classes: Classes::find(root)?, side_by_side }.split(set).map(Some)
    }

    /// The set whose `.yaml` lies in its folder.
    pub fn described(description: &Path, set: Option<&str>) -> Result<Self> {
        let root = std::path::absolute(description)?.with_file_name("");
        let yolo = Self::find(&root, None)?.context("there are no folders `images` and `labels` beside it")?;
        Self { classes: Classes::from_yaml(description)?, ..yolo }.split(set)
    }

    fn split(self, set: Option<&str>) -> Result<Self> {
        let Some(set) = set else { return Ok(self) };
        let usual = [Path::new("images").join(set), Path::new(set).join("images"), set.into()];
        let places = self.classes.splits.get(set).into_iter().chain(&usual);
        let root = places.map(|place| self.root.join(place)).find(|folder| folder.is_dir());
        Ok(Self { root: root.with_context(|| format!("it has neither images/{set} nor {set}/images"))?, ..self })
    }

    /// Where a photo's labels are, or the other way round, but for the extension.
    fn counterpart(&self, path: &Path, from: &str, to: &str) -> Option<PathBuf> {
        if self.side_by_side { Some(path.to_owned()) } else { twin(path, from, to) }
    }

    pub fn samples(&self) -> Samples<'_> {
        let photos = files::walk(&self.root, photo::is_picture).filter_map(|photo| match photo {
            Ok(photo) => self.counterpart(&photo, "images", "labels").map(|labels| self.read(photo, &labels)),
            Err(error) => Some(Err(error)),
        });
        let labels = self.counterpart(&self.root, "images", "labels").unwrap_or_else(|| self.root.clone());
        let is_labels =
            |path: &Path| files::extension(path) == "txt" && !NOT_LABELS.iter().any(|name| path.ends_with(name));
        let orphans = files::walk(&labels, is_labels).flatten().filter_map(|labels| {
            let missing = files::photo_beside(&self.counterpart(&labels, "labels", "images")?).is_none();
            missing.then(|| Err(anyhow!("{}: its picture is missing", labels.display())))
        });
        Box::new(photos.chain(orphans))
    }

    /// By YOLO's convention, a photo with no file of labels shows no object.
    fn read(&self, photo: PathBuf, labels: &Path) -> Result<Sample> {
        let Some(labels) = files::beside(labels, &["txt"]) else { return Sample::new(photo, Frame::Unit, Vec::new()) };
        let read = || {
            let text = files::text(&labels)?;
            let rows = (1..).zip(text.split(['\n', '\r']).filter(|row| !row.trim().is_empty()));
            let objects = rows.map(|(number, row)| self.object(row).with_context(|| format!("row {number}")));
            Sample::new(photo, Frame::Unit, objects.collect::<Result<_>>()?)
        };
        read().with_context(|| labels.display().to_string())
    }

    /// A row is a class and then a box's centre and size, with keypoints in a pose set, or else an outline's corners.
    fn object(&self, row: &str) -> Result<Object> {
        let number = |word: &str| {
            word.parse().ok().filter(|n: &f32| n.is_finite()).with_context(|| format!("{word:?} is not a number"))
        };
        let numbers = row.split_whitespace().map(number).collect::<Result<Vec<f32>>>()?;
        let (&class, numbers) = numbers.split_first().context("it is empty")?;
        let name = self.classes.names.get(&(class as i64)).filter(|_| class.fract() == 0.0);
        let name = name.with_context(|| format!("class {class} has no name"))?;
        match (numbers, self.classes.keypoint_numbers) {
            (&[x, y, width, height], _) => Ok(Object::new(name, Some(centred(x, y, width, height)))),
            (&[x, y, width, height, ref points @ ..], Some(each)) if points.len().is_multiple_of(each) => {
                let labelled = points.chunks(each).filter(|point| point[each - 1] > 0.0);
                let keypoints = labelled.map(|point| Pixel::new(point[0], point[1])).collect();
                Ok(Object { keypoints, ..Object::new(name, Some(centred(x, y, width, height))) })
            }
            (outline, None) if outline.len() >= 6 && outline.len().is_multiple_of(2) => {
                let extreme = |axis, pick: fn(f32, f32) -> f32| {
                    outline.iter().copied().skip(axis).step_by(2).fold(f32::NAN, pick)
                };
                let (left, top) = (extreme(0, f32::min), extreme(1, f32::min));
                Ok(Object::new(
                    name,
                    Some(Bounds { left, top, right: extreme(0, f32::max), bottom: extreme(1, f32::max) }),
                ))
            }
            _ => bail!("{} numbers follow the class, but a box has 4: x, y, width and height", numbers.len()),
        }
    }
}

fn centred(x: f32, y: f32, width: f32, height: f32) -> Bounds {
    Bounds { left: x - width / 2.0, top: y - height / 2.0, right: x + width / 2.0, bottom: y + height / 2.0 }
}

/// `path` with its last folder called `from` renamed `to`.
fn twin(path: &Path, from: &str, to: &str) -> Option<PathBuf> {
    let folder = path.ancestors().find(|folder| folder.ends_with(from))?;
    Some(folder.with_file_name(to).join(path.strip_prefix(folder).ok()?))
}
