//! Video files, with the real ffmpeg. `make test-cameras` runs these.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use fovea_core::geometry::Size;

use super::*;

pub(super) const RED: [u8; 3] = [255, 0, 0];
pub(super) const BLUE: [u8; 3] = [0, 0, 255];

pub(super) fn ffmpeg(folder: &Path, arguments: &str, name: &str) -> PathBuf {
    let path = folder.join(name);
    let mut command = Command::new("ffmpeg");
    command.current_dir(folder).args(["-nostdin", "-loglevel", "error"]).args(arguments.split(' ')).arg(&path);
    assert!(command.status().unwrap().success());
    path
}

/// Red, with a blue left half, at 10 frames a second.
pub(super) fn video(folder: &Path, seconds: u32, options: &str, name: &str) -> PathBuf {
    let scene = format!("color=red:64x48:r=10:d={seconds},drawbox=w=32:h=48:c=blue:t=fill");
    ffmpeg(folder, &format!("-f lavfi -i {scene} {options}"), name)
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_plays_every_frame_whatever_its_name_size_and_range() {
    let folder = tempfile::tempdir().unwrap();
    for (options, name, size) in [
        ("-pix_fmt yuv420p", "-i http:a %d $(b); 'c'.mp4", Size::new(64, 48)),
        ("-vf scale=65:47,setsar=1 -pix_fmt yuv444p10le -c:v ffv1", "odd.MKV", Size::new(65, 47)),
        ("-c:v mjpeg -q:v 2", "full-range.avi", Size::new(64, 48)),
        (
            "-vf scale=1280:720:out_color_matrix=bt709,setsar=1 -colorspace bt709 -preset ultrafast",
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
fn each_frame_of_a_video_has_its_own_time() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["gaps.mp4", "gaps.mkv", "gaps.ts"] {
        let some = "-vf select='eq(n,0)+eq(n,1)+eq(n,2)+eq(n,15)+eq(n,16)+eq(n,29)' -bf 0";
        let filtered = ffmpeg(folder.path(), &format!("-y -f lavfi -i testsrc=r=10:d=3 {some}"), "source.mkv");
        let path = ffmpeg(folder.path(), &format!("-i {} -c copy", filtered.display()), name);
        let times: Vec<_> = times(&play(path).unwrap()).iter().map(|time| (time * 1e3).round()).collect();
        assert_eq!(times, [0.0, 100.0, 200.0, 1500.0, 1600.0, 2900.0], "{name}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_squeezed_video_gets_square_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let picture = play(video(folder.path(), 1, "-vf setdar=16/9", "squeezed.mp4")).unwrap()[0].picture.to_rgb();
    assert_eq!(picture.dimensions(), (64, 36));
    assert_near(picture[(4, 35)].0, BLUE, 6);
    assert_near(picture[(60, 0)].0, RED, 6);
}

#[test]
#[ignore = "needs ffmpeg, with libwebp"]
fn an_animated_webp_plays_every_frame() {
    let folder = tempfile::tempdir().unwrap();
    let path = video(folder.path(), 1, "-vf noise=alls=60:allf=t", "clip.webp");
    assert_eq!(times(&play(&path).unwrap())[9], 0.9);
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    assert_fails(play(path), "cut short");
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
    for (options, name) in [
        ("", "cut.mp4"),
        (" -movflags faststart", "cut-late.mp4"),
        ("", "cut.mkv"),
        ("", "cut.avi"),
        ("", "cut.ts"),
        ("", "cut.m2ts"),
        ("", "cut.flv"),
        ("", "cut.gif"),
        (" -f apng", "cut.png"),
    ] {
        let path = video(folder.path(), 5, &format!("-vf noise=alls=60:allf=t{options}"), name);
        let bytes = fs::read(&path).unwrap();
        assert_eq!(play(&path).unwrap().len(), 50, "{name}");
        fs::write(&path, &bytes[..(bytes.len() / 2) | 1]).unwrap();
        assert_fails(play(path), "is cut short");
    }
    assert_fails(play(ffmpeg(folder.path(), "-f lavfi -i sine=d=1", "tone.wav")), "holds no video");
    fs::write(folder.path().join("notes.mkv"), "some notes").unwrap();
    assert_fails(play(folder.path().join("notes.mkv")), "notes.mkv is not a video");
}
