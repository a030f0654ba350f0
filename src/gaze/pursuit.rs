//! Stays on a found target with one tiny glimpse a frame.

use anyhow::Result;

use super::hunt::Candidate;
use super::tracker::Look;
use super::{Aim, Course, Direction, Motion};
use crate::geometry::{Pixel, Pose, Time};
use crate::retina::Fixation;
use crate::search::{Sighting, tune};

/// Seconds for which an unseen target is followed on its last course.
const COASTING: f64 = 0.5;

/// Seconds from one full glimpse, which checks that it is still the target, to the next.
const RECHECK: f64 = 1.0;

/// The seconds of a head's own motion by which a frame's pose may be wrong.
const POSE_DOUBT: f64 = 0.05;

#[derive(Clone, Debug)]
pub(super) struct Pursuit {
    /// Fixed to the base, for the head to follow.
    course: Course,
    /// Fixed to the scene, to place the next fixation.
    scene_course: Course,
    /// Where in the scene it was last seen, and when.
    seen: (Pose, Time),
    /// In pixels.
    radius: f32,
    /// The running mean of the full glimpses' margins, and the time of the last.
    checked: (f32, Time),
    checks: usize,
}

/// Where a pursued target is in one frame.
pub(super) struct Fix {
    pub at: Pixel,
    pub margin: f32,
}

impl Pursuit {
    pub fn new(look: &Look, candidate: &Candidate, at: Pixel) -> Self {
        let (now, error) = (look.sight.time, error(look, candidate.radius));
        let in_scene = candidate.direction.bearing();
        let bearing = look.view.direction(at).bearing_near(look.sight.head.pose);
        Self {
            course: Course::new(Motion::resting(bearing), error, now),
            scene_course: Course::new(Motion::resting(in_scene), error, now),
            seen: (in_scene, now),
            radius: candidate.radius,
            checked: (candidate.margin(), now),
            checks: 0,
        }
    }

    pub fn aim(&self) -> Aim {
        self.course.aim()
    }

    /// `None` once the target is lost.
    pub fn step(&mut self, look: &mut Look) -> Result<Option<Fix>> {
        let (now, size, (last, seen_at)) = (look.sight.time, look.view.lens.size, self.seen);
        let expected = Direction::from(last + self.scene_course.aim().motion.rate * (now - seen_at));
        let Some(at) = look.steady.pixel(expected).map(|at| size.bounds().nearest(at)) else { return Ok(None) };
        let head_in_saccade = (look.sight.head.rate - self.aim().motion.rate).magnitude();
        let Some(sighting) = self.sight(look, at, head_in_saccade < 45.0)? else {
            return Ok((now - seen_at < COASTING).then_some(Fix { at, margin: tune("HOLD", -1.0) }));
        };
        let at = size.bounds().nearest(sighting.centre);
        self.radius *= (sighting.radius / self.radius).clamp(0.7, 1.4).powf(tune("GROW", 0.4));
        let error = error(look, self.radius);
        self.seen = (look.steady.direction(at).bearing_near(last), now);
        self.scene_course.update(self.seen.0, error, now);
        let bearing = look.view.direction(at).bearing_near(look.sight.head.pose);
        self.course.update(bearing, error.hypot(look.shake).hypot(POSE_DOUBT * head_in_saccade), now);
        let (margin, _) = self.checked;
        Ok((margin > tune("KEEP", -1.5)).then_some(Fix { at, margin }))
    }

    /// Looks near `at` with the tiny retina, and with the full one if that fails or a check is due.
    fn sight(&mut self, look: &mut Look, at: Pixel, steady: bool) -> Result<Option<Sighting>> {
        let (now, long_side) = (look.sight.time, look.view.lens.size.long_side());
        let reach = (tune("PR", 2.2) * self.radius).clamp(tune("PMIN", 0.06) * long_side, 0.7 * long_side);
        let seen = |sighting: &Sighting| sighting.log_odds > tune("HOLD", -1.0);
        let quick = look
            .quick_glimpse(Fixation::new(at, reach))?
            .map(|map| Sighting::near_fixation(&map, tune("NEAR", 0.75) * reach));
        let quick = quick.filter(seen);
        let due = steady && now - self.checked.1 >= if self.checked.0 > 0.0 { RECHECK } else { RECHECK / 4.0 };
        if quick.is_some() && !due {
            return Ok(quick);
        }
        self.checks += 1;
        let at = quick.map_or(at, |sighting| sighting.centre);
        let glimpse = look
            .glimpse(Fixation::new(at, (2.0 * reach).clamp(0.15 * long_side, 0.7 * long_side)).varied(self.checks))?;
        let sighting = quick.or(Some(Sighting::near_fixation(&glimpse.map, tune("NEAR", 0.75) * reach)).filter(seen));
        if due && sighting.is_some() {
            self.checked = ((self.checked.0 + glimpse.margin()) / 2.0, now);
        }
        Ok(sighting.filter(|it| it.centre.distance(at) < 1.5 * reach))
    }
}

/// How well a sighting places a target, in degrees. The middle of a near, large one is vague, so it is followed gently.
fn error(look: &Look, radius: f32) -> f64 {
    look.view.lens.degrees(0.08 * radius + 0.003 * look.view.lens.size.long_side())
}
