//! What a taught target is taken for. `teach.rs` has the command itself.

use std::fs;

use image::{Rgb, RgbImage, Rgba, RgbaImage, imageops};

use crate::teach::{Home, REX};
use crate::*;

/// A disc with a cross on it, and clear around it over a hidden `backdrop`.
fn badge(disc: [u8; 3], [red, green, blue]: [u8; 3]) -> RgbaImage {
    RgbaImage::from_fn(200, 160, |x, y| match (x.abs_diff(130), y.abs_diff(70)) {
        (across, down) if across.pow(2) + down.pow(2) > 50 * 50 => Rgba([red, green, blue, 0]),
        (0..9, _) | (_, 0..9) => Rgba([20, 20, 20, 255]),
        _ => Rgba([disc[0], disc[1], disc[2], 255]),
    })
}

fn distance(line: &Value, x: f64, y: f64) -> f64 {
    (line["x"].as_f64().unwrap() - x).hypot(line["y"].as_f64().unwrap() - y)
}

#[test]
fn a_lone_cut_out_needs_no_point_and_its_hidden_pixels_do_not_count() {
    let home = Home::new();
    badge([230, 30, 30], [0, 200, 0]).save(home.file("green.png")).unwrap();
    badge([230, 30, 30], [0, 0, 0]).save(home.file("black.png")).unwrap();
    let taught = &home.json("teach red+badge green.png black.png")[0];
    assert_eq!(taught["examples"], 1, "both show the same");
    let taken = &taught["taken"][0];
    assert!(
        distance(taken, 130.0, 70.0) < 40.0 && (45.0..75.0).contains(&taken["radius"].as_f64().unwrap()),
        "{taken}"
    );
    assert_fails(&home.run("teach red+badge green.png --at 20,140"), 1, "blank");
}

#[test]
fn a_flat_shape_is_no_blank_patch() {
    let home = Home::new();
    let is_square = |x: u32, y: u32| x.abs_diff(100) < 30 && y.abs_diff(90) < 30;
    let photo = RgbImage::from_fn(320, 240, |x, y| Rgb(if is_square(x, y) { [20, 40, 220] } else { [128; 3] }));
    photo.save(home.file("square.png")).unwrap();
    home.says("teach blue+square square.png --at 100,90");
    let line = &home.json("locate square.png --target blue+square")[0];
    assert!(line["found"] == true && distance(line, 100.0, 90.0) < 30.0, "{line}");
    assert_fails(&home.run("teach blue+square square.png --at 250,170 --radius 20"), 1, "blank");
}

#[test]
fn the_same_shape_in_another_colour_is_not_the_target() {
    let home = Home::new();
    let (red, blue) = (badge([230, 30, 30], [0; 3]), badge([30, 60, 230], [0; 3]));
    red.save(home.file("red.png")).unwrap();
    home.says("teach red+badge red.png");
    let mut scene = image::open(asset("dogs.jpg")).unwrap().into_rgba8();
    imageops::overlay(&mut scene, &blue, 470, 200);
    scene.save(home.file("blue-only.png")).unwrap();
    imageops::overlay(&mut scene, &imageops::rotate180(&red), 100, 900);
    scene.save(home.file("both.png")).unwrap();
    let lines = home.json("locate blue-only.png both.png --target red+badge");
    assert_eq!([&lines[0]["found"], &lines[1]["found"]], [false, true]);
    assert!(distance(&lines[1], 170.0, 990.0) < 50.0, "{lines:?}");
}

#[test]
fn a_counter_example_tells_two_spaniels_apart() {
    let home = Home::new();
    let dogs = image::open(asset("dogs.jpg")).unwrap();
    dogs.crop_imm(100, 120, 500, 400).save(home.file("upper.png")).unwrap();
    dogs.crop_imm(220, 510, 500, 400).save(home.file("lower.png")).unwrap();
    let found = || home.json("locate upper.png lower.png --target rex").into_iter().map(|line| line["found"] == true);
    home.says(REX);
    assert!(distance(&home.json("locate dogs.jpg --target rex")[0], 325.0, 385.0) < 90.0, "the one that was taught");
    assert!(found().eq([true, true]));
    home.says("teach rex --not dogs.jpg --at 455,640");
    assert!(found().eq([true, false]));
}

#[test]
fn eval_teaching_finds_pasted_objects_and_counts_a_bad_one() {
    let home = Home::new();
    for folder in ["objects", "scenes"] {
        fs::create_dir(home.file(folder)).unwrap();
    }
    badge([230, 200, 30], [0; 3]).save(home.file("objects/badge.png")).unwrap();
    RgbaImage::new(9, 9).save(home.file("objects/clear.png")).unwrap();
    for photo in ["cat.jpg", "dogs.jpg", "mountains.jpg"] {
        fs::copy(asset(photo), home.file("scenes").join(photo)).unwrap();
    }
    for how in ["", " --lone"] {
        let output = home.run(&format!("eval teaching objects scenes --trials 2 --json{how}"));
        assert_fails(&output, 1, "clear.png: it is all white or clear");
        let scores = &json_lines(&output)[0]["teaching"];
        assert_eq!([&scores["found_and_right"]["hits"], &scores["false_alarms"]["hits"]], [2, 0], "{scores}");
    }
    assert_fails(&home.run("eval teaching objects scenes"), 1, "10 trials need 11 scenes");
}

#[test]
fn eval_tracking_teaches_the_first_box_and_scores_the_later_frames() {
    let home = Home::new();
    fs::create_dir(home.file("walk")).unwrap();
    let (dogs, mut table) = (image::open(asset("dogs.jpg")).unwrap(), "frame,xmin,ymin,xmax,ymax\n".to_owned());
    for frame in 0..8 {
        let left = 100 + 8 * frame;
        dogs.crop_imm(left, 120, 500, 400).save(home.file(&format!("walk/{frame}.png"))).unwrap();
        table += &format!("{frame}.png,{},155,{},375\n", 235 - left, 420 - left);
    }
    fs::write(home.file("walk.csv"), table).unwrap();
    let tracked = &home.json("eval tracking walk.csv --teach --drifts 1")[0]["whole"]["tracked"];
    assert_eq!(
        [&tracked["hits"], &tracked["trials"]],
        [7, 7],
        "the frame that was taught from is the first of a lock's two"
    );
}
