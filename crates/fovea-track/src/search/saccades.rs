//! The search policy, for every kind of target, in photos and in video: what each covert saccade is spent on.

use anyhow::Result;
use fovea_core::retina::Fixation;

use super::{Belief, Eye, Policy, Sighting};
use crate::detector::{Glimpse, Spot};

/// Of every eight turns, these check the detector's own proposals, if it makes any.
const PROPOSAL_TURNS: [bool; 8] = [true, true, false, false, false, false, true, false];

/// A round of at most this many glimpses cannot spare its last for a place that is not promising.
const SHORT_ROUND: usize = 4;

/// A search of one picture, which may go on from where that of an earlier frame stopped.
pub(crate) struct Search<'a> {
    pub policy: &'a Policy,
    pub belief: &'a mut Belief,
    /// Where not to look again.
    pub shunned: Vec<Spot>,
    /// The steps taken so far, in earlier frames too.
    pub turn: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// A wide glimpse at a likely or poorly seen place.
    Explore(Fixation),
    /// A close-up of a place, with the log-odds that the belief gave it, if the belief chose it.
    Check(Spot, Option<f32>),
}

/// What a close-up made of a place.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    /// Where it was centred, and how large the thing there is.
    pub spot: Spot,
    /// The log-odds that this is the target.
    pub score: f32,
    pub glimpse: Glimpse,
}

impl Search<'_> {
    pub fn next_step(&self, eye: &mut Eye) -> Result<Step> {
        self.step_above(self.policy.tuning.promising, eye)
    }

    /// A check for a glimpse that would otherwise go unused, so that a less promising place is worth it.
    pub fn spare_check(&self, eye: &mut Eye) -> Result<Option<Step>> {
        Ok(Some(self.step_above(self.policy.tuning.spare, eye)?).filter(|step| matches!(step, Step::Check(..))))
    }

    /// A place is checked if its margin is above the `bar`.
    fn step_above(&self, bar: f32, eye: &mut Eye) -> Result<Step> {
        let Policy { glimpses, tuning, .. } = *self.policy;
        let turn = self.turn % glimpses.max(1);
        if PROPOSAL_TURNS[turn % PROPOSAL_TURNS.len()]
            && let Some(spot) = eye.best_proposal(&self.shunned)?
        {
            return Ok(Step::Check(spot, None));
        }
        let bar = if turn + 1 == glimpses && glimpses > SHORT_ROUND { tuning.hopeless } else { bar };
        let (centre, believed) = self.belief.best(&self.shunned);
        Ok(if self.belief.has_overview() && eye.margin(believed) > bar {
            Step::Check(Spot { centre, radius: tuning.first_radius * eye.size().long_side() }, Some(believed))
        } else {
            Step::Explore(self.belief.next_fixation(&self.shunned))
        })
    }

    pub fn take(&mut self, step: Step, eye: &mut Eye) -> Result<Option<Check>> {
        let check = match step {
            Step::Explore(fixation) => {
                self.belief.merge(&eye.glimpse(fixation.varied(self.turn))?.map);
                None
            }
            Step::Check(spot, believed) => Some(self.check(spot, believed, eye)?),
        };
        self.turn += 1;
        Ok(check)
    }

    fn check(&mut self, mut spot: Spot, believed: Option<f32>, eye: &mut Eye) -> Result<Check> {
        let (tuning, size, is_whole) = (self.policy.tuning, eye.size(), eye.detector.judges_whole());
        let least = tuning.checked_radius * size.long_side();
        if is_whole {
            self.shunned.push(Spot { radius: spot.radius.max(least), ..spot });
            let sizing = Sighting::near_fixation(&eye.tiny_glimpse(eye.close_up(spot))?, spot.radius, None);
            spot = Spot { centre: size.bounds().nearest(sizing.centre), radius: sizing.radius };
        }
        let glimpse = eye.examine(eye.close_up(spot).varied(self.turn))?;
        self.belief.merge(&glimpse.map);
        self.shunned.push(Spot { radius: spot.radius.max(least), ..spot });
        let score = match believed.filter(|_| !is_whole) {
            Some(believed) => (believed.min(tuning.saturation) + glimpse.centred) / 2.0,
            None => glimpse.centred,
        };
        Ok(Check { spot, score, glimpse })
    }
}
