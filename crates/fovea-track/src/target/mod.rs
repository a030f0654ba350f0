//! What to look for: a name, and the detector that recognises it.

mod names;
pub mod wordnet;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use fovea_net::Metadata;

use self::names::{advice, describe, meanings};
use self::wordnet::Synset;
use crate::detector::{ClassDetector, Detector, MapDetector, Nothing};
use crate::ignore::IgnoreList;
use crate::teach::Name;

/// The longest name, in characters. ImageNet's longest label has 121.
const MAX_NAME: usize = 200;

/// A label, a group with all its descendants, or a taught thing, as one model knows it.
#[derive(Clone, Debug)]
pub struct Target {
    /// As the user gave it.
    pub name: String,
    detector: Arc<dyn Detector>,
    kind: Option<Kind>,
    ignored: Arc<IgnoreList>,
}

/// The meaning of a built-in name, and the model's outputs that speak of it.
#[derive(Clone, Debug)]
pub struct Kind {
    synset: &'static Synset,
    /// The map that was trained for exactly this kind.
    pub map: Option<usize>,
    /// That, or else the map of the closest group that it belongs to.
    pub group: Option<usize>,
    /// The classes that are of this kind.
    pub classes: Vec<usize>,
}

impl Target {
    /// A target that any `detector` recognises.
    pub fn new(name: &str, detector: impl Detector + 'static) -> Self {
        Self { name: name.to_owned(), detector: Arc::new(detector), kind: None, ignored: Arc::default() }
    }

    /// No target: a tracker then follows only what is chosen. Its name is empty.
    pub fn none() -> Self {
        Self::new("", Nothing)
    }

    pub fn is_none(&self) -> bool {
        self.name.is_empty()
    }

    /// Takes a trained map's name, an ImageNet label, or a WordNet name or id, in any letter case.
    pub fn resolve(name: &str, model: &Metadata) -> Result<Self> {
        Self::resolve_beside(name, model, &[])
    }

    /// As [`Self::resolve`], but an unknown name may also be told of the `taught` ones that are like it.
    pub fn resolve_beside(name: &str, model: &Metadata, taught: &[&str]) -> Result<Self> {
        ensure!(name.chars().count() <= MAX_NAME, "a target's name has at most {MAX_NAME} characters");
        let synset = match meanings(name)[..] {
            [synset] => synset,
            [] => bail!("unknown target {name:?}. {}", advice(name, taught)),
            ref several => {
                let choices: Vec<_> = several.iter().map(|synset| describe(synset)).collect();
                bail!("the target {name:?} is ambiguous. Give one of these ids: {}", choices.join("; "))
            }
        };
        let maps = model.maps.iter().enumerate().filter_map(|(index, map)| Some((index, *meanings(map).first()?)));
        let closest = maps.filter(|(_, group)| synset.is_a(group)).reduce(|a, b| if b.1.is_a(a.1) { b } else { a });
        let map = closest.filter(|(_, group)| *group == synset).map(|(index, _)| index);
        let is_member = |id: &str| wordnet::by_id(id).is_some_and(|class| class.is_a(synset));
        let classes: Vec<_> = (0..model.classes.len()).filter(|&class| is_member(&model.classes[class])).collect();
        ensure!(map.is_some() || !classes.is_empty(), "this model has no map or class for {name:?}");
        let group = closest.map(|(index, _)| index);
        let target = match group.map(|index| MapDetector::new(index, model)) {
            Some(own) if map.is_some() => Self::new(name.trim(), own),
            group => Self::new(name.trim(), ClassDetector { classes: classes.clone(), group }),
        };
        Ok(Self { kind: Some(Kind { synset, map, group, classes }), ..target })
    }

    /// Whether the name has a meaning without being taught, even an ambiguous one.
    pub fn is_built_in(name: &str) -> bool {
        !meanings(name).is_empty()
    }

    pub fn detector(&self) -> &dyn Detector {
        &*self.detector
    }

    /// The same for every spelling of its name.
    pub fn key(&self) -> String {
        let taught = || self.name.parse().map_or_else(|_| self.name.clone(), |name: Name| name.key());
        self.kind.as_ref().map_or_else(taught, |kind| kind.synset.id.to_owned())
    }

    /// The same target, with what a list has for it: its own things to ignore, and every zone.
    pub fn ignoring(self, list: &IgnoreList) -> Self {
        Self { ignored: Arc::new(list.for_target(&self.key())), ..self }
    }

    pub fn ignored(&self) -> &Arc<IgnoreList> {
        &self.ignored
    }

    /// `None` unless it is built in.
    pub fn kind(&self) -> Option<&Kind> {
        self.kind.as_ref()
    }

    /// The model's classes that are of its kind.
    pub fn classes(&self) -> &[usize] {
        self.kind.as_ref().map_or(&[], |kind| &kind.classes)
    }

    /// Whether an object that a data set calls `object` is this target.
    pub fn covers(&self, object: &str) -> bool {
        match &self.kind {
            Some(kind) => names::is_a(object, kind.synset),
            None => object.trim().to_lowercase() == self.name.to_lowercase(),
        }
    }
}

#[cfg(test)]
mod tests {
    use fovea_net::Model;

    use super::*;

    fn resolve(name: &str) -> Result<Target> {
        static MODEL: std::sync::LazyLock<Model> = std::sync::LazyLock::new(|| Model::builtin().unwrap());
        Target::resolve(name, MODEL.metadata())
    }

    fn kind(name: &str) -> Kind {
        resolve(name).unwrap().kind.unwrap()
    }

    #[test]
    fn animal_is_the_first_398_classes() {
        let animal = kind("animal");
        assert_eq!((animal.map, animal.classes), (Some(0), (0..398).collect()));
    }

    #[test]
    fn every_trained_map_is_a_target() {
        for (index, name) in Model::builtin().unwrap().metadata().maps.iter().enumerate() {
            assert_eq!(kind(name).map, Some(index), "{name}");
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
            assert_eq!((kind(name).map, kind(name).classes), (None, vec![207]), "{name}");
        }
        assert_eq!(kind("tabby, tabby cat").classes, [281]);
        assert_eq!(kind("airplane").map, kind("aeroplane").map);
        assert_eq!(kind("dog").classes.len(), 118);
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
