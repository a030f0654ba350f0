//! Holds the head while the picture does not follow it: a frozen stream, a jammed head, or a camera that is not on it.
//!
//! Only a move of the head can show this, so a still scene never does. While it is held, the head makes small probing
//! moves, and it is let go as soon as the picture moves again or can no longer be judged.

use std::sync::Arc;

use fovea_core::geometry::{AngularRate, Pose, Time};

use super::base::{BaseMotion, Turn};
use super::flow::Thumbnail;
use super::{Aim, Decision, Rig, Sight, State};

/// What counts as a picture that stood still while the head moved.
struct Criterion {
    /// Degrees that the head must have moved, beyond `ignored_rate` degrees a second.
    travel: f64,
    ignored_rate: f64,
    /// The picture may have moved this many degrees, and this share of the head's travel.
    tolerance: (f64, f64),
    /// Whether a target will do for detail. The scene's shift may be that of a caption, or of the lens's shading.
    trusts_target: bool,
}

/// A brisk move, even on a shaking robot; and a creeping one. Pursuit from a slowly turning base also creeps before a
/// picture that is nearly still, so the second needs one that is quite still.
const CRITERIA: [Criterion; 2] = [
    Criterion { travel: 6.0, ignored_rate: 8.0, tolerance: (0.5, 0.1), trusts_target: false },
    Criterion { travel: 15.0, ignored_rate: 0.0, tolerance: (0.15, 0.0), trusts_target: true },
];

/// Seconds by which the picture may be late, on an uncalibrated rig and on a calibrated one.
const LATENESS: [f64; 2] = [0.3, 0.15];

/// Seconds over which the picture's motion is averaged.
const MEMORY: f64 = 0.25;

/// Degrees a second below which the head is at rest.
const RESTING: f64 = 0.5;

/// A probe's size in degrees, and at most as a share of the field of view.
const PROBE: (f64, f64) = (5.0, 0.15);
const PROBE_SIDES: [f64; 4] = [0.0, 1.0, 0.0, -1.0];
const PROBE_SECONDS: f64 = 1.5;

/// The share of a probe by which the picture must move. It is small, since an uncalibrated lens may be far wider.
const RESPONSE: f64 = 0.2;

/// Seconds of a picture that cannot be judged, as in darkness, after which the head is let go.
const UNJUDGED: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
enum Axis {
    Pan,
    Tilt,
}

impl Axis {
    fn unit(self) -> Pose {
        match self {
            Self::Pan => Pose::new(1.0, 0.0),
            Self::Tilt => Pose::new(0.0, 1.0),
        }
    }

    fn along(self, pose: Pose) -> f64 {
        self.unit().pan * pose.pan + self.unit().tilt * pose.tilt
    }

    fn across(self, pose: Pose) -> f64 {
        self.unit().tilt * pose.pan + self.unit().pan * pose.tilt
    }
}

#[derive(Debug)]
pub struct Interlock {
    rig: Rig,
    /// How the picture has lately turned by itself, as with the base.
    drift: AngularRate,
    /// For each criterion, along pan and along tilt.
    evidence: [[Option<Evidence>; 2]; 2],
    /// Where the head was going when the picture became overdue.
    suspended: Option<Aim>,
    hold: Option<Hold>,
}

/// What has happened since the picture last moved along one axis.
#[derive(Debug)]
struct Evidence {
    pose: Pose,
    thumbnail: Arc<Thumbnail>,
    drift: f64,
    asked: Pose,
    seen: Pose,
    /// How far the picture should have turned, had it kept its drift; and the part of that above the ignored rate.
    expected: f64,
    excess: f64,
    /// When the head had moved far enough.
    due: Option<Time>,
}

#[derive(Debug)]
struct Hold {
    /// Where the picture last followed the head, and what it showed.
    pose: Pose,
    thumbnail: Arc<Thumbnail>,
    axis: Axis,
    probe: f64,
    probes: usize,
    probed: Time,
    judged: Time,
    /// The picture's turn since the last probe, as it was seen and with vibration averaged out.
    seen: f64,
    smoothed: f64,
}

impl Interlock {
    pub fn new(rig: Rig) -> Self {
        Self { rig, drift: AngularRate::ZERO, evidence: Default::default(), suspended: None, hold: None }
    }

    /// Returns `decision` as it is, unless the head must be held. `base` has taken in `sight`.
    pub fn apply(&mut self, base: &mut BaseMotion, sight: &Sight, decision: Decision) -> Decision {
        match self.hold.as_mut().map(|hold| hold.lasts(base, sight.time, &decision)) {
            Some(true) => {}
            Some(false) => {
                log::info!("{:.2} s: the head is no longer held", sight.time.0);
                *self = Self::new(self.rig);
            }
            None => self.hold = self.watch(base, sight, &decision),
        }
        let Some(Hold { pose, axis, probe, probes, .. }) = self.hold else {
            return Decision { aim: self.unless_overdue(base, &decision), ..decision };
        };
        base.forget_move();
        let pose = pose + axis.unit() * (probe * PROBE_SIDES[probes % PROBE_SIDES.len()]);
        let aim = Aim::resting(self.rig.reach().nearest(pose), sight.time);
        Decision {
            state: State::Searching,
            probability: 0.0,
            aim,
            followed: None,
            tracks: Vec::new(),
            held: true,
            ..decision
        }
    }

    /// While a picture that should have moved has not, each frame would send the head further. So it goes no further.
    fn unless_overdue(&mut self, base: &BaseMotion, decision @ &Decision { aim, .. }: &Decision) -> Aim {
        let is_overdue = CRITERIA.iter().zip(&self.evidence).any(|(criterion, pair)| {
            pair.iter().flatten().any(|it| it.due.is_some() && it.can_be_judged(criterion, base, decision))
        });
        self.suspended = is_overdue.then(|| self.suspended.unwrap_or(Aim::resting(aim.motion.pose, aim.at)));
        self.suspended.unwrap_or(aim)
    }

    fn watch(&mut self, base: &BaseMotion, sight: &Sight, decision: &Decision) -> Option<Hold> {
        let (now, pose, thumbnail) = (sight.time, sight.head.pose, base.thumbnail()?);
        if let Some(Turn { asked, seen, seconds }) = base.turn() {
            let rate = (seen - asked).per(seconds);
            self.drift = self.drift + (rate - self.drift) * (seconds / MEMORY).min(1.0);
        }
        let (lateness, mut failed) = (LATENESS[usize::from(self.rig.calibrated)], None);
        for (criterion, pair) in CRITERIA.iter().zip(&mut self.evidence) {
            for (axis, slot) in [Axis::Pan, Axis::Tilt].into_iter().zip(pair) {
                let drift = axis.along(self.drift.over(1.0));
                slot.take_if(|it| !base.turn().is_some_and(|turn| it.add(criterion, axis, turn, drift, now)));
                if let Some(evidence) = slot.take_if(|it| it.due.is_some_and(|due| now - due >= lateness))
                    && evidence.can_be_judged(criterion, base, decision)
                {
                    failed = Some((axis, evidence));
                }
                slot.get_or_insert_with(|| Evidence::new(pose, Arc::clone(thumbnail), drift));
            }
        }
        let (axis, Evidence { pose: start, thumbnail, .. }) = failed?;
        log::warn!(
            "{:.2} s: the picture does not follow the head's {}, so the head is held until it does: the stream is \
             frozen, the head is jammed or has no power, or the camera is not on it{}",
            now.0,
            format!("{axis:?}").to_lowercase(),
            if self.rig.calibrated { "" } else { ". A camera with a long delay needs `fovea-edge calibrate`" }
        );
        let [across, down] = self.rig.lens.field();
        Some(Hold {
            pose: self.where_last_followed(axis, start, pose),
            thumbnail,
            axis,
            probe: PROBE.0.min(PROBE.1 * across.min(down)),
            probes: 0,
            probed: now,
            judged: now,
            seen: 0.0,
            smoothed: 0.0,
        })
    }

    /// The other axis may have worked all along, and then stays where it is now.
    fn where_last_followed(&self, failed: Axis, start: Pose, now: Pose) -> Pose {
        let [pan, tilt] = self.evidence[0].each_ref().map(|it| it.as_ref().map_or(now, |it| it.pose));
        match failed {
            Axis::Pan => Pose::new(start.pan, tilt.tilt),
            Axis::Tilt => Pose::new(pan.pan, start.tilt),
        }
    }
}

/// Whether a target is tracked that looks just as it did in `earlier`, in the same place.
fn repeats(base: &BaseMotion, earlier: &Thumbnail, decision: &Decision) -> bool {
    decision.state == State::Tracking && base.thumbnail().is_some_and(|now| now.repeats_at(earlier, decision.at))
}

impl Evidence {
    fn new(pose: Pose, thumbnail: Arc<Thumbnail>, drift: f64) -> Self {
        Self { pose, thumbnail, drift, asked: Pose::HOME, seen: Pose::HOME, expected: 0.0, excess: 0.0, due: None }
    }

    fn can_be_judged(&self, criterion: &Criterion, base: &BaseMotion, decision: &Decision) -> bool {
        base.sees_detail() || criterion.trusts_target && repeats(base, &self.thumbnail, decision)
    }

    /// Returns whether the picture is still where it was. `drift` is the latest.
    fn add(&mut self, criterion: &Criterion, axis: Axis, turn: Turn, drift: f64, now: Time) -> bool {
        (self.asked, self.seen) = (self.asked + turn.asked, self.seen + turn.seen);
        let (step, asked) = (axis.along(turn.asked), axis.along(self.asked).abs());
        if step.abs() < RESTING * turn.seconds && asked < 1.0 {
            (self.drift, self.expected, self.excess) = (drift, 0.0, 0.0);
        }
        let expected = step + self.drift * turn.seconds;
        let ignored = if self.due.is_some() { 0.0 } else { criterion.ignored_rate * turn.seconds };
        self.expected += expected;
        self.excess += expected;
        self.excess -= self.excess.clamp(-ignored, ignored);

        // A head that undoes its base's turn leaves the picture still, and rightly so.
        let travel = if self.expected.abs() > asked / 2.0 { asked.min(self.excess.abs()) } else { 0.0 };
        let foreshortening = if let Axis::Pan = axis { self.pose.tilt.to_radians().cos().abs() } else { 1.0 };
        if travel * foreshortening >= criterion.travel {
            self.due.get_or_insert(now);
        }
        let tolerance = criterion.tolerance.0 + criterion.tolerance.1 * travel;
        // A picture that turns about the other axis instead is for `Wiring` to judge.
        let is_crossed = axis.across(self.seen).abs() > tolerance + 1.5 * axis.across(self.asked).abs() + 0.3 * asked;
        axis.along(self.seen).abs() <= tolerance && !is_crossed
    }
}

impl Hold {
    fn lasts(&mut self, base: &BaseMotion, now: Time, decision: &Decision) -> bool {
        if let Some(Turn { seen, seconds, .. }) = base.turn() {
            self.seen += self.axis.along(seen);
            self.smoothed += (self.seen - self.smoothed) * (seconds / MEMORY).min(1.0);
        }
        if base.sees_detail() || repeats(base, &self.thumbnail, decision) {
            self.judged = now;
        }
        let lasts = self.smoothed.abs() < RESPONSE * self.probe && now - self.judged < UNJUDGED;
        if now - self.probed >= PROBE_SECONDS {
            (self.probes, self.probed) = (self.probes + 1, now);
            (self.seen, self.smoothed) = (self.seen - self.smoothed, 0.0);
        }
        lasts
    }
}
