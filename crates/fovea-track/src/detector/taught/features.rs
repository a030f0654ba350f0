//! All that one glimpse shows, before it is known what to look for.

use anyhow::Result;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Grid, Retina, Sampler};
use fovea_net::{Answer, Net, Wanted};
use ndarray::{Array, Array1, Array2, ArrayView1, Axis, Dimension};

use super::{Colour, Histogram};

/// The colours that are read along each side of a cell.
const READS: usize = 4;

#[derive(Clone, Debug)]
pub struct Cell {
    pub place: Pixel,
    /// In pixels.
    pub area: f32,
    /// Whether `place` is in the picture.
    pub is_inside: bool,
    pub colours: [Colour; READS * READS],
}

/// Cells come ring by ring, from the rim.
#[derive(Clone, Debug)]
pub struct GlimpseFeatures {
    pub fixation: Fixation,
    pub retina: Retina,
    /// The rings and the wedges of cells.
    pub shape: (usize, usize),
    pub cells: Vec<Cell>,
    /// A unit vector for each cell.
    pub features: Array2<f32>,
    /// With the logits and the embedding.
    pub answer: Answer,
}

impl GlimpseFeatures {
    pub fn take(net: &Net, picture: &Picture, retina: Retina, fixation: Fixation) -> Result<Self> {
        let wanted = Wanted { logits: true, embedding: true, ..Wanted::default() };
        let answer = net.glance(picture, retina, fixation, wanted)?;
        let (channels, rings, wedges) = answer.embedding.dim();
        let features = answer.embedding.to_shape((channels, rings * wedges))?.t().as_standard_layout().into_owned();
        let reader =
            Sampler::new(Retina { rings: READS * rings, wedges: READS * wedges, grid: Grid::Smooth, ..retina })?;
        let reads = reader.sample(picture, fixation);
        let cell = |(ring, wedge): (usize, usize)| {
            let (place, area) = fixation.cell(retina.octaves, (rings, wedges), (ring, wedge));
            let colours = std::array::from_fn(|read| {
                Colour::sampled(reads.view(), READS * ring + read / READS, READS * wedge + read % READS)
            });
            Cell { place, area, is_inside: picture.size().bounds().contains(place), colours }
        };
        let cells = ndarray::indices((rings, wedges)).into_iter().map(cell).collect();
        Ok(Self { fixation, retina, shape: (rings, wedges), cells, features: unit(features), answer })
    }

    /// The colours of the picture under the cells, each of which counts by its area and its `share`.
    pub fn colours(&self, shares: ArrayView1<f32>) -> Histogram {
        let inside = self.cells.iter().zip(shares).filter(|(cell, _)| cell.is_inside);
        Histogram::new(inside.flat_map(|(cell, share)| cell.colours.map(|colour| (colour, share * cell.area))))
    }

    /// What is at the fixation as a whole: the logits, as a unit vector.
    pub fn gist(&self) -> Array1<f32> {
        unit(self.answer.logits.clone())
    }
}

/// Scales the vectors along the last axis to a length of 1.
pub(super) fn unit<D: Dimension>(mut vectors: Array<f32, D>) -> Array<f32, D> {
    let last = Axis(vectors.ndim() - 1);
    for mut vector in vectors.lanes_mut(last) {
        vector /= vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE);
    }
    vectors
}
