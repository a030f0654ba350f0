//! JPEG, from a file or from a camera.

use std::io::{BufRead, Seek};

use anyhow::{Context, Result, anyhow, ensure};
use fovea_core::geometry::Size;
use fovea_core::picture::{Encoding, Format, Layout, Picture, Plane};
use image::metadata::Orientation;
use zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;

use super::{CUT_SHORT, Header, check_size, upright, zeroed};

const END_MARKER: [u8; 2] = [0xFF, 0xD9];
/// The marker of a progressive frame. Those of the sequential ones come just before it.
const PROGRESSIVE: u8 = 0xC2;

/// What the strict decoder says when the pixels themselves are missing or wrong.
const LOST_BLOCKS: [&str; 3] = ["Premature marker", "Bad Huffman Code", "past the end of the block"];

/// Only strict decoding notices lost blocks, but it also refuses breaches of the standard that every viewer forgives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rigour {
    Strict,
    Forgiving,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Colour {
    /// The JPEG's own YUV planes, if it has this many pixels and the retina can read them.
    PlanesFrom(u32),
    /// RGB with interpolated chroma, or grey.
    Interpolated,
}

impl Colour {
    pub const PLANES: Self = Self::PlanesFrom(0);
}

pub(super) fn header(source: impl BufRead + Seek) -> Result<Header> {
    let (decoder, size) = read_header(source, Rigour::Forgiving).map_err(explain)?;
    Ok(Header { size, orientation: orientation(&decoder), has_alpha: false })
}

/// Decodes into `buffer`'s memory, and turns the picture upright.
///
/// A JPEG that lacks some of its blocks is an error. Bytes after its end are ignored. Webcams may send one with no
/// end marker, or with no Huffman tables, for which it gets the standard ones.
pub(crate) fn decode(padded: &[u8], colour: Colour, buffer: Vec<u8>) -> Result<Picture<'static>> {
    // An unfinished download may be filled up with zeros, which would decode as blocks.
    let bytes = &padded[..padded.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    if !bytes.ends_with(&END_MARKER)
        && let Some(frame) = unended_frame(bytes)
    {
        // The scan's own last byte may be a zero, which after 0xFF it has to be.
        let scan = padded.get(..=bytes.len()).unwrap_or(bytes);
        return decode_unended(scan, frame == PROGRESSIVE, colour, buffer).map_err(explain);
    }
    match attempt(bytes, colour, Rigour::Strict, buffer) {
        Err(error) if error.downcast_ref().is_some_and(is_harmless) => {
            attempt(bytes, colour, Rigour::Forgiving, Vec::new())
        }
        outcome => outcome,
    }
    .map_err(explain)
}

fn decode_unended(bytes: &[u8], is_progressive: bool, colour: Colour, buffer: Vec<u8>) -> Result<Picture<'static>> {
    let ended = |filler: &[u8], buffer| attempt(&[bytes, filler, &END_MARKER].concat(), colour, Rigour::Strict, buffer);
    let picture = ended(&[], buffer)?;
    // The decoder reads zeros past the end of a progressive scan, and says nothing. A whole scan does not notice ones.
    let ones = [0xFF, 0x00].repeat(8);
    ensure!(!is_progressive || ended(&ones, Vec::new()).is_ok_and(|other| other == picture), CUT_SHORT);
    Ok(picture)
}

/// The frame's marker, if there is no end marker though the scans that have begun cover every coefficient's last bit.
fn unended_frame(mut rest: &[u8]) -> Option<u8> {
    let (mut frame, mut missing) = (None, 0);
    let starts_segment = |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0x00 | 0x01 | 0xD0..=0xD8 | 0xFF);
    while let Some(start) = rest.windows(2).position(starts_segment) {
        let [_, marker @ (..=0xD8 | 0xDA..), high, low, ref after @ ..] = rest[start..] else { return None };
        let length = usize::from(u16::from_be_bytes([high, low])).saturating_sub(2);
        let (segment, after) = after.split_at_checked(length)?;
        match (marker, segment) {
            (0xC0..=PROGRESSIVE, &[_, _, _, _, _, components, ..]) => {
                (frame, missing) = (Some(marker), 64 * i64::from(components));
            }
            (0xDA, &[components, .., first, last, bits]) if bits & 0x0F == 0 => {
                missing -= i64::from(components) * (i64::from(last) - i64::from(first) + 1);
            }
            _ => {}
        }
        rest = after;
    }
    frame.filter(|_| missing == 0)
}

fn attempt(bytes: &[u8], colour: Colour, rigour: Rigour, buffer: Vec<u8>) -> Result<Picture<'static>> {
    let (mut decoder, size) = read_header(ZCursor::new(bytes), rigour)?;
    let orientation = orientation(&decoder);
    let planar = matches!(colour, Colour::PlanesFrom(pixels) if size.width * size.height >= pixels);
    let picture = match planes(&mut decoder, size).filter(|_| planar) {
        Some(planes) => decode_planes(decoder, planes, buffer),
        None => decode_packed(decoder, size, buffer),
    };
    upright::picture(picture?, orientation)
}

fn read_header<R: ZByteReaderTrait>(source: R, rigour: Rigour) -> Result<(JpegDecoder<R>, Size)> {
    let side = usize::from(u16::MAX);
    let options = DecoderOptions::default().set_max_width(side).set_max_height(side);
    let mut decoder = JpegDecoder::new_with_options(source, options.set_strict_mode(rigour == Rigour::Strict));
    decoder.decode_headers()?;
    // Makes an early end an error even when forgiving.
    decoder.set_incremental_mode(rigour == Rigour::Forgiving);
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
    decoder.raw_output().decode_into_planes(&mut [y, u, v])?;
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
    decoder.decode_into(&mut buffer)?;
    Picture::new(layout, buffer)
}

fn sized(buffer: Vec<u8>, bytes: usize) -> Vec<u8> {
    if buffer.len() == bytes { buffer } else { zeroed(bytes) }
}

fn is_harmless(error: &DecodeErrors) -> bool {
    !error.is_recoverable_eof() && !LOST_BLOCKS.iter().any(|sign| error.to_string().contains(sign))
}

fn explain(error: anyhow::Error) -> anyhow::Error {
    let words = error.to_string().trim().trim_matches('"').to_owned();
    match error.downcast_ref::<DecodeErrors>() {
        Some(error) if error.is_recoverable_eof() => anyhow!(CUT_SHORT),
        Some(error) if !is_harmless(error) => anyhow!("the JPEG is damaged or cut short: {words}"),
        Some(_) => anyhow!("the JPEG is damaged, or of a kind that cannot be read: {words}"),
        None => error,
    }
}
