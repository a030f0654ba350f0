//! Follows things through a clip with a fixed camera, and judges the tracks by its boxes.

mod crowd;
mod drift;

use std::sync::Arc;

use anyhow::{Context, Result};
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_net::Net;
use fovea_track::gaze::{Choice, Decision, Lens, Motion, Rig, Sight, State, Tracker};
use fovea_track::search::Policy;
use fovea_track::target::Target;
use fovea_track::teach::{self, Example, Role};
use serde::Serialize;

pub use self::crowd::CrowdScores;
use self::drift::Drift;
use crate::dataset::{Clip, Labelled};
use crate::statistics::{Mean, Rate};

/// How the tracker is told what to follow.
#[derive(Clone, Debug)]
pub enum Cue {
    Target(Target),
    /// The middle of the first box is taught, as by a tap.
    Teach,
    /// The first box is chosen, as by `--follow`.
    Follow,
}

/// Of a clip with one thing's boxes. A frame that gave the cue, or that has no box, is left out.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Scores {
    /// Frames in the tracking state with the answer inside the box. Those before the lock count as misses.
    pub tracked: Rate,
    /// Frames that say `seen`, with the answer outside the box. Here a frame with no box counts too.
    pub seen_elsewhere: Rate,
    /// Of the followed track's box with the true one: intersection over union, or 0 with no track.
    pub overlap: Mean,
    pub always_the_centre: Rate,
}

pub struct Tracking<'a> {
    pub net: &'a Arc<Net>,
    pub policy: Policy,
    pub cue: Cue,
}

impl Tracking<'_> {
    /// The tracker for a clip whose first frame shows the thing in `bounds`.
    pub fn tracker(&self, picture: &Picture, bounds: Option<Bounds>, rig: Rig) -> Result<Tracker> {
        let bounds = || bounds.context("a clip of many things needs --target");
        let target = match &self.cue {
            Cue::Target(target) => target.clone(),
            Cue::Follow => Target::none(),
            Cue::Teach => {
                let example = Example::take(self.net, picture, Some(bounds()?.centre()), None, Role::Target);
                teach::learn(self.net, "target", &[example.context("cannot teach from the first frame")?])?
            }
        };
        let mut tracker = Tracker::new(Arc::clone(self.net), target, rig, &self.policy)?;
        if let Cue::Follow = self.cue {
            tracker.choose(Choice::Box(bounds()?));
        }
        Ok(tracker)
    }

    /// With a `drift` seed, the tracker sees only a crop that wanders about the frames.
    pub fn run(&self, clip: &Clip, drift: Option<u64>, scores: &mut Scores) -> Result<()> {
        self.play(clip, drift, |decision, picture, truth| {
            let is_inside = truth.iter().any(|it| it.bounds.contains(decision.at));
            scores.seen_elsewhere.record(decision.is_seen() && !is_inside);
            let Some(Labelled { bounds, .. }) = truth.first() else { return };
            scores.tracked.record(decision.state == State::Tracking && is_inside);
            scores
                .overlap
                .record(decision.track().map_or(0.0, |track| track.bounds.overlap(bounds.within(picture))).into());
            scores.always_the_centre.record(bounds.contains(picture.centre()));
        })
    }

    /// Only those count who are at least `least_height` of the picture high.
    pub fn run_crowd(&self, clip: &Clip, least_height: f32) -> Result<CrowdScores> {
        let mut tally = crowd::Tally::default();
        self.play(clip, None, |decision, picture, truth| {
            let counted = |it: &Labelled| Labelled {
                counts: it.counts && it.bounds.height() >= least_height * picture.height(),
                ..*it
            };
            let seen = decision.tracks.iter().filter(|track| track.is_seen()).map(|track| (track.id, track.bounds));
            tally.add(&Vec::from_iter(seen), &Vec::from_iter(truth.iter().map(counted)));
            decision.followed.into_iter().for_each(|id| tally.follow(id, decision.at, truth));
        })?;
        Ok(tally.finish())
    }

    /// `judge` gets each decision with the picture's bounds, and the truth in that picture's pixels.
    fn play(
        &self,
        clip: &Clip,
        drift: Option<u64>,
        mut judge: impl FnMut(&Decision, Bounds, &[Labelled]),
    ) -> Result<()> {
        let (mut drift, mut running) = (drift.map(Drift::new), None);
        for frame in clip.frames()? {
            let (whole, time, truth) = frame?;
            let (picture, corner) = drift.as_mut().map(|drift| drift.next(&whole)).transpose()?.unzip();
            let Pixel { x, y } = corner.unwrap_or_default();
            let shifted =
                |Bounds { left, top, right, bottom }| Bounds::from([left - x, top - y, right - x, bottom - y]);
            let (first, gives_cue) = (truth.first().filter(|_| !clip.is_crowd).map(|it| it.bounds), running.is_none());
            let rig = Rig::fixed(Lens::USUAL_FOV);
            let tracker = match &mut running {
                Some(tracker) => tracker,
                None if matches!(self.cue, Cue::Follow) => {
                    running.insert(self.tracker(&whole, first.map(shifted), rig)?)
                }
                None => running.insert(self.tracker(&whole, first, rig)?),
            };
            let sight = Sight { picture: picture.unwrap_or(whole), time, head: Motion::default(), odometry: None };
            let decision = tracker.step(&sight)?;
            if !gives_cue || matches!(self.cue, Cue::Target(_)) {
                let truth: Vec<_> = truth.iter().map(|it| Labelled { bounds: shifted(it.bounds), ..*it }).collect();
                judge(&decision, sight.picture.size().bounds(), &truth);
            }
        }
        Ok(())
    }
}
