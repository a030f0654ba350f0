use std::fs;

use image::{Rgba, RgbaImage};
use tempfile::TempDir;

use super::eval::assert_svgs;
use super::*;

/// A ring and a cross of one colour, on clear black, at different sizes.
fn objects() -> TempDir {
    let folder = TempDir::new().unwrap();
    let shapes: [fn(f32, f32) -> bool; 2] =
        [|x, y| (0.5..1.0).contains(&x.hypot(y)), |x, y| x.abs().min(y.abs()) < 0.3];
    for (side, holds) in [30, 300].into_iter().zip(shapes) {
        let unit = |index: u32| (2 * index + 1) as f32 / side as f32 - 1.0;
        let paint = |x, y| Rgba(if holds(unit(x), unit(y)) { [30, 120, 60, 255] } else { [0; 4] });
        RgbaImage::from_fn(side, side, paint).save(folder.path().join(format!("{side}.png"))).unwrap();
    }
    folder
}

#[test]
fn saccades_recognise_objects_everywhere_and_a_bad_picture_is_counted() {
    let (objects, out) = (objects(), TempDir::new().unwrap());
    fs::write(objects.path().join("torn.png"), "not a picture").unwrap();
    let output = run("eval translation --runs 3 --json --out", &[out.path(), objects.path()]);
    assert_fails(&output, 1, "torn.png");
    let report = &json_lines(&output)[0];
    assert_eq!((&report["measured"], &report["faulty"]), (&2.into(), &1.into()));
    let [fixed, saccades] = [0, 1].map(|row| &report["translation"]["rows"][row]);
    assert_eq!((&fixed["condition"], &fixed["displaced"][0][1]["mean"]), (&"gaze fixed".into(), &1.0.into()));
    let displaced = saccades["displaced"].as_array().unwrap();
    assert!(displaced.len() == 21 && displaced.iter().all(|point| point[1]["mean"] == 1.0 && point[1]["count"] == 3));
    assert!(saccades["whole_grid"]["mean"].as_f64().unwrap() > 0.9, "{saccades}");
    assert_svgs(out.path(), &["ours", "grid"]);

    let figures = out.path().join("both");
    let compared = run("eval compare --out", &[&figures, out.path(), out.path()]);
    assert!(String::from_utf8_lossy(&compared.stdout).contains("people, on the paper's objects"));
    assert_svgs(&figures, &["ours", "grid"]);
}

#[test]
#[ignore = "takes a minute: make test-slow"]
fn slow_taught_objects_are_told_apart_everywhere() {
    let report = &results(run("eval translation --runs 1 --taught --json", &[objects().path()]))[0];
    let taught = &report["translation"]["rows"][2];
    assert!(taught["whole_grid"]["mean"].as_f64().unwrap() > 0.9, "{taught}");
}

#[test]
fn too_few_objects_are_refused() {
    let objects = objects();
    fs::remove_file(objects.path().join("30.png")).unwrap();
    assert_fails(&run("eval translation", &[objects.path()]), 1, "two classes need at least 2");
    assert_fails(&run("eval translation", &[&objects.path().join("missing")]), 1, "cannot list the folder");
}
