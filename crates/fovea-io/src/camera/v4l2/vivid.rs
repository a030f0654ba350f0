//! Against the kernel's `vivid` camera, whose colour bars are known. `make vivid` runs these, one at a time.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fovea_core::geometry::Size;
use fovea_core::picture::{Encoding, Format, Picture};
use v4l::FourCC;
use v4l::video::Capture as _;

use super::exposure::Controls;
use super::*;
use crate::camera::PixelFormat;
use crate::camera::tests::{assert_fails, assert_near, frame, settings};

const DEVICE: &str = "/dev/video0";
const METADATA_NODE: &str = "/dev/video1";
const SIZE: Size = Size::new(640, 360);

/// vivid's own controls, from `vivid-ctrls.c`.
const VIVID_CONTROLS: u32 = 0x00F0_F000;
const TEST_PATTERN: u32 = VIVID_CONTROLS;
const YCBCR_ENCODING: u32 = VIVID_CONTROLS + 27;
const QUANTIZATION: u32 = VIVID_CONTROLS + 28;
const DISCONNECT: u32 = VIVID_CONTROLS + 65;
const DAMAGE_A_BUFFER: u32 = VIVID_CONTROLS + 66;
const FAIL_THE_QUEUE: u32 = VIVID_CONTROLS + 70;

const FULL_BARS: i32 = 1;
const BARS: [[u8; 3]; 8] =
    [[255, 255, 255], [255, 255, 0], [0, 255, 255], [0, 255, 0], [255, 0, 255], [255, 0, 0], [0, 0, 255], [0, 0, 0]];

fn set(control: u32, value: i32) {
    assert!(Device::with_path(DEVICE).unwrap().set(control, value));
}

fn start(format: PixelFormat) -> Box<dyn Camera> {
    set(TEST_PATTERN, FULL_BARS);
    crate::camera::open(&CameraSettings { size: Some(SIZE), format: Some(format), ..settings(DEVICE) }).unwrap()
}

fn picture(camera: &mut Box<dyn Camera>) -> Picture<'static> {
    frame(&mut **camera).unwrap().unwrap().picture
}

#[track_caller]
fn assert_shows_bars(picture: &Picture) {
    let (rgb, Size { width, height }) = (picture.to_rgb(), picture.size());
    for (bar, colour) in (0..).zip(BARS) {
        for y in [height / 2 + 1, height - 1] {
            assert_near(rgb[((2 * bar + 1) * width / 16, y)].0, colour, 4);
        }
    }
}

#[test]
#[ignore = "needs vivid"]
fn every_colour_format_shows_the_bars_with_tight_and_with_padded_rows() {
    for (format, code, stride) in [
        (PixelFormat::Yuyv, b"YUYV", 1280),
        (PixelFormat::Uyvy, b"UYVY", 1280),
        (PixelFormat::Nv12, b"NV12", 640),
        (PixelFormat::I420, b"YU12", 640),
        (PixelFormat::Rgb, b"RGB3", 1920),
    ] {
        for stride in [stride, stride + 192] {
            let picture = picture(&mut start(format));
            assert_eq!(picture.layout().planes[0].stride, stride, "{format:?}");
            assert_shows_bars(&picture);
            let padded = v4l::Format { stride: stride as u32 + 192, ..v4l::Format::new(640, 360, FourCC::new(code)) };
            Device::with_path(DEVICE).unwrap().set_format(&padded).unwrap();
        }
        picture(&mut start(PixelFormat::Grey));
    }
}

#[test]
#[ignore = "needs vivid"]
fn grey_bars_darken_from_left_to_right() {
    let picture = picture(&mut start(PixelFormat::Grey));
    assert_eq!(picture.layout().format, Format::Grey);
    assert!((0..8).map(|bar| picture.channels(80 * bar + 40, 359)[0]).is_sorted_by(|left, right| left > right));
}

#[test]
#[ignore = "needs vivid"]
fn each_matrix_and_range_shows_the_same_bars() {
    for (matrix, range, bt709, full_range) in
        [(2, 1, true, true), (2, 2, true, false), (1, 1, false, true), (0, 0, false, false)]
    {
        set(YCBCR_ENCODING, matrix);
        set(QUANTIZATION, range);
        let picture = picture(&mut start(PixelFormat::Yuyv));
        assert_eq!(picture.layout().encoding, Encoding { bt709, full_range });
        assert_shows_bars(&picture);
    }
}

#[test]
#[ignore = "needs vivid"]
fn the_first_camera_is_taken_and_its_metadata_node_is_refused() {
    set(TEST_PATTERN, FULL_BARS);
    let mut camera = crate::camera::open(&CameraSettings { max_exposure_ms: Some(5.0), ..Default::default() }).unwrap();
    assert_eq!(camera.name(), DEVICE);
    assert_shows_bars(&picture(&mut camera));
    assert_fails(crate::camera::open(&settings(METADATA_NODE)), "metadata");
}

#[test]
#[ignore = "needs vivid"]
fn a_camera_in_use_is_called_busy_and_keeps_working() {
    let mut first = start(PixelFormat::Yuyv);
    for format in [PixelFormat::Yuyv, PixelFormat::Nv12] {
        let second = CameraSettings { size: Some(SIZE), format: Some(format), ..settings(DEVICE) };
        assert_fails(crate::camera::open(&second), "it is busy");
    }
    assert_shows_bars(&picture(&mut first));
}

#[test]
#[ignore = "needs vivid"]
fn after_a_pause_the_frame_is_new_and_has_the_drivers_time() {
    let mut camera = start(PixelFormat::Yuyv);
    picture(&mut camera);
    sleep(Duration::from_secs(1));
    let queue_was_full = Instant::now();
    sleep(Duration::from_millis(500));
    let Captured::Live(captured) = frame(&mut *camera).unwrap().unwrap().captured else { panic!("it is live") };
    assert!(captured > queue_was_full);
}

#[test]
#[ignore = "needs vivid"]
fn frames_return_after_a_damaged_buffer_a_failed_queue_and_a_disconnect() {
    let mut camera = start(PixelFormat::Yuyv);
    for fault in [DAMAGE_A_BUFFER, FAIL_THE_QUEUE, DISCONNECT] {
        picture(&mut camera);
        set(fault, 1);
        if fault == DISCONNECT {
            assert!(Device::with_path(DEVICE).is_err());
            assert!(matches!(camera.next_frame().unwrap(), Next::Waiting));
        }
        (0..3).for_each(|_| assert_shows_bars(&picture(&mut camera)));
    }
}
