//! The answer for a photo: the best of the places that the search proposes and the verifier judges.

use anyhow::{Context, Result};
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use ndarray::Array2;

use super::Policy;
use super::round::Round;
use crate::target::Target;
use crate::verify::Judge;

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

/// A built-in target is found only where the verifier has seen it, and any other where a glimpse was centred on it.
pub fn locate(net: &Net, picture: &Picture, target: &Target, policy: &Policy) -> Result<Located> {
    locate_by(&Judge::new(net, target, policy)?, net, picture, target, policy)
}

/// What the search alone makes of a photo, to measure and calibrate its net.
pub fn locate_unverified(net: &Net, picture: &Picture, target: &Target, policy: &Policy) -> Result<Located> {
    locate_by(&Judge::none(target, policy), net, picture, target, policy)
}

fn locate_by(judge: &Judge, net: &Net, picture: &Picture, target: &Target, policy: &Policy) -> Result<Located> {
    let (mut round, tuning) = (Round::new(net, picture, target, judge, policy), policy.tuning);
    let mut best: Option<(Pixel, f32)> = None;
    for _ in 0..if judge.is_asked() { tuning.places } else { 1 } {
        let place = round.propose()?;
        if !judge.is_worthwhile(place.margin) {
            best.get_or_insert((place.at, judge.unjudged(place.margin).min(judge.calibration.threshold)));
            break;
        }
        let verdict = judge.verdict(net, picture, place)?;
        let margin = judge.margin(verdict);
        let score = if verdict.is_ignored { judge.calibration.threshold + margin } else { verdict.score };
        best = best.filter(|best| best.1 >= score).or(Some((place.at, score)));
        if margin > if judge.is_verifying() { tuning.sure } else { 0.0 } {
            break;
        }
    }
    let (at, score) = best.context("a search needs at least one place")?;
    let (found, probability) = (score > judge.calibration.threshold, judge.calibration.probability(score));
    Ok(Located { at, found, probability, score, fixations: round.eye.fixations, likelihood: round.belief.log_odds() })
}
