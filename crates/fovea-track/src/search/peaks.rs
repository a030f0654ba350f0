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
pub(crate) fn peaks(mut matches: Vec<Match>, plausibility: impl Fn(Bounds) -> f32) -> Vec<Match> {
    matches.retain(|it| it.probability > FAINT);
    let (mut peaks, worth) = (Vec::new(), |it: &Match| it.probability * plausibility(it.bounds));
    while peaks.len() < MOST_PEAKS
        && let Some(&best) = matches.iter().max_by(|a, b| worth(a).total_cmp(&worth(b)))
    {
        let (mut peak, mut total) = (best, 0.0);
        for Match { bounds, probability } in matches.iter().filter(|it| it.bounds.overlap(best.bounds) > AGREE) {
            total += probability * probability;
            peak = Match {
                bounds: peak.bounds.blend(*bounds, probability * probability / total),
                probability: peak.probability.max(*probability),
            };
        }
        matches.retain(|it| *it != best && it.bounds.overlap(peak.bounds) < DISTINCT);
        peaks.push(peak);
    }
    peaks
}
