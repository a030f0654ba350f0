//! Works out how far the thing at a point extends.

use anyhow::{Context, Result};
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::{Net, Wanted};
use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, ArrayView2};

use crate::detector::LikelihoodMap;
use crate::detector::taught::{Cell, GlimpseFeatures, Histogram};

/// The tie between two cells falls by e for each 1/`SHARPNESS` of their difference: one less their features' cosine,
/// plus `COLOUR` times one less their colours' overlap.
const SHARPNESS: f32 = 16.0;
const COLOUR: f32 = 0.5;

/// Only cells within so many steps of each other are tied.
const NEIGHBOURHOOD: usize = 3;

/// The cells within this share of a glimpse's radius are taken to show the thing.
const SEED: f32 = 0.05;

/// A tie of every cell to the outside, so that one with no neighbour has a chance too.
const LEAK: f64 = 1e-14;

/// A thing's kind is looked for in glimpses with these shares of the widest radius.
const SCALES: [f32; 2] = [1.0, 0.4];

/// For each cell of a glimpse, the chance that a random walk among alike cells reaches the fixation before the rim or
/// the picture's edge (Grady's random walker).
pub(super) struct Outline {
    /// Less a half, so that like log-odds they pass 0 at the outline.
    chances: LikelihoodMap,
}

impl Outline {
    /// The thing must end within the fixation's radius.
    pub fn trace(net: &Net, picture: &Picture, fixation: Fixation) -> Result<Self> {
        let view = GlimpseFeatures::take(net, picture, net.metadata().retinas[0], fixation)?;
        let (count, wedges) = (view.cells.len(), view.shape.1);
        let known = |index: usize| {
            let Cell { place, is_inside, .. } = view.cells[index];
            if index + wedges >= count || place.distance(fixation.at) < SEED * fixation.radius {
                return Some(1.0);
            }
            (!is_inside || index < wedges || !view.cells[index - wedges].is_inside).then_some(0.0)
        };
        // Each unknown cell's chance is the mean of its neighbours', weighted by their ties.
        let (mut system, mut sums) = (-ties(&view), DVector::zeros(count));
        for index in 0..count {
            let total = -system.row(index).sum();
            system.row_mut(index).scale_mut(if known(index).is_some() { 0.0 } else { 1.0 / (total + LEAK) });
            (system[(index, index)], sums[index]) = (1.0, known(index).unwrap_or(0.0));
        }
        let chances = system.lu().solve(&sums).context("the thing has no outline")?;
        let chances = Array2::from_shape_fn(view.shape, |(ring, wedge)| chances[ring * wedges + wedge] as f32 - 0.5);
        Ok(Self { chances: LikelihoodMap { log_odds: chances, fixation, octaves: view.retina.octaves } })
    }

    /// Above 0 inside the thing, and below it outside. `None` beyond the glimpse.
    pub fn inside(&self, place: Pixel) -> Option<f32> {
        self.chances.at(place)
    }

    /// That of a disc with the thing's area, in pixels.
    pub fn radius(&self) -> f32 {
        let inside = self.chances.log_odds.indexed_iter().filter(|(_, chance)| **chance > 0.0);
        let area: f32 = inside.map(|((ring, wedge), _)| self.chances.cell(ring, wedge).1).sum();
        (area / std::f32::consts::PI).sqrt()
    }
}

/// The radius of a disc with the area of the thing at `at`, if one of the net's maps knows its kind. It is looked for
/// within `whole` pixels.
pub(super) fn recognised_radius(net: &Net, picture: &Picture, at: Pixel, whole: f32) -> Result<Option<f32>> {
    let (retina, mut maps) = (net.metadata().retinas[0], Vec::new());
    for fixation in SCALES.map(|share| Fixation::new(at, share * whole)) {
        let answer = net.glance(picture, retina, fixation, Wanted::MAPS)?;
        let map = |log_odds: ArrayView2<f32>| LikelihoodMap {
            log_odds: log_odds.to_owned(),
            fixation,
            octaves: retina.octaves,
        };
        maps.extend(answer.maps.outer_iter().map(map).filter(|map| map.foveal() > 0.0));
    }
    // From the fovea outwards, so that others of its kind do not count.
    let area = |map: &LikelihoodMap| -> f32 {
        let (rings, wedges) = map.log_odds.dim();
        let ray = |wedge| {
            (0..rings)
                .rev()
                .take_while(move |&ring| map.log_odds[[ring, wedge]] > 0.0)
                .map(move |ring| map.cell(ring, wedge).1)
        };
        (0..wedges).flat_map(ray).sum()
    };
    Ok(maps.iter().map(area).reduce(f32::max).map(|area| (area / std::f32::consts::PI).sqrt()))
}

fn ties(view: &GlimpseFeatures) -> DMatrix<f64> {
    let (cells, wedges) = (&view.cells, view.shape.1);
    let colours: Vec<_> =
        cells.iter().map(|cell| Histogram::new(cell.colours.map(|colour| (colour, 1.0))).roots()).collect();
    DMatrix::from_fn(cells.len(), cells.len(), |a, b| {
        let around = (a % wedges).abs_diff(b % wedges);
        let square = (a / wedges).abs_diff(b / wedges).pow(2) + around.min(wedges - around).pow(2);
        if a == b || square > NEIGHBOURHOOD.pow(2) || !cells[a].is_inside || !cells[b].is_inside {
            return 0.0;
        }
        let cosine = view.features.row(a).dot(&view.features.row(b));
        let difference = 1.0 - cosine + COLOUR * (1.0 - colours[a].dot(&colours[b]));
        f64::from(-SHARPNESS * difference - square as f32 / 2.0).exp()
    })
}
