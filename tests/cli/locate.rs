use std::fs;

use crate::*;

#[test]
fn finds_the_dogs_and_nothing_in_the_mountains() {
    let lines = results(run("locate --target animal --json", &[&asset("dogs.jpg"), &asset("mountains.jpg")]));
    assert!(lines[0]["found"] == true && is_on_a_dog(&lines[0], 1.0, (0.0, 0.0)), "{}", lines[0]);
    assert!(lines[1]["found"] == false && lines[1]["probability"].as_f64() < Some(0.2), "{}", lines[1]);
    for line in &lines {
        assert!(line["target"] == "animal" && line["image"].is_string() && line["ms"].is_number());
        assert!((1..=8).contains(&line["glimpses"].as_u64().unwrap()));
    }
}

#[test]
fn tells_targets_apart() {
    let cases = [("dog", [true, false]), ("cat", [false, true]), ("spaniel", [true, false]), ("airliner", [false; 2])];
    for (target, expected) in cases {
        let lines = results(run(&format!("locate --json --target {target}"), &[&asset("dogs.jpg"), &asset("cat.jpg")]));
        assert_eq!([&lines[0]["found"], &lines[1]["found"]], expected.map(Value::from).each_ref(), "{lines:?}");
    }
}

#[test]
fn the_grid_search_takes_121_views() {
    let lines = results(run("locate --target animal --search grid --json", &[&asset("cat.jpg")]));
    assert!(lines[0]["glimpses"] == 121 && lines[0]["found"] == true, "{lines:?}");
}

#[test]
fn the_answer_does_not_depend_on_the_threads() {
    let answer = |threads: u32| {
        let line =
            &results(run(&format!("locate --target animal --json --threads {threads}"), &[&asset("dogs.jpg")]))[0];
        ["x", "y", "probability"].map(|key| line[key].clone())
    };
    assert_eq!(answer(1), answer(3));
}

#[test]
fn a_bad_photo_is_named_and_the_rest_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let (empty, cut, missing) = ["empty.jpg", "cut.jpg", "missing.jpg"].map(|name| folder.path().join(name)).into();
    fs::write(&empty, b"").unwrap();
    fs::write(&cut, &fs::read(asset("cat.jpg")).unwrap()[..9000]).unwrap();
    let output = run("locate --target animal --json", &[&empty, &cut, &asset("cat.jpg"), &missing]);
    for cause in ["empty.jpg", "cut.jpg", "missing.jpg", "3 of 4 photos failed"] {
        assert_fails(&output, 1, cause);
    }
    assert_eq!(json_lines(&output).len(), 1);
}

#[test]
fn pictures_of_any_shape_get_an_answer_inside_them() {
    let folder = tempfile::tempdir().unwrap();
    let sizes = [(1, 1), (2, 3), (3000, 1), (5, 2000)];
    for (index, (width, height)) in sizes.into_iter().enumerate() {
        image::RgbImage::new(width, height).save(folder.path().join(format!("{index}.png"))).unwrap();
    }
    let lines = results(run("locate --target animal --json --out", &[&folder.path().join("out"), folder.path()]));
    assert_eq!(lines.len(), sizes.len());
    for (line, (width, height)) in lines.iter().zip(sizes) {
        let inside = |key: &str, side: u32| (0.0..=f64::from(side)).contains(&line[key].as_f64().unwrap());
        assert!(line["found"] == false && inside("x", width) && inside("y", height), "{line}");
    }
}

#[test]
fn drawings_overwrite_neither_the_photos_nor_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let photos = ["cat.png", "cat.jpg"].map(|name| folder.path().join(name));
    for photo in &photos {
        fs::copy(asset("cat.jpg"), photo).unwrap();
    }
    results(run("locate --target cat --json --out", &[folder.path(), &photos[0], &photos[1]]));
    assert_eq!(fs::read(&photos[0]).unwrap(), fs::read(asset("cat.jpg")).unwrap());
    for drawing in ["cat-located.png", "cat-2-located.png"] {
        let drawing = image::open(folder.path().join(drawing)).unwrap().into_rgb8();
        assert_eq!(drawing.dimensions(), (451, 300));
        assert!(drawing.pixels().any(|pixel| pixel.0 == [60, 255, 90]), "no mark of a found target");
    }
}

#[test]
fn wrong_targets_models_and_flags_are_explained() {
    let cat = asset("cat.jpg");
    assert_fails(&run("locate --target animl", &[&cat]), 1, r#"Did you mean "animal""#);
    assert_fails(&run("locate --target cat --model", &[&cat, &cat]), 1, "model");
    assert_fails(&run("locate", &[&cat]), 2, "--target");
    assert_fails(&run("locate --target cat --threads 0", &[&cat]), 2, "--threads");
}
