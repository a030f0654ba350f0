//! Against a driver that exists only here. `vivid.rs` tests the same against the kernel's.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use fovea_core::geometry::Size;
use fovea_core::picture::{Encoding, Picture};
use v4l::buffer::{Flags, Metadata};
use v4l::frameinterval::{self, FrameIntervalEnum};
use v4l::framesize::{self, FrameSizeEnum};
use v4l::v4l_sys::*;
use v4l::{FourCC, Fraction};

use super::exposure::Controls;
use super::node::first_among;
use super::queue::{Buffer, newest};
use super::*;
use crate::camera::source::Source;
use crate::camera::tests::{assert_fails, settings};

/// Frames are their own numbers. One is captured whenever the reader waits.
#[derive(Default)]
struct Driver {
    full: VecDeque<u8>,
    held: [u8; 1],
    captured: u8,
    silent: bool,
    unplugged: bool,
}

impl Driver {
    fn capture(&mut self, frames: u8) {
        for _ in 0..frames {
            self.captured += 1;
            if self.full.len() < self.depth() {
                self.full.push_back(self.captured);
            }
        }
    }
}

impl Queue for Driver {
    fn depth(&self) -> usize {
        3
    }

    fn wait(&mut self, time: Duration) -> io::Result<bool> {
        self.capture(u8::from(!time.is_zero() && !self.silent));
        Ok(self.unplugged || !self.full.is_empty())
    }

    fn take(&mut self) -> io::Result<Buffer<'_>> {
        if self.unplugged {
            return Err(io::Error::from_raw_os_error(libc::ENODEV));
        }
        self.held = [self.full.pop_front().expect("this read would block")];
        Ok(Buffer { bytes: &self.held, captured: Instant::now(), damaged: false, superseded: !self.full.is_empty() })
    }
}

#[test]
fn the_frame_is_the_newest_however_long_the_reader_was_away() {
    let mut driver = Driver::default();
    for missed in [0, 1, 2, 3, 4, 90, 1] {
        driver.capture(missed);
        assert_eq!(newest(&mut driver, |buffer| buffer.bytes[0]).unwrap(), Some(driver.captured));
    }
}

#[test]
fn a_silent_or_unplugged_camera_never_blocks_the_read() {
    let mut driver = Driver { silent: true, ..Driver::default() };
    assert_eq!(newest(&mut driver, |_| ()).unwrap(), None);
    driver.unplugged = true;
    assert_fails(newest(&mut driver, |_| ()).map_err(explain), "unplugged");
}

#[test]
fn the_drivers_timestamp_is_used_when_it_is_on_our_clock() {
    let (clock, now) = (Duration::from_secs(100), Instant::now());
    let age = |flags, millis| {
        let metadata = Metadata { flags, timestamp: Duration::from_millis(millis).into(), ..Metadata::default() };
        (now - queue::captured(&metadata, clock, now)).as_millis()
    };
    assert_eq!(age(Flags::TIMESTAMP_MONOTONIC | Flags::TSTAMP_SRC_SOE, 99_960), 40);
    assert_eq!(age(Flags::TIMESTAMP_COPY, 99_960), 0);
    assert_eq!(age(Flags::TIMESTAMP_MONOTONIC, 0), 0);
    assert_eq!(age(Flags::TIMESTAMP_MONOTONIC, 117_000), 0);
}

#[test]
fn a_missing_busy_or_forbidden_camera_names_its_cause() {
    assert_fails(crate::camera::open(&settings("/dev/video999")), "/dev/video999: it does not exist");
    assert_fails(crate::camera::open(&settings("/dev/null")), "not a video device");
    for (code, cause) in [(libc::EBUSY, "another program"), (libc::EACCES, "usermod -aG video")] {
        assert!(explain(io::Error::from_raw_os_error(code)).to_string().contains(cause));
    }
}

fn granted(code: &[u8; 4], width: u32, bytesperline: u32, colorspace: u32) -> Result<Packing> {
    // SAFETY: the structure is plain data.
    let blank = unsafe { std::mem::zeroed() };
    let format =
        v4l2_pix_format { pixelformat: FourCC::new(code).into(), width, height: 2, bytesperline, colorspace, ..blank };
    Ok(format::describe(&format, 30.0)?.1)
}

#[test]
fn padded_rows_are_stepped_over() {
    let row = |level: u8, pixels: usize, stride: usize| [vec![level; pixels], vec![0; stride - pixels]].concat();
    let buffer = [row(10, 780, 832), row(20, 780, 832), row(30, 390, 416), row(40, 390, 416)].concat();
    let picture = granted(b"YU12", 780, 832, 0).unwrap().unpack(&buffer, Vec::new()).unwrap();
    assert!((0..780).all(|x| picture.channels(x, 0) == [10, 30, 40] && picture.channels(x, 1) == [20, 30, 40]));
}

#[test]
fn the_colour_space_gives_the_encoding() {
    for (space, bt709, full_range) in [
        (v4l2_colorspace_V4L2_COLORSPACE_SRGB, false, false),
        (v4l2_colorspace_V4L2_COLORSPACE_REC709, true, false),
        (v4l2_colorspace_V4L2_COLORSPACE_JPEG, false, true),
        (99, false, false),
    ] {
        let Packing::Raw(layout) = granted(b"YUYV", 2, 4, space).unwrap() else { panic!("YUYV is raw") };
        assert_eq!(layout.encoding, Encoding { bt709, full_range });
    }
}

#[test]
fn stepwise_sizes_and_rates_are_negotiated() {
    let steps = |step| {
        let (min_width, max_width, min_height, max_height) = (32, 2592, 32, 1944);
        FrameSizeEnum::Stepwise(framesize::Stepwise {
            min_width,
            max_width,
            step_width: step,
            min_height,
            max_height,
            step_height: step,
        })
    };
    assert_eq!(format::nearest_size(&steps(2), Size::new(1280, 720)), Size::new(1280, 720));
    assert_eq!(format::nearest_size(&steps(32), Size::new(1280, 720)), Size::new(1280, 704));
    assert_eq!(format::nearest_size(&steps(0), Size::new(4000, 16)), Size::new(2592, 32));
    let (min, max) = (Fraction::new(1, 90), Fraction::new(1, 1));
    let rates = FrameIntervalEnum::Stepwise(frameinterval::Stepwise { min, max, step: max });
    assert_eq!([30.0, 120.0].map(|fps| format::nearest_rate(&rates, fps)), [Some(30.0), Some(90.0)]);
    assert_eq!(format::nearest_rate(&FrameIntervalEnum::Discrete(Fraction::new(0, 0)), 30.0), None);
}

fn node(driver: &str, bus: &str, capability: u32, formats: &[&[u8; 4]]) -> Node {
    let (capabilities, formats) =
        (capability | V4L2_CAP_STREAMING, formats.iter().map(|code| FourCC::new(code)).collect());
    Node { driver: driver.into(), card: "Camera".into(), bus: bus.into(), capabilities, formats }
}

fn webcam(bus: &str) -> Node {
    node("uvcvideo", bus, V4L2_CAP_VIDEO_CAPTURE, &[b"YUYV", b"MJPG"])
}

fn metadata(bus: &str) -> Node {
    node("uvcvideo", bus, V4L2_CAP_META_CAPTURE, &[])
}

fn in_order<const N: usize>(nodes: [Node; N]) -> impl Iterator<Item = (PathBuf, Result<Node>)> {
    nodes.into_iter().enumerate().map(|(number, node)| (numbered(&number.to_string()), Ok(node)))
}

#[test]
fn raw_bayer_is_never_read_as_colour() {
    let jetson = node("tegra-video", "vi", V4L2_CAP_VIDEO_CAPTURE, &[b"RG10"]);
    let pi = node("unicam", "csi", V4L2_CAP_VIDEO_CAPTURE, &[b"YUYV", b"pRAA"]);
    for sensor in [jetson, pi] {
        assert_fails(sensor.check(), "use --camera csi:0");
        assert_eq!(first_among(in_order([sensor])).unwrap(), Some(Source::Csi(0)));
    }
    assert_fails(first_among(in_order([node("uvcvideo", "usb-1", V4L2_CAP_VIDEO_CAPTURE, &[b"BA81"])])), "only BA81");
    assert_fails(granted(b"RG10", 2, 4, 0), "RG10");
}

#[test]
fn the_first_camera_is_not_a_metadata_node_or_a_codec() {
    let codec = node("bcm2835-codec", "platform", V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_M2M, &[b"YUYV"]);
    let processor = node("bcm2835-isp", "platform", V4L2_CAP_VIDEO_CAPTURE, &[b"YUYV"]);
    assert_eq!(first_among(in_order([metadata("usb-1"), codec.clone(), processor.clone()])).unwrap(), None);
    let first = first_among(in_order([metadata("usb-1"), codec, processor, webcam("usb-1")])).unwrap();
    assert_eq!(first, Some(Source::Device("/dev/video3".into())));
    assert_fails(metadata("usb-1").check(), "metadata");
    let forbidden = (numbered("0"), Err(explain(io::Error::from_raw_os_error(libc::EACCES))));
    assert_fails(first_among([forbidden]), "/dev/video0: permission is denied");
}

#[test]
fn a_camera_is_found_again_under_another_number_and_its_twin_is_not_taken() {
    let replugged = in_order([webcam("usb-2"), metadata("usb-1"), webcam("usb-1")]);
    assert_eq!(webcam("usb-1").find_among(replugged), Some("/dev/video2".into()));
    assert_eq!(webcam("usb-1").find_among(in_order([webcam("usb-2")])), None);
}

#[test]
fn the_stored_name_is_udevs_link() {
    let dev = tempfile::tempdir().unwrap();
    let at = |name: &str| dev.path().canonicalize().unwrap().join(name);
    for (link, device) in [("by-id/porch", "video2"), ("by-path/port-1", "video2"), ("by-path/port-2", "video0")] {
        std::fs::create_dir_all(at("v4l").join(link).parent().unwrap()).unwrap();
        std::fs::write(at(device), "").unwrap();
        symlink(format!("../../{device}"), at("v4l").join(link)).unwrap();
    }
    assert_eq!(stable_path(&at("video2")), at("v4l/by-id/porch"));
    assert_eq!(stable_path(&at("video0")), at("v4l/by-path/port-2"));
    assert_eq!(stable_path(&at("v4l/by-path/port-1")), at("v4l/by-path/port-1"));
    assert_eq!(crate::camera::stable_name("csi:0"), "csi:0");
}

/// As uvcvideo does, it refuses an exposure time unless the mode is manual.
impl Controls for &RefCell<BTreeMap<u32, i32>> {
    fn range(&self, id: u32) -> Option<RangeInclusive<i32>> {
        self.get(id).map(|_| 3..=2047)
    }

    fn get(&self, id: u32) -> Option<i32> {
        self.borrow().get(&id).copied()
    }

    fn set(&self, id: u32, value: i32) -> bool {
        let allowed = id != V4L2_CID_EXPOSURE_ABSOLUTE || self.get(V4L2_CID_EXPOSURE_AUTO) == Some(1);
        allowed && self.borrow_mut().get_mut(&id).map(|stored| *stored = value).is_some()
    }
}

const UVC_CONTROLS: [(u32, i32); 3] =
    [(V4L2_CID_EXPOSURE_AUTO, 3), (V4L2_CID_EXPOSURE_ABSOLUTE, 250), (V4L2_CID_EXPOSURE_AUTO_PRIORITY, 1)];

#[test]
fn the_exposure_follows_the_light_up_to_its_cap_and_is_restored() {
    let controls = RefCell::new(BTreeMap::from(UVC_CONTROLS));
    let steps = || controls.borrow()[&V4L2_CID_EXPOSURE_ABSOLUTE];
    let mut exposure = Exposure::cap(&controls, Some(8.0));
    for (light, settled) in [(12.0, 8..=11), (0.1, 80..=80), (0.0, 80..=80), (3.0, 30..=46)] {
        for _ in 0..100 {
            let level = (light * f64::from(steps())) as u8;
            exposure.meter(&Picture::try_from(image::RgbImage::from_pixel(4, 4, [level; 3].into())).unwrap());
            assert!(steps() <= 80);
        }
        assert!(settled.contains(&steps()), "{} steps in a light of {light}", steps());
    }
    drop(exposure);
    assert_eq!(*controls.borrow(), BTreeMap::from(UVC_CONTROLS));
}

#[test]
fn by_default_the_exposure_stays_automatic_within_one_frame() {
    let controls = RefCell::new(BTreeMap::from(UVC_CONTROLS));
    let _exposure = Exposure::cap(&controls, None);
    assert_eq!([V4L2_CID_EXPOSURE_AUTO, V4L2_CID_EXPOSURE_AUTO_PRIORITY].map(|id| controls.borrow()[&id]), [3, 0]);
}

#[test]
fn a_camera_that_lacks_a_control_is_left_as_it_was() {
    for kept in [&UVC_CONTROLS[..0], &UVC_CONTROLS[..1], &UVC_CONTROLS[1..2]] {
        let before: BTreeMap<_, _> = kept.iter().copied().collect();
        let controls = RefCell::new(before.clone());
        let _exposure = Exposure::cap(&controls, Some(8.0));
        assert_eq!(*controls.borrow(), before);
    }
}
