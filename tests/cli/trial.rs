use std::fs;
use std::io::Write;

use serde_json::json;

use crate::logging::summary;
use crate::running::Running;
use crate::view::Viewed;
use crate::*;

#[test]
fn ground_truth_judges_the_simulators_trials() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.mcap");
    let trials = results(run("trial --demo --trials 5 --timeout 1.5 --json --log", &[&log]));
    assert!(trials[..4].iter().all(|trial| trial["judge"] == "simulator" && trial["error"].is_number()), "{trials:?}");
    assert!(trials.iter().any(|trial| trial["verdict"] == "hit" && trial["error"].as_f64() < Some(3.0)), "{trials:?}");
    let summary = summary(&log);
    assert_eq!(summary["trials"], Value::from(trials));
    assert_eq!([&summary["success"]["trials"], &summary["false_alarms"]["trials"]], [4, 1]);
}

#[test]
fn a_lock_on_an_unlabelled_animal_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    for part in ["Annotations", "JPEGImages"] {
        fs::create_dir(folder.path().join(part)).unwrap();
    }
    let corner = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>30</xmax><ymax>30</ymax></bndbox>";
    let wrong = format!("<annotation><object><name>cat</name>{corner}</object></annotation>");
    fs::write(folder.path().join("Annotations/cat.xml"), wrong).unwrap();
    fs::copy(asset("cat.jpg"), folder.path().join("JPEGImages/cat.jpg")).unwrap();
    let trials = results(run("trial --json --simulate", &[folder.path(), "--log".as_ref(), folder.path()]));
    assert!(matches!(&trials[..], [trial] if trial["verdict"] == "miss" && trial["locks"] == 1), "{trials:?}");
}

#[test]
fn a_tester_starts_and_judges_trials_with_keys() {
    let (clip, folder) = (track::clip(), tempfile::tempdir().unwrap());
    let typed = |keys: &str, flags: &[&str]| {
        fs::write(folder.path().join("keys"), keys).unwrap();
        let mut trial = command();
        trial.args("trial --target train --timeout 0.1 --json --camera".split(' ')).arg(clip.path()).args(flags);
        trial.current_dir(folder.path()).stdin(fs::File::open(folder.path().join("keys")).unwrap()).output().unwrap()
    };
    let trials = results(typed("\nmaybe\nN into the sun\r\ne\n\nl\ne\nv a dog ran by\nq\n", &[]));
    let told: Vec<_> = trials.iter().map(|it| format!("{} {} {}", it["empty"], it["verdict"], it["note"])).collect();
    let voided = r#"true "void" "a dog ran by""#;
    assert_eq!(told, [r#"false "miss" "into the sun""#, r#"true null """#, r#"false null """#, voided]);
    assert_eq!(results(typed("", &["--unattended", "--trials", "2"])).len(), 2);
    assert_fails(&typed("", &[]), 1, "--unattended");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3, "the keys, and a log for each run with a trial");
}

#[test]
fn a_verdict_needs_no_camera_and_outlives_a_kill_and_a_second_one_is_answered() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.mcap");
    let mut trial = command();
    trial.args("trial --target train --timeout 0.1 --camera - --head none --view 0 --log".split(' ')).arg(&log);
    let mut view = Viewed::of(Running::start(trial.stdin(Stdio::piped())));
    let mut camera = view.0.child.stdin.take().unwrap();
    camera.write_all(b"YUV4MPEG2 W64 H48 F240:1 Cmono\n").unwrap();
    let act = |action: Value| view.order(&json!({"trial": action}).to_string());
    view.state_once(|state| {
        (&camera).write_all(&[&b"FRAME\n"[..], &[rand::random(); 64 * 48]].concat()).unwrap();
        let series = &state["series"];
        if series["phase"] == "ready" {
            act(json!({"start": {"trial": series["number"], "empty": false}}));
        }
        series["phase"] == "judging"
    });

    let stalled = view.state_once(|state| state["stalled"] == true);
    assert_eq!(stalled["headline"], "No picture");
    assert_eq!(view.order(r#"{"target": "bicycle"}"#).0, 200);
    let number = &stalled["series"]["number"];
    let judge = |outcome| act(json!({"judge": {"trial": number, "outcome": outcome, "note": "in the dark"}}));
    assert_eq!(judge("miss").0, 200);
    assert!(matches!(judge("hit"), (400, reason) if reason.contains("already closed as \"miss\"")));
    view.0.child.kill().unwrap();
    view.0.child.wait().unwrap();
    let last = summary(&log)["trials"].as_array().unwrap().last().unwrap().clone();
    assert_eq!([&last["verdict"], &last["note"], &last["target"]], ["miss", "in the dark", "train"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_real_head_goes_home_before_each_trial() {
    use fovea_robot::sim::{Setup, World};

    let (robot, folder) =
        (robot::Robot::new(Setup::default(), World::demo().unwrap().posters), tempfile::tempdir().unwrap());
    let flags = "trial --camera - --head HEAD --unattended --trials 2 --json --log";
    let trials = results(robot.run(flags, &[folder.path()]));
    assert!(trials.len() == 2 && trials.iter().all(|trial| trial["verdict"].is_null()), "{trials:?}");
    let mut is_away: Vec<_> = robot.board().axes.iter().map(|axis| axis.bearing().magnitude() > 3.0).collect();
    is_away.dedup();
    assert!(is_away.starts_with(&[false, true, false, true]), "{is_away:?}");
}
