//! Acquires a target: runs the search frame after frame, confirms what it proposes, and scans the head's reach.

use anyhow::Result;
use fovea_core::geometry::{Pose, Time};
use ndarray::Array2;

use super::candidate::{Candidate, Verdict};
use super::memory::BeliefMemory;
use super::observation::{Estimate, Observation};
use super::scan::Scan;
use super::{Direction, Rig};
use crate::detector::Spot;
use crate::search::{Belief, Check, Policy, Search, Tuning};

/// The most glimpses a frame that examine a candidate, beside the one that explores.
const EXAMINATIONS_A_FRAME: usize = 2;

/// Frames that search each stop of the scan before the head moves on.
const FRAMES_A_STOP: usize = 16;

/// The same for a stop that faces a doubtful candidate, which may yet turn or come closer.
const FRAMES_A_DOUBT: usize = 90;

/// Degrees a second above which a frame is too blurred, and its pose too unsure, to search.
const SACCADE: f64 = 45.0;

/// Seconds for which a stop is awaited. A head that cannot reach it must not end the scan.
const PATIENCE: f64 = 4.0;

/// Seconds for which the search keeps away from a candidate that failed, and for which it remembers the failure.
const INHIBITION: f64 = 1.0;
const FAILURE_MEMORY: f64 = 30.0;

/// What one frame came to.
pub(super) struct Progress {
    pub guess: Estimate,
    pub likelihood: Option<Array2<f32>>,
    pub confirmed: Option<Candidate>,
}

/// A place where the head rests.
#[derive(Clone, Copy, Debug)]
struct ScanStop {
    pose: Pose,
    since: Time,
    /// Frames that have searched it since the head came.
    searched: usize,
    /// Whether it faces a doubtful candidate, rather than being part of the scan.
    faces_doubt: bool,
}

/// A thing that was examined, and was not the target.
#[derive(Clone, Copy, Debug)]
struct Failure {
    direction: Direction,
    /// In pixels.
    radius: f32,
    time: Time,
}

#[derive(Clone, Debug)]
pub(super) struct Acquisition {
    memory: BeliefMemory,
    candidate: Option<Candidate>,
    failed: Vec<Failure>,
    /// The best doubtful candidate of this stop.
    doubt: Option<Candidate>,
    /// Planned when the head first moves on.
    scan: Option<Scan>,
    stop: ScanStop,
    turn: usize,
}

impl Acquisition {
    /// Looks first from `pose`.
    pub fn new(pose: Pose, now: Time) -> Self {
        let (memory, stop) = (BeliefMemory::default(), ScanStop { pose, since: now, searched: 0, faces_doubt: false });
        Self { memory, candidate: None, failed: Vec::new(), doubt: None, scan: None, stop, turn: 0 }
    }

    /// Where the head should be.
    pub fn pose(&self) -> Pose {
        self.stop.pose
    }

    pub fn step(&mut self, frame: &mut Observation, rig: &Rig, policy: &Policy) -> Result<Progress> {
        let now = frame.sight.time;
        if frame.sight.head.rate.magnitude() > SACCADE {
            let guess = Estimate { at: frame.view.lens.centre, margin: f32::NEG_INFINITY };
            return Ok(Progress { guess, likelihood: None, confirmed: None });
        }
        self.failed.retain(|failure| now - failure.time < FAILURE_MEMORY);
        let (mut memory, steady) = (std::mem::take(&mut self.memory), frame.steady);
        let progress = memory.revise(&steady, now, policy.tuning, |belief| self.search(frame, belief, policy));
        self.memory = memory;
        self.move_on(frame, rig);
        progress
    }

    fn search(&mut self, frame: &mut Observation, belief: &mut Belief, policy: &Policy) -> Result<Progress> {
        self.candidate = self.candidate.take().filter(|candidate| frame.place(candidate.direction).is_some());
        let (tuning, mut confirmed, mut examinations) = (&policy.tuning, None, EXAMINATIONS_A_FRAME);
        if self.candidate.is_none() {
            self.candidate = self.propose(frame, belief, policy)?;
            examinations -= 1;
        }
        for _ in 0..examinations {
            confirmed = confirmed.or(self.examine(frame, belief, tuning)?);
        }
        let estimate = |it: &Candidate| Some(Estimate { at: frame.place(it.direction)?, margin: it.margin() });
        let (at, log_odds) = belief.best(&[]);
        let guess = confirmed
            .as_ref()
            .or(self.candidate.as_ref())
            .and_then(estimate)
            .unwrap_or(Estimate { at, margin: frame.eye.margin(log_odds) });
        Ok(Progress { guess, likelihood: Some(belief.log_odds()), confirmed })
    }

    /// Takes the search's next step, and a spare check of what that saw, or a rival of what it found.
    fn propose(&mut self, frame: &mut Observation, belief: &mut Belief, policy: &Policy) -> Result<Option<Candidate>> {
        let (tuning, shunned) = (&policy.tuning, self.failures(frame, INHIBITION, &policy.tuning));
        let mut search = Search { policy, belief, shunned, turn: self.turn };
        let passes = |check: &Check, frame: &Observation| frame.eye.margin(check.score) > tuning.candidate;
        let step = search.next_step(&mut frame.eye)?;
        let mut checks = Vec::from_iter(search.take(step, &mut frame.eye)?);
        if checks.iter().all(|check| passes(check, frame))
            && let Some(step) = search.spare_check(&mut frame.eye)?
        {
            checks.extend(search.take(step, &mut frame.eye)?);
        }
        self.turn = search.turn;
        self.stop.searched += 1;
        let (passed, failed): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| passes(check, frame));
        let candidate =
            passed.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)).map(|Check { spot, glimpse, .. }| {
                let failed_before =
                    self.failures(frame, FAILURE_MEMORY, tuning).iter().any(|it| it.contains(spot.centre));
                let mut candidate = Candidate::new(spot, failed_before, frame);
                candidate.record(&glimpse, frame, tuning);
                candidate
            });
        self.failed.extend(failed.into_iter().map(|Check { spot, .. }| Failure {
            direction: frame.steady.direction(spot.centre),
            radius: spot.radius,
            time: frame.sight.time,
        }));
        Ok(candidate)
    }

    /// The places in this frame of the failures of the last `seconds`.
    fn failures(&self, frame: &Observation, seconds: f64, tuning: &Tuning) -> Vec<Spot> {
        let least = tuning.checked_radius * frame.eye.size().long_side();
        let recent = self.failed.iter().filter(|failure| frame.sight.time - failure.time < seconds);
        recent
            .filter_map(|it| Some(Spot { centre: frame.place(it.direction)?, radius: it.radius.max(least) }))
            .collect()
    }

    /// Takes a glimpse centred on the candidate, if there is one. Returns it once it is confirmed.
    fn examine(&mut self, frame: &mut Observation, belief: &mut Belief, tuning: &Tuning) -> Result<Option<Candidate>> {
        let Some((centre, mut candidate)) = self.candidate.take().and_then(|it| Some((frame.place(it.direction)?, it)))
        else {
            return Ok(None);
        };
        let close_up = frame.eye.close_up(Spot { centre, radius: candidate.radius });
        let glimpse = frame.eye.examine(candidate.examination(close_up))?;
        belief.merge(&glimpse.map);
        candidate.record(&glimpse, frame, tuning);
        let time = frame.sight.time;
        let verdict = candidate.verdict(time, tuning);
        if verdict == Verdict::Doubtful && self.doubt.as_ref().is_none_or(|doubt| candidate.margin() > doubt.margin()) {
            self.doubt = Some(candidate.clone());
        }
        match verdict {
            Verdict::Confirmed => return Ok(Some(candidate)),
            Verdict::Open => self.candidate = Some(candidate),
            Verdict::Doubtful | Verdict::Rejected => {
                self.failed.push(Failure { direction: candidate.direction, radius: candidate.radius, time })
            }
        }
        Ok(None)
    }

    /// Once this stop is searched, turns the head to its doubtful candidate or else to the scan's next stop.
    fn move_on(&mut self, frame: &Observation, rig: &Rig) {
        let (ScanStop { pose, since, searched, faces_doubt }, now) = (self.stop, frame.sight.time);
        let field = frame.view.lens.field();
        if (frame.sight.head.pose - pose).magnitude() > field[1] / 10.0 && now - since < PATIENCE {
            self.stop.searched = 0;
        }
        if searched < if faces_doubt { FRAMES_A_DOUBT } else { FRAMES_A_STOP } || self.candidate.is_some() {
            return;
        }
        let doubt = self.doubt.take().filter(|_| !faces_doubt);
        let pose = match &doubt {
            Some(doubt) => rig.reach().nearest(frame.bearing(doubt.direction)),
            None => {
                // However the camera is rolled, it sees at least its shorter side along both axes.
                let is_level = rig.mount.roll.to_radians().sin().abs() < 0.3;
                let field = if is_level { field } else { [field[0].min(field[1]); 2] };
                self.scan.get_or_insert_with(|| Scan::new(rig.reach(), field, pose)).advance()
            }
        };
        self.stop = ScanStop { pose, since: now, searched: 0, faces_doubt: doubt.is_some() };
    }
}
