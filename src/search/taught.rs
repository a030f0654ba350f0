//! Finds a taught target in one picture.
//!
//! Its colours and its map point at many things, and only a glimpse that is centred on a thing and fitted to its size
//! can tell whether it is the target. So those propose places, and such glimpses alone decide.

use anyhow::Result;

use super::{Belief, Cue, Glimpse, Located, Policy, Sighting, Spot, close_up};
use crate::geometry::Pixel;
use crate::net::template::{Patch, Template};
use crate::retina::Fixation;

/// The verdict that ends the search. The first check never does, since it may have met a lookalike.
const SURE: f32 = 2.0;

/// A check speaks for the places at least this near it, as a share of the picture's long side.
const CHECKED: f32 = 0.05;

/// What each glimpse is spent on, round and round.
const PLAN: [Step; 8] = {
    use Step::*;
    [CheckColours, CheckColours, Explore, CheckBelief, Explore, Explore, CheckColours, CheckBelief]
};

#[derive(Clone, Copy)]
enum Step {
    /// Judges the unchecked patch whose colours are most like the target's.
    CheckColours,
    /// Judges the unchecked place that is believed most.
    CheckBelief,
    Explore,
}

pub(super) fn locate(cue: Cue, template: &Template, policy: &Policy) -> Result<Located> {
    let (size, patches) = (cue.picture.size(), template.patches(cue.picture)?);
    let mut search = Search { cue, policy, belief: Belief::new(size), checked: Vec::new(), fixations: Vec::new() };
    let mut answer = (size.centre(), f32::MIN);
    for (turn, step) in PLAN.into_iter().cycle().take(policy.glimpses).enumerate() {
        let believed = || Spot {
            centre: search.belief.best(&search.checked).0,
            radius: Sighting::FIRST_RADIUS * size.long_side(),
        };
        let spot = match step {
            Step::CheckColours => best_patch(&patches, &search.checked).unwrap_or_else(believed),
            Step::CheckBelief => believed(),
            Step::Explore => {
                search.explore()?;
                continue;
            }
        };
        let (at, verdict) = search.check(spot)?;
        if verdict > answer.1 {
            answer = (at, verdict);
        }
        if answer.1 > SURE && turn > 0 {
            break;
        }
    }
    Ok(Located::new(cue.target, answer.0, answer.1, search.fixations, search.belief.log_odds()))
}

/// The patch with the best score outside the `shunned` spots.
pub(crate) fn best_patch(patches: &[Patch], shunned: &[Spot]) -> Option<Spot> {
    let open = patches.iter().filter(|patch| !shunned.iter().any(|spot| spot.contains(patch.centre)));
    open.max_by(|a, b| a.score.total_cmp(&b.score)).map(|&Patch { centre, radius, .. }| Spot { centre, radius })
}

struct Search<'a> {
    cue: Cue<'a>,
    policy: &'a Policy,
    belief: Belief,
    checked: Vec<Spot>,
    fixations: Vec<Fixation>,
}

impl Search<'_> {
    fn explore(&mut self) -> Result<()> {
        let fixation = self.belief.next_fixation(&self.checked).varied(self.fixations.len());
        self.cue.glimpse(self.policy.retina(self.cue.net), fixation).map(|glimpse| self.record(&glimpse))
    }

    fn record(&mut self, glimpse: &Glimpse) {
        self.belief.merge(&glimpse.map);
        self.fixations.push(glimpse.map.fixation);
    }

    /// Sizes up the thing in `spot` with the smallest retina, then judges it. Gives its middle and the verdict.
    fn check(&mut self, spot: Spot) -> Result<(Pixel, f32)> {
        let (size, target) = (self.cue.picture.size(), self.cue.target);
        let fitted = |Spot { centre, radius }| Fixation::new(centre, close_up(target, radius, size));
        let sizing = self.cue.glimpse(self.cue.net.metadata().smallest_retina(), fitted(spot))?;
        self.fixations.push(sizing.map.fixation);
        let Sighting { centre, radius, .. } = Sighting::near_fixation(&sizing, spot.radius, None);
        let thing = Spot { centre: size.bounds().nearest(centre), radius };
        self.checked
            .extend([spot, thing].map(|spot| Spot { radius: spot.radius.max(CHECKED * size.long_side()), ..spot }));
        let glimpse = self.cue.examine(self.policy.retina(self.cue.net), fitted(thing).varied(self.fixations.len()))?;
        self.record(&glimpse);
        Ok((thing.centre, glimpse.centred))
    }
}
