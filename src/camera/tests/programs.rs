//! Against real programs. `make test-cameras` runs the tests that need more than a shell.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::*;
use crate::camera::feed::Pace;
use crate::camera::program::Program;
use crate::geometry::Size;

const RED: [u8; 3] = [255, 0, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const PASSWORD: &str = "s3cr@t'/#";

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
    let mut camera = program.into_camera("sh".into(), Pace::Live, y4m::pump, |_| Ok(())).unwrap();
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

fn ffmpeg(folder: &Path, arguments: &str, name: &str) -> PathBuf {
    let path = folder.join(name);
    let mut command = Command::new("ffmpeg");
    command.current_dir(folder).args(["-nostdin", "-loglevel", "error"]).args(arguments.split(' ')).arg(&path);
    assert!(command.status().unwrap().success());
    path
}

/// Red, with a blue left half, at 10 frames a second.
fn video(folder: &Path, seconds: u32, options: &str, name: &str) -> PathBuf {
    let scene = format!("color=red:64x48:r=10:d={seconds},drawbox=w=32:h=48:c=blue:t=fill");
    ffmpeg(folder, &format!("-f lavfi -i {scene} {options}"), name)
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_plays_every_frame_whatever_its_name_size_and_range() {
    let folder = tempfile::tempdir().unwrap();
    for (options, name, size) in [
        ("-pix_fmt yuv420p", "-i http:a %d $(b); 'c'.mp4", Size::new(64, 48)),
        ("-vf scale=65:47 -pix_fmt yuv444p10le -c:v ffv1", "odd.MKV", Size::new(65, 47)),
        ("-c:v mjpeg -q:v 2", "full-range.avi", Size::new(64, 48)),
        (
            "-vf scale=1280:720:out_color_matrix=bt709 -colorspace bt709 -preset ultrafast",
            "hd.mov",
            Size::new(1280, 720),
        ),
    ] {
        let frames = play(video(folder.path(), 2, options, name)).unwrap();
        assert_eq!((frames.len(), frames[10].picture.size()), (20, size), "{name}");
        assert_eq!(frames[10].captured, Captured::Recorded(Time(1.0)));
        let picture = frames[10].picture.to_rgb();
        assert_near(picture[(4, 4)].0, BLUE, 6);
        assert_near(picture[(size.width - 1, size.height - 1)].0, RED, 6);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_phone_video_comes_out_upright() {
    let folder = tempfile::tempdir().unwrap();
    let path = video(folder.path(), 1, "-pix_fmt yuv420p", "phone.mp4");
    let mut bytes = fs::read(&path).unwrap();
    // The track header's matrix, set to a quarter turn clockwise.
    let matrix = bytes.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    bytes[matrix..][..20].copy_from_slice([0, 1 << 16, 0, -1 << 16, 0].map(i32::to_be_bytes).as_flattened());
    fs::write(&path, bytes).unwrap();
    let picture = play(path).unwrap()[0].picture.to_rgb();
    assert_eq!(picture.dimensions(), (48, 64));
    assert_near(picture[(44, 4)].0, BLUE, 6);
    assert_near(picture[(4, 60)].0, RED, 6);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_bad_video_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (options, name) in [("", "cut.mp4"), (" -movflags faststart", "cut-late.mp4"), ("", "cut.mkv")] {
        let path = video(folder.path(), 5, &format!("-vf noise=alls=60:allf=t{options}"), name);
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
        assert_fails(play(path), &format!("{name} is cut short"));
    }
    assert_fails(play(ffmpeg(folder.path(), "-f lavfi -i sine=d=1", "tone.wav")), "holds no video");
    fs::write(folder.path().join("notes.mkv"), "some notes").unwrap();
    assert_fails(play(folder.path().join("notes.mkv")), "notes.mkv is not a video");
}

/// GStreamer's RTSP server, on loopback.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(video: &Path, port: u16) -> Self {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/rtsp-server"));
        command.arg(video).args([&port.to_string(), "admin", PASSWORD]).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
        Self { process, port }
    }

    fn url(&self, password: &str, path: &str) -> String {
        format!("rtsp://admin:{password}@127.0.0.1:{}/{path}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// The command lines of this process's children.
fn children() -> String {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let ids: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    ids.split(' ')
        .filter_map(|id| fs::read_to_string(format!("/proc/{id}/cmdline")).ok())
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
#[ignore = "needs ffmpeg and GStreamer's RTSP server"]
fn an_rtsp_stream_plays_and_returns_after_its_server_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&video(folder.path(), 120, "-g 10 -tune zerolatency", "first.mkv"), 0);
    let mut camera = open(&settings(server.url(PASSWORD, "live"))).unwrap();
    assert_eq!((camera.name(), camera.is_live()), (server.url("***", "live"), true));
    assert_near(frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0, BLUE, 6);
    let command_lines = children();
    let ffmpegs: Vec<_> = command_lines.lines().filter(|line| line.starts_with("ffmpeg")).collect();
    assert!(!ffmpegs.is_empty() && ffmpegs.iter().all(|line| !line.contains("s3cr")));

    let (port, mirrored) = (server.port, video(folder.path(), 120, "-g 10 -tune zerolatency -vf hflip", "second.mkv"));
    drop(server);
    let _server = Server::start(&mirrored, port);
    assert!((0..100).any(|_| frame(&mut *camera).unwrap().unwrap().picture.to_rgb()[(4, 4)].0[0] > 200));
}

#[test]
#[ignore = "needs ffmpeg and GStreamer's RTSP server"]
fn an_rtsp_fault_names_its_fix_and_never_the_password() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&video(folder.path(), 1, "-g 10", "clip.mkv"), 0);
    let check = |url: &str, fix: &str| {
        let message = format!("{:#}", play(url).unwrap_err());
        assert!(message.contains(fix) && message.contains("admin:***@127") && !message.contains("s3cr"), "{message}");
    };
    check(&server.url("s3cr@t-but-wrong", "live"), "check the user name and the password");
    check(&server.url(PASSWORD, "elsewhere"), "check the stream's path");
    let url = server.url(PASSWORD, "live");
    drop(server);
    check(&url, "that RTSP is turned on");
}
