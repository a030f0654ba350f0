mod files;
mod live;
mod modes;
mod pipes;
#[cfg(target_os = "linux")]
mod programs;
mod sources;
#[cfg(target_os = "linux")]
mod streams;
#[cfg(target_os = "linux")]
mod videos;

use std::path::Path;

use super::*;

pub(super) fn settings(source: impl AsRef<Path>) -> CameraSettings {
    CameraSettings { source: Some(source.as_ref().to_str().unwrap().to_owned()), ..CameraSettings::default() }
}

/// The next frame, or `None` at the end.
pub(super) fn frame(camera: &mut dyn Camera) -> Result<Option<Frame>> {
    for _ in 0..1200 {
        match camera.next_frame()? {
            Next::Frame(frame) => return Ok(Some(frame)),
            Next::End => return Ok(None),
            Next::Waiting => {}
        }
    }
    panic!("the camera {} hangs", camera.name());
}

fn frames(camera: &mut dyn Camera) -> Result<Vec<Frame>> {
    std::iter::from_fn(|| frame(camera).transpose()).collect()
}

fn play(source: impl AsRef<Path>) -> Result<Vec<Frame>> {
    frames(&mut *open(&settings(source))?)
}

#[track_caller]
pub(super) fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let message = format!("{:#}", outcome.err().unwrap_or_else(|| panic!("no error, where `{cause}` was expected")));
    assert!(message.contains(cause), "`{cause}` is not in: {message}");
}

#[track_caller]
pub(super) fn assert_near(found: [u8; 3], expected: [u8; 3], tolerance: u8) {
    assert!((0..3).all(|c| found[c].abs_diff(expected[c]) <= tolerance), "{found:?} is not {expected:?}");
}

/// A grey 2x2 stream with one frame for each level.
fn grey_y4m(levels: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let frames = levels.into_iter().flat_map(|level| [&b"FRAME\n"[..], &[level; 4]].concat());
    b"YUV4MPEG2 W2 H2 F25:1 Cmono\n".iter().copied().chain(frames).collect()
}

fn times(frames: &[Frame]) -> Vec<f64> {
    let place = |frame: &Frame| match frame.captured {
        Captured::Recorded(time) => time.0,
        Captured::Live(_) => panic!("a frame is live"),
    };
    frames.iter().map(place).collect()
}

fn level(frame: &Frame) -> u8 {
    frame.picture.channels(0, 0)[0]
}
