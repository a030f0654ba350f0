//! The forms of TIFF that the `image` crate refuses: palette, YCbCr, and grey with alpha.

use std::io::{Cursor, Read, Seek};

use anyhow::{Context, Result, bail};
use fovea_core::geometry::Size;
use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, PhotometricInterpretation, Tag};

use super::{Header, check_size};

const DAMAGED: &str = "the TIFF is damaged or cut short";
const GREY_WITH_ALPHA: ColorType = ColorType::Multiband { bit_depth: 8, num_samples: 2 };

/// `None` for any other form.
pub(super) fn header(source: impl Read + Seek) -> Result<Option<Header>> {
    let Ok(mut decoder) = Decoder::new(source) else { return Ok(None) };
    let colour = decoder.colortype().ok();
    if !has_palette(&mut decoder) && !matches!(colour, Some(GREY_WITH_ALPHA | ColorType::YCbCr(8))) {
        return Ok(None);
    }
    let (width, height) = decoder.dimensions()?;
    let size = Size::new(width, height);
    check_size(size)?;
    let orientation = decoder.get_tag_unsigned(Tag::Orientation).ok().and_then(Orientation::from_exif);
    let orientation = orientation.unwrap_or(Orientation::NoTransforms);
    Ok(Some(Header { size, orientation, has_alpha: colour == Some(GREY_WITH_ALPHA) }))
}

/// Decodes a file that has a [`header`].
pub(super) fn decode(bytes: &mut [u8]) -> Result<DynamicImage> {
    let palette = take_palette(bytes).context(DAMAGED)?;
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(Limits::unlimited());
    let ((width, height), colour) = (decoder.dimensions()?, decoder.colortype()?);
    let is_planar = decoder.get_tag_u32(Tag::PlanarConfiguration).is_ok_and(|planar| planar != 1);
    let mut read = |bits_a_pixel: u8| {
        let stride = (width as usize * usize::from(bits_a_pixel)).div_ceil(8);
        let mut samples = vec![0; stride * height as usize];
        decoder.read_image_bytes(&mut samples).context(DAMAGED).map(|()| (samples, stride))
    };
    let image = match (colour, palette) {
        (ColorType::Gray(bits @ (1 | 2 | 4 | 8)), Some(palette)) if palette.len() >= 1 << bits => {
            let (indices, stride) = read(bits)?;
            let index = |x: u32, y: u32| {
                let bit = x as usize * usize::from(bits);
                indices[y as usize * stride + bit / 8] << (bit % 8) >> (8 - bits)
            };
            Some(RgbImage::from_fn(width, height, |x, y| palette[usize::from(index(x, y))].into()).into())
        }
        (GREY_WITH_ALPHA, None) if !is_planar => GrayAlphaImage::from_raw(width, height, read(16)?.0).map(Into::into),
        (ColorType::YCbCr(8), None) if !is_planar => {
            let (mut samples, _) = read(24)?;
            samples.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = rgb(*pixel));
            RgbImage::from_raw(width, height, samples).map(Into::into)
        }
        _ => bail!("this form of TIFF is not read; convert it to PNG"),
    };
    image.context(DAMAGED)
}

fn has_palette(decoder: &mut Decoder<impl Read + Seek>) -> bool {
    let palette = PhotometricInterpretation::RGBPalette.to_u16();
    decoder.get_tag_unsigned(Tag::PhotometricInterpretation).is_ok_and(|found: u16| found == palette)
}

/// The decoder refuses a palette's indices, so this marks them in `bytes` as grey levels.
fn take_palette(bytes: &mut [u8]) -> Result<Option<Vec<[u8; 3]>>> {
    let mut decoder = Decoder::new(Cursor::new(&*bytes))?;
    if !has_palette(&mut decoder) {
        return Ok(None);
    }
    let levels = decoder.get_tag_u16_vec(Tag::ColorMap)?;
    let colours = levels.len() / 3;
    let colour = |index| [0, 1, 2].map(|channel| (levels[channel * colours + index] >> 8) as u8);
    let short = if decoder.byte_order() == ByteOrder::BigEndian { u16::to_be_bytes } else { u16::to_le_bytes };
    let directory = decoder.ifd_pointer().context("it has no directory")?.0 as usize;
    // The bytes of a directory's count and of each entry, and where an entry's value starts.
    let is_bigtiff = bytes[2..4] == short(43);
    let (count, entry, value) = if is_bigtiff { (8, 20, 12) } else { (2, 12, 8) };
    let mut entries = bytes.get_mut(directory + count..).unwrap_or_default().chunks_exact_mut(entry);
    let tag = short(Tag::PhotometricInterpretation.to_u16());
    let entry = entries.find(|entry| entry.starts_with(&tag)).context("it names no kind of colour")?;
    entry[value..value + 2].copy_from_slice(&short(PhotometricInterpretation::BlackIsZero.to_u16()));
    Ok(Some((0..colours).map(colour).collect()))
}

/// By BT.601 at full range, which is TIFF's default.
fn rgb(pixel: [u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = pixel.map(f32::from);
    let (blue, red) = (blue - 128.0, red - 128.0);
    [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue].map(|chroma| (luma + chroma).round() as u8)
}
