//! Which pixels of an example's crop are the thing's.

use anyhow::Result;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, MEAN};
use fovea_net::Net;
use image::imageops::{self, FilterType};
use image::{GrayImage, Rgb, RgbImage};
use ndarray::{Array1, Array2, Zip};

use super::Example;
use super::example::{SPRAWL, SURROUNDINGS};
use super::outline::Outline;
use super::sketch::Sketch;
use crate::detector::taught::{Colour, GlimpseFeatures, Histogram};

/// The pixels along the long side of the crop's sketch.
const SIDE: f32 = 128.0;

/// The radii, in the example's, within which its outlines are traced. The close ones hold it back from its neighbours:
/// a part of the thing is a better lesson than the thing with something else.
const BOUNDS: [f32; 4] = [SURROUNDINGS, SURROUNDINGS, 1.4, 1.0];

/// The outlines are sure of a place when their mean is this far to either side of 0.
const SURE: f32 = 0.2;

/// How many times the colours to either side of the outline revise it.
const REVISIONS: usize = 2;

/// A thing's colours are also learnt so much darker and brighter.
const EXPOSURES: [f32; 3] = [0.8, 1.0, 1.25];

/// How surely each pixel of a sketch of the crop is the thing's.
pub(super) struct Mask {
    sketch: Sketch,
    shares: Array2<f32>,
}

impl Mask {
    /// The net's cells give a rough outline, and the colours to either side of it make it sharp.
    pub fn new(net: &Net, picture: &Picture, example: &Example) -> Result<Self> {
        let sketch = Sketch::new(&example.crop, SIDE);
        let trace = |(turn, bound): (usize, &f32)| {
            Outline::trace(net, picture, Fixation::new(example.at, bound * example.radius).varied(turn))
        };
        let outlines = BOUNDS.iter().enumerate().map(trace).collect::<Result<Vec<_>>>()?;
        let mut shares = Array2::from_shape_fn(sketch.shape(), |index| {
            let inside = outlines.iter().map(|outline| outline.inside(sketch.place(index)).unwrap_or(-0.5));
            (0.5 + 0.5 * inside.sum::<f32>() / outlines.len() as f32 / SURE).clamp(0.0, 1.0)
        });
        let colours = Array2::from_shape_fn(sketch.shape(), |index| Colour::of(sketch.rgb(index).map(f32::from)));
        for _ in 0..REVISIONS {
            let [own, others] =
                [shares.clone(), 1.0 - &shares].map(|side| Histogram::new(colours.iter().copied().zip(side)));
            Zip::from(&mut shares).and(&colours).for_each(|share, &colour| {
                let (own, others) = (*share * own.share(colour), (1.0 - *share) * others.share(colour));
                *share = own / (own + others).max(f32::MIN_POSITIVE);
            });
        }
        Ok(Self { sketch, shares })
    }

    pub fn share(&self, place: Pixel) -> f32 {
        if self.sketch.contains(place) { self.shares[self.sketch.index(place)] } else { 0.0 }
    }

    /// The crop with all else painted over, in the colour that the retina sees beyond a picture's edge.
    pub fn alone(&self, crop: &RgbImage) -> RgbImage {
        let mut shares = GrayImage::new(self.shares.ncols() as u32, self.shares.nrows() as u32);
        shares.iter_mut().zip(&self.shares).for_each(|(level, share)| *level = (255.0 * share) as u8);
        let shares =
            imageops::resize(&imageops::fast_blur(&shares, 1.0), crop.width(), crop.height(), FilterType::Triangle);
        RgbImage::from_fn(crop.width(), crop.height(), |x, y| {
            // Blurring closes the mask's holes, and this keeps its edge where it was.
            let kept = (f32::from(shares[(x, y)][0]) / 160.0).min(1.0);
            Rgb(std::array::from_fn(|c| (kept * f32::from(crop[(x, y)][c]) + (1.0 - kept) * 255.0 * MEAN[c]) as u8))
        })
    }

    /// The thing's middle, and half its size.
    pub fn disc(&self) -> (Pixel, f32) {
        let total = self.shares.sum().max(f32::MIN_POSITIVE);
        let middle = self.shares.indexed_iter().fold(Pixel::default(), |sum, (index, share)| {
            let Pixel { x, y } = self.sketch.place(index);
            Pixel::new(sum.x + x * share / total, sum.y + y * share / total)
        });
        (middle, SPRAWL * self.sketch.radius(total))
    }

    /// The share of each of a view's cells that the thing covers.
    pub fn covers(&self, view: &GlimpseFeatures) -> Array1<f32> {
        const READS: usize = 2;
        let (rings, wedges) = view.shape;
        let mut covers = Array2::zeros(view.shape);
        for (ring, wedge) in ndarray::indices((READS * rings, READS * wedges)) {
            let (place, _) = view.fixation.cell(view.retina.octaves, (READS * rings, READS * wedges), (ring, wedge));
            covers[[ring / READS, wedge / READS]] += self.share(place) / (READS * READS) as f32;
        }
        covers.into_flat()
    }

    pub fn colours(&self) -> Histogram {
        Histogram::new(self.shares.indexed_iter().flat_map(|(index, &share)| {
            EXPOSURES.map(|gain| (Colour::of(self.sketch.rgb(index).map(|level| gain * f32::from(level))), share))
        }))
    }
}
