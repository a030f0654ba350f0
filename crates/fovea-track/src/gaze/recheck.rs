//! Checks now and then that a track is still the target, and that its box is of one whole thing.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Time};

use super::observation::Observation;
use super::tracks::{Known, Sighted, Track, Tracks};
use crate::detector::Glimpse;
use crate::search::{Sighting, extent};

/// Seconds from one check of a track to the next; and while it is new or in doubt.
const INTERVAL: f64 = 1.0;
const INTERVAL_IN_DOUBT: f64 = 0.2;

/// The margin down to which a track is kept. It is lower than for a lock, so that a lock does not flicker.
const HOLD: f32 = -1.0;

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
    /// The running mean of their margins.
    pub margin: f32,
    last: Time,
    count: usize,
}

impl Checks {
    pub fn new(margin: f32, now: Time) -> Self {
        Self { margin, last: now, count: 0 }
    }

    /// The seconds by which the next is overdue.
    fn lateness(self, now: Time) -> f64 {
        now - self.last - if self.margin > SURE && self.count >= NEW { INTERVAL } else { INTERVAL_IN_DOUBT }
    }
}

/// Checks the track that is longest overdue, and drops it if it is not the target. The `chosen` one is left alone.
pub(super) fn recheck(tracks: &mut Tracks, chosen: Option<u32>, frame: &mut Observation) -> Result<()> {
    let (now, picture) = (frame.sight.time, frame.view.lens.size.bounds());
    let shown = tracks.report(frame);
    let is_open =
        |known: &Known| !known.is_lost && Some(known.id) != chosen && known.individual.sighted == Sighted::Seen;
    let open = tracks.known.iter().enumerate().filter(|(_, known)| is_open(known));
    let late =
        open.filter_map(|(index, known)| Some((known.checks?.lateness(now), index))).filter(|late| late.0 >= 0.0);
    let Some((_, index)) = late.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(()) };
    let Known { id, individual, checks: Some(checks), .. } = &mut tracks.known[index] else { return Ok(()) };
    let Some(bounds) = individual.bounds(frame).map(|bounds| bounds.within(picture)) else { return Ok(()) };
    let glimpse = frame.eye.glimpse(extent::fixation(bounds, picture).varied(checks.count))?;
    let margin = frame.eye.margin(Sighting::near_fixation(&glimpse, bounds.area().sqrt() / 3.0, None).log_odds);
    *checks = Checks { margin: (checks.margin + margin) / 2.0, last: now, count: checks.count + 1 };
    let verdict = if checks.margin <= HOLD {
        Verdict::Drop
    } else if margin < 0.0 || checks.count > 1 && individual.constancy() > UNCHANGED {
        Verdict::Keep
    } else {
        judge_box(*id, bounds, &glimpse, &shown, frame)?
    };
    match verdict {
        Verdict::Keep => {}
        Verdict::Refit(fitted)
            if fitted.area() > GROWN * bounds.area() && checks.count > NEW && !individual.may_be_part() => {}
        Verdict::Refit(fitted) => individual.refit(fitted, frame)?,
        Verdict::Drop => drop(tracks.known.remove(index)),
    }
    Ok(())
}

enum Verdict {
    Keep,
    Refit(Bounds),
    Drop,
}

/// A box never moves on to another of the `shown` tracks. One that has been a mere part of an older track goes.
fn judge_box(id: u32, bounds: Bounds, glimpse: &Glimpse, shown: &[Track], frame: &mut Observation) -> Result<Verdict> {
    let fitted = extent::fit(&mut frame.eye, glimpse, extent::surest(glimpse, bounds), bounds)?;
    let (overlap, (sure, overlaps)) = (fitted.bounds.overlap(bounds), REFIT);
    let is_loose = extent::support(glimpse, bounds) < LOOSE * extent::support(glimpse, fitted.bounds);
    if overlap >= overlaps.end || !is_loose && fitted.probability <= sure {
        return Ok(Verdict::Keep);
    }
    let mut others = shown.iter().filter(|other| other.id != id && other.is_seen());
    let swallows = others.clone().any(|other| other.is_swallowed(bounds, fitted.bounds));
    Ok(match others.find(|other| other.bounds.overlap(fitted.bounds) > 0.45) {
        Some(other) if other.id < id && extent::is_part(bounds, other.bounds) => Verdict::Drop,
        None if !swallows && (is_loose || overlaps.contains(&overlap)) => Verdict::Refit(fitted.bounds),
        _ => Verdict::Keep,
    })
}
