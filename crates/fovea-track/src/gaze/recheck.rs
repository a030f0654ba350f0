//! Checks now and then that a track is still the target, and that its box is of one whole thing.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Time};

use super::Direction;
use super::failures::Record;
use super::inquiry::{About, Inquiry};
use super::observation::Observation;
use super::tracks::{Known, Sighted, Track, Tracks};
use crate::detector::Glimpse;
use crate::search::{Place, Sighting, extent};
use crate::verify::Verdict;

/// Seconds from one check of a track to the next; and while it is new or in doubt.
const INTERVAL: f64 = 1.0;
const INTERVAL_IN_DOUBT: f64 = 0.2;

/// The margin down to which a track is kept. It is lower than for a lock, so that a lock does not flicker.
const HOLD: f32 = -1.0;

/// The same for the running mean of the verifier's margins, in which none counts for more than the second figure.
const HOLD_VERIFIED: (f32, f32) = (-3.0, 5.0);

/// Seconds from one of a track's verdicts to the next; and while the checks or the verdicts doubt it.
const VERDICT_INTERVAL: f64 = 10.0;
const VERDICT_INTERVAL_IN_DOUBT: f64 = 0.7;

/// The margin above which it is not in doubt.
const SURE: f32 = 1.0;

/// A track is new for so many checks.
const NEW: usize = 2;

/// While a thing is this like its first looks, its box is still good.
const UNCHANGED: f32 = 0.9;

/// A box is loose if it has under this share of the map's support for the one that is fitted now.
const LOOSE: f32 = 0.7;

/// Otherwise it is replaced only by a box of this probability, whose overlap with it is within these bounds.
const REFIT: (f32, std::ops::Range<f32>) = (0.4, 0.3..0.7);

/// A box is much larger from this many times the area.
const GROWN: f32 = 1.3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Checks {
    /// The running mean of the glimpses' margins.
    margin: f32,
    last: Time,
    count: usize,
    /// That of the verifier's, if it knows the target.
    verified: Option<f32>,
    /// When it was last asked. `None` if it is to be asked at once.
    asked: Option<Time>,
}

impl Checks {
    pub fn new(margin: f32, verified: Option<f32>, now: Time) -> Self {
        Self { margin, last: now, count: 0, verified, asked: Some(now) }
    }

    /// Of whichever decides.
    pub fn margin(self) -> f32 {
        self.verified.unwrap_or(self.margin)
    }

    pub fn reopen(&mut self) {
        self.asked = None;
    }

    /// The seconds by which the next verdict is overdue.
    fn verdict_lateness(self, now: Time) -> f64 {
        let is_sure = self.margin > HOLD && self.margin() > 0.0;
        let interval = if is_sure { VERDICT_INTERVAL } else { VERDICT_INTERVAL_IN_DOUBT };
        self.asked.map_or(f64::INFINITY, |asked| now - asked - interval)
    }

    /// The seconds by which the next is overdue.
    fn lateness(self, now: Time) -> f64 {
        now - self.last - if self.margin() > SURE && self.count >= NEW { INTERVAL } else { INTERVAL_IN_DOUBT }
    }
}

/// The index of the seen track whose checks are latest, if any are late. The `chosen` one is left alone.
fn overdue(tracks: &Tracks, chosen: Option<u32>, lateness: impl Fn(Checks) -> f64) -> Option<usize> {
    let is_open =
        |known: &Known| !known.is_lost && Some(known.id) != chosen && known.individual.sighted == Sighted::Seen;
    let open = tracks.known.iter().enumerate().filter(|(_, known)| is_open(known));
    let late = open.filter_map(|(index, known)| Some((lateness(known.checks?), index))).filter(|late| late.0 >= 0.0);
    late.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
}

/// Asks the verifier about the track that is longest overdue, if it is free.
pub(super) fn ask(tracks: &mut Tracks, chosen: Option<u32>, inquiry: &mut Inquiry, frame: &Observation) -> Result<()> {
    let (now, is_free) = (frame.sight.time, frame.judge.is_asked() && !inquiry.is_open());
    let Some(index) = overdue(tracks, chosen, |it| it.verdict_lateness(now)).filter(|_| is_free) else { return Ok(()) };
    let Known { id, individual, checks: Some(checks), has_moved, .. } = &mut tracks.known[index] else { return Ok(()) };
    let Some(bounds) = individual.bounds_in_picture(frame) else {
        return Ok(());
    };
    checks.asked = Some(now);
    let place =
        Place { at: bounds.centre(), bounds, margin: if *has_moved { checks.margin.max(0.0) } else { checks.margin } };
    inquiry.ask(About::Track(*id), place, checks.count, frame)
}

/// Takes in a verdict on a track. If that ends it, returns it as a failure.
pub(super) fn hear(
    tracks: &mut Tracks,
    id: u32,
    verdict: Verdict,
    frame: &Observation,
) -> Option<(Direction, f32, Record)> {
    let (known, (hold, most)) = (tracks.get_mut(id)?, HOLD_VERIFIED);
    let (checks, margin) = (known.checks.as_mut()?, frame.judge.margin(verdict).clamp(-most, most));
    checks.verified = checks.verified.map(|mean| (mean + margin) / 2.0);
    if !verdict.is_ignored && checks.verified.is_none_or(|mean| mean > hold) {
        return None;
    }
    let radius = known.individual.bounds(frame).map_or(0.0, |bounds| bounds.area().sqrt() / 2.0);
    let direction = known.individual.direction(frame.sight.time);
    tracks.known.retain(|known| known.id != id);
    Some((direction, radius, Record { margin, verdicts: 1 }))
}

/// Checks the track that is longest overdue with a glimpse. That drops one that is not the target, unless the verifier
/// is there to decide. Any that has gone into a zone is dropped too.
pub(super) fn recheck(tracks: &mut Tracks, chosen: Option<u32>, frame: &mut Observation) -> Result<()> {
    let (now, picture) = (frame.sight.time, frame.view.lens.size.bounds());
    let is_in_zone =
        |known: &Known| frame.place(known.individual.direction(now)).is_some_and(|at| frame.is_in_zone(at));
    tracks.known.retain(|known| known.is_lost || Some(known.id) == chosen || !is_in_zone(known));
    let Some(index) = overdue(tracks, chosen, |checks| checks.lateness(now)) else { return Ok(()) };
    let shown = tracks.report(frame);
    let Known { id, individual, checks: Some(checks), .. } = &mut tracks.known[index] else { return Ok(()) };
    let Some(bounds) = individual.bounds_in_picture(frame) else { return Ok(()) };
    let glimpse = frame.eye.glimpse(extent::fixation(bounds, picture).varied(checks.count))?;
    let margin = frame.eye.margin(Sighting::near_fixation(&glimpse, bounds.area().sqrt() / 3.0, None).log_odds);
    *checks = Checks { margin: (checks.margin + margin) / 2.0, last: now, count: checks.count + 1, ..*checks };
    let outcome = if checks.verified.is_none() && checks.margin <= HOLD {
        Outcome::Drop
    } else if margin < 0.0 || checks.count > 1 && individual.constancy() > UNCHANGED {
        Outcome::Keep
    } else {
        judge_box(*id, bounds, &glimpse, &shown, frame)?
    };
    match outcome {
        Outcome::Keep => {}
        Outcome::Refit(fitted)
            if fitted.area() > GROWN * bounds.area() && checks.count > NEW && !individual.may_be_part() => {}
        Outcome::Refit(fitted) => tracks.known[index].refit(fitted, frame)?,
        Outcome::Drop => drop(tracks.known.remove(index)),
    }
    Ok(())
}

enum Outcome {
    Keep,
    Refit(Bounds),
    Drop,
}

/// A box never moves on to another of the `shown` tracks. One that has been a mere part of an older track goes.
fn judge_box(id: u32, bounds: Bounds, glimpse: &Glimpse, shown: &[Track], frame: &mut Observation) -> Result<Outcome> {
    let fitted = extent::fit(&mut frame.eye, glimpse, extent::surest(glimpse, bounds), bounds)?;
    let (overlap, (sure, overlaps)) = (fitted.bounds.overlap(bounds), REFIT);
    let is_loose = extent::support(glimpse, bounds) < LOOSE * extent::support(glimpse, fitted.bounds);
    if overlap >= overlaps.end || !is_loose && fitted.probability <= sure {
        return Ok(Outcome::Keep);
    }
    let mut others = shown.iter().filter(|other| other.id != id && other.is_seen());
    let swallows = others.clone().any(|other| other.is_swallowed(bounds, fitted.bounds));
    Ok(match others.find(|other| other.bounds.overlap(fitted.bounds) > 0.45) {
        Some(other) if other.id < id && extent::is_part(bounds, other.bounds) => Outcome::Drop,
        None if !swallows && (is_loose || overlaps.contains(&overlap)) => Outcome::Refit(fitted.bounds),
        _ => Outcome::Keep,
    })
}
