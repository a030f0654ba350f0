//! The names of ImageNet's classes and of the groups that they belong to.

use std::collections::HashMap;
use std::sync::LazyLock;

/// One meaning, such as the bird called a crane.
#[derive(Debug, PartialEq, Eq)]
pub struct Synset {
    /// Such as `n02084071`.
    pub id: &'static str,
    /// Its synonyms, separated by commas. For one of ImageNet's classes, this is the usual label.
    pub label: &'static str,
    is_class: bool,
    parents: &'static str,
}

/// In the order of their ids.
static SYNSETS: LazyLock<Vec<Synset>> = LazyLock::new(|| {
    let synset = |line: &'static str| {
        let [id, class, parents, label] = line.split('\t').collect::<Vec<_>>().try_into().expect("four columns");
        Synset { id, label, is_class: !str::is_empty(class), parents }
    };
    include_str!("wordnet.tsv").lines().filter(|line| !line.starts_with('#')).map(synset).collect()
});

/// For each key, the synsets that it can mean, with how loosely it fits them.
static MEANINGS: LazyLock<HashMap<String, Vec<(Fit, &'static Synset)>>> = LazyLock::new(|| {
    let mut meanings = HashMap::<_, Vec<_>>::new();
    for synset in all() {
        let whole = synset.is_class.then_some((synset.label, Fit::Label));
        let fits = std::iter::once(Fit::FirstName).chain(std::iter::repeat(Fit::Synonym));
        for (name, fit) in whole.into_iter().chain(synset.names().zip(fits)) {
            meanings.entry(key(name)).or_default().push((fit, synset));
        }
    }
    meanings
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Label,
    FirstName,
    Synonym,
}

impl Synset {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.label.split(", ")
    }

    /// Its commonest name.
    pub fn name(&self) -> &'static str {
        self.names().next().unwrap_or(self.id)
    }

    pub fn parents(&self) -> impl Iterator<Item = &'static Self> + use<> {
        self.parents.split(' ').filter_map(by_id)
    }

    /// Whether it is `ancestor` or descends from it.
    pub fn is_a(&self, ancestor: &Self) -> bool {
        self.id == ancestor.id || self.parents().any(|parent| parent.is_a(ancestor))
    }
}

pub fn all() -> impl Iterator<Item = &'static Synset> {
    SYNSETS.iter()
}

pub fn by_id(id: &str) -> Option<&'static Synset> {
    SYNSETS.binary_search_by_key(&id, |synset| synset.id).ok().map(|index| &SYNSETS[index])
}

/// A name without the letter case, spaces and punctuation in which its spellings differ.
pub fn key(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The synsets that an id or a name fits best. More than one means that it is ambiguous.
pub fn meanings(name: &str) -> Vec<&'static Synset> {
    let key = key(name);
    if let Some(synset) = by_id(&key) {
        return vec![synset];
    }
    let fits = MEANINGS.get(&key).map_or(&[][..], Vec::as_slice);
    let best = fits.iter().map(|(fit, _)| *fit).min();
    let mut found: Vec<_> = fits.iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, synset)| *synset).collect();
    found.dedup();
    // "Panda" names two animals, but "lamp" names a group and one of its own members, and the group serves both.
    let group = found.iter().copied().find(|group| found.iter().all(|member| member.is_a(group)));
    group.map_or(found, |group| vec![group])
}
