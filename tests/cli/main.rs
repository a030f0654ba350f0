//! Tests of the `fovea-edge` binary, as its users run it. One module for each command.

mod bench;
#[cfg(target_os = "linux")]
mod calibrate;
mod doctor;
mod eval;
#[cfg(target_os = "linux")]
mod faults;
mod follow;
mod ignored;
mod library;
mod locate;
mod logging;
mod manual;
#[cfg(unix)]
mod mqtt;
#[cfg(target_os = "linux")]
mod outputs;
mod recognition;
mod replay;
mod report;
mod retina;
#[cfg(target_os = "linux")]
mod robot;
mod running;
mod simulate;
mod targets;
mod teach;
mod track;
mod translation;
mod trial;
mod view;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// The binary, with no settings or data of the developer's own.
fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fovea-edge"));
    let nowhere = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-home");
    command.env("XDG_CONFIG_HOME", &nowhere).env("XDG_DATA_HOME", &nowhere).stdin(Stdio::null());
    command
}

/// Runs the binary with the words of `line`, and then `paths`.
fn run(line: &str, paths: &[&Path]) -> Output {
    command().args(line.split_whitespace().map(OsStr::new)).args(paths).output().unwrap()
}

fn asset(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name)
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn json_lines(output: &Output) -> Vec<Value> {
    String::from_utf8_lossy(&output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The JSON lines of a run that must succeed.
#[track_caller]
fn results(output: Output) -> Vec<Value> {
    assert!(output.status.success(), "{}", stderr(&output));
    json_lines(&output)
}

#[track_caller]
fn assert_fails(output: &Output, status: i32, cause: &str) {
    assert_eq!(output.status.code(), Some(status), "{}", stderr(output));
    assert!(stderr(output).contains(cause), "expected {cause:?} in: {}", stderr(output));
}

/// Whether a result points at one of the dogs of `dogs.jpg`, given that photo's scale and top left corner.
fn is_on_a_dog(line: &Value, scale: f64, (left, top): (f64, f64)) -> bool {
    let (x, y) = ((line["x"].as_f64().unwrap() - left) / scale, (line["y"].as_f64().unwrap() - top) / scale);
    let heads = [(235.0..420.0, 275.0..495.0), (370.0..545.0, 530.0..800.0)];
    heads.iter().any(|(across, down)| across.contains(&x) && down.contains(&y))
}
