use std::fs;

use fovea_core::geometry::Size;

use super::*;

fn play_bytes(bytes: &[u8]) -> Result<Vec<Frame>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, bytes)?;
    play(file.path())
}

#[test]
fn a_folder_plays_in_natural_order_at_30_fps() {
    let folder = tempfile::tempdir().unwrap();
    assert_fails(play(folder.path()), "holds no pictures");
    for number in [10, 9, 100] {
        image::GrayImage::from_pixel(2, 2, [number].into()).save(folder.path().join(format!("{number}.png"))).unwrap();
    }
    let frames = play(folder.path()).unwrap();
    assert_eq!(frames.iter().map(level).collect::<Vec<_>>(), [9, 10, 100]);
    assert_eq!(frames[2].captured, Captured::Recorded(Time(2.0 / 30.0)));
    assert_eq!(play(folder.path().join("10.png")).unwrap().len(), 1);
    fs::write(folder.path().join("50.png"), "").unwrap();
    assert_fails(play(folder.path()), "50.png: the file is empty");
}

#[test]
fn a_y4m_file_gives_every_frame_at_its_own_rate() {
    let frames = play_bytes(&grey_y4m(0..50)).unwrap();
    assert!(frames.iter().map(level).eq(0..50));
    assert_eq!(frames[25].captured, Captured::Recorded(Time(1.0)));
}

#[test]
fn every_y4m_sampling_and_depth_keeps_each_pixel_at_an_odd_size() {
    let channel = |plane: usize, x: usize, y: usize| (80 * plane + 10 * y + x) as u8;
    for (sampling, across, down) in [("420", 2, 2), ("422", 2, 1), ("444", 1, 1)] {
        for (depth, bits) in [("", 8), ("p10", 10), ("p12", 12)] {
            let mut file = format!("YUV4MPEG2 W5 H3 F0:0 C{sampling}{depth} XCOLORRANGE=FULL\nFRAME Ip\n").into_bytes();
            for (plane, (across, down)) in [(1, 1), (across, down), (across, down)].into_iter().enumerate() {
                for (x, y) in (0..3).step_by(down).flat_map(|y| (0..5).step_by(across).map(move |x| (x, y))) {
                    let sample = u16::from(channel(plane, x, y)) << (bits - 8);
                    file.extend(&sample.to_le_bytes()[..usize::div_ceil(bits, 8)]);
                }
            }
            let picture = play_bytes(&file).unwrap().remove(0).picture;
            assert_eq!((picture.size(), picture.layout().encoding.full_range), (Size::new(5, 3), true));
            for (x, y) in (0..3).flat_map(|y| (0..5).map(move |x| (x, y))) {
                let expected = [channel(0, x, y), channel(1, x & !1, y & !1), channel(2, x & !1, y & !1)];
                assert_eq!(picture.channels(x as u32, y as u32), expected, "{sampling}{depth}");
            }
        }
    }
}

#[test]
fn squeezed_pixels_are_made_square_at_the_same_width() {
    let rows = [0, 20, 40, 60].map(|level| [level; 2]);
    for (aspect, expected) in
        [("2:1", &[10, 50][..]), ("1:2", &[0, 5, 15, 25, 35, 45, 55, 60]), ("0:0", &[0, 20, 40, 60])]
    {
        let header = format!("YUV4MPEG2 W2 H4 A{aspect} C420\nFRAME\n");
        let file = [header.as_bytes(), rows.as_flattened(), &[90, 90, 200, 200]].concat();
        let picture = play_bytes(&file).unwrap().remove(0).picture;
        assert_eq!(picture.size(), Size::new(2, expected.len() as u32));
        assert!((0..).zip(expected).all(|(y, &level)| picture.channels(1, y) == [level, 90, 200]), "{picture:?}");
    }
    assert_fails(play_bytes(b"YUV4MPEG2 W2 H2 A1:9999\n"), "pixel aspect ratio");
}

#[test]
fn a_lens_is_not_applied_to_frames_of_another_shape() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, grey_y4m(0..2)).unwrap();
    let play = |width, height, focal| frames(&mut *open_calibrated(&settings(&file), Size::new(width, height), focal)?);
    assert_eq!(play(480, 480, [400.0; 2]).unwrap().len(), 2);
    assert_eq!(play(640, 480, [400.0, 300.0]).unwrap().len(), 2);
    assert_fails(play(640, 480, [400.0; 2]), "gives 2x2, but its lens was calibrated at 640x480");
}

#[test]
fn a_videos_times_start_at_zero_and_always_rise() {
    let mut timeline = video::Timeline::default();
    let places = [7.0, 7.5, 7.5, f64::NAN, 9.0, 0.0, 0.5].map(|seconds| (timeline.place(seconds).0 * 1e3).round());
    assert_eq!(places, [0.0, 500.0, 501.0, 502.0, 2000.0, 2001.0, 2501.0]);
}

#[test]
fn a_gif_plays_at_its_own_times_and_a_cut_one_is_an_error() {
    let mut gif = Vec::new();
    let frame = |(level, delay)| {
        let picture = image::RgbaImage::from_pixel(2, 2, [level, level, level, 255].into());
        image::Frame::from_parts(picture, 0, 0, image::Delay::from_numer_denom_ms(delay, 1))
    };
    image::codecs::gif::GifEncoder::new(&mut gif).encode_frames([(10, 500), (20, 0), (30, 40)].map(frame)).unwrap();
    let frames = play_bytes(&gif).unwrap();
    assert_eq!((frames.iter().map(level).collect(), times(&frames)), (vec![10, 20, 30], vec![0.0, 0.5, 0.6]));
    assert_fails(play_bytes(&gif[..gif.len() - 4]), "cut short");
}

#[test]
fn a_bad_y4m_file_names_its_cause() {
    let whole = grey_y4m(0..3);
    assert_fails(play_bytes(b""), "is empty");
    assert_fails(play_bytes(&whole[..whole.len() - 1]), "cut short in frame 2");
    assert_fails(play_bytes(&whole[..whole.len() - 7]), "cut short in frame 2");
    assert_fails(play_bytes(&grey_y4m([])), "no frames");
    assert_fails(play_bytes(b"YUV4MPEG2 W1 H1 Cmono\nFRAME\n1234FRAME\n"), "size or format is wrong");
    assert_fails(play_bytes(b"YUV4MPEG2 W2 H2 C411\n"), "not understood: YUV4MPEG2 W2 H2 C411");
    assert_fails(play_bytes(b"YUV4MPEG2 W0 H2\n"), "not understood");
    assert_fails(play_bytes(b"YUV4MPEG2 W99999 H99999\n"), "too large");
    assert_fails(play_bytes(b"YUV4MPEG2 W70000 H2\n"), "too large");
}
