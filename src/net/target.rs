//! What to look for, and which of the net's answers speak of it.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::template::Template;
use super::wordnet::{self, Synset};
use super::{Calibration, Metadata};

/// The longest name, in characters. ImageNet's longest label has 121.
const MAX_NAME: usize = 200;

/// The meanings of the trained maps' names, and of everyday words that the table lacks or gives another sense.
const EVERYDAY: [(&str, &str); 27] = [
    ("animal", ANIMAL),
    ("person", "n00007846"),
    ("people", "n00007846"),
    ("human", "n00007846"),
    ("bird", "n01503061"),
    ("cat", "n02121620"),
    ("cow", "n02402425"),
    ("dog", "n02084071"),
    ("puppy", "n02084071"),
    ("kitten", "n02121620"),
    ("horse", "n02374451"),
    ("sheep", "n02411705"),
    ("aeroplane", "n02691156"),
    ("bicycle", "n02834778"),
    ("bike", "n02834778"),
    ("boat", "n02858304"),
    ("bottle", "n02876657"),
    ("bus", "n02924116"),
    ("car", "n02958343"),
    ("chair", "n03001627"),
    ("diningtable", "n03201208"),
    ("motorbike", "n03790512"),
    ("pottedplant", "n03991062"),
    ("sofa", "n04256520"),
    ("train", "n04468005"),
    ("tvmonitor", "n04404412"),
    ("tv", "n04404412"),
];

/// For a map that its model gives no calibration, and for every target that is known only by its classes.
const PLAIN_MAP: Calibration = Calibration { slope: 1.0, offset: 0.0, threshold: 0.0 };
const CLASSES: Calibration = Calibration { slope: 1.0, offset: 1.2, threshold: -1.2 };

/// For a taught target, whose score is its [`Template`]'s verdict.
const TAUGHT: Calibration = Calibration { slope: 1.0, offset: 0.0, threshold: 0.0 };

const ANIMAL: &str = "n00015388";

/// Animals that datasets name and ImageNet has no class for.
const OTHER_ANIMALS: [&str; 9] =
    ["giraffe", "rhinoceros", "deer", "moose", "chicken", "donkey", "raccoon", "rat", "rhino"];

/// A label, a group with all its descendants, or a taught thing, as one model knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// As the user gave it.
    pub name: String,
    /// The map that was trained for exactly this target.
    pub map: Option<usize>,
    /// Failing that, the map of the closest group that it belongs to: `dog`'s for a beagle.
    pub group_map: Option<usize>,
    /// The model's classes that are of this kind.
    pub classes: Vec<usize>,
    /// What a search's score for it means.
    pub calibration: Calibration,
    identity: Identity,
}

#[derive(Clone, Debug, PartialEq)]
enum Identity {
    Kind(&'static Synset),
    Taught(Arc<Template>),
}

impl Target {
    /// Takes a trained map's name, an ImageNet label, or a WordNet name or id, in any letter case.
    pub fn resolve(name: &str, model: &Metadata) -> Result<Self> {
        Self::resolve_beside(name, model, &[])
    }

    /// As [`Self::resolve`], but an unknown name may also be told of the `taught` ones that are like it.
    pub(crate) fn resolve_beside(name: &str, model: &Metadata, taught: &[&str]) -> Result<Self> {
        ensure!(name.chars().count() <= MAX_NAME, "a target's name has at most {MAX_NAME} characters");
        let synset = match meanings(name)[..] {
            [synset] => synset,
            [] => bail!("unknown target {name:?}. {}", advice(name, taught)),
            ref several => {
                let choices: Vec<_> = several.iter().map(|synset| describe(synset)).collect();
                bail!("the target {name:?} is ambiguous. Give one of these ids: {}", choices.join("; "))
            }
        };
        let target = Self::of(name.trim(), synset, model);
        ensure!(target.map.is_some() || !target.classes.is_empty(), "this model has no map or class for {name:?}");
        Ok(target)
    }

    /// Whether the name has a meaning without being taught, even an ambiguous one.
    pub fn is_built_in(name: &str) -> bool {
        !meanings(name).is_empty()
    }

    fn of(name: &str, synset: &'static Synset, model: &Metadata) -> Self {
        let maps = model.maps.iter().enumerate().filter_map(|(index, map)| Some((index, *meanings(map).first()?)));
        let closest = maps.filter(|(_, group)| synset.is_a(group)).reduce(|a, b| if b.1.is_a(a.1) { b } else { a });
        let is_member = |id: &str| wordnet::by_id(id).is_some_and(|class| class.is_a(synset));
        let map = closest.filter(|(_, group)| *group == synset).map(|(index, _)| index);
        let of_map = |map: usize| model.calibration.get(&model.maps[map]).copied().unwrap_or(PLAIN_MAP);
        Self {
            name: name.to_owned(),
            map,
            calibration: map.map_or(CLASSES, of_map),
            group_map: closest.filter(|(_, group)| *group != synset).map(|(index, _)| index),
            classes: (0..model.classes.len()).filter(|&class| is_member(&model.classes[class])).collect(),
            identity: Identity::Kind(synset),
        }
    }

    /// See [`learn`](crate::teach::learn).
    pub(crate) fn taught(name: &str, template: Template) -> Self {
        let (name, identity) = (name.to_owned(), Identity::Taught(Arc::new(template)));
        Self { name, map: None, group_map: None, classes: Vec::new(), calibration: TAUGHT, identity }
    }

    pub fn is_taught(&self) -> bool {
        self.template().is_some()
    }

    pub(crate) fn template(&self) -> Option<&Template> {
        match &self.identity {
            Identity::Kind(_) => None,
            Identity::Taught(template) => Some(template),
        }
    }

    /// Whether an object that a dataset calls `object` is of this kind.
    pub fn covers(&self, object: &str) -> bool {
        let Identity::Kind(synset) = self.identity else {
            return object.trim().to_lowercase() == self.name.to_lowercase();
        };
        match wordnet::key(object).as_str() {
            // ImageNet's only kite is the bird; the datasets that use the bare word mean the toy.
            "kite" => false,
            key if OTHER_ANIMALS.contains(&key) => wordnet::by_id(ANIMAL).is_some_and(|it| it.is_a(synset)),
            _ => meanings(object).iter().any(|meaning| meaning.is_a(synset)),
        }
    }
}

fn meanings(name: &str) -> Vec<&'static Synset> {
    let key = wordnet::key(name);
    wordnet::meanings(EVERYDAY.iter().find(|(word, _)| *word == key).map_or(name, |(_, id)| id))
}

/// Such as "n02012849 (crane, a kind of wading bird)".
fn describe(synset: &Synset) -> String {
    let kind = synset.parents().next().map(|parent| format!(", a kind of {}", parent.name()));
    format!("{} ({}{})", synset.id, synset.name(), kind.unwrap_or_default())
}

fn advice(unknown: &str, taught: &[&str]) -> String {
    let key = wordnet::key(unknown);
    let names = EVERYDAY.iter().map(|(word, _)| *word).chain(wordnet::all().flat_map(Synset::names));
    let names = taught.iter().copied().chain(names.map(|name| name as &str));
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&key, &wordnet::key(name));
    let mut listed = HashSet::new();
    let mut alike: Vec<_> = names.map(|name| (likeness(name), name)).filter(|(score, _)| *score > 0.65).collect();
    alike.retain(|(_, name)| listed.insert(*name));
    alike.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut suggestions: Vec<_> = alike.iter().take(3).map(|(_, name)| format!("{name:?}")).collect();
    if OTHER_ANIMALS.contains(&key.as_str()) {
        suggestions = vec![r#""animal""#.to_owned()];
    }
    let listing = "`fovea-edge targets` lists the names";
    if suggestions.is_empty() {
        listing.to_owned()
    } else {
        format!("Did you mean {}? {listing}", suggestions.join(" or "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Model;

    fn resolve(name: &str) -> Result<Target> {
        static MODEL: std::sync::LazyLock<Model> = std::sync::LazyLock::new(|| Model::builtin().unwrap());
        Target::resolve(name, MODEL.metadata())
    }

    #[test]
    fn animal_is_the_first_398_classes() {
        let animal = resolve("animal").unwrap();
        assert_eq!((animal.map, animal.classes), (Some(0), (0..398).collect()));
    }

    #[test]
    fn every_trained_map_is_a_target() {
        for (index, name) in Model::builtin().unwrap().metadata().maps.iter().enumerate() {
            assert_eq!(resolve(name).unwrap().map, Some(index), "{name}");
        }
    }

    #[test]
    fn every_synset_is_a_target_by_its_id() {
        assert!(wordnet::all().step_by(7).all(|synset| resolve(synset.id).is_ok()));
        assert!(wordnet::all().is_sorted_by_key(|synset| synset.id));
    }

    #[test]
    fn spellings_and_synonyms_agree() {
        for name in ["Golden Retriever", "golden_retriever", " golden-retriever\r", "N02099601"] {
            let target = resolve(name).unwrap();
            assert_eq!((target.map, target.group_map, target.classes), (None, Some(5), vec![207]), "{name}");
        }
        assert_eq!(resolve("tabby, tabby cat").unwrap().classes, [281]);
        assert_eq!(resolve("airplane").unwrap().map, resolve("aeroplane").unwrap().map);
        assert_eq!(resolve("dog").unwrap().classes.len(), 118);
    }

    #[test]
    fn unknown_and_ambiguous_names_get_choices() {
        let message = |name| resolve(name).unwrap_err().to_string();
        assert!(message("anmial").contains(r#"Did you mean "animal""#), "{}", message("anmial"));
        assert!(message("giraffe").contains(r#"Did you mean "animal""#));
        assert!(message("crane").contains("n02012849 (crane, a kind of wading bird)"), "{}", message("crane"));
        assert!(message("").contains("unknown target"));
    }

    #[test]
    fn a_group_covers_its_members() {
        let animal = resolve("animal").unwrap();
        assert!(["cow", "Dog", "n01751748", "giraffe", "zebra"].iter().all(|name| animal.covers(name)));
        assert!(!["person", "kite", "teddy bear", "hot dog", "mouse"].iter().any(|name| animal.covers(name)));
    }
}
