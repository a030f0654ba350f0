//! From the words that people type to WordNet's meanings.

use std::collections::HashSet;

use super::wordnet::{self, Synset};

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

const ANIMAL: &str = "n00015388";

/// Animals that datasets name and ImageNet has no class for.
const OTHER_ANIMALS: [&str; 9] =
    ["giraffe", "rhinoceros", "deer", "moose", "chicken", "donkey", "raccoon", "rat", "rhino"];

pub(super) fn meanings(name: &str) -> Vec<&'static Synset> {
    let key = wordnet::key(name);
    wordnet::meanings(EVERYDAY.iter().find(|(word, _)| *word == key).map_or(name, |(_, id)| id))
}

/// Whether an object that a data set calls `object` is a `kind`.
pub(super) fn is_a(object: &str, kind: &Synset) -> bool {
    match wordnet::key(object).as_str() {
        // ImageNet's only kite is the bird; the data sets that use the bare word mean the toy.
        "kite" => false,
        key if OTHER_ANIMALS.contains(&key) => wordnet::by_id(ANIMAL).is_some_and(|animal| animal.is_a(kind)),
        _ => meanings(object).iter().any(|meaning| meaning.is_a(kind)),
    }
}

/// Such as "n02012849 (crane, a kind of wading bird)".
pub(super) fn describe(synset: &Synset) -> String {
    let kind = synset.parents().next().map(|parent| format!(", a kind of {}", parent.name()));
    format!("{} ({}{})", synset.id, synset.name(), kind.unwrap_or_default())
}

/// What to try in place of an `unknown` name.
pub(super) fn advice(unknown: &str, taught: &[&str]) -> String {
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
