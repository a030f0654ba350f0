//! Finds a taught target in one picture.
//!
//! Its colours and its map point at many things, and only a glimpse that is centred on a thing and fitted to its size
//! can tell whether it is the target. So those propose places, and such glimpses alone decide.

use anyhow::Result;
use fovea_core::geometry::Pixel;

use super::{Belief, Eye, Located, Policy, Sighting};
use crate::detector::Spot;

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

pub(super) fn locate(eye: Eye, policy: &Policy) -> Result<Located> {
    let size = eye.size();
    let mut search = Search { eye, belief: Belief::new(size), checked: Vec::new() };
    let mut answer = (size.centre(), f32::MIN);
    for (turn, step) in PLAN.into_iter().cycle().take(policy.glimpses).enumerate() {
        let believed = || Spot {
            centre: search.belief.best(&search.checked).0,
            radius: Sighting::FIRST_RADIUS * size.long_side(),
        };
        let spot = match step {
            Step::CheckColours => search.eye.best_proposal(&search.checked)?.unwrap_or_else(believed),
            Step::CheckBelief => believed(),
            Step::Explore => {
                let fixation = search.belief.next_fixation(&search.checked).varied(search.eye.fixations.len());
                search.belief.merge(&search.eye.glimpse(fixation)?.map);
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
    Ok(Located::new(search.eye, answer.0, answer.1, &search.belief))
}

struct Search<'a> {
    eye: Eye<'a>,
    belief: Belief,
    checked: Vec<Spot>,
}

impl Search<'_> {
    /// Sizes up the thing in `spot` with the smallest retina, then judges it. Gives its middle and the verdict.
    fn check(&mut self, spot: Spot) -> Result<(Pixel, f32)> {
        let (size, eye) = (self.eye.size(), &mut self.eye);
        let sizing = eye.tiny_glimpse(eye.close_up(spot))?;
        let Sighting { centre, radius, .. } = Sighting::near_fixation(&sizing, spot.radius, None);
        let thing = Spot { centre: size.bounds().nearest(centre), radius };
        self.checked
            .extend([spot, thing].map(|spot| Spot { radius: spot.radius.max(CHECKED * size.long_side()), ..spot }));
        let glimpse = eye.examine(eye.close_up(thing).varied(eye.fixations.len()))?;
        self.belief.merge(&glimpse.map);
        Ok((thing.centre, glimpse.centred))
    }
}
