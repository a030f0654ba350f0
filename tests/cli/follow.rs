//! `--follow`, the tracks' outputs, and their scoring.

use std::fs;

use crate::track::{FRAMES, clip, corner};
use crate::*;

/// The upper dog's head.
fn head(frame: usize) -> [f64; 4] {
    let (left, top) = corner(frame);
    [left + 94.0, top + 110.0, left + 168.0, top + 198.0]
}

fn follow() -> String {
    format!("--follow {}", head(0).map(|side| side.to_string()).join(","))
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn a_box_is_followed_and_written_as_json_as_mot_and_as_a_video() {
    let (clip, out) = (clip(), tempfile::tempdir().unwrap());
    let [tracks, video, log] = ["a b/tracks.txt", "-v.MP4", "run.mcap"].map(|name| out.path().join(name));
    let flags: [&Path; 7] =
        [clip.path(), "--tracks".as_ref(), &tracks, "--annotate".as_ref(), &video, "--log".as_ref(), &log];
    let lines = results(run(&format!("{} --json --log-frames all --camera", follow()), &flags));
    let rows = fs::read_to_string(&tracks).unwrap();
    assert_eq!([lines.len(), rows.lines().count()], [FRAMES; 2]);
    for (frame, (line, row)) in lines.iter().zip(rows.lines()).enumerate() {
        let (found, row) = (numbers(&line["box"]), Vec::from_iter(row.split(',').map(|it| it.parse::<f64>().unwrap())));
        assert!(
            line["id"] == 1 && line["seen"] == true && line["target"].is_null() && line["label"].is_null(),
            "{line}"
        );
        assert!(found.iter().zip(head(frame)).all(|(found, truth)| (found - truth).abs() < 14.0), "{line}");
        assert!(
            line["tracks"][0]["box"] == line["box"] && (6.0..10.0).contains(&line["size"]["width"].as_f64().unwrap())
        );
        let expected =
            [frame as f64 + 1.0, 1.0, found[0] + 1.0, found[1] + 1.0, found[2] - found[0], found[3] - found[1]];
        assert!(row.len() == 10 && row.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.11), "{row:?} {line}");
    }
    assert_eq!(results(run("replay --json", &[&log]))[0]["identical"], FRAMES);

    let mut ffmpeg = Command::new("ffmpeg");
    let frames =
        ffmpeg.arg("-i").arg(&video).args(["-f", "rawvideo", "-pix_fmt", "rgb24", "-"]).output().unwrap().stdout;
    assert_eq!(frames.len(), FRAMES * 640 * 400 * 3);
    let last = numbers(&lines[FRAMES - 1]["box"]);
    let edge = &frames[3 * (((FRAMES - 1) * 400 + last[3] as usize) * 640 + (last[0] + last[2]) as usize / 2)..];
    assert!(edge[1] > edge[0].saturating_add(50), "the box is drawn in green: {:?}", &edge[..3]);
}

#[test]
fn a_wrong_box_or_output_is_named_and_costs_no_file() {
    let (clip, out) = (clip(), tempfile::tempdir().unwrap());
    let old = out.path().join("old.mp4");
    fs::write(&old, "kept").unwrap();
    for wrong in ["1,2,3", "100,100,50,80", "a,b,c,d", "0,0,nan,9"] {
        assert_fails(&run(&format!("--follow {wrong} --camera"), &[clip.path()]), 2, "LEFT,TOP,RIGHT,BOTTOM");
    }
    for output in ["--tracks", "--annotate"] {
        assert_fails(&run("--follow 700,0,800,90 --camera", &[clip.path(), output.as_ref(), &old]), 1, "640x400");
    }
    let both: [&Path; 5] = [clip.path(), "--tracks".as_ref(), &old, "--annotate".as_ref(), &old];
    assert_fails(&run("--target dog --camera", &both), 1, "would overwrite");
    assert_fails(&run("--target dog --camera", &[&old, "--annotate".as_ref(), &old]), 1, "would overwrite");
    assert_fails(&run("--target dog --annotate x.avi", &[]), 2, ".mp4");
    assert_eq!((fs::read_to_string(&old).unwrap().as_str(), out.path().read_dir().unwrap().count()), ("kept", 1));
}

#[test]
fn otb_vot_and_our_own_truth_score_alike_and_a_head_follows_the_clip() {
    let (clip, root) = (clip(), tempfile::tempdir().unwrap());
    let write = |truth: &str, frames: &str, row: &dyn Fn(usize, [f64; 4]) -> String| {
        let (truth, frames) = (root.path().join(truth), root.path().join(frames));
        [truth.parent().unwrap(), &frames].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        for name in (0..FRAMES).map(|frame| format!("{frame}.bmp")) {
            fs::copy(clip.path().join(&name), frames.join(&name)).unwrap();
        }
        fs::write(&truth, String::from_iter((0..FRAMES).map(|frame| row(frame, head(frame))))).unwrap();
    };
    let header = |frame| if frame == 0 { "frame,xmin,ymin,xmax,ymax\n" } else { "" };
    write("own.csv", "own", &|frame, [l, t, r, b]| format!("{}{frame},{l},{t},{r},{b}\n", header(frame)));
    write("otb/groundtruth_rect.txt", "otb/img", &|_, [l, t, r, b]| {
        format!("{}\t{}\t{}\t{}\r\n", l + 1.0, t + 1.0, r - l, b - t)
    });
    write("vot/groundtruth.txt", "vot/color", &|_, [l, t, r, b]| format!("{l},{t},{r},{t},{r},{b},{l},{b}\n"));
    let clips = ["own.csv", "otb", "vot"].map(|name| root.path().join(name));
    let scores = results(run("eval tracking --follow --json", &clips.each_ref().map(PathBuf::as_path)));
    let own = &scores[0]["whole"];
    assert!(own["tracked"]["hits"] == FRAMES - 1 && own["overlap"]["mean"].as_f64() > Some(0.7), "{own}");
    assert!(scores.len() == 3 && scores.iter().all(|line| line["whole"] == *own), "{scores:?}");

    let outcome = &results(run("simulate --follow --json", &[&clips[1]]))[0]["outcome"];
    assert!(outcome["axis_on_target"]["hits"].as_u64() > Some(8), "{outcome}");
    fs::remove_file(root.path().join("own/23.bmp")).unwrap();
    assert_fails(&run("eval tracking --follow", &[&clips[0]]), 1, "the footage ends after 23");
}

#[test]
fn locate_boxes_what_it_finds_and_all_finds_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name: &str, side| image::open(asset(name)).unwrap().thumbnail(side, side).into_rgb8();
    let (mut scene, cat, photo) = (open("mountains.jpg", 800), open("cat.jpg", 150), folder.path().join("cats.png"));
    let lefts = [60, 330, 600];
    lefts.iter().for_each(|&left| image::imageops::replace(&mut scene, &cat, left, 150));
    scene.save(&photo).unwrap();
    let lines = results(run("locate --target animal --all --json", &[&photo, &asset("mountains.jpg")]));
    let objects = lines[0]["objects"].as_array().unwrap();
    assert!(
        objects.len() == 3 && objects[0]["box"] == lines[0]["box"] && lines[0]["label"] == "animal",
        "{}",
        lines[0]
    );
    for left in lefts {
        let is_its = |object: &Value| (numbers(&object["box"])[0] - left as f64).abs() < 35.0;
        assert!(objects.iter().any(is_its), "{left}: {}", lines[0]);
    }
    assert!(lines[1]["box"].is_null() && lines[1]["objects"] == serde_json::json!([]));
}
