//! Small copies of frames, for people to look at. Their cost does not grow with the frame.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fovea_core::picture::{Format, Layout, Picture, Plane};
use image::RgbImage;
use jpeg_encoder::{ColorType, Encoder};

/// The longest side of a preview, in pixels.
pub const PREVIEW_SIDE: u32 = 640;

const JPEG_QUALITY: u8 = 75;

/// The bits after the point in the colour matrix.
const FRACTION: u32 = 12;

/// The picture, shrunk if a side is longer than [`PREVIEW_SIDE`].
pub fn preview(picture: &Picture) -> RgbImage {
    let (size, scale) = (picture.size(), (PREVIEW_SIDE as f32 / picture.size().long_side()).min(1.0));
    // Each pixel averages two of the frame's, a quarter and three quarters of the way along its diagonal.
    let reads = |side: u32| -> Vec<[usize; 2]> {
        let count = ((side as f32 * scale).round() as u32).max(1);
        (0..count).map(|pixel| [1, 3].map(|at| ((4 * pixel + at) * side / (4 * count)) as usize)).collect()
    };
    let (columns, rows) = (reads(size.width), reads(size.height));
    let matrix = picture.layout().to_rgb().map(|row| row.map(|weight| (weight * (1 << FRACTION) as f32) as i32));
    let mut channels = Channel::all(picture.layout(), &columns);
    let mut image = RgbImage::new(columns.len() as u32, rows.len() as u32);
    for (pixels, pair) in image.chunks_exact_mut(3 * columns.len()).zip(rows) {
        let [first, second, third] = channels.each_mut().map(|channel| channel.sums(picture.bytes(), pair));
        for (pixel, ((&first, &second), &third)) in
            pixels.as_chunks_mut().0.iter_mut().zip(first.iter().zip(second).zip(third))
        {
            let level = |[a, b, c, offset]: [i32; 4]| {
                let twice = a * i32::from(first) + b * i32::from(second) + c * i32::from(third) + 2 * offset;
                ((twice + (1 << FRACTION)) >> (FRACTION + 1)).clamp(0, 255) as u8
            };
            *pixel = [level(matrix[0]), level(matrix[1]), level(matrix[2])];
        }
    }
    image
}

/// Reads one of the channels that [`Picture::channels`] gives, a row of the preview at a time.
struct Channel {
    plane: Plane,
    /// The picture's rows to one of the plane's.
    rows: usize,
    /// For each pixel, where its two reads are in their rows.
    bytes: Vec<[usize; 2]>,
    sums: Vec<i16>,
}

impl Channel {
    fn all(layout: &Layout, columns: &[[usize; 2]]) -> [Self; 3] {
        // The plane; the pixels that share a sample; the bytes from one sample to the next; and the first one's place.
        let places = match layout.format {
            Format::Yuyv => [(0, 1, 2, 0), (0, 2, 4, 1), (0, 2, 4, 3)],
            Format::Uyvy => [(0, 1, 2, 1), (0, 2, 4, 0), (0, 2, 4, 2)],
            Format::Nv12 => [(0, 1, 1, 0), (1, 2, 2, 0), (1, 2, 2, 1)],
            Format::I420 => [(0, 1, 1, 0), (1, 2, 1, 0), (2, 2, 1, 0)],
            Format::Rgb => [(0, 1, 3, 0), (0, 1, 3, 1), (0, 1, 3, 2)],
            Format::Grey => [(0, 1, 1, 0); 3],
        };
        places.map(|(plane, shared, step, first): (usize, usize, usize, usize)| Self {
            plane: layout.planes[plane],
            rows: if plane == 0 { 1 } else { 2 },
            bytes: columns.iter().map(|pair| pair.map(|x| x / shared * step + first)).collect(),
            sums: vec![0; columns.len()],
        })
    }

    fn sums(&mut self, picture: &[u8], rows: [usize; 2]) -> &[i16] {
        let [top, bottom] = rows.map(|y| &picture[self.plane.offset + y / self.rows * self.plane.stride..]);
        for (sum, &[left, right]) in self.sums.iter_mut().zip(&self.bytes) {
            *sum = i16::from(top[left]) + i16::from(bottom[right]);
        }
        &self.sums
    }
}

pub fn jpeg(image: &RgbImage) -> Result<Vec<u8>> {
    let (mut bytes, width, height) = (Vec::new(), image.width().try_into()?, image.height().try_into()?);
    Encoder::new(&mut bytes, JPEG_QUALITY).encode(image, width, height, ColorType::Rgb)?;
    Ok(bytes)
}

/// A JPEG file as an address that a page can show.
pub fn jpeg_url(jpeg: &[u8]) -> String {
    let mut url = "data:image/jpeg;base64,".to_owned();
    STANDARD.encode_string(jpeg, &mut url);
    url
}

#[cfg(test)]
mod tests {
    use fovea_core::geometry::Size;

    use super::*;

    fn noise(format: Format, size: Size) -> Picture<'static> {
        let layout = Layout::tight(format, size);
        Picture::new(layout, (0..layout.bytes()).map(|at| (at * at % 251) as u8).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_small_picture_keeps_its_pixels() {
        for picture in Format::ALL.map(|format| noise(format, Size::new(37, 21))) {
            let (small, exact) = (preview(&picture), picture.to_rgb());
            assert!(small.len() == exact.len() && small.iter().zip(&*exact).all(|(a, b)| a.abs_diff(*b) <= 1));
        }
    }

    #[test]
    fn a_large_picture_keeps_its_shape() {
        for ((width, height), shrunk) in [((1920, 1080), (640, 360)), ((3, 4000), (1, 640))] {
            let jpeg = jpeg(&preview(&noise(Format::Nv12, Size::new(width, height)))).unwrap();
            assert_eq!(image::load_from_memory(&jpeg).unwrap().into_rgb8().dimensions(), shrunk);
        }
    }
}
