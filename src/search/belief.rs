//! All that the glimpses so far say of where a target is.

use ndarray::Array2;

use super::LikelihoodMap;
use super::tune;
use crate::geometry::{Pixel, Size};
use crate::retina::Fixation;

/// Cells along a picture's long side.
const CELLS: f32 = 64.0;

/// A weighted sum of the log-odds that glimpses gave to one place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    sum: f32,
    weight: f32,
}

impl Evidence {
    pub fn log_odds(self) -> f32 {
        self.sum / (self.weight + 1e-6)
    }

    /// 1 for a place never seen, and near 0 for one that has been fixated.
    pub fn doubt(self) -> f32 {
        1.0 / (1.0 + 8.0 * self.weight)
    }

    /// The same opinion, held with `share` of the weight.
    pub fn faded(self, share: f32) -> Self {
        Self { sum: self.sum * share, weight: self.weight * share }
    }
}

/// Evidence for a grid of places that covers a picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Belief {
    size: Size,
    cells: Array2<Evidence>,
}

impl Belief {
    pub fn new(size: Size) -> Self {
        let cells = |side: u32| (CELLS * side as f32 / size.long_side()).ceil() as usize;
        Self { size, cells: Array2::default((cells(size.height), cells(size.width))) }
    }

    /// The most pixels from one place to the next.
    pub fn spacing(size: Size) -> f32 {
        size.long_side() / CELLS
    }

    pub fn places(&self) -> impl Iterator<Item = (Pixel, Evidence)> {
        let place = self.locator();
        self.cells.indexed_iter().map(move |(cell, &evidence)| (place(cell), evidence))
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = (Pixel, &mut Evidence)> {
        let place = self.locator();
        self.cells.indexed_iter_mut().map(move |(cell, evidence)| (place(cell), evidence))
    }

    fn locator(&self) -> impl Fn((usize, usize)) -> Pixel + use<> {
        let (rows, columns) = self.cells.dim();
        let (across, down) = (self.size.width as f32 / columns as f32, self.size.height as f32 / rows as f32);
        move |(row, column)| Pixel::new((column as f32 + 0.5) * across, (row as f32 + 0.5) * down)
    }

    /// Adds a glimpse's map. It counts most near its fixation, where the retina is sharpest.
    pub fn merge(&mut self, map: &LikelihoodMap) {
        let sharp = tune("SHARP", 0.03) * self.size.long_side();
        for (place, evidence) in self.places_mut() {
            if let Some(log_odds) = map.at(place) {
                let trust = 1.0 / (1.0 + (place.distance(map.fixation.at) / sharp).powi(2));
                *evidence = Evidence { sum: evidence.sum + trust * log_odds, weight: evidence.weight + trust };
            }
        }
    }

    /// The likeliest place, and its log-odds less a penalty if it has been seen only from afar.
    pub fn best(&self) -> (Pixel, f32) {
        let worth = |evidence: Evidence| {
            if evidence.weight > 0.0 { evidence.log_odds() - 2.0 * evidence.doubt() } else { UNSEEN }
        };
        let (place, evidence) = self.peak(|_, evidence| worth(evidence));
        (place, worth(evidence))
    }

    /// Where to look next: a likely place or an unseen one, outside the `shunned` discs.
    pub fn next_fixation(&self, shunned: &[(Pixel, f32)]) -> Fixation {
        let long_side = self.size.long_side();
        if self.cells.iter().all(|evidence| evidence.weight == 0.0) {
            return Fixation::new(self.size.centre(), tune("R0", 0.62) * long_side);
        }
        let (at, _) = self.peak(|place, evidence| {
            let inhibited =
                shunned.iter().any(|&(centre, radius)| place.distance(centre) < radius.max(0.03 * long_side));
            evidence.log_odds().min(tune("CAP", 2.0)) + tune("CUR", 5.0) * evidence.doubt()
                - if inhibited { 10.0 } else { 0.0 }
        });
        Fixation::new(at, tune("R", 0.4) * long_side)
    }

    /// The place whose evidence has the highest `worth`.
    pub fn peak(&self, worth: impl Fn(Pixel, Evidence) -> f32) -> (Pixel, Evidence) {
        let rated = self.places().map(|(place, evidence)| (worth(place, evidence), place, evidence));
        let best = rated.reduce(|best, next| if next.0 > best.0 { next } else { best });
        best.map_or((self.size.centre(), Evidence::default()), |(_, place, evidence)| (place, evidence))
    }

    /// The log-odds of each place, as rows and columns that span the picture. Unseen places have the lowest.
    pub fn log_odds(&self) -> Array2<f32> {
        self.cells.mapv(|evidence| if evidence.weight > 0.0 { evidence.log_odds() } else { UNSEEN })
    }
}

const UNSEEN: f32 = -10.0;
