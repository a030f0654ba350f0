//! Finds a target in one picture with a few covert saccades.

use anyhow::Result;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::Retina;
use fovea_net::Net;

use super::{Belief, Eye, Located, Sighting, taught};
use crate::detector::{Input, Spot};
use crate::target::Target;

/// A check speaks for the places this near it, as a share of the picture's long side.
const CHECKED: f32 = 0.04;

/// How far above the target's threshold a place must be believed for it to be checked at once, and how far below it
/// for the last glimpse to check it all the same.
const PROMISING: f32 = 1.5;
const HOPELESS: f32 = -2.0;

/// A search of at most this many glimpses cannot spare its last for that.
const SHORT: usize = 4;

/// How far above the threshold a checked place must score to end the search.
const SURE: f32 = 2.0;

/// The net was taught no log-odds above this, so a belief that exceeds it says no more.
const SATURATION: f32 = 3.0;

/// How much a search may spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// The most glimpses. A search stops sooner once it is sure.
    pub glimpses: usize,
    /// By default, the model's widest.
    pub retina: Option<Retina>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { glimpses: 8, retina: None }
    }
}

impl Policy {
    /// The retina that searches.
    pub fn retina(&self, net: &Net) -> Retina {
        self.retina.unwrap_or(net.metadata().retinas[0])
    }
}

/// A target is found only where a glimpse was centred on it.
pub fn locate(net: &Net, picture: &Picture, target: &Target, policy: &Policy) -> Result<Located> {
    let mut eye = Eye::new(target.detector(), Input { net, picture, embedding: false }, policy);
    if eye.detector.judges_whole() {
        return taught::locate(eye, policy);
    }
    let (long_side, threshold) = (picture.size().long_side(), eye.detector.calibration().threshold);
    let mut belief = Belief::new(picture.size());
    // The places that a close-up has checked, each with its score.
    let mut checks: Vec<(Spot, f32)> = Vec::new();
    for turn in 0..policy.glimpses {
        let (best, believed) = belief.best(&[]);
        let bar = if turn + 1 == policy.glimpses && policy.glimpses > SHORT { HOPELESS } else { PROMISING };
        let is_check = believed > threshold + bar && check_of(&checks, best).is_none();
        let fixation = if is_check {
            eye.close_up(Spot { centre: best, radius: Sighting::FIRST_RADIUS * long_side })
        } else {
            belief.next_fixation(&[])
        };
        let glimpse = eye.glimpse(fixation.varied(turn))?;
        belief.merge(&glimpse.map);
        if is_check {
            let score = (believed.min(SATURATION) + glimpse.centred) / 2.0;
            if score > threshold + SURE {
                return Ok(Located::new(eye, best, score, &belief));
            }
            checks.push((Spot { centre: best, radius: CHECKED * long_side }, score));
        }
    }
    let (best, believed) = belief.best(&[]);
    let was_fixated = eye.fixations.iter().any(|fixation| fixation.at.distance(best) <= CHECKED * long_side);
    let unchecked = believed.min(if was_fixated { threshold + SURE } else { threshold });
    let (at, score) = answer((best, check_of(&checks, best).unwrap_or(unchecked)), &checks, threshold);
    Ok(Located::new(eye, at, score, &belief))
}

/// The score of the check that speaks for a place.
fn check_of(checks: &[(Spot, f32)], place: Pixel) -> Option<f32> {
    checks.iter().find(|(spot, _)| spot.contains(place)).map(|&(_, score)| score)
}

/// The place that is `believed` most, with its score, unless an earlier check found the target and did better.
fn answer(believed: (Pixel, f32), checks: &[(Spot, f32)], threshold: f32) -> (Pixel, f32) {
    let checked = checks.iter().map(|&(spot, score)| (spot.centre, score));
    checked.fold(believed, |best, next| if next.1 > best.1.max(threshold) { next } else { best })
}
