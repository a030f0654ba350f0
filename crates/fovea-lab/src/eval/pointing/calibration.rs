//! Fits the numbers that turn a target's score into a probability and a verdict.

use fovea_net::ScoreCalibration;
use nalgebra::{Matrix2, Vector2};

/// The share of the photos without the target that pass the threshold. It leaves a little room under 5%.
const FALSE_ALARMS: f64 = 0.045;

/// Nothing below this is found, however few false alarms it would bring: the search would settle for too little.
const LOWEST_THRESHOLD: f32 = -2.0;

/// The fewest photos with the target, and without it, to fit on.
const FEWEST: [usize; 2] = [10, 50];

/// How strongly the slope is drawn to 1 and the offset to 0, beside a total weight of 2 for the photos.
const PRIOR: f64 = 0.005;

/// From the score and the rightness of each answer in photos with the target, and the scores in photos without.
///
/// The probability is that of a right answer, where a photo is as likely to show the target as not.
pub(super) fn fit(present: &[(f32, bool)], absent: &[f32]) -> Option<ScoreCalibration> {
    if present.len() < FEWEST[0] || absent.len() < FEWEST[1] {
        return None;
    }
    let mut sorted = absent.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let threshold = sorted[(FALSE_ALARMS * absent.len() as f64) as usize].max(LOWEST_THRESHOLD);
    let present = present.iter().map(|&(score, right)| (score, right, 1.0 / present.len() as f64));
    let photos: Vec<_> = present.chain(absent.iter().map(|&score| (score, false, 1.0 / absent.len() as f64))).collect();
    let line = (0..25).try_fold(Vector2::zeros(), |line, _| newton_step(line, &photos))?;
    Some(ScoreCalibration { slope: line.x as f32, offset: line.y as f32, threshold })
}

/// One step of weighted logistic regression.
fn newton_step(line: Vector2<f64>, photos: &[(f32, bool, f64)]) -> Option<Vector2<f64>> {
    let (mut gradient, mut curvature) = (PRIOR * (line - Vector2::x()), PRIOR * Matrix2::identity());
    for &(score, right, weight) in photos {
        let input = Vector2::new(f64::from(score), 1.0);
        let probability = 1.0 / (1.0 + (-line.dot(&input)).exp());
        gradient += weight * (probability - f64::from(right)) * input;
        curvature += weight * probability * (1.0 - probability) * input * input.transpose();
    }
    Some(line - curvature.try_inverse()? * gradient)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn two_normal_distributions_give_their_known_log_odds() {
        // Means of 2 and -1 with a deviation of 2: the log-odds are 0.75 * (score - 0.5).
        let mut random = StdRng::seed_from_u64(0);
        let mut scores = |mean: f32, count| {
            (0..count).map(|_| mean + 2.0 * random.sample::<f32, _>(StandardNormal)).collect::<Vec<_>>()
        };
        let present: Vec<_> = scores(2.0, 5000).into_iter().map(|score| (score, true)).collect();
        let ScoreCalibration { slope, offset, threshold } = fit(&present, &scores(-1.0, 20_000)).unwrap();
        assert!((slope - 0.75).abs() < 0.04 && (offset + 0.375).abs() < 0.06, "{slope} {offset}");
        assert!((threshold - (-1.0 + 2.0 * 1.695)).abs() < 0.1, "{threshold}");
        assert_eq!(fit(&present[..5], &[0.0; 100]), None);
    }
}
