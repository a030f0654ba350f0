//! All that the glimpses so far say of where a target is, and where to look next.

use fovea_core::geometry::{Bounds, Pixel, Size};
use fovea_core::retina::Fixation;
use ndarray::Array2;

use super::{Tuning, extent};
use crate::detector::{LikelihoodMap, Spot};

/// Places along a picture's long side.
const PLACES: f32 = 64.0;

/// The log-odds of a place that no glimpse has covered.
const UNSEEN: f32 = -10.0;

/// A weighted sum of the log-odds that glimpses gave to one place. A glimpse centred on it has a weight of 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    sum: f32,
    weight: f32,
}

impl Evidence {
    fn log_odds(self) -> Option<f32> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }

    /// 1 for a place never seen, and near 0 for one that has been fixated.
    fn doubt(self) -> f32 {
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
    tuning: Tuning,
    places: Array2<(Pixel, Evidence)>,
}

impl Belief {
    pub fn new(size: Size, tuning: Tuning) -> Self {
        let count = |side: u32| (PLACES * side as f32 / size.long_side()).ceil() as usize;
        let (rows, columns) = (count(size.height), count(size.width));
        let (across, down) = (size.width as f32 / columns as f32, size.height as f32 / rows as f32);
        let place = |(row, column)| Pixel::new((column as f32 + 0.5) * across, (row as f32 + 0.5) * down);
        Self { size, tuning, places: Array2::from_shape_fn((rows, columns), |cell| (place(cell), Evidence::default())) }
    }

    /// The most pixels from one place to the next.
    pub fn spacing(size: Size) -> f32 {
        size.long_side() / PLACES
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = (Pixel, &mut Evidence)> {
        self.places.iter_mut().map(|(place, evidence)| (*place, evidence))
    }

    /// Adds a glimpse's map. It counts most near its fixation, where the retina is sharpest.
    pub fn merge(&mut self, map: &LikelihoodMap) {
        let acuity = self.tuning.acuity * self.size.long_side();
        for (place, evidence) in self.places_mut() {
            if let Some(log_odds) = map.at(place) {
                let trust = 1.0 / (1.0 + (place.distance(map.fixation.at) / acuity).powi(2));
                *evidence = Evidence { sum: evidence.sum + trust * log_odds, weight: evidence.weight + trust };
            }
        }
    }

    /// Rules some places out, more firmly than any glimpse can rule them in.
    pub fn exclude(&mut self, is_excluded: impl Fn(Pixel) -> bool) {
        const WEIGHT: f32 = 10.0;
        for (_, evidence) in self.places_mut().filter(|(place, _)| is_excluded(*place)) {
            *evidence = Evidence { sum: WEIGHT * UNSEEN, weight: WEIGHT };
        }
    }

    /// The likeliest place outside the `shunned` spots, and its log-odds less a penalty if it was seen only from afar.
    pub fn best(&self, shunned: &[Spot]) -> (Pixel, f32) {
        self.peak(shunned, |_, evidence| {
            evidence.log_odds().map_or(UNSEEN, |log_odds| log_odds - self.tuning.caution * evidence.doubt())
        })
    }

    /// The box of the likely patch that is joined to a place.
    pub fn patch(&self, at: Pixel) -> Bounds {
        let ((rows, columns), Size { width, height }) = (self.places.dim(), self.size);
        let index = |along: f32, side: u32, count: usize| (along / side as f32 * count as f32) as usize;
        let map = |Pixel { x, y }| self.places.get((index(y, height, rows), index(x, width, columns)))?.1.log_odds();
        extent::patch(map, at, self.size.bounds())
    }

    /// Whether glimpses have covered half of the picture.
    pub fn has_overview(&self) -> bool {
        2 * self.places.iter().filter(|(_, evidence)| evidence.weight == 0.0).count() <= self.places.len()
    }

    /// The whole picture at first; then a likely place or a poorly seen one, outside the `shunned` spots.
    pub fn next_fixation(&self, shunned: &[Spot]) -> Fixation {
        let (long_side, Pixel { x: half_width, y: half_height }) = (self.size.long_side(), self.size.centre());
        let Tuning { overview_radius, exploring_radius, curiosity, border, enough, inhibition_of_return, .. } =
            self.tuning;
        if !self.has_overview() {
            return Fixation::new(
                self.size.centre(),
                (overview_radius * long_side).max(0.99 * half_width.hypot(half_height)),
            );
        }
        let (at, _) = self.peak(shunned, |place, evidence| {
            let room = (half_width - (place.x - half_width).abs()).min(half_height - (place.y - half_height).abs());
            let curiosity = curiosity * evidence.doubt() * (room / (border * long_side)).min(1.0);
            evidence.log_odds().unwrap_or(0.0).min(enough) + curiosity - inhibition_of_return * evidence.weight
        });
        Fixation::new(at, exploring_radius * long_side)
    }

    /// The log-odds of each place, as rows and columns that span the picture.
    pub fn log_odds(&self) -> Array2<f32> {
        self.places.mapv(|(_, evidence)| evidence.log_odds().unwrap_or(UNSEEN))
    }

    fn peak(&self, shunned: &[Spot], worth: impl Fn(Pixel, Evidence) -> f32) -> (Pixel, f32) {
        let open = self.places.iter().filter(|(place, _)| !shunned.iter().any(|spot| spot.contains(*place)));
        let rated = open.map(|&(place, evidence)| (place, worth(place, evidence)));
        rated.fold((self.size.centre(), f32::MIN), |best, next| if next.1 > best.1 { next } else { best })
    }
}
