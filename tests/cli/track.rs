use std::io::{BufRead, BufReader, Write};

use image::imageops;

use crate::running::Running;
use crate::*;

pub const FRAMES: usize = 24;
const SCALE: f64 = 0.4;

pub fn corner(frame: usize) -> (f64, f64) {
    (20.0 + 9.0 * frame as f64, 40.0 - 3.0 * frame as f64)
}

/// Frames in which the dogs cross the mountains.
pub fn clip() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let open = |name, width, height| imageops::thumbnail(&image::open(asset(name)).unwrap().into_rgb8(), width, height);
    let (mountains, dogs) = (open("mountains.jpg", 640, 400), open("dogs.jpg", 320, 482));
    for frame in 0..FRAMES {
        let (mut picture, (left, top)) = (mountains.clone(), corner(frame));
        imageops::replace(&mut picture, &dogs, left as i64, top as i64);
        picture.save(folder.path().join(format!("{frame}.bmp"))).unwrap();
    }
    folder
}

/// A run on a live camera that is piped in, and shows a cat whenever the test films.
pub struct Piped {
    pub robot: Running,
    has_begun: bool,
}

impl Piped {
    pub fn start(flags: &[&str]) -> Self {
        let mut command = command();
        command.args("--target animal --camera -".split(' ')).args(flags).stdin(Stdio::piped());
        Self { robot: Running::start(&mut command), has_begun: false }
    }

    pub fn film_until(&mut self, is_done: impl Fn(&Running) -> bool) {
        let cat = image::open(asset("cat.jpg")).unwrap().thumbnail_exact(320, 240).into_luma8();
        let mut pipe = self.robot.child.stdin.as_ref().unwrap();
        if !std::mem::replace(&mut self.has_begun, true) {
            writeln!(pipe, "YUV4MPEG2 W320 H240 F15:1 Ip A1:1 Cmono XCOLORRANGE=FULL").unwrap();
        }
        let film = |_| {
            pipe.write_all(&[b"FRAME\n", &cat.as_raw()[..]].concat()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(70));
            is_done(&self.robot)
        };
        assert!((0..1000).any(film));
    }
}

#[track_caller]
fn assert_follows_the_dogs(lines: &[Value]) {
    assert_eq!(lines.len(), FRAMES);
    assert_eq!(lines[0]["state"], "searching", "one frame must not be enough");
    for (frame, line) in lines.iter().enumerate() {
        assert!(line["frame"] == frame && (line["t"].as_f64().unwrap() - frame as f64 / 30.0).abs() < 2e-3, "{line}");
        assert!(frame < 3 || line["state"] == "tracking" && is_on_a_dog(line, SCALE, corner(frame)), "{line}");
        assert_eq!([&line["pan"], &line["tilt"]], [0.0; 2]);
    }
}

#[test]
fn follows_a_target_through_a_folder_and_a_video() {
    let clip = clip();
    assert_follows_the_dogs(&results(run("--target animal --json --camera", &[clip.path()])));
    assert_eq!(results(run("--target animal --json --duration 0.19 --camera", &[clip.path()])).len(), 6);

    let (frames, video) = (clip.path().join("%d.bmp"), clip.path().join("clip.mp4"));
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-framerate", "30", "-i"]).arg(frames).args(["-c:v", "mpeg4", "-q:v", "3"]).arg(&video);
    assert!(ffmpeg.status().unwrap().success());
    assert_follows_the_dogs(&results(run("--target animal --json --camera", &[&video])));
}

#[cfg(unix)]
#[test]
fn the_demo_turns_to_the_dogs_and_stops_cleanly_on_ctrl_c() {
    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("demo.png");
    let arguments = "--target animal --demo --json --duration 120 --snapshot".split(' ');
    let mut demo = command().args(arguments).arg(&snapshot).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines =
        BufReader::new(demo.stdout.take().unwrap()).lines().map(|line| line.unwrap().parse::<Value>().unwrap());
    let is_centred = |line: Value| {
        let near = |key: &str, middle: f64| (line[key].as_f64().unwrap() - middle).abs() < 30.0;
        line["state"] == "tracking" && near("x", 320.0) && near("y", 240.0) && line["pan"].as_f64() > Some(5.0)
    };
    assert!(lines.any(is_centred));
    assert!(Command::new("kill").args(["-INT", &demo.id().to_string()]).status().unwrap().success());
    assert!(lines.all(|line| line["t"].as_f64() < Some(119.0)));
    assert!(demo.wait().unwrap().success());
    assert_eq!(image::open(snapshot).unwrap().width(), 1284);
}

#[test]
fn a_missing_camera_is_named_and_the_simulator_is_never_taken_instead() {
    let output = run("--target animal --json --camera /dev/video987", &[]);
    assert_fails(&output, 1, "/dev/video987");
    assert!(output.stdout.is_empty());
    assert_fails(&run("--target animal --demo --camera x", &[]), 2, "--demo");
    assert_fails(&run("--target animal --fov nan", &[]), 2, "--fov");
    assert_fails(&run("--demo", &[]), 2, "--target");
}
