//! The individuals that are known, each under an id that it keeps.

mod association;
mod course;
mod expected;
mod individual;
mod known;
mod looks;

use anyhow::Result;
use fovea_core::geometry::{AngularRate, Bounds, Pixel, Pose, Time};
use serde::{Deserialize, Serialize};

use self::association::{Look, associate};
pub(super) use self::individual::Individual;
pub(super) use self::known::Known;
use self::looks::Looks;
use super::observation::Observation;

/// The most tracks at a time, and the most lost ones that are remembered.
pub const MOST_TRACKS: usize = 8;
const MOST_LOST: usize = 16;

/// Seconds for which a lost track is remembered.
const MEMORY: f64 = 30.0;

/// A new individual is an unseen track from this likeness, if it leads all others by the second figure.
const SAME: (f32, f32) = (0.75, 0.03);

/// The frames a second at which shares of a frame are given.
const FRAME_RATE: f64 = 30.0;

/// The most lookalikes that are kept beside the followed track, and the seconds for which one is kept unseen.
const MOST_LOOKALIKES: usize = 3;
const LOOKALIKE_MEMORY: f64 = 1.5;

/// One individual in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Track {
    /// From 1. It is never given to another individual, and one that is found again gets it back.
    pub id: u32,
    /// Within the picture.
    pub bounds: Bounds,
    pub sighted: Sighted,
    /// Whether it was found as the target, and not merely chosen.
    pub is_target: bool,
    /// The pose that would put the camera's axis on the middle of its box.
    pub bearing: Pose,
    pub size: AngularSize,
    /// How fast it moves through the scene, whatever the head and the base do.
    pub velocity: AngularRate,
}

/// How a track's place is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighted {
    Seen,
    /// It is hidden, so its place is predicted.
    Predicted,
    /// More than one thing could be it, so none is taken and its place is predicted.
    Unsure,
}

/// The degrees that a box spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AngularSize {
    pub width: f64,
    pub height: f64,
}

impl Track {
    /// Whether another's box would take much of this one in, by changing `from` one `to` the other.
    pub(in crate::gaze) fn is_swallowed(&self, from: Bounds, to: Bounds) -> bool {
        self.bounds.share_within(to) > self.bounds.share_within(from) + 0.25
    }

    pub fn is_seen(&self) -> bool {
        self.sighted == Sighted::Seen
    }

    /// The smallest of the tracks that are seen at a place.
    pub fn at(tracks: &[Self], place: Pixel) -> Option<&Self> {
        let under = tracks.iter().filter(|track| track.is_seen() && track.bounds.contains(place));
        under.min_by(|a, b| a.bounds.area().total_cmp(&b.bounds.area()))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tracks {
    /// Oldest first.
    pub known: Vec<Known>,
    /// Things beside the followed track that look like it. They have no ids: they only keep it off their places.
    lookalikes: Vec<Individual>,
    last_id: u32,
}

impl Tracks {
    pub fn get(&self, id: u32) -> Option<&Known> {
        self.known.iter().find(|known| known.id == id)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut Known> {
        self.known.iter_mut().find(|known| known.id == id)
    }

    /// Those that are not lost.
    pub fn live(&self) -> impl Iterator<Item = &Known> {
        self.known.iter().filter(|known| !known.is_lost)
    }

    /// Finds every live track in a frame, and the `candidate`. The `wanted` one is looked for even if it is lost.
    pub fn step(
        &mut self,
        wanted: Option<u32>,
        candidate: Option<&mut Individual>,
        frame: &mut Observation,
    ) -> Result<()> {
        let (now, mut all) = (frame.sight.time, Vec::new());
        for known in &mut self.known {
            let followed = Some(known.id) == wanted;
            let look = if known.is_lost {
                followed.then(|| known.sweep(frame))
            } else {
                Some(if followed { Look::Followed } else { Look::Near })
            };
            all.extend(look.map(|look| (&mut known.individual, look)));
        }
        all.extend(self.lookalikes.iter_mut().map(|lookalike| (lookalike, Look::Beside)));
        let lookalike = associate(&mut all, frame)?;
        // Its template is the freshest, so among the others it would take the place of the very track that it repeats.
        if let Some(candidate) = candidate {
            associate(&mut [(candidate, Look::Near)], frame)?;
        }
        self.lookalikes.retain(|it| it.unseen(now) < LOOKALIKE_MEMORY);
        let lookalike = lookalike.filter(|_| self.lookalikes.len() < MOST_LOOKALIKES);
        self.lookalikes.extend(lookalike.map(|it| Individual::with_looks(it.found.bounds, Looks::of(it), frame)));
        self.known.iter_mut().for_each(|known| known.age(frame));
        let mut surplus = (self.known.len() - self.live().count()).saturating_sub(MOST_LOST);
        self.known.retain(|known| {
            let is_dropped =
                known.is_lost && Some(known.id) != wanted && (surplus > 0 || known.individual.unseen(now) > MEMORY);
            surplus -= usize::from(is_dropped && surplus > 0);
            !is_dropped
        });
        Ok(())
    }

    /// Gives an individual an id: its old one, if it is plainly one that is unseen.
    pub fn add(&mut self, mut individual: Individual, frame: &Observation) -> &mut Known {
        let (now, bounds) = (frame.sight.time, individual.bounds(frame));
        self.lookalikes.retain(|it| it.bounds(frame).zip(bounds).is_none_or(|(a, b)| a.overlap(b) < 0.3));
        let unseen = self.known.iter().enumerate().filter(|(_, known)| known.unseen(now) > 0.0);
        let mut alike: Vec<_> = unseen.map(|(index, known)| (known.kinship(&individual, frame), index)).collect();
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        let leads = |best: f32| best > SAME.0 && alike.get(1).is_none_or(|second| best - second.0 > SAME.1);
        let Some(&(_, index)) = alike.first().filter(|best| leads(best.0)) else {
            self.last_id += 1;
            self.known.push(Known::new(self.last_id, individual));
            return self.known.last_mut().expect("one was just added");
        };
        let known = &mut self.known[index];
        individual.looks.inherit(&known.individual.looks);
        *known = Known { has_moved: known.has_moved, ..Known::new(known.id, individual) };
        known
    }

    /// If there are too many, gives up the one that has been unseen longest, or else one that has never moved, but never the `followed` one.
    pub fn make_room(&mut self, followed: Option<u32>, now: Time) {
        let is_full = self.live().count() > MOST_TRACKS;
        let others = self.known.iter_mut().filter(|known| is_full && !known.is_lost && Some(known.id) != followed);
        if let Some(known) =
            others.max_by(|a, b| a.unseen(now).total_cmp(&b.unseen(now)).then(b.has_moved.cmp(&a.has_moved)))
        {
            (known.is_lost, known.individual.sighted) = (true, Sighted::Predicted);
        }
    }

    /// Those that are not lost, and are in the picture.
    pub fn report(&self, frame: &Observation) -> Vec<Track> {
        self.live().filter_map(|known| known.report(frame)).collect()
    }
}

/// The share that `seconds` get, if a frame gets `share`.
fn share_of(share: f32, seconds: f64) -> f32 {
    1.0 - (1.0 - share).powf((seconds * FRAME_RATE).clamp(0.0, 4.0) as f32)
}
