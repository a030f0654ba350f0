//! How a thing looked in one example, and how well a glimpse matches that.

use anyhow::{Result, ensure};
use fovea_net::probability;
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::features::unit;
use super::{Cell, Figure, GlimpseFeatures, Histogram, PixelTemplate};

/// The cells' features that are kept to stand for a thing's parts.
const PARTS: usize = 32;

/// A cell's resemblance is its cosine with the mean part, plus this much of the logarithm of its colours' evidence.
const COLOUR: f32 = 0.2;

/// The evidence of a colour that the thing lacks. A highlight or a shadow must not rule a cell out.
const ODD_COLOUR: f32 = 0.1;

/// Cells count half as a part of the thing at this many of its radii from the fixation.
const REACH: f32 = 1.8;

/// A cell is as likely a part as not when its resemblance is `SLACK` below the best, and surely so within `BLUR` more.
const SLACK: f32 = 0.25;
const BLUR: f32 = 0.067;

/// A logistic fit of whether a thing is the target: the weights of its parts, colours and gist, and of how alike the
/// example's own parts are, which makes them easier to match by chance.
const PARTS_WEIGHT: f32 = 12.4;
const COLOURS_WEIGHT: f32 = 3.8;
const GIST_WEIGHT: f32 = 7.0;
const SAMENESS_WEIGHT: f32 = -10.9;
const BIAS: f32 = -2.8;

#[derive(Clone, Debug, PartialEq)]
pub struct ExampleModel {
    /// Unit vectors: the features of cells spread over the thing, and their mean.
    parts: Array2<f32>,
    mean: Array1<f32>,
    /// The mean cosine of a part with `mean`.
    sameness: f32,
    /// One for each view.
    gists: Array2<f32>,
    pub(super) colours: Histogram,
    pub(super) template: PixelTemplate,
    /// If it is a person.
    pub figure: Option<Figure>,
}

impl ExampleModel {
    /// Takes views of a thing, each with the share of every cell that it covers.
    pub fn new(views: &[(GlimpseFeatures, Array1<f32>)], colours: Histogram, template: PixelTemplate) -> Result<Self> {
        let mut cells = Vec::new();
        for (view, covers) in views {
            // Between counting each cell alike, which favours the middle, and counting by area, which favours the rim.
            let weight = |cell: &Cell, cover: f32| cover * cover * (cell.area.sqrt() / view.fixation.radius).sqrt();
            let weights = view.cells.iter().zip(covers).map(|(cell, &cover)| weight(cell, cover));
            cells.extend(view.features.outer_iter().zip(weights));
        }
        let total: f32 = cells.iter().map(|(_, weight)| weight).sum();
        ensure!(total > 0.0, "nothing in it stands out from its surroundings");
        let (mut sum, mut parts, mut passed) = (Array1::zeros(cells[0].0.len()), Vec::new(), 0.0);
        for (features, weight) in cells {
            sum.scaled_add(weight / total, &features);
            passed += weight / total;
            if passed * PARTS as f32 > parts.len() as f32 + 0.5 {
                parts.push(features);
            }
        }
        let gists: Vec<_> = views.iter().map(|(view, _)| view.gist()).collect();
        let gists = ndarray::stack(Axis(0), &Vec::from_iter(gists.iter().map(|gist| gist.view())))?;
        let sameness = sum.dot(&sum).sqrt();
        Ok(Self {
            parts: ndarray::stack(Axis(0), &parts)?,
            mean: unit(sum),
            sameness,
            gists,
            colours,
            template,
            figure: None,
        })
    }

    /// How much each cell is like some part of the thing. A colour tells more the rarer it is in the `scene`.
    pub(super) fn resemblance(&self, seen: &GlimpseFeatures, scene: &Histogram) -> Array1<f32> {
        let telling = self.colours.telling(scene);
        let evidence = |Cell { colours, .. }: &Cell| {
            (ODD_COLOUR + colours.iter().map(|&colour| telling(colour)).sum::<f32>() / colours.len() as f32).ln()
        };
        seen.features.dot(&self.mean) + Array1::from_iter(seen.cells.iter().map(evidence)) * COLOUR
    }

    /// The log-odds that this is the thing at the fixation, of about `radius` pixels: it must show all of the parts and all of the
    /// colours, and look the same as a whole.
    pub(super) fn verdict(&self, seen: &GlimpseFeatures, resemblance: ArrayView1<f32>, radius: f32) -> f32 {
        let shares = membership(seen, resemblance, radius);
        let least = 0.3 * greatest(shares.view());
        let members: Vec<_> = (0..shares.len()).filter(|&cell| shares[cell] >= least).collect();
        let cosines = self.parts.dot(&seen.features.select(Axis(0), &members).t());
        let parts = cosines.map_axis(Axis(1), greatest).mean().unwrap_or(0.0);
        let colours = self.colours.shown_by(&seen.colours(shares.view()));
        let gist = greatest(self.gists.dot(&seen.gist()).view());
        BIAS + PARTS_WEIGHT * parts + COLOURS_WEIGHT * colours + GIST_WEIGHT * gist + SAMENESS_WEIGHT * self.sameness
    }
}

/// How surely each cell belongs to the thing at the fixation, whose radius is about `radius` pixels.
pub(super) fn membership(seen: &GlimpseFeatures, resemblance: ArrayView1<f32>, radius: f32) -> Array1<f32> {
    let nearness = |cell: &Cell| {
        f32::from(cell.is_inside) / (1.0 + (cell.place.distance(seen.fixation.at) / (REACH * radius)).powi(4))
    };
    let nearness = Array1::from_iter(seen.cells.iter().map(nearness));
    let best = greatest((&resemblance - SLACK * (1.0 - &nearness)).view());
    nearness * resemblance.mapv(|own| probability((own - best + SLACK) / BLUR))
}

fn greatest(values: ArrayView1<f32>) -> f32 {
    values.fold(f32::MIN, |most, &value| most.max(value))
}
