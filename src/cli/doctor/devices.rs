//! Checks the camera and the head.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fovea_core::geometry::Limits;
use fovea_io::board::Board;
use fovea_io::camera::{self, Camera, Frame, Next};
use fovea_io::head::HeadSettings;
use fovea_robot::connect::open_head;
use fovea_robot::settings::Settings;

use super::Finding;

/// Longer than a camera waits for its first frame, so that its own error comes first.
const FIRST_FRAME: Duration = Duration::from_secs(20);
/// A stream's first frames come in a burst, and a camera's exposure takes a moment to settle.
const WARM_UP: Duration = Duration::from_secs(1);
const WATCH: Duration = Duration::from_secs(2);
const SLOW_FPS: f64 = 14.0;
/// A picture whose levels span less than this shows nothing.
const BLANK_SPAN: u8 = 16;

pub(super) fn check_camera(mut camera: Box<dyn Camera>) -> Result<Finding> {
    let name = camera.name();
    let first = frame_by(&mut *camera, Instant::now() + FIRST_FRAME)?;
    let mut last = first.with_context(|| format!("{name} gives no frames; check what feeds it"))?;
    let mut fps = None;
    if camera.is_live() {
        watch(&mut *camera, WARM_UP, &mut last)?;
        fps = Some(f64::from(watch(&mut *camera, WATCH, &mut last)?) / WATCH.as_secs_f64());
    }
    let levels = last.picture.to_rgb();
    let span = levels.iter().max().zip(levels.iter().min()).map_or(0, |(high, low)| high - low);
    Ok(judge_camera(&format!("{name}: {}", last.picture.size()), fps, span))
}

/// Counts the frames that come in a time, and keeps the last.
fn watch(camera: &mut dyn Camera, time: Duration, last: &mut Frame) -> Result<u32> {
    let (end, mut frames) = (Instant::now() + time, 0);
    while let Some(frame) = frame_by(camera, end)? {
        camera.recycle(std::mem::replace(last, frame));
        frames += 1;
    }
    Ok(frames)
}

fn frame_by(camera: &mut dyn Camera, deadline: Instant) -> Result<Option<Frame>> {
    while Instant::now() < deadline {
        match camera.next_frame()? {
            Next::Frame(frame) => return Ok(Some(frame)),
            Next::Waiting => {}
            Next::End => break,
        }
    }
    Ok(None)
}

fn judge_camera(about: &str, fps: Option<f64>, span: u8) -> Finding {
    match fps {
        _ if span < BLANK_SPAN => {
            Finding::warning(format!("{about}, but the picture is blank; take off the lens cap, or add light"))
        }
        Some(fps) if fps < SLOW_FPS => Finding::warning(format!(
            "{about} at only {fps:.0} fps; add light, or set a smaller `size` or `format = \"mjpeg\"` under [camera]"
        )),
        Some(fps) => Finding::ok(format!("{about} at {fps:.0} fps")),
        None => Finding::ok(format!("{about}, recorded")),
    }
}

/// `camera` is the camera's source, if it opened.
pub(super) fn check_head(
    mut settings: HeadSettings,
    camera: Option<&str>,
    stored: &Settings,
    board: Option<&Board>,
) -> Result<Finding> {
    let calibration = &stored.calibration;
    let Some(head) = open_head(&mut settings, &stored.head, &[calibration], camera)? else {
        let (i2c, uart) = board.map_or(("/dev/i2c-1".as_ref(), "/dev/ttyUSB0".as_ref()), |board| {
            (board.i2c.as_path(), board.uart.as_path())
        });
        return Ok(Finding::warning(format!(
            "none is set, so the camera stays still; run `fovea-edge calibrate --head HEAD`, \
             with a HEAD such as pca9685:{} or waveshare:{}",
            i2c.display(),
            uart.display()
        )));
    };
    let Limits { min, max } = head.limits();
    let about = format!("{}: pan {}° to {}°, tilt {}° to {}°", settings.address, min.pan, max.pan, min.tilt, max.tilt);
    let camera = camera.map(camera::stable_name).or_else(|| calibration.camera.clone()).unwrap_or_default();
    Ok(match calibration.valid_for(&camera, &settings.identity()).mount {
        Some(_) => Finding::ok(format!("{about}, calibrated")),
        None => Finding::warning(format!("{about}, but not calibrated with this camera; run `fovea-edge calibrate`")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::doctor::Verdict;

    #[test]
    fn a_slow_or_blank_camera_is_told_its_fix() {
        assert_eq!(judge_camera("cam", Some(15.0), 200).verdict, Verdict::Ok);
        assert!(judge_camera("cam", Some(5.0), 200).message.contains("only 5 fps; add light"));
        assert!(judge_camera("cam", Some(30.0), 3).message.contains("lens cap"));
    }
}
