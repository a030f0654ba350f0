//! Against real programs. `make test-cameras` runs the tests that need more than a shell.

use std::fs;
use std::process::{Command, Stdio};

use fovea_core::geometry::Size;

use super::videos::RED;
use super::*;
use crate::camera::feed::Delivery;
use crate::camera::program::Program;

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).stdin(Stdio::null());
    command
}

fn is_running(id: &str) -> bool {
    fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
}

/// A camera whose program ignores SIGINT and never writes again, and that program's id.
fn stubborn_program() -> (Box<dyn Camera>, String) {
    let command = shell("trap '' INT; printf 'YUV4MPEG2 W8 H1 Cmono\\nFRAME\\n%8d' $$; exec sleep 600");
    let program = std::thread::spawn(|| Program::start(command, "dash")).join().unwrap().unwrap();
    let mut camera = program.into_camera("sh".into(), Delivery::Live, y4m::pump, |_| Ok(())).unwrap();
    let id = String::from_utf8(frame(&mut *camera).unwrap().unwrap().picture.into_bytes()).unwrap();
    (camera, id.trim().to_owned())
}

#[test]
fn a_program_outlasts_the_thread_that_started_it_but_not_its_camera() {
    let (mut camera, id) = stubborn_program();
    assert!(matches!(camera.next_frame().unwrap(), Next::Waiting) && is_running(&id));
    drop(camera);
    assert!(!is_running(&id));
}

#[test]
#[ignore = "starts this test program again, which an emulator cannot"]
fn a_program_dies_with_a_process_that_aborts() {
    if std::env::var_os("ABORT_WITH_A_PROGRAM").is_some() {
        let (_camera, id) = stubborn_program();
        eprint!("{id}");
        std::process::abort();
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--ignored", "--nocapture", "a_program_dies_with"]).env("ABORT_WITH_A_PROGRAM", "");
    let id = String::from_utf8(again.output().unwrap().stderr).unwrap();
    assert!(id.parse::<u32>().is_ok(), "{id}");
    assert!((0..600).any(|_| {
        std::thread::sleep(WAIT);
        !is_running(&id)
    }));
}

#[test]
#[ignore = "an emulator does not report a failed start"]
fn a_missing_program_names_its_package() {
    assert_fails(Program::start(Command::new("no-such-program"), "its-package"), "apt install its-package");
}

#[test]
fn a_csi_program_that_fails_is_quoted() {
    let layout = CsiProgram::Rpicam.layout(Size::new(128, 2)).unwrap();
    let command = shell("echo 'ERROR: no cameras available' >&2; exit 255");
    let mut camera = csi::connect(command, CsiProgram::Rpicam, 0, layout).unwrap();
    assert_fails(frame(&mut *camera), "no cameras available; check the ribbon cable");
}

#[test]
#[ignore = "needs GStreamer"]
fn gstreamer_frames_are_kept_apart_from_what_it_prints() {
    let layout = CsiProgram::Argus.layout(Size::new(256, 50)).unwrap();
    let source =
        r#"videotestsrc pattern=red is-live=true name="two words" ! video/x-raw,format=I420,width=256,height=50"#;
    // This stage prints on standard output each second, as Argus does when it starts.
    let command = csi::gstreamer(&format!("{source} ! progressreport update-freq=1"));
    let mut camera = csi::connect(command, CsiProgram::Argus, 0, layout).unwrap();
    for _ in 0..45 {
        let picture = frame(&mut *camera).unwrap().unwrap().picture.to_rgb();
        picture.pixels().for_each(|pixel| assert_near(pixel.0, RED, 3));
    }
}

#[test]
#[ignore = "an emulator does not report a failed start"]
fn a_pi_camera_is_read_with_the_older_program_where_the_newer_is_missing() {
    let settings = CameraSettings::default();
    let command = rpicam::Rpicam::find(["no-such-program", "true"], 0, &settings).command(0, &settings);
    assert!(command.get_program() == "true" && command.get_args().all(|word| word != "--mode"));
}
