//! Pixels as a camera or a decoder leaves them. The retina reads them in place.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use image::RgbImage;
use ndarray::ArrayView3;

use crate::geometry::Size;

/// The longest side of a picture. Beyond it, `f32` coordinates are too coarse to interpolate with.
pub const MAX_SIDE: u32 = 65_535;

/// The most bytes of a picture. The SIMD kernels address them with 32-bit signed offsets.
pub const MAX_BYTES: usize = i32::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// 4:2:2, packed as Y U Y V.
    Yuyv,
    /// 4:2:2, packed as U Y V Y.
    Uyvy,
    /// 4:2:0: a plane of Y, then one of U V pairs.
    Nv12,
    /// 4:2:0: planes of Y, U and V.
    I420,
    Rgb,
    Grey,
}

impl Format {
    pub const ALL: [Self; 6] = [Self::Yuyv, Self::Uyvy, Self::Nv12, Self::I420, Self::Rgb, Self::Grey];

    /// For each plane, the bytes that a row's pixels fill, and the number of rows.
    pub fn extents(self, size: Size) -> Vec<(usize, usize)> {
        let (width, height) = (size.width as usize, size.height as usize);
        let (pairs, half_height) = (width.div_ceil(2), height.div_ceil(2));
        match self {
            Self::Yuyv | Self::Uyvy => vec![(4 * pairs, height)],
            Self::Nv12 => vec![(width, height), (2 * pairs, half_height)],
            Self::I420 => vec![(width, height), (pairs, half_height), (pairs, half_height)],
            Self::Rgb => vec![(3 * width, height)],
            Self::Grey => vec![(width, height)],
        }
    }
}

/// How Y, U and V stand for colours. RGB and grey pictures ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    /// BT.709's matrix rather than BT.601's.
    pub bt709: bool,
    /// Black and white are 0 and 255, as in JPEG, rather than 16 and 235.
    pub full_range: bool,
}

/// Where a plane starts in the buffer, and the bytes from one of its rows to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plane {
    pub offset: usize,
    pub stride: usize,
}

/// How a buffer holds a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub format: Format,
    pub size: Size,
    /// As many as the format has; the rest are ignored.
    pub planes: [Plane; 3],
    pub encoding: Encoding,
}

impl Layout {
    /// Rows and planes with no gaps between them.
    pub fn tight(format: Format, size: Size) -> Self {
        Self::strided(format, size, format.extents(size)[0].0)
    }

    /// V4L2's arrangement: planes follow one another, and the chroma strides follow from the first plane's.
    pub fn strided(format: Format, size: Size, stride: usize) -> Self {
        let chroma_stride = if format == Format::I420 { stride.div_ceil(2) } else { stride };
        let mut planes = [Plane::default(); 3];
        let mut offset = 0usize;
        for (index, (row, rows)) in format.extents(size).into_iter().enumerate() {
            let stride = if index == 0 { stride } else { chroma_stride.max(row) };
            planes[index] = Plane { offset, stride };
            offset = offset.saturating_add(stride.saturating_mul(rows));
        }
        Self { format, size, planes, encoding: Encoding::default() }
    }

    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// The shortest buffer that holds every pixel. The last row needs no padding.
    pub fn bytes(&self) -> usize {
        let end = |((row, rows), plane): ((usize, usize), Plane)| {
            plane.stride.saturating_mul(rows.saturating_sub(1)).saturating_add(plane.offset).saturating_add(row)
        };
        self.format.extents(self.size).into_iter().zip(self.planes).map(end).max().unwrap_or(0)
    }

    /// The matrix that takes a pixel's three channels and a 1 to red, green and blue in 0..=255.
    pub fn to_rgb(&self) -> [[f32; 4]; 3] {
        if matches!(self.format, Format::Rgb | Format::Grey) {
            return [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
        }
        let (red, blue) = if self.encoding.bt709 { (0.2126, 0.0722) } else { (0.299, 0.114) };
        let (black, luma, chroma) =
            if self.encoding.full_range { (0.0, 1.0, 1.0) } else { (16.0, 255.0 / 219.0, 255.0 / 224.0) };
        let (from_v, from_u) = (2.0 * (1.0 - red) * chroma, 2.0 * (1.0 - blue) * chroma);
        let green = 1.0 - red - blue;
        [(0.0, from_v), (-from_u * blue / green, -from_v * red / green), (from_u, 0.0)]
            .map(|(u, v)| [luma, u, v, -luma * black - 128.0 * (u + v)])
    }
}

/// A buffer, owned or borrowed, that is known to hold every pixel of its layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture<'a> {
    layout: Layout,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Picture<'a> {
    pub fn new(layout: Layout, bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let (Layout { format, size, planes, .. }, bytes) = (layout, bytes.into());
        ensure!(size.width > 0 && size.height > 0, "a picture of {size} has no pixels");
        ensure!(
            size.width.max(size.height) <= MAX_SIDE && layout.bytes().max(bytes.len()) <= MAX_BYTES,
            "a picture of {size} is too large: the limits are {MAX_SIDE} pixels a side and 2 GiB"
        );
        for ((row, _), Plane { stride, .. }) in format.extents(size).into_iter().zip(planes) {
            ensure!(stride >= row, "a {size} {format:?} picture has rows of {row} bytes, but its stride is {stride}");
        }
        let (needed, given) = (layout.bytes(), bytes.len());
        ensure!(given >= needed, "a {size} {format:?} picture needs {needed} bytes, but only {given} came");
        Ok(Self { layout, bytes })
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.layout.size
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Gives the buffer back, for reuse.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes.into_owned()
    }

    /// The stored channels of one pixel: Y, U and V, or red, green and blue.
    ///
    /// # Panics
    /// May panic if the pixel is outside the picture.
    #[inline]
    pub fn channels(&self, x: u32, y: u32) -> [u8; 3] {
        let (x, y) = (x as usize, y as usize);
        let at = |plane: usize, row: usize, byte: usize| {
            let Plane { offset, stride } = self.layout.planes[plane];
            self.bytes[offset + row * stride + byte]
        };
        let pair = x / 2;
        match self.layout.format {
            Format::Yuyv => [at(0, y, 2 * x), at(0, y, 4 * pair + 1), at(0, y, 4 * pair + 3)],
            Format::Uyvy => [at(0, y, 2 * x + 1), at(0, y, 4 * pair), at(0, y, 4 * pair + 2)],
            Format::Nv12 => [at(0, y, x), at(1, y / 2, 2 * pair), at(1, y / 2, 2 * pair + 1)],
            Format::I420 => [at(0, y, x), at(1, y / 2, pair), at(2, y / 2, pair)],
            Format::Rgb => [at(0, y, 3 * x), at(0, y, 3 * x + 1), at(0, y, 3 * x + 2)],
            Format::Grey => [at(0, y, x); 3],
        }
    }

    /// Converts the whole picture, for people to look at. Seeing never needs this.
    pub fn to_rgb(&self) -> RgbImage {
        self.part_to_rgb(0, 0, self.size())
    }

    /// Converts only a part, which must lie within the picture.
    pub fn part_to_rgb(&self, left: u32, top: u32, size: Size) -> RgbImage {
        let matrix = self.layout.to_rgb();
        RgbImage::from_fn(size.width, size.height, |x, y| {
            let [a, b, c] = self.channels(left + x, top + y).map(f32::from);
            image::Rgb(matrix.map(|row| (row[0] * a + row[1] * b + row[2] * c + row[3] + 0.5) as u8))
        })
    }
}

impl TryFrom<RgbImage> for Picture<'static> {
    type Error = anyhow::Error;

    fn try_from(image: RgbImage) -> Result<Self> {
        Self::new(Layout::tight(Format::Rgb, Size::new(image.width(), image.height())), image.into_raw())
    }
}

/// Takes (row, column, channel) with one channel for grey or three for RGB. A contiguous array is not copied.
impl<'a> TryFrom<ArrayView3<'a, u8>> for Picture<'a> {
    type Error = anyhow::Error;

    fn try_from(array: ArrayView3<'a, u8>) -> Result<Self> {
        let (height, width, channels) = array.dim();
        ensure!(matches!(channels, 1 | 3), "the array's last axis has {channels} channels, not 1 (grey) or 3 (RGB)");
        let format = if channels == 1 { Format::Grey } else { Format::Rgb };
        let bytes = array.to_slice().map_or_else(|| Cow::Owned(array.iter().copied().collect()), Cow::Borrowed);
        Self::new(Layout::tight(format, Size::new(width.try_into()?, height.try_into()?)), bytes)
    }
}
