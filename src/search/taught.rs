//! Finds a taught target in one picture.
//!
//! Its map lights up on anything of its kind and colour, and only a glimpse that is centred on a thing and fitted to its
//! size can tell whether it is the target. So the map proposes places, and those glimpses alone decide.

use anyhow::Result;

use super::{Belief, Cue, Located, Policy, Sighting, Spot, close_up};
use crate::geometry::Pixel;
use crate::retina::Fixation;

/// The share of the glimpses that check places, the likeliest first, whatever is believed of them.
const CHECKING: f32 = 0.4;

/// The belief at which a place is checked at once, and the verdict that ends the search.
const PROMISING: f32 = 3.0;
const SURE: f32 = 2.0;

/// A check speaks for the places at least this near it, as a share of the picture's long side.
const CHECKED: f32 = 0.05;

pub(super) fn locate(cue: Cue, policy: &Policy) -> Result<Located> {
    let mut search =
        Search { cue, policy, belief: Belief::new(cue.picture.size()), checked: Vec::new(), fixations: Vec::new() };
    let exploring = policy.glimpses - (CHECKING * policy.glimpses as f32) as usize;
    let mut answer: Option<(Pixel, f32)> = None;
    for turn in 0..policy.glimpses {
        let (best, believed) = search.belief.best(&search.checked);
        if turn < exploring && believed < PROMISING {
            search.glimpse(search.belief.next_fixation(&search.checked))?;
            continue;
        }
        let (at, verdict) = search.check(best)?;
        answer = answer.filter(|&(_, score)| score > verdict).or(Some((at, verdict)));
        if verdict > SURE {
            break;
        }
    }
    let (best, believed) = search.belief.best(&[]);
    let (at, score) = answer.unwrap_or((best, believed.min(cue.target.calibration.threshold)));
    Ok(Located::new(cue.target, at, score, search.fixations, search.belief.log_odds()))
}

struct Search<'a> {
    cue: Cue<'a>,
    policy: &'a Policy,
    belief: Belief,
    checked: Vec<Spot>,
    fixations: Vec<Fixation>,
}

impl Search<'_> {
    /// Takes a full glimpse into the belief, and gives its verdict.
    fn glimpse(&mut self, fixation: Fixation) -> Result<f32> {
        let glimpse = self.cue.glimpse(self.policy.retina(self.cue.net), fixation.varied(self.fixations.len()))?;
        self.belief.merge(&glimpse.map);
        self.fixations.push(glimpse.map.fixation);
        Ok(glimpse.centred)
    }

    /// Sizes up the thing at `place` with the smallest retina, then judges it. Gives its middle and the verdict.
    fn check(&mut self, place: Pixel) -> Result<(Pixel, f32)> {
        let (size, retinas) = (self.cue.picture.size(), &self.cue.net.metadata().retinas);
        let fitted = |at, radius: f32| Fixation::new(at, close_up(self.cue.target, radius) * size.long_side());
        let sizing = self.cue.glimpse(retinas[retinas.len() - 1], fitted(place, Sighting::FIRST_RADIUS))?;
        self.fixations.push(sizing.map.fixation);
        let Sighting { centre, radius, .. } =
            Sighting::near_fixation(&sizing, Sighting::FIRST_RADIUS * size.long_side(), None);
        let (centre, least) = (size.bounds().nearest(centre), CHECKED * size.long_side());
        self.checked.extend([Spot { centre: place, radius: least }, Spot { centre, radius: radius.max(least) }]);
        Ok((centre, self.glimpse(fitted(centre, radius / size.long_side()))?))
    }
}
