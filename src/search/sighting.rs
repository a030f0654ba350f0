//! The one patch of a likelihood map that is a single target.

use ndarray::Array2;

use super::{LikelihoodMap, probability};
use crate::geometry::Pixel;

/// A cell joins the patch while its probability is at least this share of the seed's.
const EDGE: f32 = 0.4;

/// A target as one glimpse shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    pub centre: Pixel,
    /// That of a disc with the target's area, in pixels.
    pub radius: f32,
    /// Those of its likeliest cell.
    pub log_odds: f32,
}

impl Sighting {
    /// The patch around the likeliest cell near the fixation.
    ///
    /// Cells count less and less beyond `reach` pixels, so that a neighbour neither seeds the patch nor drags it far.
    pub fn near_fixation(map: &LikelihoodMap, reach: f32) -> Self {
        let (rings, wedges) = map.log_odds.dim();
        let cells = Array2::from_shape_fn((rings, wedges), |(ring, wedge)| {
            let (place, area) = map.cell(ring, wedge);
            let nearness = 1.0 / (1.0 + (place.distance(map.fixation.at) / reach).powi(4));
            (place, area, probability(map.log_odds[[ring, wedge]]), nearness)
        });
        let worth = |cell: (usize, usize)| cells[cell].2 * cells[cell].3;
        let seed = ndarray::indices((rings, wedges)).into_iter().max_by(|&a, &b| worth(a).total_cmp(&worth(b)));
        let seed = seed.unwrap_or_default();
        let mut joined = Array2::from_elem((rings, wedges), false);
        let (mut frontier, mut sums, mut covered) = (vec![seed], [0.0; 3], 0.0);
        while let Some(cell @ (ring, wedge)) = frontier.pop() {
            let (place, area, likely, nearness) = cells[cell];
            if std::mem::replace(&mut joined[cell], true) || likely < EDGE * cells[seed].2 {
                continue;
            }
            let weight = (likely / cells[seed].2).min(1.0).powi(2) * nearness * area;
            sums = [sums[0] + weight * place.x, sums[1] + weight * place.y, sums[2] + weight];
            covered += weight;
            frontier.extend([(ring, (wedge + 1) % wedges), (ring, (wedge + wedges - 1) % wedges)]);
            frontier.extend([(ring.saturating_sub(1), wedge), ((ring + 1).min(rings - 1), wedge)]);
        }
        let centre = if sums[2] > 0.0 { Pixel::new(sums[0] / sums[2], sums[1] / sums[2]) } else { map.fixation.at };
        Self { centre, radius: (covered / std::f32::consts::PI).sqrt(), log_odds: map.log_odds[seed] }
    }
}
