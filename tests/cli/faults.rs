//! A run whose camera, head or flags are at fault.

use std::fs;
use std::net::TcpListener;

use fovea_core::geometry::{Scale, Size};
use fovea_io::photo;
use fovea_robot::sim::{Poster, Setup};

use crate::robot::Robot;
use crate::track::Piped;
use crate::*;

const NEEDS_PERSON: i32 = 78;

/// A robot whose camera turns by `scale` of what its head is told.
fn robot(scale: Scale) -> Robot {
    let mut setup = Setup::default();
    (setup.rig.lens, setup.rig.mount.scale) = (setup.rig.lens.resized(Size::new(400, 300)), scale);
    Robot::new(setup, vec![Poster::new(&photo::open(&asset("mountains.jpg")).unwrap(), 140.0)])
}

#[test]
fn the_service_stays_stopped_for_a_miswired_head_but_not_for_a_missing_camera() {
    let unit = include_str!("../../packaging/lib/systemd/system/fovea-edge.service");
    let listed = unit.lines().find_map(|line| line.strip_prefix("RestartPreventExitStatus=")).unwrap();
    assert_eq!(listed, format!("2 {NEEDS_PERSON}"));
    assert!(unit.contains("ExecStart=/usr/bin/fovea-edge --service "));
    let miswired = robot(Scale::new(-1.0, -1.0));
    assert_fails(
        &miswired.run("--service --target animal --camera - --head HEAD --duration 60", &[]),
        NEEDS_PERSON,
        "calibrate",
    );
    assert_fails(
        &miswired.run("--service --target animal --camera /dev/video987 --head HEAD", &[]),
        1,
        "/dev/video987",
    );
}

#[test]
fn every_file_and_flag_is_checked_before_the_head_is_opened() {
    let (folder, taken) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    fs::write(folder.path().join("file"), "precious").unwrap();
    let view = format!("--view {}", taken.local_addr().unwrap());
    // The head does not exist, so any attempt to open it would be the fault that is told.
    let fails = |line: &str, status, cause| {
        let mut command = command();
        command.args(line.split(' ')).args(["--camera", "-", "--head", "waveshare:no-such-port"]);
        assert_fails(&command.current_dir(&folder).output().unwrap(), status, cause);
    };
    let shared = [
        ("--log file", NEEDS_PERSON, "never overwritten"),
        ("--log file/logs/", NEEDS_PERSON, "file/logs"),
        ("--mqtt mqtts://127.0.0.1", NEEDS_PERSON, "mqtt://"),
        ("--calibration file", NEEDS_PERSON, "calibration file"),
        ("--config missing.toml", NEEDS_PERSON, "missing.toml"),
        ("--model file", NEEDS_PERSON, "model"),
        ("--display missing", 1, "display missing"),
        (&view, 1, "another address"),
    ];
    for (flags, status, cause) in shared {
        fails(&format!("--service --target dog {flags}"), status, cause);
        fails(&format!("--target dog {flags}"), 1, cause);
        fails(&format!("trial --unattended {flags}"), 1, cause);
    }
    fails("--service --target dgo", NEEDS_PERSON, "dgo");
    fails("--service --target dog --snapshot file/run.png", NEEDS_PERSON, "file/run.png");
    fails("--service --target dog --snapshot run.png --log run.png", NEEDS_PERSON, "overwrite");
    fails("--service --target dog --odometry file", NEEDS_PERSON, "mkfifo");
    fails("--service --target dog --odometry missing", 1, "odometry from missing");
    fails("trial", 1, "--unattended");
    fails("calibrate --config file/settings.toml", 1, "file/settings.toml");
    fails("calibrate --config new.toml --out file/lens.toml", 1, "file/lens.toml");
    fails("calibrate --config new.toml --out file", 1, "not overwritten");
    fails("calibrate --config new.toml --out new.toml", 1, "overwrite");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_jammed_head_is_held_and_said_to_be_and_its_log_replays_exactly() {
    let (jammed, folder) = (robot(Scale::new(1e-6, 1e-6)), tempfile::tempdir().unwrap());
    let log = folder.path().join("run.mcap");
    let line = "--target animal --camera - --head HEAD --duration 6 --json --log-frames all --log";
    let output = jammed.run(line, &[&log]);
    assert!(stderr(&output).contains("the picture does not follow the head"), "{}", stderr(&output));
    let lines = results(output);
    assert!(lines[0].get("warning").is_none() && lines.last().unwrap()["warning"] == "head_held");
    let replayed = &results(run("replay --json", &[&log]))[0];
    assert_eq!(replayed["identical"], lines.iter().filter(|line| line["warning"] != "no_frames").count());
}

#[test]
fn a_piped_camera_that_never_starts_or_stalls_brings_a_warning_and_a_loss() {
    let [mut plain, mut json] = [&[][..], &["--json"]].map(Piped::start);
    plain.robot.messages.after("has given no frame");
    let first = json.robot.out.json().next().unwrap();
    assert!(first["warning"] == "no_frames" && first["state"] == "searching" && first["x"].is_number(), "{first}");

    plain.film_until(|robot| robot.out.has("found animal"));
    json.film_until(|robot| robot.out.has("tracking"));
    plain.robot.messages.after("has given no frame");
    plain.robot.out.after("lost animal");
    let lost = json.robot.out.json().find(|line| line["state"] == "searching").unwrap();
    assert!(lost["warning"] == "no_frames" && lost["probability"] == 0.0, "{lost}");
    json.film_until(|robot| robot.out.has("tracking"));
}

#[test]
fn a_calibration_that_cannot_be_stored_after_all_is_printed_for_use() {
    let (robot, folder) = (robot(Scale::new(1.0, 1.0)), tempfile::tempdir().unwrap());
    let output = std::thread::scope(|scope| {
        let run = scope.spawn(|| robot.run("calibrate --camera - --head HEAD", &[]));
        while robot.board().moves == 0 && !run.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        fs::create_dir_all(robot.settings()).unwrap();
        run.join().unwrap()
    });
    assert_fails(&output, 1, "was not stored");
    let (said, saved) = (stderr(&output), folder.path().join("saved.toml"));
    fs::write(&saved, said.split_once("--calibration:").unwrap().1.split_once("error:").unwrap().0).unwrap();
    let mount = fovea_robot::settings::Calibration::load(&saved).unwrap().mount.unwrap();
    assert!((mount.scale.pan - 1.0).abs() < 0.1, "{mount:?}");
}
