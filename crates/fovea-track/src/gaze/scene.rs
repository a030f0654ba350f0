//! All that a tracker knows of what the camera has shown, and the order in which a frame adds to it.

use anyhow::Result;

use super::acquisition::{Acquisition, Company, Progress, SACCADE};
use super::attention::Attention;
use super::inquiry::{About, Inquiry};
use super::observation::Observation;
use super::pursuit::Pursuit;
use super::recheck::{self, recheck};
use super::scan::Scanner;
use super::tracks::{MOST_TRACKS, Sighted, Tracks};
use super::{Aim, CAMERA_AWAY, Patrol, Rig, Verifying};
use crate::search::{Policy, Tuning};

/// After a loss the head first looks where the target would be this many seconds after it was last seen.
const FOLLOW_THROUGH: f64 = 1.2;

#[derive(Default)]
pub(super) struct Scene {
    pub tracks: Tracks,
    pub acquisition: Acquisition,
    pub inquiry: Inquiry,
    pub attention: Attention,
    /// Neither, before the first frame; then one of the two.
    pub pursuit: Option<Pursuit>,
    pub scanner: Option<Scanner>,
    /// The last frame's.
    pub aim: Option<Aim>,
}

impl Scene {
    pub fn follow_tracks(&mut self, frame: &mut Observation) -> Result<()> {
        if self.aim.is_some_and(|last| frame.sight.time - last.at > CAMERA_AWAY) {
            self.tracks.known.iter_mut().for_each(|known| known.is_lost = true);
            self.acquisition.start_afresh();
        }
        // The search finds a target again, and judges it afresh. Only the matcher can find what was chosen.
        let is_wanted = |id: &u32| self.attention.is_chosen || self.tracks.get(*id).is_some_and(|known| !known.is_lost);
        let candidate = self.acquisition.candidate.as_mut().map(|candidate| &mut candidate.individual);
        self.tracks.step(self.attention.id.filter(is_wanted), candidate, frame)
    }

    /// What is ignored has changed, so no earlier verdict holds.
    pub fn reconsider(&mut self) {
        self.acquisition.start_afresh();
        self.tracks.known.iter_mut().filter_map(|known| known.checks.as_mut()).for_each(|checks| checks.reopen());
        self.inquiry.disregard();
    }

    /// Takes in the verifier's verdict, if one has come.
    pub fn hear(&mut self, frame: &Observation, tuning: &Tuning) -> Result<Verifying> {
        let Some((about, verdict)) = self.inquiry.hear(frame.eye.input.net)? else {
            return Ok(if self.inquiry.is_open() { Verifying::Awaited } else { Verifying::Nothing });
        };
        match about {
            About::Candidate(serial) => self.hear_of_candidate(serial, verdict, frame, tuning),
            About::Track(id) if Some(id) == self.chosen() => {}
            About::Track(id) => {
                if let Some((direction, radius, record)) = recheck::hear(&mut self.tracks, id, verdict, frame) {
                    self.acquisition.failures.add(direction, radius, record, frame.sight.time);
                }
            }
            About::Nothing => {}
        }
        Ok(Verifying::Heard(verdict))
    }

    fn chosen(&self) -> Option<u32> {
        self.attention.id.filter(|_| self.attention.is_chosen)
    }

    /// Checks the tracks, and looks for more.
    pub fn search(&mut self, frame: &mut Observation, policy: &Policy) -> Result<Progress> {
        let (now, chosen) = (frame.sight.time, self.chosen());
        if frame.sight.head.rate.magnitude() <= SACCADE {
            self.acquisition.watch(frame);
        }
        self.tracks.known.iter_mut().for_each(|known| known.note_movement(&self.acquisition.periphery, frame));
        recheck(&mut self.tracks, chosen, frame)?;
        recheck::ask(&mut self.tracks, chosen, &mut self.inquiry, frame)?;
        // An unsure track is there all the same, so what the search found in its place would be nothing new.
        let seen: Vec<_> =
            self.tracks.report(frame).into_iter().filter(|it| it.sighted != Sighted::Predicted).collect();
        let is_full = seen.len() >= MOST_TRACKS;
        if is_full && self.tracks.live().all(|known| known.has_moved) {
            self.acquisition.candidate = None;
            return Ok(Progress::none(frame));
        }
        let is_following = seen.iter().any(|track| Some(track.id) == self.attention.id);
        self.acquisition.pace.note(now, frame.sight.head.pose, seen.len(), is_following);
        let (boxes, has_mover) = (seen.iter().map(|it| it.bounds).collect(), self.tracks.live().any(|it| it.has_moved));
        let progress = self.acquisition.step(frame, &Company { boxes, is_full, has_mover }, policy)?;
        self.advance_candidate(&seen, frame, &policy.tuning)?;
        Ok(progress)
    }

    /// Where the head goes while no track is followed.
    pub fn scan(&mut self, frame: &Observation, progress: &Progress, rig: &Rig, patrol: Patrol) -> Aim {
        let lost = self.pursuit.take().and_then(|pursuit| self.tracks.get(pursuit.id));
        let scanner = self.scanner.get_or_insert_with(|| {
            let pose = lost.map_or(frame.sight.head.pose, |lost| frame.bearing(lost.individual.ahead(FOLLOW_THROUGH)));
            Scanner::new(rig.reach().nearest(pose), self.attention.is_chosen, frame.sight.time)
        });
        scanner.step(frame, progress, self.acquisition.candidate.is_some(), rig, patrol);
        Aim::resting(scanner.pose, frame.sight.time)
    }
}
