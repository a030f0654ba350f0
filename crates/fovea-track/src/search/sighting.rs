//! The place and the size of one target near a fixation.

use fovea_core::geometry::Pixel;
use fovea_net::probability;
use ndarray::Array2;

use crate::detector::{Appearance, Glimpse};

/// Cells count half at this many of the target's radii from the fixation, and little beyond.
const REACH: f32 = 1.8;

/// Log-odds that a cell loses for each unit of cosine by which it is less like the target than the most alike.
const LIKENESS: f32 = 12.0;

/// Beyond these log-odds a cell is of the right kind, and only its likeness matters.
const RIGHT_KIND: f32 = 1.5;

/// A target as one glimpse shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    pub centre: Pixel,
    /// That of a disc with the target's area, in pixels.
    pub radius: f32,
    /// The map's, in the cell that is most surely the target.
    pub log_odds: f32,
}

impl Sighting {
    /// Finds the target that was last about `radius` pixels large. Its `appearance` keeps neighbours out of it.
    pub fn near_fixation(glimpse: &Glimpse, radius: f32, appearance: Option<&Appearance>) -> Self {
        let map = &glimpse.map;
        let likeness = appearance.zip(glimpse.embedding.as_ref()).map(|(it, embedding)| it.likeness(embedding.view()));
        let likeness = likeness.filter(|likeness| likeness.dim() == map.log_odds.dim());
        let likeness = likeness.unwrap_or_else(|| Array2::zeros(map.log_odds.dim()));
        let most_alike = likeness.fold(f32::MIN, |most, &likeness| most.max(likeness));
        let cell = |((ring, wedge), &log_odds): ((usize, usize), &f32)| {
            let (place, area) = map.cell(ring, wedge);
            let likely = probability(log_odds.min(RIGHT_KIND) + LIKENESS * (likeness[[ring, wedge]] - most_alike));
            let nearness = 1.0 / (1.0 + (place.distance(map.fixation.at) / (REACH * radius)).powi(4));
            Cell { place, area, log_odds, likely, nearness }
        };
        let cells: Vec<_> = map.log_odds.indexed_iter().map(cell).collect();
        let worth = |cell: &Cell| cell.likely * cell.nearness;
        let Some(surest) = cells.iter().max_by(|a, b| worth(a).total_cmp(&worth(b))).filter(|cell| worth(cell) > 0.0)
        else {
            return Self { centre: map.fixation.at, radius, log_odds: f32::MIN };
        };
        let (mut x, mut y, mut total, mut area) = (0.0, 0.0, 0.0, 0.0);
        for cell in &cells {
            let share = (cell.likely / surest.likely).min(1.0).powi(2) * cell.nearness;
            // The root keeps the large outer cells, which any sliver of the target lights up, from ruling the centre.
            let weight = share * cell.area.sqrt();
            (x, y, total, area) =
                (x + weight * cell.place.x, y + weight * cell.place.y, total + weight, area + share * cell.area);
        }
        Self {
            centre: Pixel::new(x / total, y / total),
            radius: (area / std::f32::consts::PI).sqrt(),
            log_odds: surest.log_odds,
        }
    }
}

struct Cell {
    place: Pixel,
    area: f32,
    log_odds: f32,
    /// That it shows this very target.
    likely: f32,
    nearness: f32,
}
