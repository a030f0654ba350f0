//! Stays on a found target with one tiny glimpse a frame.

use anyhow::Result;
use fovea_core::geometry::{Pixel, Pose, Time};
use fovea_core::retina::Fixation;

use super::candidate::Candidate;
use super::observation::{Estimate, Observation};
use super::{Aim, BearingFilter, CAMERA_AWAY, Direction, FilterGains, Motion, Rig};
use crate::detector::Appearance;
use crate::search::Sighting;

/// Seconds for which an unseen target is followed on its last course.
const COASTING: f64 = 0.5;

/// Seconds from one full glimpse, which checks that it is still the target, to the next; and while that is in doubt.
const RECHECK: f64 = 1.0;
const RECHECK_IN_DOUBT: f64 = 0.2;

/// The margin down to which a target is still seen. It is lower than for a lock, so that a lock does not flicker.
const HOLD: f32 = -1.0;

/// The margin of its checks above which a target is not in doubt.
const SURE: f32 = 1.0;

/// A glimpse's radius in the target's own radii, and its bounds as shares of the picture's long side.
const REACH: f32 = 3.0;
const REACH_BOUNDS: (f32, f32) = (0.1, 0.7);

/// The share of each frame in the target's size: little, so that a neighbour who passes close does not swell it.
const GROWTH: f32 = 0.3;

/// The share of each frame in the target's appearance, which changes as it turns and as the light does.
const ADAPTATION: f32 = 0.05;

#[derive(Clone, Debug)]
pub(super) struct Pursuit {
    /// Fixed to the base, for the head to follow.
    filter: BearingFilter,
    /// Fixed to the scene, to place the next fixation.
    scene_filter: BearingFilter,
    /// Where in the scene it was last seen, and when.
    seen: (Pose, Time),
    /// In pixels.
    radius: f32,
    /// The running mean of the full glimpses' margins, and the time of the last.
    checked: (f32, Time),
    checks: usize,
    /// Whether the last frame missed it.
    missed: bool,
    appearance: Option<Appearance>,
}

impl Pursuit {
    pub fn new(frame: &Observation, candidate: Candidate, rig: &Rig) -> Self {
        let (now, error, in_scene) = (frame.sight.time, error(frame, candidate.radius), candidate.direction.bearing());
        Self {
            filter: BearingFilter::new(
                FilterGains::of(rig),
                Motion::resting(frame.bearing(candidate.direction)),
                error,
                now,
            ),
            scene_filter: BearingFilter::new(FilterGains::AGILE, Motion::resting(in_scene), error, now),
            seen: (in_scene, now),
            radius: candidate.radius.max(1.0),
            checked: (candidate.margin(), now),
            checks: 0,
            missed: false,
            appearance: candidate.appearance,
        }
    }

    pub fn aim(&self) -> Aim {
        self.filter.aim()
    }

    /// `None` once the target is lost.
    pub fn step(&mut self, frame: &mut Observation) -> Result<Option<Estimate>> {
        let (now, bounds, (last, seen_at)) = (frame.sight.time, frame.view.lens.size.bounds(), self.seen);
        if now - seen_at > CAMERA_AWAY {
            return Ok(None);
        }
        let expected = Direction::from(last + self.scene_filter.aim().motion.rate.over(now - seen_at));
        let Some(at) = frame.steady.pixel(expected).map(|at| bounds.nearest(at)) else { return Ok(None) };
        let Some(sighting) = self.sight(frame, at)? else {
            // On a slow board one frame outlasts the coasting, but one miss is never a loss.
            let is_first_miss = !std::mem::replace(&mut self.missed, true);
            return Ok((is_first_miss || now - seen_at < COASTING).then_some(Estimate { at, margin: HOLD }));
        };
        self.missed = false;
        let at = bounds.nearest(sighting.centre);
        self.radius *= (sighting.radius / self.radius).clamp(0.7, 1.4).powf(GROWTH);
        let (direction, error) = (frame.steady.direction(at), error(frame, self.radius));
        self.seen = (direction.bearing_near(last), now);
        self.scene_filter.update(self.seen.0, error, self.scene_filter.aim().motion.rate, now);
        self.filter.update(frame.bearing(direction), error.hypot(frame.shake), frame.sight.head.rate, now);
        Ok((self.checked.0 > HOLD).then_some(Estimate { at, margin: frame.eye.margin(sighting.log_odds) }))
    }

    /// Looks at `at` with the tiny retina, and with the full one if that fails or a check is due.
    fn sight(&mut self, frame: &mut Observation, at: Pixel) -> Result<Option<Sighting>> {
        let (now, long_side) = (frame.sight.time, frame.view.lens.size.long_side());
        let reach = (REACH * self.radius).clamp(REACH_BOUNDS.0 * long_side, REACH_BOUNDS.1 * long_side);
        let followed = self.follow(frame, Fixation::new(at, reach))?;
        let (belief, checked_at) = self.checked;
        if followed.is_some() && now - checked_at < if belief > SURE { RECHECK } else { RECHECK_IN_DOUBT } {
            return Ok(followed);
        }
        self.checks += 1;
        let around = Fixation::new(at, (2.0 * reach).min(REACH_BOUNDS.1 * long_side)).varied(self.checks);
        let full = Sighting::near_fixation(&frame.eye.glimpse(around)?, self.radius, self.appearance.as_ref());
        let margin = frame.eye.margin(full.log_odds);
        if followed.is_some() {
            self.checked = ((belief + margin) / 2.0, now);
        }
        Ok(followed.or((margin > HOLD && full.centre.distance(at) < reach).then_some(full)))
    }

    fn follow(&mut self, frame: &mut Observation, fixation: Fixation) -> Result<Option<Sighting>> {
        let Some(appearance) = &mut self.appearance else { return Ok(None) };
        let glimpse = frame.eye.follow(appearance, fixation)?;
        let sighting = Sighting::near_fixation(&glimpse, self.radius, Some(appearance));
        let is_centred = frame.eye.margin(glimpse.centred) > 0.0;
        if let Some(latest) = Appearance::at_fixation(&glimpse).filter(|_| is_centred) {
            appearance.blend(&latest, ADAPTATION);
        }
        Ok((frame.eye.margin(sighting.log_odds) > HOLD).then_some(sighting))
    }
}

/// How well a sighting places a target, in degrees. The middle of a near, large one is vague, so it is followed gently.
fn error(frame: &Observation, radius: f32) -> f64 {
    frame.view.lens.degrees(0.08 * radius + 0.003 * frame.view.lens.size.long_side())
}
