//! The files in `samples/` are [`ramp`], as libjpeg, libpng, libtiff and libheif write it in forms that the `image` crate cannot.

use image::codecs::jpeg::JpegEncoder;
use proptest::prelude::*;

use super::*;

const SMALL: Size = Size::new(32, 24);
const LARGE: Size = Size::new(643, 481);
const CMYK: &[u8] = include_bytes!("samples/cmyk.jpg");
const PROGRESSIVE: &[u8] = include_bytes!("samples/progressive.jpg");
const LARGE_420: &[u8] = include_bytes!("samples/large-420.jpg");
const LARGE_422: &[u8] = include_bytes!("samples/large-422.jpg");
const LARGE_PROGRESSIVE: &[u8] = include_bytes!("samples/large-progressive.jpg");

fn ramp(Size { width, height }: Size) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        image::Rgb([x * 255 / width, y * 255 / height, 255 - (x + y) * 255 / (width + height)].map(|c| c as u8))
    })
}

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    match format {
        ImageFormat::Jpeg => image.into().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 95)),
        _ => image.into().write_to(&mut bytes, format),
    }
    .unwrap();
    bytes.into_inner()
}

/// Every file is named as a BMP, whatever it holds.
fn on_disk<T>(bytes: &[u8], read: fn(&Path) -> Result<T>) -> Result<T> {
    let file = tempfile::Builder::new().suffix(".bmp").tempfile()?;
    fs::write(&file, bytes)?;
    read(file.path())
}

/// As [`open`] treats a large photo.
fn open_planes(path: &Path) -> Result<Picture<'static>> {
    read(path, jpeg::Colour::PLANES)
}

fn error(bytes: &[u8]) -> String {
    assert!(on_disk(bytes, open_planes).is_err());
    format!("{:#}", on_disk(bytes, open).map(|picture| picture.size()).unwrap_err())
}

#[track_caller]
fn assert_shows(bytes: &[u8], expected: &RgbImage, tolerance: u8) {
    assert_eq!(on_disk(bytes, size).unwrap(), Size::new(expected.width(), expected.height()));
    let pictures = [open, open_planes].map(|open| on_disk(bytes, open).unwrap().to_rgb());
    for found in pictures.into_iter().chain([on_disk(bytes, open_rgb).unwrap()]) {
        assert_eq!(found.dimensions(), expected.dimensions());
        let worst = found.iter().zip(expected.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(worst <= tolerance, "a level is off by {worst}");
    }
}

fn with_orientation(jpeg: &[u8], tag: u8) -> Vec<u8> {
    let exif = b"\xFF\xE1\0\x22Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    [&jpeg[..2], exif, &[tag, 0, 0, 0, 0, 0, 0], &jpeg[2..]].concat()
}

#[test]
fn lossless_forms_give_the_same_pixels() {
    let clean = ramp(SMALL);
    let image = DynamicImage::from(clean.clone());
    for format in [ImageFormat::Png, ImageFormat::Tiff, ImageFormat::Bmp, ImageFormat::WebP, ImageFormat::Pnm] {
        assert_shows(&encoded(clean.clone(), format), &clean, 0);
    }
    assert_shows(&encoded(image.to_rgb16(), ImageFormat::Png), &clean, 0);
    assert_shows(&encoded(image.to_rgba8(), ImageFormat::Png), &clean, 0);
    assert_shows(&encoded(image.to_rgba16(), ImageFormat::Tiff), &clean, 0);
}

#[test]
fn grey_stays_grey() {
    let grey = DynamicImage::from(DynamicImage::from(ramp(SMALL)).to_luma8());
    assert_shows(&encoded(grey.to_luma16(), ImageFormat::Png), &grey.to_rgb8(), 0);
    assert_shows(&encoded(grey.to_luma_alpha8(), ImageFormat::Png), &grey.to_rgb8(), 0);
    assert_shows(&encoded(grey.clone(), ImageFormat::Jpeg), &grey.to_rgb8(), 3);
}

#[test]
fn cmyk_progressive_and_palette_give_the_clean_photo() {
    for bytes in [CMYK, include_bytes!("samples/ycck.jpg"), PROGRESSIVE, include_bytes!("samples/palette.png")] {
        assert_shows(bytes, &ramp(SMALL), 16);
    }
}

#[test]
fn a_subsampled_jpeg_can_stay_in_its_planes() {
    for bytes in [LARGE_420, LARGE_422, LARGE_PROGRESSIVE] {
        assert_eq!(on_disk(bytes, open_planes).unwrap().layout().format, Format::I420);
        assert_shows(bytes, &ramp(LARGE), 8);
    }
}

#[test]
fn every_exif_orientation_comes_out_upright() {
    for (jpeg, stored) in [(&encoded(ramp(SMALL), ImageFormat::Jpeg)[..], SMALL), (LARGE_422, LARGE)] {
        for tag in 1..=8 {
            let mut expected = DynamicImage::from(ramp(stored));
            expected.apply_orientation(Orientation::from_exif(tag).unwrap());
            assert_shows(&with_orientation(jpeg, tag), &expected.to_rgb8(), 8);
        }
    }
}

#[test]
fn bytes_after_a_whole_jpeg_are_ignored() {
    for jpeg in [PROGRESSIVE, LARGE_420] {
        for tail in [&[0; 100][..], b"\0\0\0\x18ftypmp42\xFF\xD8\xFF\xDA", CMYK] {
            assert!(on_disk(&[jpeg, tail].concat(), open).unwrap() == on_disk(jpeg, open).unwrap());
        }
    }
}

#[test]
fn a_cut_file_is_an_error() {
    let others = [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Bmp, ImageFormat::WebP, ImageFormat::Tiff];
    let others = others.map(|format| encoded(ramp(SMALL), format));
    let jpegs = [CMYK, PROGRESSIVE, LARGE_420, LARGE_PROGRESSIVE];
    for whole in jpegs.into_iter().chain(others.iter().map(Vec::as_slice)) {
        for kept in (1..10).map(|tenths| (whole.len() * tenths / 10).max(16)) {
            let message = error(&whole[..kept]);
            assert!(message.contains("cut short"), "{kept} of {} bytes: {message}", whole.len());
        }
    }
}

#[test]
fn a_progressive_jpeg_cut_between_scans_is_an_error() {
    for whole in [PROGRESSIVE, LARGE_PROGRESSIVE] {
        let last_scan = whole.windows(2).rposition(|marker| marker == [0xFF, 0xDA]).unwrap();
        assert!(error(&whole[..last_scan]).contains("cut short"));
    }
}

#[test]
fn a_cut_jpeg_is_an_error_though_zeros_or_an_end_marker_follow() {
    let half = &LARGE_420[..LARGE_420.len() / 2];
    for tail in [&[0xFF, 0xD9][..], &[0; 100_000]] {
        assert!(error(&[half, tail].concat()).contains("cut short"));
    }
}

/// Baseline and progressive, each with and without restart markers.
fn small_jpegs() -> impl Iterator<Item = Vec<u8>> {
    let encode = |(progressive, restart_interval)| {
        let mut bytes = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, 85);
        encoder.set_progressive(progressive);
        encoder.set_restart_interval(restart_interval);
        encoder.encode(&ramp(Size::new(48, 48)), 48, 48, jpeg_encoder::ColorType::Rgb).unwrap();
        bytes
    };
    [(false, 0), (false, 1), (false, 3), (true, 0), (true, 3)].map(encode).into_iter().chain([PROGRESSIVE.into()])
}

#[test]
fn a_jpeg_with_no_end_marker_is_read_only_if_it_is_whole() {
    for (sample, whole) in small_jpegs().enumerate() {
        for colour in [jpeg::Colour::PLANES, jpeg::Colour::Interpolated] {
            let decode = |bytes: &[u8]| jpeg::decode(bytes, colour, Vec::new());
            let (expected, unended) = (decode(&whole).unwrap(), &whole[..whole.len() - 2]);
            for tail in [&[][..], &[0xFF], &[0; 64]] {
                assert!(decode(&[unended, tail].concat()).unwrap() == expected, "sample {sample}");
            }
            for kept in 0..unended.len() {
                let is_wrong = decode(&whole[..kept]).is_ok_and(|picture| picture != expected);
                assert!(!is_wrong, "sample {sample} passes with {kept} of {} bytes", whole.len());
            }
        }
    }
}

#[test]
fn a_tiff_may_have_a_palette_alpha_beside_grey_or_ycbcr() {
    let palette = image::load_from_memory(include_bytes!("samples/palette.png")).unwrap().to_rgb8();
    assert_shows(include_bytes!("samples/palette.tif"), &palette, 0);
    let bars = RgbImage::from_fn(5, 3, |_, y| [[255, 0, 0], [0, 128, 0], [0, 0, 255]][y as usize].into());
    assert_shows(include_bytes!("samples/palette-4-bit-turned.tif"), &bars, 0);
    assert_shows(include_bytes!("samples/ycbcr.tif"), &ramp(SMALL), 8);
    let grey = on_disk(include_bytes!("samples/grey-alpha.tif"), open_rgba).unwrap();
    assert_eq!(grey, RgbaImage::from_pixel(4, 2, [90, 90, 90, 200].into()));
}

#[test]
fn heic_and_avif_come_out_upright() {
    let turned = include_bytes!("samples/tiled-turned.heic");
    assert_shows(turned, &imageops::rotate90(&ramp(Size::new(128, 64))), 16);
    assert!(error(&turned[..turned.len() - 40]).contains("cut short"));
    assert_shows(include_bytes!("samples/ramp.avif"), &ramp(Size::new(64, 64)), 16);
}

#[test]
fn stray_bytes_between_segments_are_forgiven() {
    let tables = LARGE_420.windows(2).position(|marker| marker == [0xFF, 0xDB]).unwrap();
    assert_shows(&[&LARGE_420[..tables], b"stray bytes", &LARGE_420[tables..]].concat(), &ramp(LARGE), 8);
}

#[test]
fn each_bad_file_names_its_cause() {
    let mut huge = LARGE_420.to_vec();
    let frame = huge.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    huge[frame + 5..frame + 9].fill(0xF0);
    let cases: [(&[u8], &str); 7] = [
        (b"", "is empty"),
        (b"<html>404</html>", "not a JPEG"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "libheif"),
        (b"\0\0\0\x0CJXL \r\n\x87\n", "JPEG XL"),
        (b"\0\0\0\x18ftypisom\0\0\0\0isomiso2", "a video"),
        (b"P6 60000 60000 255 ", "60000x60000 it is too large"),
        (&huge, "61680x61680 it is too large"),
    ];
    for (bytes, cause) in cases {
        assert!(error(bytes).contains(cause), "{}", error(bytes));
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(format!("{:#}", open(folder.path()).unwrap_err()).contains("is a folder"));
    assert!(format!("{:#}", open(&folder.path().join("gone.jpg")).unwrap_err()).contains("gone.jpg"));
}

#[test]
fn a_folder_lists_its_pictures_in_natural_order() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["f10.JPG", "F2.png", "f1.jpeg", "._f1.jpeg", "Thumbs.db", "notes.txt"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    fs::create_dir(folder.path().join("album.jpg")).unwrap();
    assert_eq!(list(folder.path()).unwrap(), ["f1.jpeg", "F2.png", "f10.JPG"].map(|name| folder.path().join(name)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_jpeg_gives_an_error_or_the_size_in_its_header(
        whole in prop::sample::select(&[CMYK, PROGRESSIVE, LARGE_420][..]),
        place: prop::sample::Index,
        byte: u8,
    ) {
        let mut bytes = whole.to_vec();
        *place.get_mut(&mut bytes) = byte;
        if let Ok(picture) = jpeg::decode(&bytes, jpeg::Colour::PLANES, Vec::new()) {
            prop_assert_eq!(picture.size(), jpeg::header(Cursor::new(&bytes)).unwrap().size);
        }
    }
}
