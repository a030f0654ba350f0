use std::fs;

use crate::running::Running;
use crate::*;

/// The figures of a log's run.
pub fn summary(log: &Path) -> Value {
    results(run("report --json", &[log]))[0]["runs"][0].clone()
}

/// The messages of a file, which must be whole for a strict reader.
fn messages(log: &Path) -> usize {
    mcap::MessageStream::new(&fs::read(log).unwrap()).unwrap().map(Result::unwrap).count()
}

#[test]
fn a_log_is_never_overwritten_and_a_folder_gets_a_new_one_each_run() {
    let (folder, cat) = (tempfile::tempdir().unwrap(), asset("cat.jpg"));
    let log = |path: &Path| run("--target cat --json --camera", &[&cat, "--log".as_ref(), path]);
    let old = folder.path().join("old.mcap");
    fs::write(&old, "precious").unwrap();
    assert_fails(&log(&old), 1, "never overwritten");
    assert_eq!(fs::read(&old).unwrap(), b"precious");
    assert!(log(folder.path()).status.success() && log(folder.path()).status.success());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn a_killed_run_leaves_a_valid_file() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.mcap");
    let demo = Running::demo(&["--view", "0.0.0.0:0", "--log", log.to_str().unwrap()]);
    let token = demo.messages.after("?token=");
    assert!(
        demo.out
            .json()
            .any(|_| fs::metadata(&log).unwrap().len() > 100_000 && summary(&log)["frames"].as_u64() > Some(5))
    );
    drop(demo);
    let summary = summary(&log);
    assert!(summary["faults"][0].as_str().unwrap().contains("never closed"), "{summary}");
    assert!(messages(&log) as u64 > summary["frames"].as_u64().unwrap());
    assert!(!String::from_utf8_lossy(&fs::read(&log).unwrap()).contains(&token));
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_log_and_not_the_robot() {
    let clip = track::clip();
    let log = clip.path().join("run.mcap");
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 6000; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_fovea-edge")]);
    limited.args("--target dog --json --head none --log-frames all --camera".split(' ')).arg(clip.path());
    limited.envs(command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = limited.arg("--log").arg(&log).output().unwrap();
    assert!(stderr(&output).contains("has stopped, and the robot goes on"), "{}", stderr(&output));
    assert_eq!(results(output).len(), track::FRAMES);
    assert!(summary(&log)["frames"].as_u64().unwrap() as usize <= messages(&log));
}
