//! Acquires targets: runs the search frame after frame, and confirms what it proposes.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Time};
use ndarray::Array2;

use super::Direction;
use super::candidate::{Candidate, Verdict};
use super::memory::BeliefMemory;
use super::observation::{Estimate, Observation};
use super::tracks::Individual;
use crate::detector::Spot;
use crate::search::{Belief, Check, Policy, Search, Tuning, extent};

/// The most glimpses a frame that examine a candidate, beside the one that explores.
const EXAMINATIONS_A_FRAME: usize = 2;

/// While a track is followed, the seconds from one step of the search to the next: after a find, and at most.
const PACE: (f64, f64) = (0.01, 0.45);

/// At most, where several tracks come and go, and so more are likely.
const PACE_IN_COMPANY: f64 = 0.08;

/// Seconds for which the number of tracks must hold before that haste ends.
const BUSTLE: f64 = 1.0;

/// Seconds after which the belief is out of date.
const STALE: f64 = 0.15;

/// How much each step that finds nothing lengthens them.
const SLOWING: f64 = 1.5;

/// Degrees a second above which a frame is too blurred, and its pose too unsure, to search.
const SACCADE: f64 = 45.0;

/// Seconds for which the search keeps away from a candidate that failed, and for which it remembers the failure.
const INHIBITION: f64 = 1.0;
const FAILURE_MEMORY: f64 = 30.0;

/// What one frame came to.
pub(super) struct Progress {
    pub guess: Estimate,
    pub likelihood: Option<Array2<f32>>,
    pub confirmed: Option<Candidate>,
    /// A candidate that was too weak to lock on to, with its margin.
    pub doubt: Option<(Direction, f32)>,
    /// Whether the search took a step.
    pub explored: bool,
}

impl Progress {
    pub fn none(frame: &Observation) -> Self {
        let guess = Estimate { at: frame.view.lens.centre, margin: f32::NEG_INFINITY };
        Self { guess, likelihood: None, confirmed: None, doubt: None, explored: false }
    }
}

/// A thing that was examined, and was not the target.
#[derive(Clone, Copy, Debug)]
struct Failure {
    direction: Direction,
    /// In pixels.
    radius: f32,
    time: Time,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Acquisition {
    memory: BeliefMemory,
    candidate: Option<Candidate>,
    failed: Vec<Failure>,
    turn: usize,
    /// The time of the last step, and the seconds until the next while a track is followed.
    paced: (Time, f64),
    /// How many tracks there are, and since when.
    company: (usize, Time),
}

impl Acquisition {
    /// The thing that is being examined.
    pub fn candidate(&mut self) -> Option<&mut Individual> {
        self.candidate.as_mut().map(|candidate| &mut candidate.individual)
    }

    /// Looks for a target that has none of the `known` boxes. It takes its time if it `is_following` one already.
    pub fn step(
        &mut self,
        frame: &mut Observation,
        known: &[Bounds],
        is_following: bool,
        policy: &Policy,
    ) -> Result<Progress> {
        let (now, (last, pause)) = (frame.sight.time, self.paced);
        if known.len() != self.company.0 {
            self.company = (known.len(), now);
        }
        let is_resting = is_following && self.candidate.is_none() && now - last < pause;
        if is_resting || frame.sight.head.rate.magnitude() > SACCADE {
            return Ok(Progress::none(frame));
        }
        self.failed.retain(|failure| now - failure.time < FAILURE_MEMORY);
        // After a rest things are no longer where they were believed to be, so every other step starts from an overview.
        let is_stale = is_following && now - last > STALE && self.turn.is_multiple_of(2) && self.candidate.is_none();
        let (memory, steady) = (std::mem::take(&mut self.memory), frame.steady);
        let mut memory = if is_stale { BeliefMemory::default() } else { memory };
        let progress =
            memory.revise(&steady, now, policy.tuning, |belief| self.search(frame, belief, known, policy))?;
        self.memory = memory;
        let longest = if known.len() > 1 && now - self.company.1 < BUSTLE { PACE_IN_COMPANY } else { PACE.1 };
        let pause = if progress.confirmed.is_some() { PACE.0 } else { (pause * SLOWING).clamp(PACE.0, longest) };
        self.paced = (now, pause);
        Ok(progress)
    }

    fn search(
        &mut self,
        frame: &mut Observation,
        belief: &mut Belief,
        known: &[Bounds],
        policy: &Policy,
    ) -> Result<Progress> {
        let (now, mut progress) = (frame.sight.time, Progress::none(frame));
        self.candidate = self.candidate.take().filter(|candidate| frame.place(candidate.direction(now)).is_some());
        progress.explored = self.candidate.is_none();
        if progress.explored {
            self.candidate = self.propose(frame, belief, known, policy)?;
        }
        for _ in usize::from(progress.explored)..EXAMINATIONS_A_FRAME {
            self.examine(frame, belief, &policy.tuning, &mut progress)?;
        }
        let estimate = |it: &Candidate| Some(Estimate { at: frame.place(it.direction(now))?, margin: it.margin() });
        let (at, log_odds) = belief.best(&[]);
        let guess = progress.confirmed.as_ref().or(self.candidate.as_ref()).and_then(estimate);
        let guess = guess.unwrap_or(Estimate { at, margin: frame.eye.margin(log_odds) });
        Ok(Progress { guess, likelihood: Some(belief.log_odds()), ..progress })
    }

    /// Takes the search's next step, and a spare check of what that saw, or a rival of what it found.
    fn propose(
        &mut self,
        frame: &mut Observation,
        belief: &mut Belief,
        known: &[Bounds],
        policy: &Policy,
    ) -> Result<Option<Candidate>> {
        let (tuning, mut shunned) = (&policy.tuning, self.failures(frame, INHIBITION, &policy.tuning));
        shunned.extend(known.iter().copied().flat_map(extent::spots));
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
        let (passed, failed): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| passes(check, frame));
        let mut candidate = None;
        if let Some(Check { spot, glimpse, .. }) = passed.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)) {
            let failed_before = self.failures(frame, FAILURE_MEMORY, tuning).iter().any(|it| it.contains(spot.centre));
            let bounds = extent::rough(&glimpse, spot.centre, frame.eye.size().bounds());
            candidate.insert(Candidate::new(spot, bounds, failed_before, frame)?).record(&glimpse, frame, tuning);
        }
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

    /// Takes a glimpse centred on the candidate, if there is one.
    fn examine(
        &mut self,
        frame: &mut Observation,
        belief: &mut Belief,
        tuning: &Tuning,
        progress: &mut Progress,
    ) -> Result<()> {
        let time = frame.sight.time;
        let Some((centre, mut candidate)) =
            self.candidate.take().and_then(|it| Some((frame.place(it.direction(time))?, it)))
        else {
            return Ok(());
        };
        let close_up = frame.eye.close_up(Spot { centre, radius: candidate.radius });
        let glimpse = frame.eye.examine(candidate.examination(close_up))?;
        belief.merge(&glimpse.map);
        candidate.record(&glimpse, frame, tuning);
        let (direction, radius) = (candidate.direction(time), candidate.radius);
        match candidate.verdict(time, tuning) {
            Verdict::Confirmed => progress.confirmed = Some(candidate),
            Verdict::Open => self.candidate = Some(candidate),
            verdict @ (Verdict::Doubtful | Verdict::Rejected) => {
                progress.doubt = (verdict == Verdict::Doubtful).then(|| (direction, candidate.margin()));
                self.failed.push(Failure { direction, radius, time });
            }
        }
        Ok(())
    }

    /// Keeps the search off a candidate that turned out to be a part of a track.
    pub fn dismiss(&mut self, candidate: &Candidate, time: Time) {
        self.failed.push(Failure { direction: candidate.direction(time), radius: candidate.radius, time });
        self.paced.1 = PACE.1 / 4.0;
    }

    /// Whether a thing is being examined.
    pub fn is_busy(&self) -> bool {
        self.candidate.is_some()
    }
}
