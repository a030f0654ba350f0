//! Keeps the head on one track, and still while that is.

use fovea_core::geometry::{Bounds, Pixel, Pose, Time};

use super::observation::Observation;
use super::{Aim, BearingFilter, FilterGains, Framing, Motion, Rig};

/// Seconds for which a target must stay within half of the dead band before the head rests.
const SETTLING: f64 = 0.6;

#[derive(Clone, Debug)]
pub(super) struct Pursuit {
    pub id: u32,
    /// Fixed to the base.
    filter: BearingFilter,
    /// Where the target has stayed of late, and since when.
    anchor: (Pose, Time),
    /// Where the head rests, while it does.
    resting: Option<Pose>,
}

impl Pursuit {
    /// `at` is the place to face, in the track's box.
    pub fn new(id: u32, at: Pixel, bounds: Bounds, frame: &Observation, rig: &Rig) -> Self {
        let (now, pose) = (frame.sight.time, frame.facing(at));
        let filter = BearingFilter::new(FilterGains::of(rig), Motion::resting(pose), error(frame, bounds), now);
        Self { id, filter, anchor: (pose, now), resting: None }
    }

    pub fn step(&mut self, at: Pixel, bounds: Bounds, frame: &Observation, framing: &Framing) -> Aim {
        let (now, lens) = (frame.sight.time, frame.view.lens);
        self.filter.update(frame.facing(at), error(frame, bounds).hypot(frame.shake), frame.sight.head.rate, now);
        let (aim, [across, down]) = (self.filter.aim(), lens.field());
        let band = framing.dead_band(lens.degrees(bounds.width().min(bounds.height())), across.min(down));
        let from = |pose: Pose| (aim.motion.pose - pose).magnitude();
        if from(self.anchor.0) >= band / 2.0 {
            self.anchor = (aim.motion.pose, now);
        }
        let settled = (now - self.anchor.1 >= SETTLING).then_some(aim.motion.pose);
        self.resting = match self.resting {
            Some(pose) if from(pose) >= band => {
                self.anchor = (aim.motion.pose, now);
                None
            }
            resting => resting.or(settled),
        };
        self.resting.map_or(aim, |pose| Aim::resting(pose, now))
    }
}

/// How well a box places a target, in degrees. The middle of a near, large one is vague, so it is followed gently.
fn error(frame: &Observation, bounds: Bounds) -> f64 {
    frame.view.lens.degrees(0.03 * bounds.area().sqrt() + 0.003 * frame.view.lens.size.long_side())
}
