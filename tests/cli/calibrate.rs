//! `calibrate`, `release`, and runs that use what is stored.

use std::fs;

use fovea_core::geometry::{Backlash, Pose, Scale, Size};
use fovea_io::photo;
use fovea_robot::sim::{Path, Poster, Setup};
use fovea_track::gaze::{Direction, Lens, Mount};

use super::robot::Robot;
use super::{assert_fails, asset, results, run, stderr};

const STORED: &str = "[camera]\nsource = '-'\n[head]\naddress = 'HEAD'\n";
const ANIMAL: Pose = Pose::new(12.0, -6.0);

/// Plugged in the wrong way round, with one motor reversed and the camera askew.
fn miswired() -> Setup {
    let mut setup = Setup::default();
    setup.rig.lens = Lens::pinhole(Size::new(400, 300), 70.0);
    setup.rig.mount =
        Mount { swapped: true, scale: Scale::new(-1.2, 0.9), roll: 8.0, backlash: Backlash::new(0.8, 0.5) };
    setup
}

fn cat_in_the_mountains() -> Vec<Poster> {
    let poster = |name, width| Poster::new(&photo::open(&asset(name)).unwrap(), width);
    vec![poster("mountains.jpg", 110.0), poster("cat.jpg", 26.0).along(Path { start: ANIMAL, ..Path::default() })]
}

#[test]
fn calibrates_a_miswired_robot_and_then_tracks_with_no_flags() {
    let robot = Robot::new(miswired(), cat_in_the_mountains());
    robot.store("# Mine\n[head]\nlimits.pan = [-30, 30] # free of the cable\n");
    let found = &results(robot.run("calibrate --camera - --head HEAD --json", &[]))[0];
    let near = |pointer, truth: f64, error| (found.pointer(pointer).unwrap().as_f64().unwrap() - truth).abs() < error;
    assert!(found["mount"]["swapped"] == true && near("/mount/roll", 8.0, 1.0));
    assert!(near("/mount/scale/pan", -1.2, 0.06) && near("/mount/scale/tilt", 0.9, 0.05));
    assert!(near("/lens/focal/0", miswired().rig.lens.focal[0], 10.0));
    assert!(fs::read_to_string(robot.settings()).unwrap().contains("limits.pan = [-30, 30] # free of the cable"));
    assert!(!robot.board().powered);

    robot.board().axes.clear();
    let lines = results(robot.run("--target animal --duration 5 --json", &[]));
    assert!(lines.iter().any(|line| line["state"] == "tracking"));
    let board = robot.board();
    let on_the_cat = board.axes.iter().filter(|axis| axis.degrees_to(Direction::from(ANIMAL)) < 7.0).count();
    assert!(on_the_cat > board.axes.len() / 3, "{on_the_cat} of {} frames", board.axes.len());
    assert!(!board.powered);
}

#[test]
fn a_blank_scene_stores_nothing_and_releases_the_head() {
    let robot = Robot::new(miswired(), Vec::new());
    assert_fails(&robot.run("calibrate --camera - --head HEAD", &[]), 1, "too blank");
    assert!(!robot.settings().exists() && !robot.board().powered);
}

#[test]
fn calibrating_needs_a_head_and_a_live_camera() {
    let robot = Robot::new(miswired(), Vec::new());
    assert_fails(&robot.run("calibrate --camera -", &[]), 1, "--head");
    assert_fails(&robot.run("calibrate --head HEAD --camera", &[&asset("cat.jpg")]), 1, "is a recording");
    assert_fails(&robot.run("calibrate --camera - --head HEAD --tilt-limits -1,1", &[]), 1, "no room");
    assert_fails(&robot.run("calibrate --camera - --head HEAD --ids 3,4", &[]), 1, "`ids`: it is for dynamixel");
    assert_fails(&run("calibrate --demo --head uvc", &[]), 2, "cannot be used with");
    assert_fails(&run("calibrate --head servo", &[]), 2, "no known head");
    assert_eq!(robot.board().moves, 0);
}

#[test]
fn a_recording_drives_the_stored_head_only_when_it_is_named() {
    let robot = Robot::new(miswired(), Vec::new());
    for settings in [STORED, "[head]\naddress = 'HEAD'\n"] {
        robot.store(settings);
        let output = robot.run("--target animal --camera", &[&asset("cat.jpg")]);
        assert!(output.status.success() && stderr(&output).contains("stays still"), "{}", stderr(&output));
        assert_eq!(robot.board().moves, 0);
    }
    results(robot.run("--target animal --json --head HEAD --camera", &[&asset("cat.jpg")]));
    assert!(robot.board().moves > 0);
}

#[test]
fn a_stored_calibration_serves_only_its_own_camera() {
    let (robot, photo) = (Robot::new(miswired(), Vec::new()), asset("dogs.jpg"));
    let bearing = |flags: &str| {
        let lines = results(robot.run(&format!("--target animal --json {flags} --camera"), &[&photo]));
        lines[0]["bearing"].clone()
    };
    let (usual, narrow) = (bearing(""), bearing("--fov 30"));
    assert_ne!(usual, narrow);
    robot.store("[calibration]\ncamera = 'csi:0'\nfov = 30\n");
    assert_eq!(bearing(""), usual);
    robot.store(&format!("[calibration]\ncamera = '{}'\nfov = 30\n", photo.display()));
    assert_eq!(bearing(""), narrow);
    assert_eq!(bearing("--calibration pi-camera-3"), bearing("--fov 66"));
}

#[test]
fn a_wrong_settings_file_names_its_line_and_key() {
    let robot = Robot::new(miswired(), Vec::new());
    robot.store("[head]\nlimits.pan = [90, -90]\n");
    for (line, status) in [("--target animal", 1), ("calibrate", 1), ("release", 1)] {
        assert_fails(&robot.run(line, &[]), status, "settings.toml: line 2, `head.limits.pan`");
    }
}

#[test]
fn release_lets_go_without_moving_unless_the_settings_say_to_hold() {
    let robot = Robot::new(miswired(), Vec::new());
    for (more, line, holds) in
        [("", "release", false), ("hold = true", "release", true), ("hold = true", "release --force", false)]
    {
        robot.store(&format!("{STORED}{more}"));
        robot.board().powered = true;
        results(robot.run(line, &[]));
        assert_eq!(robot.board().powered, holds);
    }
    assert_eq!(robot.board().moves, 0);
    results(run("release", &[]));
}
