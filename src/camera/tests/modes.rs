use super::*;
use crate::camera::PixelFormat::{Grey, Mjpeg, Yuyv};
use crate::camera::mode::{Mode, Packing, choose};
use crate::geometry::Size;
use crate::picture::Encoding;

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

#[test]
fn csi_programs_are_asked_for_the_settings() {
    let settings = CameraSettings { fps: Some(60.0), max_exposure_ms: Some(8.0), ..Default::default() };
    let line = |program: CsiProgram| {
        program.command(1, &settings).get_args().map(|word| word.to_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert!(line(CsiProgram::Argus).contains(r#"sensor-id=1 exposuretimerange="34000 8000000" !"#));
    assert!(line(CsiProgram::Argus).contains("width=1280,height=720,framerate=60/1"));
    assert!(line(CsiProgram::Rpicam).starts_with("--camera 1 --width 1280 --height 720 --framerate 60"));
}
