use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

/// A COCO set of the shipped photos, with `label` for the cat. The one box of `dogs.jpg` is off its centre.
fn coco(label: &str, photos: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let boxes = [
        ("cat.jpg", 0, [20, 0, 340, 300]),
        ("dogs.jpg", 1, [235, 275, 185, 220]),
        ("dogs.jpg", 1, [405, 530, 140, 270]),
    ];
    let boxes = boxes.iter().filter(|(photo, ..)| photos.contains(photo));
    let set = json!({
        "categories": [{"id": 0, "name": label}, {"id": 1, "name": "dog"}],
        "images": Vec::from_iter(photos.iter().map(|photo| json!({"id": photo, "file_name": photo}))),
        "annotations": Vec::from_iter(boxes.map(|(photo, kind, bbox)| json!({"image_id": photo, "category_id": kind, "bbox": bbox}))),
    });
    fs::write(folder.path().join("set.json"), set.to_string()).unwrap();
    for photo in photos.iter().filter(|photo| asset(photo).exists()) {
        fs::copy(asset(photo), folder.path().join(photo)).unwrap();
    }
    folder
}

fn counts(rate: &Value) -> (u64, u64) {
    (rate["hits"].as_u64().unwrap(), rate["trials"].as_u64().unwrap())
}

pub fn assert_svgs(folder: &Path, names: &[&str]) {
    for name in names {
        let svg = fs::read_to_string(folder.join(format!("{name}.svg"))).unwrap();
        assert!(roxmltree::Document::parse(&svg).unwrap().root_element().has_tag_name("svg"), "{name}");
    }
}

#[test]
fn pointing_scores_beside_the_centre_and_counts_faults() {
    let set = coco("cat", &["cat.jpg", "dogs.jpg", "mountains.jpg", "lost.jpg"]);
    let output = run("eval pointing --target animal --json", &[set.path()]);
    assert_fails(&output, 1, "lost.jpg is missing");
    let report = &json_lines(&output)[0];
    assert_eq!((&report["measured"], &report["faulty"]), (&json!(3), &json!(1)));
    let scores = &report["pointing"];
    assert_eq!(counts(&scores["off_centre"]["found_and_right"]), (1, 1));
    assert_eq!(counts(&scores["all"]["centre_baseline"]), (1, 2));
    assert_eq!(counts(&scores["false_alarms"]), (0, 1));
}

#[test]
fn a_pasted_and_rolled_photo_is_judged_in_its_own_pixels() {
    let (set, scenes) = (coco("cat", &["cat.jpg"]), coco("cat", &["dogs.jpg", "mountains.jpg"]));
    let report = results(run("eval pointing --target animal --json --roll -70 --paste", &[scenes.path(), set.path()]));
    assert_eq!(counts(&report[0]["pointing"]["centred"]["right"]), (1, 1));
    let output = run("eval pointing --target animal --paste", &[set.path(), set.path()]);
    assert_fails(&output, 1, "every scene to paste into shows");
}

#[test]
fn saved_results_are_drawn_and_compared() {
    let (set, out) = (coco("cat", &["cat.jpg"]), TempDir::new().unwrap());
    let [grid, saccade, classes, both] = ["<grid>", "saccade", "classes", "both"].map(|name| out.path().join(name));
    let report = results(run("eval pointing --json --search grid --out", &[&grid, set.path()]));
    assert_eq!(report[0]["pointing"]["glimpses"]["mean"], 121.0);
    assert_eq!(counts(&report[0]["pointing"]["heat"]["pointing_game"]), (1, 1));
    assert_svgs(&grid, &["pointing", "in-out", "iou", "mean-map"]);
    assert_eq!(image::image_dimensions(grid.join("map-000.png")).unwrap(), (451, 300));
    results(run("eval pointing --json --out", &[&saccade, set.path()]));
    assert!(run("eval compare --out", &[&both, &grid, &saccade]).status.success());
    assert_svgs(&both, &["difference-map", "log-odds-map", "iou"]);
    results(run("eval classify --json --out", &[&classes, set.path()]));
    assert_fails(&run("eval compare --out", &[&both, &grid, &classes]), 1, "cannot be compared");
}

#[test]
fn classification_follows_the_label() {
    for (label, hits) in [("cat", 1), ("fire engine", 0)] {
        let report = results(run("eval classify --json --search saccade", &[coco(label, &["cat.jpg"]).path()]));
        for fixation in ["central", "focus", "cued"] {
            assert_eq!(counts(&report[0]["classify"][fixation]["top1"]), (hits, 1), "{label}, {fixation}");
        }
    }
    assert_fails(
        &run("eval classify", &[coco("gruffalo", &["cat.jpg"]).path()]),
        1,
        "cat.jpg: the model does not know",
    );
}

#[test]
fn the_retina_bears_every_rotation() {
    let (set, out) = (coco("cat", &["cat.jpg"]), TempDir::new().unwrap());
    let report = results(run("eval attacks --json --out", &[out.path(), set.path()]));
    let curves = report[0]["attacks"]["curves"].as_array().unwrap();
    assert_eq!(Vec::from_iter(curves.iter().map(|curve| curve["points"].as_array().unwrap().len())), [25, 21, 121]);
    assert_eq!(counts(&curves[0]["worst_case"]), (1, 1));
    assert_svgs(out.path(), &["worst-case", "rotation", "zoom", "translation"]);
}

#[test]
fn a_rebuilt_picture_matches_the_photo_at_the_fovea() {
    let out = TempDir::new().unwrap();
    let path = out.path().join("rebuilt.png");
    assert!(run("eval rebuild --paper --out", &[&path, &asset("cat.jpg")]).status.success());
    let sheet = image::open(path).unwrap().into_rgb8();
    let (photo, rebuilt) = (sheet[(276, 256)], sheet[(276 + 1040, 256)]);
    assert!(photo.0.iter().zip(rebuilt.0).all(|(a, b)| a.abs_diff(b) < 8), "{photo:?} {rebuilt:?}");
}
