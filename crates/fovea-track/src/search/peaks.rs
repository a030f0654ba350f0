//! Boils the answers of a crop's cells down to a few distinct boxes.

use fovea_core::geometry::Bounds;
use fovea_net::matcher::Match;

const MOST_PEAKS: usize = 4;

/// A cell below this probability says nothing.
const FAINT: f32 = 0.04;

/// The overlap from which two cells' boxes are of one thing, and that below which they are of two.
const AGREE: f32 = 0.6;
const DISTINCT: f32 = 0.35;

/// The best first. Each has the mean box of the cells that agree with it.
pub(crate) fn peaks(matches: Vec<Match>, plausibility: impl Fn(Bounds) -> f32) -> Vec<Match> {
    let audible = matches.into_iter().filter(|it| it.probability > FAINT);
    let mut matches: Vec<_> = audible.map(|it| (it, it.probability * plausibility(it.bounds))).collect();
    let mut peaks = Vec::new();
    while peaks.len() < MOST_PEAKS
        && let Some(&(best, _)) = matches.iter().max_by(|a, b| a.1.total_cmp(&b.1))
    {
        let (mut peak, mut total) = (best, 0.0);
        for (Match { bounds, probability }, _) in
            matches.iter().filter(|(it, _)| it.bounds.overlap(best.bounds) > AGREE)
        {
            total += probability * probability;
            peak = Match {
                bounds: peak.bounds.blend(*bounds, probability * probability / total),
                probability: peak.probability.max(*probability),
            };
        }
        matches.retain(|(it, _)| *it != best && it.bounds.overlap(peak.bounds) < DISTINCT);
        peaks.push(peak);
    }
    peaks
}
