use std::process::Command;

use fovea_core::geometry::Size;
use fovea_core::picture::Encoding;

use super::*;
use crate::camera::PixelFormat::{Grey, Mjpeg, Yuyv};
use crate::camera::mode::{Mode, Packing, choose};
use crate::camera::rpicam::Rpicam;

const fn mode(format: PixelFormat, width: u32, height: u32, fps: f64) -> Mode {
    Mode { format, size: Size::new(width, height), fps }
}

/// A USB 2 webcam, whose large uncompressed modes are slow.
const WEBCAM: [Mode; 8] = [
    mode(Grey, 1280, 720, 30.0),
    mode(Mjpeg, 1920, 1080, 30.0),
    mode(Mjpeg, 1280, 720, 60.0),
    mode(Mjpeg, 1280, 720, 30.0),
    mode(Mjpeg, 640, 480, 30.0),
    mode(Yuyv, 1920, 1080, 5.0),
    mode(Yuyv, 1280, 720, 10.0),
    mode(Yuyv, 640, 480, 30.0),
];

#[test]
fn a_mode_keeps_the_frame_rate_and_is_uncompressed_where_it_can_be() {
    let pick = |size, fps, format| choose(&WEBCAM, &CameraSettings { size, fps, format, ..Default::default() });
    assert_eq!(pick(None, None, None).unwrap(), mode(Mjpeg, 1280, 720, 30.0));
    assert_eq!(pick(Some(Size::new(640, 480)), None, None).unwrap(), mode(Yuyv, 640, 480, 30.0));
    assert_eq!(pick(None, Some(60.0), None).unwrap(), mode(Mjpeg, 1280, 720, 60.0));
    assert_eq!(pick(None, Some(10.0), None).unwrap(), mode(Yuyv, 1280, 720, 10.0));
    assert_eq!(pick(None, None, Some(Yuyv)).unwrap(), mode(Yuyv, 640, 480, 30.0));
    assert_fails(pick(Some(Size::new(800, 600)), None, None), "1920x1080 mjpeg at 30 fps");
}

/// 4:2:2 with the standard Huffman tables, as a webcam's frames are.
const FRAME: &[u8] = include_bytes!("../../photo/samples/large-422.jpg");

fn without_huffman_tables(jpeg: &[u8]) -> Vec<u8> {
    let (mut kept, mut rest) = (jpeg[..2].to_vec(), &jpeg[2..]);
    while rest[1] != 0xDA {
        let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([rest[2], rest[3]]))).unwrap();
        if segment[1] != 0xC4 {
            kept.extend(segment);
        }
    }
    [&kept, rest].concat()
}

#[test]
fn mjpeg_without_huffman_tables_gives_the_same_picture() {
    let bare = without_huffman_tables(FRAME);
    assert!(bare.len() < FRAME.len() - 400);
    let whole = Packing::Jpeg.unpack(FRAME, Vec::new()).unwrap();
    assert!(Packing::Jpeg.unpack(&[bare, vec![0; 500]].concat(), Vec::new()).unwrap() == whole);
}

#[test]
fn a_frame_that_lost_packets_is_refused() {
    let half = &FRAME[..FRAME.len() / 2];
    assert_fails(Packing::Jpeg.unpack(half, Vec::new()), "cut short");
    assert_fails(Packing::Jpeg.unpack(&[half, &[0xFF, 0xD9]].concat(), Vec::new()), "cut short");
    let raw = Packing::new(Yuyv, Size::new(4, 4), 0, Encoding::default());
    assert_fails(raw.unpack(&[0; 31], Vec::new()), "only 31 came");
}

#[test]
fn a_csi_width_that_would_be_padded_is_refused() {
    for program in [CsiProgram::Argus, CsiProgram::Rpicam] {
        assert_fails(program.layout(Size::new(780, 480)), "use 896x480");
        assert_eq!(program.layout(Size::new(1280, 720)).unwrap().bytes(), 1280 * 720 * 3 / 2);
    }
}

fn line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn argus_is_asked_for_the_settings_and_gets_no_display() {
    let argus = csi::argus(1, &CameraSettings { fps: Some(60.0), max_exposure_ms: Some(8.0), ..Default::default() });
    assert!(line(&argus).contains(r#"sensor-id=1 exposuretimerange="34000 8000000" !"#));
    assert!(line(&argus).contains("width=1280,height=720,framerate=60/1"));
    assert!(argus.get_envs().any(|(name, value)| name == "DISPLAY" && value.is_none()));
}

/// Modules 2, 3 and 1, as `--list-cameras` lays them out.
const PI_CAMERAS: &str = "Available cameras
-----------------
0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]
           'SRGGB8' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                      1640x1232 [83.70 fps - (0, 0)/3280x2464 crop]

1 : imx708 [4608x2592 10-bit RGGB] (/base/soc/i2c0mux/i2c@0/imx708@1a)
    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]
                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]
                             4608x2592 [14.35 fps - (0, 0)/4608x2592 crop]

2 : ov5647 [2592x1944 10-bit GBRG] (/base/soc/i2c0mux/i2c@2/ov5647@36)
    Modes: 'SGBRG10_CSI2P' : 640x480 [58.92 fps - (16, 0)/2560x1920 crop]
                             1296x972 [43.25 fps - (0, 0)/2592x1944 crop]
                             1920x1080 [30.62 fps - (348, 434)/1928x1080 crop]
                             2592x1944 [15.63 fps - (0, 0)/2592x1944 crop]
";

#[test]
fn a_pi_camera_is_read_with_its_full_field_at_any_rate() {
    for (sensor, fps, mode) in [
        (0, 30.0, "1640:1232:10"),
        (0, 60.0, "1640:1232:8"),
        (1, 30.0, "2304:1296:10"),
        (1, 120.0, "2304:1296:10"),
        (2, 30.0, "1296:972:10"),
    ] {
        let settings = CameraSettings { fps: Some(fps), ..Default::default() };
        let line = line(&Rpicam::listed("rpicam-vid", PI_CAMERAS, sensor, &settings).command(sensor, &settings));
        assert!(line.starts_with(&format!("rpicam-vid --camera {sensor} --width 1280 --height 720 --framerate {fps}")));
        assert!(line.ends_with(&format!("--mode {mode}")), "{line}");
    }
}

#[test]
fn a_pi_keeps_to_the_sensor_mode_that_its_lens_was_calibrated_in() {
    let source = Some("csi:0".to_owned());
    let fresh = CameraSettings { source, csi_program: Some(CsiProgram::Rpicam), ..Default::default() };
    // The first release left the mode to the Pi, and called the camera by its source.
    for (identity, has_mode) in [(fresh.identity().unwrap(), true), ("csi:0".to_owned(), false)] {
        let mut settings = fresh.clone();
        settings.keep_mode_of(Some(&identity));
        let line = line(&Rpicam::listed("rpicam-vid", PI_CAMERAS, 0, &settings).command(0, &settings));
        assert_eq!((line.contains("--mode"), settings.identity().as_ref()), (has_mode, Some(&identity)));
        assert!(
            crate::camera::is_identity_of(&identity, "csi:0") && !crate::camera::is_identity_of(&identity, "csi:1")
        );
    }
}
