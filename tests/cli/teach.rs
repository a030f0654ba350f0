use std::fs;

use image::{ImageEncoder, RgbImage, imageops};
use serde_json::json;
use tempfile::TempDir;

use crate::*;

/// The upper dog's head in `dogs.jpg`.
pub const REX: &str = "teach rex dogs.jpg --at 325,385 --radius 110";

/// A user with taught targets of their own, in a folder that holds the shipped photos.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        for photo in ["cat.jpg", "dogs.jpg", "mountains.jpg"] {
            fs::copy(asset(photo), home.file(photo)).unwrap();
        }
        home
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The binary with the words of `line`, in which `+` stands for a space within a word.
    pub fn command(&self, line: &str) -> Command {
        let mut command = command();
        command.env("XDG_DATA_HOME", self.file("data")).current_dir(self.0.path());
        command.args(line.split(' ').map(|word| word.replace('+', " ")));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub fn says(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Vec<Value> {
        results(self.command(line).arg("--json").output().unwrap())
    }
}

#[test]
fn a_taught_name_is_found_and_suggested() {
    let home = Home::new();
    let said = home.says(&format!("{REX} --out taught.png"));
    assert_eq!(said, "dogs.jpg: example at (325, 385), radius 110 pixels\n\"rex\" now has 1 example\n");
    assert!(image::open(home.file("taught.png")).is_ok());
    let lines = home.json("locate dogs.jpg mountains.jpg --target Rex");
    assert!(lines[0]["found"] == true && is_on_a_dog(&lines[0], 1.0, (0.0, 0.0)), "{lines:?}");
    assert_eq!(lines[1]["found"], false);
    assert!(is_on_a_dog(&home.json("locate dogs.jpg --target rex --search grid")[0], 1.0, (0.0, 0.0)));
    assert_fails(&home.run("locate dogs.jpg --target rexx"), 1, r#"Did you mean "rex""#);
    assert_fails(&Home::new().run("locate dogs.jpg --target rex"), 1, "unknown target");
}

#[test]
fn teaching_again_adds_and_each_photo_has_its_own_point() {
    let home = Home::new();
    home.says(REX);
    assert!(home.says(REX).ends_with("1 example; it already had 1 of these\n"));
    let taught = &home.json("teach REX dogs.jpg --not cat.jpg --at 460,650 --at 200,150")[0];
    assert_eq!(
        [&taught["name"], &taught["examples"], &taught["counter_examples"]],
        [&json!("rex"), &json!(2), &json!(1)]
    );
    assert!(taught["taken"][1]["role"] == "counter" && taught["taken"][1]["x"] == 200.0, "{taught}");
    assert_fails(&home.run("teach rex dogs.jpg --not cat.jpg --at 200,150"), 1, "once for each photo");
    let taken = &home.json("teach pair dogs.jpg cat.jpg --at 300,280")[0]["taken"];
    assert_eq!([&taken[0]["y"], &taken[1]["y"]], [280.0; 2]);
}

#[test]
fn what_cannot_be_taught_is_explained_and_stores_nothing() {
    let home = Home::new();
    RgbImage::from_pixel(300, 200, image::Rgb([90, 140, 200])).save(home.file("wall.png")).unwrap();
    for (line, status, cause) in [
        ("teach Coffee-Mug cat.jpg", 1, r#""my Coffee-Mug""#),
        ("teach crane cat.jpg", 1, "built-in"),
        ("teach tom cat.jpg --at 500,100", 1, "outside"),
        ("teach tom cat.jpg --at -5,100", 1, "outside"),
        ("teach tom wall.png", 1, "blank"),
        ("teach tom cat.jpg absent.jpg", 1, "1 of 2 photos failed, so nothing was taught"),
        ("teach tom --not cat.jpg", 1, "counter-examples alone"),
        ("teach tom cat.jpg --out cat.jpg", 1, "would overwrite"),
        ("teach + cat.jpg", 2, "1 to 100 characters"),
        ("teach tom", 2, "PHOTO"),
    ] {
        assert_fails(&home.run(line), status, cause);
    }
    assert_eq!(home.says("targets --taught"), "");
}

#[test]
fn a_turned_photo_counts_upright() {
    let home = Home::new();
    let cat = image::open(asset("cat.jpg")).unwrap().into_rgb8();
    cat.save(home.file("upright.png")).unwrap();
    let mut turned = image::codecs::png::PngEncoder::new(fs::File::create(home.file("turned.png")).unwrap());
    // One entry: the orientation, 6, which asks for a quarter turn clockwise.
    turned.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".into()).unwrap();
    imageops::rotate270(&cat).write_with_encoder(turned).unwrap();
    let taught = &home.json("teach tom upright.png turned.png --at 320,130")[0];
    assert_eq!([&taught["new"], &taught["examples"]], [1, 1], "both give the same crop");
}

#[test]
fn runs_at_once_lose_nothing() {
    let home = Home::new();
    let start = |x| home.command(&format!("teach tom cat.jpg --at {x},150")).stdout(Stdio::null()).spawn().unwrap();
    assert!([180, 200, 220, 240].map(start).iter_mut().all(|run| run.wait().unwrap().success()));
    assert_eq!(home.json("targets --taught")[0]["examples"], 4);
}

#[test]
fn a_run_is_reported_and_replayed_by_a_user_who_was_never_taught() {
    let (home, stranger, clip) = (Home::new(), Home::new(), track::clip());
    home.says(REX);
    let mut run = home.command("--target rex --json --log-frames all --log-size 10 --log");
    let lines = results(run.arg(stranger.file("run.mcap")).arg("--camera").arg(clip.path()).output().unwrap());
    assert_eq!(lines.last().unwrap()["state"], "tracking");
    assert_eq!(stranger.json("report run.mcap")[0]["runs"][0]["targets"], json!(["rex"]));
    assert_eq!(stranger.json("replay run.mcap")[0]["identical"], lines.len());
    fs::remove_file(stranger.file("run.mcap")).unwrap();
    assert!(stranger.json("replay run.2.mcap")[0]["replayed"].as_u64() > Some(0), "each file has the lesson");
}

#[test]
fn simulations_trials_and_measurements_take_a_taught_name() {
    let home = Home::new();
    home.says(REX);
    let set = json!({
        "categories": [{"id": 0, "name": "rex"}],
        "images": [{"id": 0, "file_name": "dogs.jpg"}],
        "annotations": ([[235, 275, 185, 220], [370, 530, 175, 270]].map(|bbox| json!({"image_id": 0, "category_id": 0, "bbox": bbox}))),
    });
    fs::write(home.file("set.json"), set.to_string()).unwrap();
    assert_eq!(home.json("simulate set.json --target rex")[0]["acquired_within_2_s"]["hits"], 1);
    let trial = &home.json("trial --simulate set.json --target rex --trials 1")[0];
    assert!(trial["target"] == "rex" && trial["verdict"] == "hit", "{trial}");
    home.says("eval pointing set.json --target rex --out pointing");
    let photo: Value = fs::read_to_string(home.file("pointing/photos.jsonl")).unwrap().parse().unwrap();
    assert!(photo["target"] == "rex" && photo["right"] == true, "{photo}");
    fs::create_dir(home.file("clip")).unwrap();
    fs::copy(asset("dogs.jpg"), home.file("clip/0.jpg")).unwrap();
    fs::write(home.file("clip.csv"), "frame,xmin,ymin,xmax,ymax\n".to_owned() + &"0.jpg,235,275,545,800\n".repeat(8))
        .unwrap();
    let clip = &home.json("eval tracking clip --target rex --drifts 0")[0];
    assert!(clip["whole"]["tracked"]["hits"].as_u64() > Some(0), "{clip}");
}
