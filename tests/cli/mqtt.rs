use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::running::Running;
use crate::*;

const LOGIN: [&str; 2] = ["bot", "p@ss/word"];

/// A broker's settings: one user, and a free port on loopback.
struct Mosquitto {
    folder: tempfile::TempDir,
    port: String,
}

impl Mosquitto {
    fn new() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir().unwrap();
        let users = folder.path().join("users");
        assert!(
            Command::new("mosquitto_passwd").args(["-c", "-b"]).arg(&users).args(LOGIN).status().unwrap().success()
        );
        std::fs::set_permissions(&users, PermissionsExt::from_mode(0o644)).unwrap();
        let settings = format!("listener {port} 127.0.0.1\npassword_file {}\nlog_type all\n", users.display());
        std::fs::write(folder.path().join("settings"), settings).unwrap();
        Self { folder, port }
    }

    /// The broker, and a subscriber that prints each topic and message.
    fn start(&self) -> (Running, Running) {
        let broker = Running::start(Command::new("mosquitto").arg("-c").arg(self.folder.path().join("settings")));
        broker.messages.after(" running");
        let mut subscriber = Command::new("mosquitto_sub");
        subscriber.args(["-h", "127.0.0.1", "-p", &self.port, "-u", LOGIN[0], "-P", LOGIN[1], "-v", "-t", "#"]);
        let subscriber = Running::start(&mut subscriber);
        broker.messages.after("Sending SUBACK");
        (broker, subscriber)
    }
}

#[test]
#[ignore = "needs Mosquitto: make test-peers"]
fn events_and_bearings_reach_a_subscriber() {
    let (mosquitto, clip) = (Mosquitto::new(), track::clip());
    let (_broker, subscriber) = mosquitto.start();
    let mut robot = command();
    robot.args([
        "--target",
        "animal",
        "--json",
        "--name",
        "a/b+#",
        "--mqtt",
        &format!("bot@127.0.0.1:{}", mosquitto.port),
    ]);
    let lines = results(robot.arg("--camera").arg(clip.path()).env("FOVEA_MQTT_PASSWORD", LOGIN[1]).output().unwrap());
    let next = |topic: &str| subscriber.out.after(&format!("fovea-edge/a%2Fb%2B%23/{topic} "));
    let tracked: Vec<_> = lines.iter().filter(|line| line["state"] == "tracking").collect();
    assert_eq!(next("status"), "searching");
    let found: Value = next("event").parse().unwrap();
    assert!(
        found["event"] == "found" && found["target"] == "animal" && found["frame"] == tracked[0]["frame"],
        "{found}"
    );
    for line in tracked {
        let bearing: Value = next("bearing").parse().unwrap();
        let apart = bearing["pan"].as_f64().unwrap() - line["bearing"]["pan"].as_f64().unwrap();
        assert!(bearing["frame"] == line["frame"] && apart.abs() < 0.01, "{bearing} {line}");
        assert!(
            ["id", "box", "seen", "size", "tracks"].iter().all(|key| bearing[key] == line[key]),
            "{bearing} {line}"
        );
    }
    assert!(next("event").contains("lost") && next("status") == "offline");
}

#[test]
#[ignore = "needs Mosquitto: make test-peers"]
fn a_broker_may_come_and_go_and_tells_of_a_killed_robot() {
    let mosquitto = Mosquitto::new();
    let demo = Running::demo(&["--mqtt", &format!("mqtt://{}@127.0.0.1:{}", LOGIN.join(":"), mosquitto.port)]);
    assert!(!demo.messages.after("the MQTT broker").contains(LOGIN[1]));
    assert!(demo.out.json().any(|line| line["state"] == "tracking"));
    let back = || {
        let (broker, subscriber) = mosquitto.start();
        subscriber.out.after("robot/status tracking");
        subscriber.out.after("robot/bearing");
        (broker, subscriber)
    };
    drop(back());
    let (_broker, subscriber) = back();
    drop(demo);
    subscriber.out.after("robot/status offline");
}

#[test]
fn a_broker_that_never_answers_costs_no_frame() {
    let (mute, clip) = (TcpListener::bind("127.0.0.1:0").unwrap(), track::clip());
    let flags = format!("--target dog --json --mqtt {} --camera", mute.local_addr().unwrap());
    assert_eq!(results(run(&flags, &[clip.path()])).len(), track::FRAMES);
}

#[test]
#[ignore = "needs Mosquitto: make test-peers"]
fn a_camera_that_falls_silent_brings_a_warning_and_a_loss() {
    let mosquitto = Mosquitto::new();
    let (_broker, subscriber) = mosquitto.start();
    let broker = format!("{}@127.0.0.1:{}", LOGIN.join(":"), mosquitto.port);
    let mut piped = track::Piped::start(&["--mqtt", &broker]);
    piped.film_until(|robot| robot.out.has("found"));
    assert!(subscriber.out.after(r#""event":"lost""#).contains("no_frames"));
    subscriber.out.after("robot/warning no_frames");
    assert_eq!(subscriber.out.after("robot/status "), "searching");
    piped.film_until(|_| subscriber.out.has("robot/warning none"));
}
