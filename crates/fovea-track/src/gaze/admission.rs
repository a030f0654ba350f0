//! Takes a candidate the rest of the way to a track: measures its box, and hears the verifier on it.

use anyhow::Result;
use fovea_core::geometry::Bounds;

use super::candidate::Standing;
use super::inquiry::About;
use super::observation::Observation;
use super::recheck::Checks;
use super::scene::Scene;
use super::tracks::Track;
use crate::search::{Tuning, extent};
use crate::verify::Verdict;

impl Scene {
    /// Does what the candidate is ready for, if there is one. `seen` are the tracks.
    pub(super) fn advance_candidate(&mut self, seen: &[Track], frame: &mut Observation, tuning: &Tuning) -> Result<()> {
        let now = frame.sight.time;
        let Some((place, candidate)) = self.acquisition.candidate.as_ref().and_then(|it| Some((it.place(frame)?, it)))
        else {
            return Ok(());
        };
        if !candidate.is_measured {
            let is_ready = match candidate.needs_glimpses(frame) {
                true => candidate.by_glimpses(now, tuning) == Standing::Confirmed,
                // The frame that proposed it has had its share of glimpses.
                false => now > candidate.first_seen,
            };
            if !is_ready {
                return Ok(());
            }
            let bounds = if candidate.is_faint() {
                place.bounds
            } else {
                extent::measure(&mut frame.eye, place.at, place.bounds)?.bounds
            };
            if frame.is_in_zone(bounds.centre()) || self.absorbs(bounds, seen, frame)? {
                self.acquisition.dismiss(None, now);
                return Ok(());
            }
            self.acquisition.candidate.iter_mut().try_for_each(|candidate| candidate.refit(bounds, frame))?;
        }
        match self.acquisition.candidate.as_ref().and_then(|it| Some((it.place(frame)?, it))) {
            Some(_) if !frame.judge.is_asked() => self.admit(frame),
            Some((place, candidate)) if !self.inquiry.is_open() => {
                self.inquiry.ask(About::Candidate(candidate.serial), place, candidate.record.verdicts, frame)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether a box is of a thing that has a track already. That track may then get the box.
    fn absorbs(&mut self, bounds: Bounds, seen: &[Track], frame: &mut Observation) -> Result<bool> {
        if seen.iter().any(|track| extent::is_same_thing(track.bounds, bounds)) {
            return Ok(true);
        }
        // A track that came in at the picture's edge, or from behind something, may have only a part of its thing.
        let is_part = |track: &&Track| {
            let is_wide = 2.0 * track.bounds.width() > bounds.width();
            track.is_target && track.is_seen() && is_wide && extent::is_part(track.bounds, bounds)
        };
        // A box with a thing of its own height inside is of a group.
        let is_member = |it: &Track| extent::is_part(it.bounds, bounds) && it.bounds.height() > 0.6 * bounds.height();
        let Some(part) = seen.iter().find(is_part) else { return Ok(seen.iter().any(is_member)) };
        let is_crowded = seen.iter().any(|other| other.id != part.id && other.is_swallowed(part.bounds, bounds));
        if let Some(known) = self.tracks.get_mut(part.id).filter(|it| !is_crowded && it.individual.may_be_part()) {
            known.refit(bounds, frame)?;
        }
        Ok(true)
    }

    /// Takes in a verdict on the candidate that had this serial number.
    pub(super) fn hear_of_candidate(&mut self, serial: u64, verdict: Verdict, frame: &Observation, tuning: &Tuning) {
        let Some(candidate) = self.acquisition.candidate.as_mut().filter(|it| it.serial == serial) else { return };
        candidate.record.add(frame.judge.margin(verdict).clamp(-tuning.decisive, tuning.decisive));
        candidate.heard += 1;
        let standing = match (verdict.is_ignored, frame.judge.is_verifying()) {
            (true, _) => Standing::Rejected,
            (false, true) => candidate.by_verdicts(tuning),
            (false, false) => Standing::Confirmed,
        };
        let doubt = (standing == Standing::Doubtful).then_some(candidate.record.margin);
        match standing {
            Standing::Confirmed => self.admit(frame),
            Standing::Open => {}
            Standing::Doubtful | Standing::Rejected => self.acquisition.dismiss(doubt, frame.sight.time),
        }
    }

    fn admit(&mut self, frame: &Observation) {
        let (now, Some(candidate)) = (frame.sight.time, self.acquisition.candidate.take()) else { return };
        let verified = frame.judge.is_verifying().then_some(candidate.record.margin);
        let (checks, has_travelled) = (Checks::new(candidate.margin(), verified, now), candidate.has_travelled());
        let known = self.tracks.add(candidate.individual, frame);
        (known.checks, known.is_person) = (Some(checks), frame.eye.detector.is_person());
        known.has_moved |= has_travelled;
        self.tracks.make_room(self.attention.id, now);
        self.acquisition.pace.found();
    }
}
