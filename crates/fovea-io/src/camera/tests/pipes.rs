use std::io::{self, Cursor, Write};

use super::*;

fn piped(stream: impl io::Read + Send + 'static) -> Box<dyn Camera> {
    pipe::open("pipe".into(), || Ok(stream)).unwrap()
}

#[test]
fn a_piped_clip_gives_every_frame_at_its_own_time() {
    for count in [50, 2000] {
        let levels = || (0..count).map(|index| index as u8);
        let mut camera = piped(Cursor::new(grey_y4m(levels())));
        let frames = frames(&mut *camera).unwrap();
        assert!(frames.iter().map(level).eq(levels()) && !camera.is_live());
        assert_eq!(times(&frames)[25], 1.0);
    }
}

#[test]
fn a_piped_clip_that_is_cut_gives_its_frames_and_then_an_error() {
    let clip = grey_y4m(0..3);
    let mut camera = piped(Cursor::new(clip[..clip.len() - 1].to_vec()));
    assert_eq!([0, 1].map(|_| level(&frame(&mut *camera).unwrap().unwrap())), [0, 1]);
    assert_fails(frame(&mut *camera), "cut short in frame 2");
}

#[test]
fn a_camera_that_starts_with_a_burst_is_live_and_never_held_up() {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&grey_y4m(0..100)).unwrap();
    let mut camera = piped(reader);
    let first = frame(&mut *camera).unwrap().unwrap();
    assert!(level(&first) == 99 && matches!(first.captured, Captured::Live(_)));
    assert!(matches!(camera.next_frame().unwrap(), Next::Waiting) && camera.is_live());
    // More than a pipe holds, while no frame is taken.
    writer.write_all(&b"FRAME\n1111".repeat(30_000)).unwrap();
    drop(writer);
    assert!(frames(&mut *camera).unwrap().len() < 10_000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_named_pipe_with_no_writer_is_a_live_camera_that_is_away() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("frames");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let mut camera = open(&settings(path)).unwrap();
    assert!(matches!(camera.next_frame().unwrap(), Next::Waiting) && camera.is_live());
}
