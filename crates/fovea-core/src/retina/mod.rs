//! Samples a glimpse around a fixation, straight from a camera's pixels into the net's input.

mod geometry;
mod kernel;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use image::RgbImage;
use ndarray::{Array3, Array4, ArrayView3, ArrayViewMut3, Axis};
use rayon::prelude::*;

pub use self::geometry::{Fixation, Grid, Retina, Warp};
pub use self::kernel::Kernel;
pub use self::kernel::cuda;
use self::kernel::{Palette, Row};
use crate::picture::Picture;

/// ImageNet's mean red, green and blue, in 0..1. A glimpse holds `(colour - MEAN) / DEVIATION`.
pub const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
/// ImageNet's standard deviation of red, green and blue.
pub const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// A retina that is ready to sample. Glimpses are (channel, ring, wedge) arrays of normalised RGB.
#[derive(Clone, Debug)]
pub struct Sampler {
    retina: Retina,
    kernel: Kernel,
    columns: [Vec<f32>; 2],
    rows: Vec<geometry::UnitRow>,
}

impl Sampler {
    /// Uses the fastest kernel that this processor has.
    pub fn new(retina: Retina) -> Result<Self> {
        Self::with_kernel(retina, Kernel::fastest())
    }

    pub fn with_kernel(retina: Retina, kernel: Kernel) -> Result<Self> {
        retina.check()?;
        ensure!(Kernel::available().contains(&kernel), "this processor cannot run the {kernel:?} sampler");
        Ok(Self { retina, kernel, columns: retina.columns(), rows: retina.rows() })
    }

    pub fn retina(&self) -> Retina {
        self.retina
    }

    pub fn sample(&self, picture: &Picture, fixation: Fixation) -> Array3<f32> {
        let mut glimpse = Array3::zeros(self.retina.shape());
        self.sample_into(picture, fixation, glimpse.view_mut());
        glimpse
    }

    /// One glimpse for each fixation, shared among rayon's threads.
    pub fn sample_batch(&self, picture: &Picture, fixations: &[Fixation]) -> Array4<f32> {
        let (channels, rings, wedges) = self.retina.shape();
        let mut glimpses = Array4::zeros((fixations.len(), channels, rings, wedges));
        let each: Vec<_> = glimpses.axis_iter_mut(Axis(0)).zip(fixations).collect();
        each.into_par_iter().for_each(|(glimpse, &fixation)| self.sample_into(picture, fixation, glimpse));
        glimpses
    }

    /// Fills the caller's array. Any fixation is allowed; what lies outside the picture is the grid's background.
    ///
    /// # Panics
    /// If `glimpse` is not a contiguous array of [`Retina::shape`].
    pub fn sample_into(&self, picture: &Picture, fixation: Fixation, mut glimpse: ArrayViewMut3<f32>) {
        assert_eq!(glimpse.dim(), self.retina.shape(), "the glimpse's shape is not the retina's");
        let Retina { rings, wedges, grid, .. } = self.retina;
        let values = glimpse.as_slice_mut().expect("the glimpse is contiguous");
        let (red, rest) = values.split_at_mut(rings * wedges);
        let (green, blue) = rest.split_at_mut(rings * wedges);
        let palette = Palette::new(picture.layout(), grid.background());
        let outputs = red.chunks_mut(wedges).zip(green.chunks_mut(wedges)).zip(blue.chunks_mut(wedges));
        for (unit, ((red, green), blue)) in self.rows.iter().zip(outputs) {
            let row = Row { columns: [&self.columns[0], &self.columns[1]], reads: unit.reads(fixation) };
            self.kernel.sample(picture, &row, &palette, [red, green, blue]);
        }
        if grid == Grid::Cartesian {
            self.mask_disc(glimpse);
        }
    }

    fn mask_disc(&self, mut glimpse: ArrayViewMut3<f32>) {
        let steps = &self.columns[0];
        for ((channel, row, column), value) in glimpse.indexed_iter_mut() {
            if steps[row].powi(2) + steps[column].powi(2) > 1.0 {
                *value = normalise(channel, self.retina.grid.background()[channel]);
            }
        }
    }
}

/// Takes a level in 0..=255 to the net's scale.
fn normalise(channel: usize, level: f32) -> f32 {
    (level / 255.0 - MEAN[channel]) / DEVIATION[channel]
}

/// The inverse of [`normalise`].
pub fn level(channel: usize, value: f32) -> f32 {
    (value * DEVIATION[channel] + MEAN[channel]) * 255.0
}

/// A glimpse as a picture: the rim is the top row, and the wedges run from left to right.
pub fn to_rgb(glimpse: ArrayView3<f32>) -> RgbImage {
    let (_, rings, wedges) = glimpse.dim();
    RgbImage::from_fn(wedges as u32, rings as u32, |x, y| {
        image::Rgb([0, 1, 2].map(|c| level(c, glimpse[[c, y as usize, x as usize]]).round() as u8))
    })
}
