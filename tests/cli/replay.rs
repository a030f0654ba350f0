use crate::*;

fn comparison(flags: &str, log: &Path) -> Value {
    results(run(&format!("replay --json {flags}"), &[log])).remove(0)
}

#[test]
fn a_live_run_with_a_moving_head_is_replayed_to_the_last_bit() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.mcap");
    let lines =
        results(run("--target animal --demo --json --duration 1.5 --log-frames all --log-size 5 --log", &[&log]));
    let replayed = comparison("--threads 1", &log);
    assert_eq!([&replayed["frames"], &replayed["identical"]], [lines.len(); 2], "{replayed}");
    assert_eq!(replayed["caveats"], serde_json::json!([]));
}

#[test]
fn other_conditions_and_missing_frames_are_named() {
    let clip = track::clip();
    let record = |frames: &str| {
        let log = clip.path().join(format!("{frames}.mcap"));
        results(run(
            &format!("--target dog --json --duration 0.3 --log-frames {frames} --camera"),
            &[clip.path(), "--log".as_ref(), &log],
        ));
        log
    };
    let in_floats = comparison("--device fp32", &record("all"));
    assert!(
        in_floats["first_change"] == 0 && in_floats["caveats"].to_string().contains("another device"),
        "{in_floats}"
    );
    let sparse = String::from_utf8(run("replay", &[&record("10")]).stdout).unwrap();
    assert!(sparse.contains("sparse: it kept 3 of 9 frames") && sparse.contains("lossy"), "{sparse}");
    assert_fails(&run("replay", &[&record("none")]), 1, "--log-frames all");
}
