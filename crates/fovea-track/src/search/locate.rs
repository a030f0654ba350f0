//! One round of the search on a photo, and the answer that it comes to.

use anyhow::Result;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use ndarray::Array2;

use super::{Belief, Eye, Policy, Search, Tuning};
use crate::detector::Input;
use crate::target::Target;

/// A search's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    /// The best guess, found or not.
    pub at: Pixel,
    pub found: bool,
    /// That the target is at `at`.
    pub probability: f32,
    /// Ranks answers for one target: `found` is a threshold on it.
    pub score: f32,
    /// One for each glimpse, in order.
    pub fixations: Vec<Fixation>,
    /// Log-odds, as rows and columns that span the picture evenly.
    pub likelihood: Array2<f32>,
}

/// A place, and its score.
type Answer = (Pixel, f32);

/// A target is found only where a glimpse was centred on it.
pub fn locate(net: &Net, picture: &Picture, target: &Target, policy: &Policy) -> Result<Located> {
    let mut eye = Eye::new(target.detector(), Input { net, picture, embedding: false }, policy);
    let mut belief = Belief::new(picture.size(), policy.tuning);
    let mut search = Search { policy, belief: &mut belief, shunned: Vec::new(), turn: 0 };
    let (mut checks, mut sure) = (Vec::new(), None);
    while sure.is_none() && search.turn < policy.glimpses {
        let step = search.next_step(&mut eye)?;
        checks.extend(search.take(step, &mut eye)?.map(|check| (check.spot.centre, check.score)));
        // The first step never ends the search, since a proposal may be a lookalike of the next.
        sure = best_of(&checks).filter(|&(_, score)| search.turn > 1 && eye.margin(score) > policy.tuning.sure);
    }
    let (at, score) = sure.unwrap_or_else(|| answer(&eye, &belief, &checks, &policy.tuning));
    let calibration = eye.detector.calibration();
    let (found, probability) = (score > calibration.threshold, calibration.probability(score));
    Ok(Located { at, found, probability, score, fixations: eye.fixations, likelihood: belief.log_odds() })
}

fn best_of(checks: &[Answer]) -> Option<Answer> {
    checks.iter().copied().reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// The place that is believed most, unless a check found the target elsewhere and did better.
fn answer(eye: &Eye, belief: &Belief, checks: &[Answer], tuning: &Tuning) -> Answer {
    let (best, believed) = belief.best(&[]);
    if eye.detector.judges_whole() {
        return best_of(checks).unwrap_or((best, f32::MIN));
    }
    let threshold = eye.detector.calibration().threshold;
    let is_near = |place: Pixel| place.distance(best) <= tuning.checked_radius * eye.size().long_side();
    let was_fixated = eye.fixations.iter().any(|fixation| is_near(fixation.at));
    let unchecked = believed.min(if was_fixated { threshold + tuning.sure } else { threshold });
    let score = checks.iter().find(|(place, _)| is_near(*place)).map_or(unchecked, |&(_, score)| score);
    best_of(checks).filter(|check| check.1 > score.max(threshold)).unwrap_or((best, score))
}
