use std::io::{Read, Write};
use std::net::TcpStream;

use image::GrayImage;
use serde_json::json;

use crate::running::Running;
use crate::teach::Home;
use crate::*;

/// A run, and its view's port and query.
pub struct Viewed(pub Running, String, String);

impl Viewed {
    fn start(address: &str) -> Self {
        Self::of(Running::demo(&["--view", address]))
    }

    pub fn of(demo: Running) -> Self {
        let link = demo.messages.after("the view is at http://");
        let (place, query) = link.split_once('/').unwrap();
        let mut view = Self(demo, place.rsplit(':').next().unwrap().to_owned(), query.to_owned());
        view.2 = format!("?{}&run={}", query.trim_start_matches('?'), view.state()["id"].as_str().unwrap());
        view
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(format!("127.0.0.1:{}", self.1)).unwrap()
    }

    /// The status and the body.
    fn ask(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (self.connect(), String::new());
        let head = format!("Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        write!(stream, "{line} HTTP/1.1\r\n{headers}{head}\r\n\r\n{body}").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn order(&self, json: &str) -> (u16, String) {
        self.ask(&format!("POST /order{}", self.2), "", json)
    }

    pub fn get(&self, path: &str) -> Value {
        self.ask(&format!("GET {path}{}", self.2), "", "").1.parse().unwrap()
    }

    pub fn state(&self) -> Value {
        self.get("/state")
    }

    #[track_caller]
    pub fn state_once(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let later = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.state()
        };
        (0..5000).map(later).find(is_wanted).expect("that state never came")
    }

    fn frames(&self) -> impl Iterator<Item = Value> {
        self.0.out.skip();
        self.0.out.json()
    }
}

#[test]
fn stop_holds_the_head_despite_stalled_viewers_and_late_resumes() {
    let mut view = Viewed::start("0");
    assert!(view.frames().any(|frame| frame["pan"].as_f64() > Some(3.0)));
    let _stalled: Vec<_> = (0..50).map(|_| view.connect()).collect();
    assert_eq!(view.order(r#""stop""#).0, 200);
    let stopped = view.frames().nth(2).unwrap()["t"].as_f64().unwrap();
    let held: Vec<_> = view.frames().filter(|frame| frame["t"].as_f64() > Some(stopped + 0.3)).take(15).collect();
    let pose = |frame: &Value| [frame["pan"].clone(), frame["tilt"].clone()];
    assert!(held.len() == 15 && held.iter().all(|frame| pose(frame) == pose(&held[0])), "{held:?}");

    let first = view.state()["stop"].clone();
    view.order(r#""stop""#);
    let second = view.state()["stop"].clone();
    for late in [json!("resume"), json!({"resume": first}), json!({"quit": first})] {
        assert_eq!(view.order(&late.to_string()).0, 400, "{late}");
    }
    let resume = json!({"resume": second}).to_string();
    assert_eq!(view.ask("POST /order?run=0", "", &resume).0, 400, "that page was of another run");
    assert_eq!(view.state()["stop"], second);
    assert_eq!(view.order(&resume).0, 200);
    assert!(view.frames().any(|frame| pose(&frame) != pose(&held[0])));
    assert_eq!(view.ask("POST /order?run=0", "", r#""stop""#).0, 200, "but any page can stop it");
    assert_eq!(view.order(&resume).0, 400);
    view.order(&json!({"quit": view.state()["stop"]}).to_string());
    assert!(view.0.child.wait().unwrap().success());
}

#[test]
fn a_tap_follows_at_once_until_it_is_let_go() {
    let view = Viewed::start("0");
    assert_eq!(view.order(r#"{"target": "bicycle"}"#).0, 200);
    view.state_once(|state| state["frame"]["target"] == "bicycle");
    let tap = |at: [f32; 2]| {
        view.order(&json!({"follow": {"frame": view.get("/pictures")["pictures"]["frame"], "at": at}}).to_string()).0
    };
    assert_eq!([tap([1.5, 0.5]), tap([0.5, 0.5])], [400, 200]);
    let frame = &view.state_once(|state| state["frame"]["chosen"] == true)["frame"];
    assert!(frame["state"] == "tracking" && frame["subject"] == "your choice", "{frame}");
    assert_eq!(view.order(r#""release""#).0, 200);
    view.state_once(|state| state["frame"]["state"] == "searching" && state["frame"]["subject"] == "bicycle");
}

#[test]
fn an_open_view_needs_its_token_and_its_own_page() {
    let view = Viewed::start("0.0.0.0:0");
    for line in ["GET /", "GET /state", "GET /pictures", "GET /taught", "POST /order", "GET /other?token=0"] {
        assert_eq!(view.ask(line, "", r#""stop""#).0, 403, "{line}");
    }
    let order = format!("POST /order{}", view.2);
    assert_eq!(view.ask(&order, "Origin: http://other.example\r\n", r#""stop""#).0, 403);
    assert_eq!(view.ask(&order, "Content-Length: 99999999999\r\n", "").0, 413);
    assert!(matches!(view.order(r#"{"target": "anmial"}"#), (400, reason) if reason.contains("Did you mean")));
    assert_eq!([view.order("[[[").0, view.order(r#"{"target": "bicycle"}"#).0], [400, 200]);
    assert!(view.frames().any(|_| view.state()["frame"]["target"] == "bicycle"));
    assert!(view.state()["stop"].is_null() && view.state().to_string().len() < 1000);
    assert!(view.get("/pictures")["pictures"]["camera"].as_str().unwrap().starts_with("data:image/jpeg"));
    assert_fails(&run(&format!("--target dog --demo --view {}", view.1), &[]), 1, "another address");
}

#[test]
fn a_tap_teaches_from_the_frame_that_was_shown_however_late_its_name_comes() {
    let home = Home::new();
    let mut command =
        home.command("--target dog --camera - --head none --json --view 0 --log run.mcap --log-frames all");
    let mut view = Viewed::of(Running::start(command.stdin(Stdio::piped())));
    let mut camera = view.0.child.stdin.take().unwrap();
    camera.write_all(b"YUV4MPEG2 W450 H300 F30:1 Cmono XCOLORRANGE=FULL\n").unwrap();
    let mut film = |picture: &GrayImage| {
        camera.write_all(&[b"FRAME\n", &picture.as_raw()[..]].concat()).unwrap();
        view.0.out.json().next().unwrap()
    };
    let cat = image::open(asset("cat.jpg")).unwrap().crop_imm(0, 0, 450, 300).into_luma8();
    let (shown, blank) = (film(&cat)["frame"].clone(), GrayImage::new(450, 300));
    assert_eq!(view.get("/pictures")["pictures"]["frame"], shown);
    let tap = json!({"frame": shown, "at": [0.5, 0.5], "radius": 0.25});
    assert_eq!(view.order(&json!({"hold": tap}).to_string()).0, 200);
    let unshown = json!({"frame": film(&blank)["frame"], "at": [0.5, 0.5]});
    film(&blank);

    let teach =
        |tap: &Value, name| view.order(&json!({"teach": {"tap": tap, "name": name, "role": "target"}}).to_string());
    assert!(matches!(teach(&unshown, "tom"), (400, reason) if reason.contains("tap again")));
    assert!(matches!(teach(&tap, "cat"), (400, reason) if reason.contains("built-in")));
    assert_eq!(teach(&tap, "tom").0, 200);
    assert!((0..20).any(|_| film(&cat)["state"] == "tracking"));
    assert_eq!(view.state()["frame"]["target"], "tom");
    assert!(view.ask("GET /taught", "", "").1.contains(r#""name":"tom""#));
    drop(camera);
    assert!(view.0.child.wait().unwrap().success());

    cat.save(home.file("frame.png")).unwrap();
    assert_eq!(home.json("teach tom frame.png --radius 112.5")[0]["new"], 0, "the tap took the frame's own pixels");
    home.says("targets remove tom");
    let replayed = &home.json("replay run.mcap")[0];
    assert_eq!(replayed["identical"], replayed["frames"]);
}

#[test]
fn the_first_ring_fits_the_demos_dog_and_not_its_poster() {
    use fovea_core::geometry::{MotorAngles, Pixel, Time};
    use fovea_robot::sim::{Setup, World};

    let (home, posters) = (Home::new(), World::demo().unwrap().posters);
    let start = MotorAngles::from_nominal(posters[1].direction(Pixel::new(455.0, 660.0), Time(0.0)).bearing());
    let (frame, _) = World::new(Setup { start, ..Setup::default() }, posters).frame().unwrap();
    frame.to_rgb().save(home.file("frame.png")).unwrap();
    let radius = home.json("teach rex frame.png --at 320,240")[0]["taken"][0]["radius"].as_f64().unwrap();
    assert!((20.0..65.0).contains(&radius), "the dog's head is about 60 pixels wide, but the radius is {radius}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_never_taken_for_a_display() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_fails(&run("--target dog --demo --display", &[file.path()]), 1, "not a framebuffer");
    assert_eq!(file.path().metadata().unwrap().len(), 0);
}
