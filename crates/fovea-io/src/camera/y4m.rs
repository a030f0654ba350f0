//! YUV4MPEG2, from a file, a pipe or ffmpeg.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::{Size, Time};
use fovea_core::picture::{Encoding, Format, Layout, Picture, Plane};
use y4m::Colorspace;

use super::feed::{Delivery, Feed, Inlet};
use super::{Camera, square};
use crate::photo;

pub(super) const SIGNATURE: &[u8] = b"YUV4MPEG2 ";
const MAX_LINE_BYTES: u64 = 1024;
/// Stands in for the rate 0:0, which means unknown.
const UNKNOWN_FPS: f64 = 30.0;
/// Y4M names no colour matrix. As in players, studio-range video of this many lines or more is taken to be BT.709.
const HD_LINES: f32 = 720.0;

pub(super) const HOW_TO_MAKE: &str = "make Y4M with `ffmpeg -i VIDEO -pix_fmt yuv420p -f yuv4mpegpipe -`";

pub(super) fn open_file(path: &Path) -> Result<Box<dyn Camera>> {
    let file = File::open(path)?;
    Ok(Box::new(Feed::spawn(path.display().to_string(), Delivery::Recorded, |inlet| pump(file, inlet))?))
}

/// Sends every frame of a stream. One that has none, or ends inside one, is an error.
pub(super) fn pump(stream: impl Read, inlet: Inlet) -> Result<()> {
    pump_with(stream, inlet, Ok)
}

/// As [`pump`], where `place` gives each frame's true time for the one that the header's rate implies.
pub(super) fn pump_with(
    stream: impl Read,
    mut inlet: Inlet,
    mut place: impl FnMut(Time) -> Result<Time>,
) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let header = Header::parse(&line(&mut stream)?)?;
    let (mut index, mut spare) = (0u64, Vec::new());
    while let Some(mut buffer) = inlet.buffer() {
        let marker = line(&mut stream)?;
        if marker.is_empty() {
            ensure!(index > 0, "it has no frames");
            break;
        }
        let arrival = Instant::now();
        let is_marker = marker.starts_with(b"FRAME") || b"FRAME".starts_with(&marker);
        ensure!(is_marker, "frame {index} does not start where the Y4M header says: its size or format is wrong");
        buffer.resize(header.frame_bytes(), 0);
        match stream.read_exact(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => bail!("it is cut short in frame {index}"),
            outcome => outcome?,
        }
        let mut picture = header.picture(buffer)?;
        if let Some(size) = header.square_size {
            let square = square::resample(&picture, size.height, spare)?;
            spare = std::mem::replace(&mut picture, square).into_bytes();
        }
        inlet.send(picture, arrival, place(Time(index as f64 / header.fps))?);
        index += 1;
    }
    Ok(())
}

fn line(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    stream.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Chroma {
    None,
    C420,
    C422,
    C444,
}

struct Header {
    size: Size,
    /// `None` if the pixels are square already.
    square_size: Option<Size>,
    fps: f64,
    chroma: Chroma,
    bits: usize,
    encoding: Encoding,
}

impl Header {
    fn parse(line: &[u8]) -> Result<Self> {
        ensure!(!line.is_empty(), "it ended before its first frame");
        ensure!(line.starts_with(SIGNATURE), "it is not Y4M; {HOW_TO_MAKE}");
        let unreadable =
            || format!("its header is not understood: {}; {HOW_TO_MAKE}", line.trim_ascii().escape_ascii());
        let header = match y4m::Decoder::new(line) {
            Err(y4m::Error::OutOfMemory) => bail!("its frames are too large: the limit is 1 GiB each"),
            outcome => outcome.ok().with_context(unreadable)?,
        };
        let side = |pixels: usize| u32::try_from(pixels).unwrap_or(u32::MAX);
        let size = Size::new(side(header.get_width()), side(header.get_height()));
        photo::check_size(size)?;
        let chroma = match header.get_colorspace() {
            Colorspace::Cmono | Colorspace::Cmono12 => Chroma::None,
            Colorspace::C422 | Colorspace::C422p10 | Colorspace::C422p12 => Chroma::C422,
            Colorspace::C444 | Colorspace::C444p10 | Colorspace::C444p12 => Chroma::C444,
            _ => Chroma::C420,
        };
        let known = |y4m::Ratio { num, den }| (num > 0 && den > 0).then(|| num as f64 / den as f64);
        let fps = known(header.get_framerate()).unwrap_or(UNKNOWN_FPS);
        let square_size = square::size(size, known(header.get_pixel_aspect()).unwrap_or(1.0))?;
        let full_range = header.get_raw_params().split(|&byte| byte == b' ').any(|word| word == b"XCOLORRANGE=FULL");
        let encoding = Encoding { bt709: !full_range && size.short_side() >= HD_LINES, full_range };
        Ok(Self { size, square_size, fps, chroma, bits: header.get_bit_depth(), encoding })
    }

    /// The samples in a row of one chroma plane, and its rows.
    fn chroma_extent(&self) -> (usize, usize) {
        let (width, height) = (self.size.width as usize, self.size.height as usize);
        match self.chroma {
            Chroma::None => (0, 0),
            Chroma::C420 => (width.div_ceil(2), height.div_ceil(2)),
            Chroma::C422 => (width.div_ceil(2), height),
            Chroma::C444 => (width, height),
        }
    }

    fn luma_samples(&self) -> usize {
        self.size.width as usize * self.size.height as usize
    }

    fn frame_bytes(&self) -> usize {
        let (columns, rows) = self.chroma_extent();
        (self.luma_samples() + 2 * columns * rows) * self.bits.div_ceil(8)
    }

    /// Makes 8-bit grey or I420 of a frame in place. Finer chroma is stepped over.
    fn picture(&self, mut frame: Vec<u8>) -> Result<Picture<'static>> {
        if self.bits > 8 {
            for index in 0..frame.len() / 2 {
                frame[index] = (u16::from_le_bytes([frame[2 * index], frame[2 * index + 1]]) >> (self.bits - 8)) as u8;
            }
        }
        if self.chroma == Chroma::None {
            return Picture::new(Layout::tight(Format::Grey, self.size), frame);
        }
        let ((columns, rows), luma) = (self.chroma_extent(), self.luma_samples());
        let stride = if self.chroma == Chroma::C420 { columns } else { 2 * columns };
        let mut layout = Layout::tight(Format::I420, self.size).with_encoding(self.encoding);
        layout.planes[1..].copy_from_slice(&[luma, luma + columns * rows].map(|offset| Plane { offset, stride }));
        if self.chroma == Chroma::C444 {
            for row in frame[luma..][..2 * columns * rows].chunks_mut(columns) {
                (0..columns.div_ceil(2)).for_each(|column| row[column] = row[2 * column]);
            }
        }
        Picture::new(layout, frame)
    }
}
