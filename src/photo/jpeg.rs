//! JPEG, from a file or from a camera.

use std::io::{BufRead, Seek};

use anyhow::{Context, Result, anyhow};
use image::metadata::Orientation;
use zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;

use super::{CUT_SHORT, check_size, upright};
use crate::geometry::Size;
use crate::picture::{Encoding, Format, Layout, Picture, Plane};

/// Below this, converting to RGB costs less than it saves the retina, which reads one plane faster than three.
const MIN_PLANAR_PIXELS: u32 = 640 * 480 + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Colour {
    /// Skips chroma interpolation and colour conversion where that saves time.
    Fastest,
    /// RGB or grey.
    Interpolated,
}

/// The upright size.
pub(super) fn size(source: impl BufRead + Seek) -> Result<Size> {
    let (decoder, size) = read_header(source)?;
    Ok(upright::size(size, orientation(&decoder)))
}

/// Decodes into `buffer`'s memory, and turns the picture upright.
///
/// A JPEG that ends before its last block is an error. Bytes after its end are ignored, and one with no Huffman
/// tables, as webcams send, gets the standard ones.
pub(crate) fn decode(bytes: &[u8], colour: Colour, buffer: Vec<u8>) -> Result<Picture<'static>> {
    let (mut decoder, size) = read_header(ZCursor::new(bytes))?;
    let orientation = orientation(&decoder);
    let planar = colour == Colour::Fastest && size.width * size.height >= MIN_PLANAR_PIXELS;
    let picture = match planes(&mut decoder, size).filter(|_| planar) {
        Some(planes) => decode_planes(decoder, planes, buffer),
        None => decode_packed(decoder, size, buffer),
    };
    upright::picture(picture?, orientation)
}

fn read_header<R: ZByteReaderTrait>(source: R) -> Result<(JpegDecoder<R>, Size)> {
    let side = usize::from(u16::MAX);
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(side).set_max_height(side);
    let mut decoder = JpegDecoder::new_with_options(source, options);
    decoder.decode_headers().map_err(explain)?;
    // Makes an early end an error, yet forgives the harmless breaches of the standard that strict mode refuses.
    decoder.set_incremental_mode(true);
    let (width, height) = decoder.dimensions().context("the JPEG has no frame header")?;
    let size = Size::new(width as u32, height as u32);
    check_size(size)?;
    Ok((decoder, size))
}

fn orientation(decoder: &JpegDecoder<impl ZByteReaderTrait>) -> Orientation {
    decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif)).unwrap_or(Orientation::NoTransforms)
}

/// The decoder's own planes, and how the retina is to read them.
struct Planes {
    layout: Layout,
    bytes: [usize; 3],
}

/// Describes 4:2:0 and 4:2:2 as I420, the latter by stepping over every other chroma row.
fn planes(decoder: &mut JpegDecoder<ZCursor<&[u8]>>, size: Size) -> Option<Planes> {
    if decoder.input_colorspace()? != ColorSpace::YCbCr {
        return None;
    }
    let [y, u, v, _] = decoder.raw_output().layout()?;
    let row_step = match [y, u, v].map(|plane| (plane.horizontal_sampling_factor, plane.vertical_sampling_factor)) {
        [(2, 2), (1, 1), (1, 1)] => 1,
        [(2, 1), (1, 1), (1, 1)] | [(2, 2), (1, 2), (1, 2)] => 2,
        _ => return None,
    };
    let planes = [
        Plane { offset: 0, stride: y.stride },
        Plane { offset: y.byte_size, stride: u.stride * row_step },
        Plane { offset: y.byte_size + u.byte_size, stride: v.stride * row_step },
    ];
    let layout = Layout { format: Format::I420, size, planes, encoding: Encoding { bt709: false, full_range: true } };
    Some(Planes { layout, bytes: [y.byte_size, u.byte_size, v.byte_size] })
}

fn decode_planes(
    mut decoder: JpegDecoder<ZCursor<&[u8]>>,
    planes: Planes,
    buffer: Vec<u8>,
) -> Result<Picture<'static>> {
    let mut buffer = sized(buffer, planes.bytes.iter().sum());
    let (y, chroma) = buffer.split_at_mut(planes.bytes[0]);
    let (u, v) = chroma.split_at_mut(planes.bytes[1]);
    decoder.raw_output().decode_into_planes(&mut [y, u, v]).map_err(explain)?;
    Picture::new(planes.layout, buffer)
}

fn decode_packed(mut decoder: JpegDecoder<ZCursor<&[u8]>>, size: Size, buffer: Vec<u8>) -> Result<Picture<'static>> {
    let (format, space) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (Format::Grey, ColorSpace::Luma),
        _ => (Format::Rgb, ColorSpace::RGB),
    };
    decoder.set_options(decoder.options().jpeg_set_out_colorspace(space));
    let layout = Layout::tight(format, size);
    let mut buffer = sized(buffer, layout.bytes());
    decoder.decode_into(&mut buffer).map_err(explain)?;
    Picture::new(layout, buffer)
}

/// Fresh memory comes zeroed from the system, which is cheaper than filling a buffer that has to grow.
fn sized(buffer: Vec<u8>, bytes: usize) -> Vec<u8> {
    if buffer.len() == bytes { buffer } else { vec![0; bytes] }
}

fn explain(error: DecodeErrors) -> anyhow::Error {
    if error.is_recoverable_eof() {
        return anyhow!(CUT_SHORT);
    }
    anyhow!("the JPEG is damaged, or of a kind that cannot be read: {}", error.to_string().trim().trim_matches('"'))
}
