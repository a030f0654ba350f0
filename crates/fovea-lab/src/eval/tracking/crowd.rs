//! Scores many tracks against many things: the identity measures of Ristani et al.

use std::collections::BTreeMap;

use fovea_core::geometry::{Bounds, Pixel};
use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use serde::Serialize;

use crate::dataset::Labelled;
use crate::statistics::Rate;

/// The overlap from which a track's box is a thing's.
const HIT: f32 = 0.5;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CrowdScores {
    /// The harmonic mean of the next two.
    pub idf1: f64,
    /// With each id given to one thing for good: the share of the tracks' boxes that are right, and of the things'.
    pub id_precision: Rate,
    pub id_recall: Rate,
    /// The frames of the followed track whose answer is on the thing that its id is on most.
    pub followed_on_its_own: Rate,
}

/// For each id, its frames on each thing.
type Meetings = BTreeMap<u32, BTreeMap<i64, usize>>;

#[derive(Default)]
pub(super) struct Tally {
    hits: Meetings,
    boxes: usize,
    things: usize,
    answers: Meetings,
    followed: usize,
}

impl Tally {
    /// Takes a frame. A box that is only on a thing which does not count is left out.
    pub fn add(&mut self, tracks: &[(u32, Bounds)], truth: &[Labelled]) {
        self.things += truth.iter().filter(|thing| thing.counts).count();
        for &(id, bounds) in tracks {
            let hit = truth.iter().filter(|thing| thing.bounds.overlap(bounds) >= HIT);
            let (counted, ignored): (Vec<&Labelled>, Vec<_>) = hit.partition(|thing| thing.counts);
            self.boxes += usize::from(!counted.is_empty() || ignored.is_empty());
            counted.iter().for_each(|thing| *self.hits.entry(id).or_default().entry(thing.id).or_default() += 1);
        }
    }

    /// Takes a frame's answer.
    pub fn follow(&mut self, id: u32, at: Pixel, truth: &[Labelled]) {
        self.followed += 1;
        let under = truth.iter().filter(|thing| thing.bounds.contains(at));
        under.for_each(|thing| *self.answers.entry(id).or_default().entry(thing.id).or_default() += 1);
    }

    pub fn finish(self) -> CrowdScores {
        let mut things: Vec<_> = self.hits.values().flat_map(BTreeMap::keys).collect();
        things.sort();
        things.dedup();
        let (ids, side) = (Vec::from_iter(self.hits.values()), self.hits.len().max(things.len()).max(1));
        let frames = |(id, thing): (usize, usize)| Some(*ids.get(id)?.get(things.get(thing)?)? as i64);
        let hits = kuhn_munkres(&Matrix::from_fn(side, side, |pair| frames(pair).unwrap_or(0))).0 as usize;
        let own = self.answers.values().filter_map(|things| things.values().max()).sum();
        CrowdScores {
            idf1: 2.0 * hits as f64 / (self.boxes + self.things).max(1) as f64,
            id_precision: Rate { hits, trials: self.boxes },
            id_recall: Rate { hits, trials: self.things },
            followed_on_its_own: Rate { hits: own, trials: self.followed },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Giving id 1 to the thing that it is on most would leave id 2 with none.
    #[test]
    fn ids_are_given_to_things_so_that_the_most_frames_are_right() {
        let at = |x: f32| Bounds::from([x, 0.0, x + 10.0, 10.0]);
        let thing = |id: i64, counts| Labelled { id, bounds: at(20.0 * id as f32), counts };
        let (mut tally, truth) = (Tally::default(), [thing(0, true), thing(1, true), thing(2, false)]);
        for (frames, id, x) in [(5, 1, 1.0), (4, 1, 21.0), (3, 2, 2.0), (1, 2, 5.0), (2, 3, 40.0)] {
            for _ in 0..frames {
                tally.add(&[(id, at(x))], &truth);
                tally.follow(id, at(x).centre(), &truth);
            }
        }
        let scores = tally.finish();
        assert_eq!([scores.id_precision, scores.id_recall], [13, 30].map(|trials| Rate { hits: 7, trials }));
        assert_eq!((scores.idf1, scores.followed_on_its_own), (14.0 / 43.0, Rate { hits: 11, trials: 15 }));
        assert_eq!(Tally::default().finish().idf1, 0.0);
    }
}
