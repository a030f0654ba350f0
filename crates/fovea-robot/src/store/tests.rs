use std::fs;

use fovea_core::geometry::Pixel;
use fovea_net::{Device, Model, Net};
use image::{Rgb, RgbImage};
use proptest::prelude::*;

use super::*;
use fovea_track::teach::{MAX_EXAMPLES, Role};

const FORMAT_1: &str = include_str!("../../../../tests/cli/taught-format-1.json");

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

/// A different one for each seed, whose numbers have all their digits.
fn example(seed: usize) -> Example {
    let crop = RgbImage::from_fn(9, 7, |x, y| Rgb([seed as u8, (x * 29) as u8, (y * x * 31) as u8]));
    Example { crop, at: Pixel::new(10.0 / 3.0, 0.1 + 0.2), radius: 22.0 / 7.0, role: Role::Target }
}

fn counter(seed: usize) -> Example {
    Example { role: Role::Counter, ..example(seed) }
}

fn store() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().join("targets"));
    (folder, store)
}

fn names(store: &Store) -> Vec<String> {
    store.list().unwrap().iter().map(|listing| listing.name.as_str().to_owned()).collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = format!("{:#}", result.err().expect("it should fail"));
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
}

#[test]
fn adding_keeps_the_first_spelling_and_every_example_once_and_exactly() {
    let (_folder, store) = store();
    store.add(&name("My Mug"), vec![example(1), counter(2)]).unwrap();
    assert_eq!(store.add(&name("my  mug"), vec![example(1), example(3), example(3)]).unwrap().new, 1);
    assert_eq!(store.get(&name("MY MUG")).unwrap().examples(), [example(1), counter(2), example(3)]);
    assert_eq!(names(&store), ["My Mug"]);
}

#[test]
fn a_refused_change_leaves_the_target_as_it_was() {
    let ((_folder, store), mug) = (store(), name("my mug"));
    assert_refused(store.add(&mug, vec![counter(1)]), "counter-examples alone");
    store.add(&mug, vec![example(1), counter(2)]).unwrap();
    assert_refused(store.add(&mug, vec![example(3), example(2)]), "--example 2");
    assert_refused(store.add(&mug, (3..=MAX_EXAMPLES + 1).map(example).collect()), "over 64 examples");
    assert_refused(store.add(&mug, vec![Example { radius: f32::NAN, ..example(3) }]), "radius");
    assert_refused(store.remove_examples(&mug, &[1]), "counter-examples alone");
    assert_refused(store.remove_examples(&mug, &[2, 3]), "no example 3");
    assert_refused(store.rename(&mug, &name("Dog"), true), "built-in");
    assert_eq!(store.get(&mug).unwrap().examples(), [example(1), counter(2)]);
}

#[test]
fn no_name_is_a_path() {
    let (folder, store) = store();
    let all = ["-rf", ".", "..", "../out", "/", "a/b", "C:\\x", "removed", "кружка", &"🐸".repeat(100)];
    for (seed, text) in all.iter().enumerate() {
        store.add(&name(text), vec![example(seed)]).unwrap();
    }
    assert_eq!(names(&store), all);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn writers_at_once_lose_nothing() {
    let (_folder, store) = store();
    std::thread::scope(|scope| {
        for seed in 0..12 {
            let store = &store;
            scope.spawn(move || store.add(&name("my mug"), vec![example(seed)]).unwrap());
        }
    });
    assert_eq!(store.get(&name("my mug")).unwrap().count().examples, 12);
}

#[test]
fn a_damaged_or_newer_file_is_kept_and_blocks_no_other() {
    for (text, cause) in [(&FORMAT_1[..200], "damaged"), (r#"{"format": 2, "else": []}"#, "update fovea-edge")] {
        let ((_folder, store), bad, good) = (store(), name("bad one"), name("good one"));
        store.add(&good, vec![example(1)]).unwrap();
        fs::write(store.path(&bad), text).unwrap();
        assert_refused(store.add(&bad, vec![example(2)]), cause);
        assert_refused(store.rename(&good, &bad, true), cause);
        assert_eq!(names(&store), ["good one"]);
        assert_eq!(fs::read_to_string(store.remove(&bad).unwrap()).unwrap(), text);
    }
}

#[test]
fn renaming_joins_two_targets_only_when_asked() {
    let ((_folder, store), [one, two]) = (store(), ["my one", "my two"].map(name));
    store.add(&one, vec![example(1)]).unwrap();
    store.add(&two, vec![example(2)]).unwrap();
    assert_refused(store.rename(&one, &two, false), "--merge");
    store.rename(&one, &name("My One"), false).unwrap();
    assert_eq!(names(&store), ["My One", "my two"]);
    assert_eq!(store.rename(&one, &two, true).unwrap().examples(), [example(2), example(1)]);
    assert_eq!(names(&store), ["my two"]);
}

#[test]
fn each_removal_keeps_its_own_copy() {
    let ((_folder, store), mug) = (store(), name("my mug"));
    store.add(&mug, vec![example(1), example(2)]).unwrap();
    let kept = [store.remove_examples(&mug, &[1]).unwrap(), store.remove(&mug).unwrap()];
    let kept = kept.map(|path| Lesson::from_json(&fs::read_to_string(path).unwrap()).unwrap().into_examples());
    assert_eq!(kept, [vec![example(1), example(2)], vec![example(2)]]);
    assert_refused(store.remove(&mug), "has not been taught");
}

#[test]
fn a_taught_name_outranks_a_later_built_in_one() {
    let ((_folder, store), dog) = (store(), name("dog"));
    let (net, examples) = (Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap(), Lesson::from_json(FORMAT_1));
    assert!(store.resolve(&net, "dog").unwrap().target.kind().is_some());
    store.write(&Lesson::new(dog.clone(), examples.unwrap().into_examples()).unwrap()).unwrap();
    assert!(store.resolve(&net, "Dog").unwrap().target.kind().is_none());
    assert_eq!(store.add(&dog, vec![example(1)]).unwrap().new, 1);
}

#[test]
fn a_crop_that_is_too_large_is_refused_by_its_header() {
    let mut png = std::io::Cursor::new(Vec::new());
    RgbImage::new(513, 4).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let mut document: serde_json::Value = FORMAT_1.parse().unwrap();
    document["examples"][0]["png"] = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, png.get_ref()).into();
    assert_refused(Lesson::from_json(&document.to_string()), "the limit is 512");
}

#[test]
fn a_changed_byte_never_brings_a_panic_or_another_crop() {
    let json = Lesson::new(name("my mug"), [example(1)]).unwrap().to_json().unwrap();
    let seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest!(ProptestConfig { rng_seed: seed, ..ProptestConfig::default() }, |(at in 0..json.len(), letter in "[ -~]")| {
        if let Ok(lesson) = Lesson::from_json(&[&json[..at], &letter, &json[at + 1..]].concat()) {
            prop_assert_eq!(&lesson.examples()[0].crop, &example(1).crop);
        }
    });
}
