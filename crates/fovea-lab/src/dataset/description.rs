//! What a YOLO set's `.yaml`, or its list of names, says.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use super::files;

pub const NAME_LISTS: [&str; 4] = ["classes.txt", "labels/classes.txt", "obj.names", "classes.names"];

/// Room for the names of ImageNet's 21,000 classes.
const MAX_YAML_MIB: u64 = 1;
const MAX_DEPTH: usize = 16;
/// The most that a `.yaml` may hold with its aliases written out, and what each value counts for beside its text.
const MAX_EXPANDED_BYTES: usize = 4 << 20;
const VALUE_BYTES: usize = 16;

#[derive(Debug, Default)]
pub struct Description {
    pub names: BTreeMap<i64, String>,
    /// In a pose set, the numbers that make one keypoint: 2, or 3 with its visibility.
    pub keypoint_numbers: Option<usize>,
    /// The set's folder, if the file names one that exists.
    pub root: Option<PathBuf>,
    /// The folders, or the lists of photos, that make each split.
    pub splits: BTreeMap<&'static str, Vec<String>>,
}

impl Description {
    /// A split's own folder finds it further up.
    pub fn find(root: &Path) -> Result<Self> {
        for folder in std::path::absolute(root)?.ancestors().take(3) {
            let names_classes = |path: &PathBuf| files::text(path).is_ok_and(|text| text.contains("names"));
            if let Some(yaml) = files::with_extension(folder, &["yaml", "yml"]).find(names_classes) {
                return Self::from_yaml(&yaml);
            }
            if let Some(list) = NAME_LISTS.iter().find_map(|name| files::existing(folder, name)) {
                let text = files::text(&list).with_context(|| list.display().to_string())?;
                let names = (0..).zip(text.trim().replace("\r\n", "\n").split(['\n', '\r']).map(trimmed)).collect();
                return Ok(Self { names, ..Self::default() });
            }
        }
        bail!("it has YOLO labels but no class names: add a data.yaml with `names`, or a classes.txt")
    }

    pub fn from_yaml(file: &Path) -> Result<Self> {
        let read = || {
            let text = fovea_io::text::read(file, MAX_YAML_MIB)?;
            check_extent(&text)?;
            let documents = YamlLoader::load_from_str(&text)?;
            let yaml = documents.iter().rfind(|yaml| !yaml.is_null()).context("it is empty")?;
            let name = |name: &Yaml| name.as_str().map(trimmed).or(name.as_i64().map(|n| n.to_string()));
            let names: Option<_> = match &yaml["names"] {
                Yaml::Array(names) => (0..).zip(names).map(|(class, n)| Some((class, name(n)?))).collect(),
                Yaml::Hash(names) => {
                    names.iter().map(|(class, n)| Some((name(class)?.parse().ok()?, name(n)?))).collect()
                }
                _ => None,
            };
            let names = names.context("`names` must list the classes, or map their numbers to them")?;
            let keypoint_numbers = yaml["kpt_shape"][1].as_i64().map(|numbers| numbers as usize);
            ensure!(matches!(keypoint_numbers, None | Some(2 | 3)), "`kpt_shape` must end in 2 or 3");
            let folder = std::path::absolute(file)?.with_file_name("");
            let root = yaml["path"].as_str().and_then(|path| files::existing(&folder, path));
            let split = |split: &'static str| {
                let places = yaml[split].as_vec().map_or(std::slice::from_ref(&yaml[split]), Vec::as_slice);
                Some((split, places.iter().map(name).collect::<Option<_>>()?))
            };
            let splits = ["train", "val", "test"].into_iter().filter_map(split).collect();
            anyhow::Ok(Self { names, keypoint_numbers, root, splits })
        };
        read().with_context(|| file.display().to_string())
    }
}

fn trimmed(text: &str) -> String {
    text.trim().to_owned()
}

/// The loader recurses into each collection and copies what each alias stands for, with no limit to either.
fn check_extent(text: &str) -> Result<()> {
    let mut parser = Parser::new_from_str(text);
    let (mut bytes, mut open, mut anchored) = (0, Vec::new(), HashMap::new());
    loop {
        let (event, mark) = parser.next_token()?;
        match event {
            Event::StreamEnd => return Ok(()),
            Event::Scalar(text, _, anchor, _) => {
                anchored.insert(anchor, VALUE_BYTES + text.len());
                bytes += VALUE_BYTES + text.len();
            }
            Event::Alias(anchor) => bytes += anchored.get(&anchor).unwrap_or(&VALUE_BYTES),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, bytes));
                bytes += VALUE_BYTES;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                anchored.extend(open.pop().map(|(anchor, before)| (anchor, bytes - before)));
            }
            _ => {}
        }
        let (line, limit) = (mark.line(), MAX_EXPANDED_BYTES >> 20);
        ensure!(open.len() <= MAX_DEPTH, "line {line}: it is nested more than {MAX_DEPTH} deep");
        ensure!(bytes <= MAX_EXPANDED_BYTES, "line {line}: with its aliases written out it holds over {limit} MiB");
    }
}
