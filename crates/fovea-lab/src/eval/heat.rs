//! The paper's measures of a likelihood map, on its 11 × 11 grid.

use fovea_track::search::grid::{MIDDLE, SIDE};
use ndarray::{Array2, ArrayView2, Zip};
use serde::{Deserialize, Serialize};

use crate::statistics::{Mean, Rate, Ratio};

/// The cuts, evenly from 0 to 1, at which a map is laid over its mask.
const THRESHOLDS: usize = 36;

/// Sums over photos.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heat {
    /// The best cell inside the mask beats the best outside it.
    pub pointing_game: Rate,
    /// The central cell is inside the mask.
    pub centre_baseline: Rate,
    /// The photos whose mask covers every cell. Only `mean_map` counts them.
    pub filled: usize,
    pub likelihood: Ratio,
    /// Each threshold, with the intersection over union of the mask and the cells above it.
    pub iou: Vec<(f64, Mean)>,
    /// Rows of probabilities, each photo's peak having been moved to the middle.
    pub mean_map: [[Mean; SIDE]; SIDE],
}

impl Default for Heat {
    fn default() -> Self {
        Self {
            pointing_game: Rate::default(),
            centre_baseline: Rate::default(),
            filled: 0,
            likelihood: Ratio::default(),
            iou: (0..THRESHOLDS).map(|cut| (cut as f64 / (THRESHOLDS - 1) as f64, Mean::default())).collect(),
            mean_map: Default::default(),
        }
    }
}

impl Heat {
    /// Takes one photo's map of log-odds, and a mask with at least one cell.
    pub(super) fn record(&mut self, log_odds: ArrayView2<f32>, mask: ArrayView2<bool>) {
        // In single precision, sure cells would all round to 1 and tie.
        let map = log_odds.mapv(|log_odds| 1.0 / (1.0 + f64::from(-log_odds).exp()));
        self.record_centred(&map);
        let cells =
            |side: bool| map.iter().zip(mask).filter(move |(_, inside)| **inside == side).map(|(cell, _)| *cell);
        if cells(false).next().is_none() {
            self.filled += 1;
            return;
        }
        let best = |side| cells(side).fold(0.0, f64::max);
        let mean = |side| cells(side).sum::<f64>() / cells(side).count() as f64;
        self.pointing_game.record(best(true) > best(false));
        self.centre_baseline.record(mask[[MIDDLE, MIDDLE]]);
        self.likelihood.record(mean(true), mean(false));
        for (threshold, iou) in &mut self.iou {
            let count = |join: fn(bool, bool) -> bool| {
                Zip::from(&map)
                    .and(mask)
                    .fold(0.0, |count, &cell, &inside| count + f64::from(join(cell > *threshold, inside)))
            };
            iou.record(count(|above, inside| above && inside) / count(|above, inside| above || inside));
        }
    }

    fn record_centred(&mut self, map: &Array2<f64>) {
        let Some((peak, _)) = map.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1)) else { return };
        for ((row, column), &cell) in map.indexed_iter() {
            let (row, column) = ((row + MIDDLE).wrapping_sub(peak.0), (column + MIDDLE).wrapping_sub(peak.1));
            if row < SIDE && column < SIDE {
                self.mean_map[row][column].record(cell);
            }
        }
    }

    /// The threshold with the best mean IoU, and that IoU.
    pub fn peak_iou(&self) -> (f64, Mean) {
        self.iou.iter().rev().copied().max_by(|a, b| a.1.mean.total_cmp(&b.1.mean)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_match_a_hand_count() {
        let log_odds = |probability: f32| (probability / (1.0 - probability)).ln();
        let mut map = Array2::from_elem((SIDE, SIDE), log_odds(0.1));
        (map[[0, 0]], map[[0, 1]], map[[0, 2]]) = (log_odds(0.9), log_odds(0.3), log_odds(0.69));
        let mut heat = Heat::default();
        heat.record(map.view(), Array2::from_shape_fn((SIDE, SIDE), |(row, column)| row == 0 && column < 2).view());
        heat.record(map.view(), Array2::from_elem((SIDE, SIDE), true).view());
        assert_eq!((heat.pointing_game.value(), heat.centre_baseline.value(), heat.filled), (Some(1.0), Some(0.0), 1));
        assert!((heat.likelihood.value() - 0.6 / ((118.0 * 0.1 + 0.69) / 119.0)).abs() < 1e-4);
        let iou = |cut: usize| heat.iou[cut].1.mean;
        assert_eq!([iou(0), iou(7), iou(14), iou(28), iou(35)], [2.0 / 121.0, 2.0 / 3.0, 1.0 / 3.0, 0.5, 0.0]);
        assert!((heat.mean_map[MIDDLE][MIDDLE + 1].mean - 0.3).abs() < 1e-6);
        assert_eq!((heat.mean_map[MIDDLE][MIDDLE].count, heat.mean_map[0][MIDDLE].count), (2, 0));
    }
}
