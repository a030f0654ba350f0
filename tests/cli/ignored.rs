//! "Not this", zones and `--threshold`.

use std::fs;

use crate::running::Running;
use crate::view::Viewed;
use crate::*;

fn at_home(home: &Path, line: &str, paths: &[&Path]) -> Output {
    command().env("XDG_DATA_HOME", home).args(line.split_whitespace()).args(paths).output().unwrap()
}

#[test]
fn a_built_in_target_ignores_a_thing_in_other_pictures_until_that_is_undone() {
    let (home, cat, dogs) = (tempfile::tempdir().unwrap(), asset("cat.jpg"), asset("dogs.jpg"));
    let (run, other) = (|line: &str, paths: &[&Path]| at_home(home.path(), line, paths), home.path().join("other.png"));
    image::open(&cat).unwrap().fliph().grayscale().thumbnail(300, 300).save(&other).unwrap();
    let found = |target: &str| {
        let lines = results(run(&format!("locate --json --target {target}"), &[&cat, &other, &dogs]));
        Vec::from_iter(lines.iter().map(|line| line["found"] == true))
    };
    for _twice in 0..2 {
        assert_eq!(results(run("teach Animal --json --not", &[&cat]))[0]["ignored"], serde_json::json!([1]));
    }
    assert_eq!([found("animal"), found("cat")], [[false, false, true], [true, true, false]]);
    let sheet = home.path().join("sheet.png");
    let listed = results(run("ignored --json --out", &[&sheet]));
    assert!(listed.len() == 1 && listed[0]["kind"] == "thing" && image::open(sheet).is_ok(), "{listed:?}");
    assert_fails(&run("ignored remove 1 7", &[]), 1, "the number 7");
    assert_fails(&run("teach animal", &[&dogs]), 1, "built-in");
    assert_eq!(results(run("ignored --json", &[])), listed);
    assert!(run("ignored remove 1", &[]).status.success());
    assert_eq!(found("animal"), [true; 3]);
}

#[test]
fn a_damaged_list_is_named_and_left_as_it_is() {
    let home = tempfile::tempdir().unwrap();
    let list = home.path().join("fovea-edge/targets/ignored/list.json");
    fs::create_dir_all(list.parent().unwrap()).unwrap();
    for (text, cause) in [("{", "list.json: it is damaged"), (r#"{"format": 2}"#, "update fovea-edge")] {
        fs::write(&list, text).unwrap();
        for line in ["locate --target animal", "teach animal --not"] {
            assert_fails(&at_home(home.path(), line, &[&asset("cat.jpg")]), 1, cause);
        }
        assert_eq!(fs::read_to_string(&list).unwrap(), text);
    }
}

#[test]
fn a_zone_from_the_view_is_kept_for_its_camera_alone_and_is_replayed() {
    let home = tempfile::tempdir().unwrap();
    let (run, log) = (|line: &str, paths: &[&Path]| at_home(home.path(), line, paths), home.path().join("run.mcap"));
    let line = "--target animal --demo --json --duration 120 --view 0 --patrol never --log-frames all --log";
    let mut view =
        Viewed::of(Running::start(command().env("XDG_DATA_HOME", home.path()).args(line.split(' ')).arg(&log)));
    view.state_once(|state| state["frame"]["following"]["seen"] == true);
    let frame = &view.get("/pictures")["pictures"]["frame"];
    let zone = |to: f32| {
        format!(r#"{{"zone": [{{"frame": {frame}, "at": [0, 0]}}, {{"frame": {frame}, "at": [{to}, {to}]}}]}}"#)
    };
    assert!(view.order(&zone(0.001)).1.contains("too small"));
    assert_eq!(view.order(&zone(1.0)).0, 200);
    view.state_once(|state| state["frame"]["tracks"] == 0);
    assert_eq!(view.order(r#""stop""#).0, 200);
    assert_eq!(view.order(&format!(r#"{{"quit": {}}}"#, view.state()["stop"])).0, 200);
    assert!(view.0.child.wait().unwrap().success());
    let replayed = &results(run("replay --json", &[&log]))[0];
    assert_eq!(replayed["identical"], replayed["frames"], "{replayed}");

    assert_eq!(results(run("ignored --json", &[]))[0]["camera"], "the simulator");
    let is_tracking = |lines: Vec<Value>| lines.iter().any(|line| line["state"] == "tracking");
    assert!(is_tracking(results(run("--target animal --json --camera", &[track::clip().path()]))));
}

#[test]
fn the_threshold_is_a_probability_that_decides_what_is_found() {
    let located =
        |flags: &str| results(run(&format!("locate --json --target animal {flags}"), &[&asset("mountains.jpg")]));
    assert!(located("")[0]["found"] == false && located("--threshold 0.001")[0]["found"] == true);
    let photos = [&*asset("cat.jpg"), &asset("dogs.jpg")];
    for threshold in [0.01, 0.5, 0.999] {
        for target in ["tabby", "spaniel", "dog"] {
            for line in results(run(&format!("locate --json --target {target} --threshold {threshold}"), &photos)) {
                assert_eq!(line["found"], line["probability"].as_f64().unwrap() > threshold, "{threshold} {line}");
            }
        }
    }
    assert_fails(&run("--target animal --demo --threshold 50", &[]), 2, "--threshold");
    assert_fails(&run("--target animal --demo --patrol often", &[]), 2, "always, never");
}
