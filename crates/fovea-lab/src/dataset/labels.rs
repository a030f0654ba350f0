//! Tells files of labels from whatever else lies among photos, so that no labels are passed over.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::files;

/// How much of a file decides its kind.
const START_BYTES: u64 = 1 << 16;

/// A JSON file with all the keys of one of these is COCO. Any of its three lists may fill the file's start.
const COCO_KEYS: [&[&str]; 4] = [
    &["images", "annotations", "categories"],
    &["images", "file_name", "id"],
    &["annotations", "image_id"],
    &["categories", "supercategory"],
];

/// Keys and columns that hold boxes or outlines, in what labelling tools export.
const BOX_WORDS: [&str; 10] = [
    "bbox",
    "box2d",
    "boundingbox",
    "bounding_box",
    "xmin",
    "x_min",
    "rectanglelabels",
    "shape_attributes",
    "region_shape_attributes",
    "classtitle",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Voc,
    LabelMe,
    Yolo,
    Coco,
    /// Labels in a form that is not read.
    Other,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Voc => "VOC labels",
            Self::LabelMe => "LabelMe labels",
            Self::Yolo => "YOLO labels",
            Self::Coco => "COCO labels",
            Self::Other => "labels",
        })
    }
}

fn may_hold_labels(path: &Path) -> bool {
    ["xml", "json", "jsonl", "txt", "csv", "tsv"].contains(&files::extension(path).as_str())
}

/// Every file of labels under `folder`, by name.
pub fn under(folder: &Path) -> impl Iterator<Item = (PathBuf, Kind)> + use<> {
    files::walk(folder, may_hold_labels).flatten().filter_map(|file| kind(&file).map(|kind| (file, kind)))
}

/// `None` for a file that holds no labels, or cannot be read.
pub fn kind(file: &Path) -> Option<Kind> {
    let source = file.is_file().then(|| File::open(file))?.ok()?;
    let start = fovea_io::text::read_from(source.take(START_BYTES), 1).ok()?.to_lowercase();
    let has_key = |key: &&str| start.contains(&format!("\"{key}\""));
    let has_all = |keys: &[&str]| keys.iter().all(has_key);
    // A failed save leaves an empty file beside its photo.
    let is_lost = start.trim().is_empty() && files::photo_beside(file).is_some();
    match files::extension(file).as_str() {
        "xml" if is_lost => Some(Kind::Voc),
        "json" if is_lost => Some(Kind::LabelMe),
        "xml" if start.contains("<annotations") => Some(Kind::Other),
        "xml" => start.contains("<annotation").then_some(Kind::Voc),
        "json" if has_all(&["shapes", "points"]) || has_all(&["shapes", "imagepath"]) => Some(Kind::LabelMe),
        "json" if COCO_KEYS.into_iter().any(has_all) => Some(Kind::Coco),
        "json" | "jsonl" => {
            (BOX_WORDS.iter().any(has_key) || has_all(&["annotations", "label"])).then_some(Kind::Other)
        }
        "txt" => rows_kind(file, &start),
        _ => {
            let mut words = start.lines().take(5).flat_map(|row| row.split([',', ';', '\t', '"', ' ']));
            words.any(|word| BOX_WORDS.contains(&word)).then_some(Kind::Other)
        }
    }
}

/// A row of labels is a class and four numbers or more. YOLO's class is a number too, and KITTI's is a word.
fn rows_kind(file: &Path, start: &str) -> Option<Kind> {
    let is_number = |word: &str| word.parse::<f32>().is_ok();
    let words: Vec<_> = start.trim_start().split(['\n', '\r']).next()?.split_whitespace().collect();
    let (class, numbers) = words.split_first()?;
    if numbers.len() < 4 || !numbers.iter().all(|word| is_number(word)) {
        return None;
    }
    // A table that starts each row with a photo's name, as Tiny ImageNet's does, adds boxes to labelled folders.
    let names_photo = fovea_io::photo::is_picture(&file.with_file_name(class));
    if is_number(class) { Some(Kind::Yolo) } else { (!names_photo).then_some(Kind::Other) }
}
