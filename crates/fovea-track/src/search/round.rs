//! One round of the search on a photo, which proposes its best few places one after the other.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_net::Net;

use super::{Belief, Eye, Policy, Search};
use crate::detector::{Input, Spot};
use crate::target::Target;
use crate::verify::Judge;

/// Where the search thinks that a target may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub at: Pixel,
    /// Roughly, of the thing there.
    pub bounds: Bounds,
    /// How far the search's log-odds are above its own threshold.
    pub margin: f32,
}

/// A place, and its score.
type Answer = (Pixel, f32);

pub(super) struct Round<'a> {
    pub eye: Eye<'a>,
    pub belief: Belief,
    policy: &'a Policy,
    turn: usize,
    /// Where the search is not to check again.
    shunned: Vec<Spot>,
    checks: Vec<Answer>,
    proposed: Vec<Spot>,
}

impl<'a> Round<'a> {
    pub fn new(net: &'a Net, picture: &'a Picture, target: &'a Target, judge: &Judge, policy: &'a Policy) -> Self {
        let eye = Eye::new(target.detector(), Input { net, picture, embedding: false }, policy).judged_by(judge);
        let (belief, (shunned, checks, proposed)) = (Belief::new(picture.size(), policy.tuning), Default::default());
        Self { eye, belief, policy, turn: 0, shunned, checks, proposed }
    }

    /// The best place that it has not proposed yet. It searches on until it is sure of one, or its glimpses are spent.
    pub fn propose(&mut self) -> Result<Place> {
        let tuning = self.policy.tuning;
        let (at, score) = loop {
            // The first step never ends the search, since a proposal may be a lookalike of the next.
            let is_sure = |&(_, score): &Answer| self.turn > 1 && self.eye.margin(score) > tuning.sure;
            match self.best_check().filter(is_sure) {
                Some(sure) => break sure,
                None if self.turn >= self.policy.glimpses => break self.best(),
                None => self.step()?,
            }
        };
        let spot = Spot { centre: at, radius: tuning.distinct * self.eye.size().long_side() };
        self.checks.retain(|&(place, _)| !spot.contains(place));
        self.proposed.push(spot);
        Ok(Place { at, bounds: self.belief.patch(at), margin: self.eye.margin(score) })
    }

    fn step(&mut self) -> Result<()> {
        let (policy, shunned) = (self.policy, std::mem::take(&mut self.shunned));
        let mut search = Search { policy, belief: &mut self.belief, shunned, turn: self.turn };
        let step = search.next_step(&mut self.eye)?;
        self.checks.extend(search.take(step, &mut self.eye)?.map(|check| (check.spot.centre, check.score)));
        (self.shunned, self.turn) = (search.shunned, search.turn);
        Ok(())
    }

    fn best_check(&self) -> Option<Answer> {
        self.checks.iter().copied().reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    /// The place that is believed most, unless a check found the target elsewhere and did better.
    fn best(&self) -> Answer {
        let (Self { eye, checks, .. }, tuning) = (self, self.policy.tuning);
        let (best, believed) = self.belief.best(&self.proposed);
        if eye.detector.judges_whole() {
            return self.best_check().unwrap_or((best, f32::MIN));
        }
        let threshold = eye.calibration.threshold;
        let is_near = |place: Pixel| place.distance(best) <= tuning.checked_radius * eye.size().long_side();
        let was_fixated = eye.fixations.iter().any(|fixation| is_near(fixation.at));
        let unchecked = believed.min(if was_fixated { threshold + tuning.sure } else { threshold });
        let score = checks.iter().find(|(place, _)| is_near(*place)).map_or(unchecked, |&(_, score)| score);
        self.best_check().filter(|check| check.1 > score.max(threshold)).unwrap_or((best, score))
    }
}

/// The first `count` places that the search proposes in a photo, unjudged.
pub fn places(net: &Net, picture: &Picture, target: &Target, count: usize, policy: &Policy) -> Result<Vec<Place>> {
    let mut round = Round::new(net, picture, target, &Judge::none(target, policy), policy);
    (0..count).map(|_| round.propose()).collect()
}
