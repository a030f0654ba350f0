//! Finds one individual again, and gives its box. It knows nothing of kinds.
//!
//! An encoder turns a square crop into cells. A template is the cells inside a box. Each of its parts is compared with
//! each cell of a later crop, and a decoder reads boxes from that comparison. The encoder also boxes every whole object
//! of about the right size, with no template.

mod features;
mod model;
#[cfg(all(test, feature = "builtin-model", feature = "tract"))]
pub(crate) mod tests;

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use ndarray::Array3;

pub use self::features::{Features, Template};
pub use self::model::{FORMAT, MatcherModel};
use crate::runner::Runner;
use crate::{Answer, Device, Wanted, probability};

/// A crop is scaled so that the root of the area of the thing's box is about this many samples.
pub const THING: f32 = 32.0;
/// The samples along each side of a cell.
pub const CELL: usize = 8;
/// A template's parts along each side of its box.
pub const PARTS: usize = 4;
/// A cell's channels are so many unit vectors of this length, to match by, and then those that show where things end.
pub const HEADS: usize = 2;
pub const HEAD: usize = 48;
pub const EDGES: usize = 29;
pub const CHANNELS: usize = HEADS * HEAD + EDGES;
/// A comparison's channels: each head's cosine with each part, each head's greatest, the box's shape, and the edges.
pub const COMPARISON: usize = HEADS * PARTS * PARTS + HEADS + 1 + EDGES;
/// Cosines are multiplied by this, and edges kept within it.
pub const RANGE: f32 = 4.0;
/// An answer's channels: the log-odds that a cell is at the thing's middle, and the logarithms of its distances to
/// the box's left, top, right and bottom, in halves of [`THING`].
pub const ANSWERS: usize = 5;
pub const LONGEST: f32 = 2.5;

/// A square of a picture, as the matcher samples it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crop {
    pub centre: Pixel,
    /// The picture's pixels from one sample to the next.
    pub step: f32,
    /// In samples: a multiple of 16.
    pub side: usize,
}

impl Crop {
    /// Centred on a box, and scaled to it.
    pub fn around(bounds: Bounds, side: usize) -> Self {
        Self { centre: bounds.centre(), step: bounds.area().sqrt() / THING, side }
    }

    pub fn fixation(self) -> Fixation {
        Fixation::new(self.centre, self.step * self.side as f32 / 2.0)
    }

    /// The middle of a cell.
    pub fn place(self, row: usize, column: usize) -> Pixel {
        let along = |cell: usize| self.step * ((CELL * cell) as f32 + 0.5 - self.side as f32 / 2.0);
        Pixel::new(self.centre.x + along(column), self.centre.y + along(row))
    }

    /// Each cell's answer, row by row.
    fn matches(self, maps: &Array3<f32>) -> Result<Vec<Match>> {
        let side = self.side / CELL;
        ensure!(maps.dim() == (ANSWERS, side, side), "the matcher's answers have the shape {:?}", maps.dim());
        let answer = |(row, column)| {
            let Pixel { x, y } = self.place(row, column);
            let [left, top, right, bottom] = [1, 2, 3, 4]
                .map(|side| self.step * THING / 2.0 * maps[[side, row, column]].clamp(-LONGEST, LONGEST).exp());
            let bounds = Bounds { left: x - left, top: y - top, right: x + right, bottom: y + bottom };
            Match { bounds, probability: probability(maps[[0, row, column]]) }
        };
        Ok(ndarray::indices((side, side)).into_iter().map(answer).collect())
    }
}

/// The retina of crops with this side.
pub fn retina(side: usize) -> Retina {
    Retina { rings: side, wedges: side, ..Retina::SQUARE }
}

/// Where a thing may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub bounds: Bounds,
    pub probability: f32,
}

/// A [`MatcherModel`] on a device. The decoder is small, so it always runs on the processor.
pub struct Matcher {
    model: MatcherModel,
    encoder: Runner,
    decoder: Runner,
}

impl Matcher {
    pub fn new(model: MatcherModel, device: Device) -> Result<Self> {
        let on = |source: &_, device| Runner::new(Clone::clone(source), device, retina(8 * CELL));
        let decoder = on(&model.decoder, if device == Device::Fp32 { device } else { Device::Cpu })?;
        Ok(Self { encoder: on(&model.encoder, device)?, decoder, model })
    }

    pub fn model(&self) -> &MatcherModel {
        &self.model
    }

    /// Reads the picture's pixels in place. Crops of one side are taken together.
    pub fn encode(&self, picture: &Picture, crops: &[Crop]) -> Result<Vec<Features>> {
        let mut features = Vec::with_capacity(crops.len());
        for crops in crops.chunk_by(|a, b| a.side == b.side) {
            let fixations: Vec<_> = crops.iter().map(|crop| crop.fixation()).collect();
            let wanted = Wanted { embedding: true, classes: true, ..Wanted::default() };
            let answers = self.encoder.look(picture, retina(crops[0].side), &fixations, wanted)?;
            for (&crop, Answer { embedding, classes, .. }) in crops.iter().zip(answers) {
                features.push(Features::new(crop, embedding, crop.matches(&classes)?)?);
            }
        }
        Ok(features)
    }

    /// The templates that the thing in a box would have if it were turned clockwise by each of so many radians, with the
    /// boxes that it would then have. It is taken to be rounded.
    pub fn turned(
        &self,
        picture: &Picture,
        bounds: Bounds,
        side: usize,
        turns: &[f32],
    ) -> Result<Vec<(Template, Bounds)>> {
        let shape = |turn: &f32| {
            let ((sin, cos), (width, height)) = (turn.sin_cos(), (bounds.width(), bounds.height()));
            let turned =
                Bounds::around(bounds.centre(), (width * cos).hypot(height * sin), (width * sin).hypot(height * cos));
            let crop = Crop::around(turned, side);
            ((crop, turned), Fixation { warp: [[cos, sin], [-sin, cos]], ..crop.fixation() })
        };
        let (shapes, fixations): (Vec<_>, Vec<_>) = turns.iter().map(shape).unzip();
        let answers =
            self.encoder.look(picture, retina(side), &fixations, Wanted { embedding: true, ..Wanted::default() })?;
        let template = |((crop, turned), answer): (_, Answer)| {
            Ok((Features::new(crop, answer.embedding, Vec::new())?.template(turned), turned))
        };
        shapes.into_iter().zip(answers).map(template).collect()
    }

    /// Each cell's answer, row by row. `aspect` is the width over the height that the box is expected to have.
    pub fn find(&self, features: &Features, template: &Template, aspect: f32) -> Result<Vec<Match>> {
        let comparison = features.compare(template, aspect);
        let Answer { maps, .. } = self.decoder.infer(comparison.view(), Wanted::MAPS)?;
        features.crop().matches(&maps)
    }
}
