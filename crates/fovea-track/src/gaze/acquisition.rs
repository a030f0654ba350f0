//! Acquires targets: turns what moves and what the search proposes into candidates, one at a time.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Time};
use ndarray::Array2;

use super::Direction;
use super::candidate::{Candidate, Origin, Standing};
use super::failures::{Failures, Record};
use super::memory::BeliefMemory;
use super::observation::{Estimate, Observation};
use super::pace::Pace;
use super::periphery::{Mover, Periphery};
use crate::detector::Spot;
use crate::search::{Belief, Check, Policy, Search, Step, Tuning, extent};

/// The most glimpses a frame that examine a candidate, beside the one that explores.
const EXAMINATIONS_A_FRAME: usize = 2;

/// Degrees a second above which a frame is too blurred, and its pose too unsure, to search.
pub(super) const SACCADE: f64 = 45.0;

/// The least seconds between looks at things that change but do not travel, such as leaves.
const FIDGETING: f64 = 0.25;

/// A mover with this share of its box in a track's is a part of that track.
const TAKEN: f32 = 0.4;

/// The search may overlook a thing that is less than this share of the picture's long side.
const SMALL: f32 = 0.2;

/// What one frame came to.
pub(super) struct Progress {
    pub guess: Estimate,
    pub likelihood: Option<Array2<f32>>,
    /// A candidate that was too weak to lock on to, with its margin.
    pub doubt: Option<(Direction, f32)>,
    /// Whether the search took a step.
    pub explored: bool,
}

impl Progress {
    pub fn none(frame: &Observation) -> Self {
        let guess = Estimate { at: frame.view.lens.centre, margin: f32::NEG_INFINITY };
        Self { guess, likelihood: None, doubt: None, explored: false }
    }
}

/// The tracks that are in view.
pub(super) struct Company {
    pub boxes: Vec<Bounds>,
    /// If so, only what moves is looked at.
    pub is_full: bool,
    /// Whether one has moved. A small patch that the search sees nothing in is then most likely a limb or a shadow.
    pub has_mover: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Acquisition {
    pub periphery: Periphery,
    pub candidate: Option<Candidate>,
    pub pace: Pace,
    pub failures: Failures,
    memory: BeliefMemory,
    turn: usize,
    candidates: u64,
    /// When a mover was last looked at, and whether the search has had a step since.
    mover_turn: (Time, bool),
    /// The best guess and the belief after the last step. They stand until the next, unless the head turns away.
    believed: Option<(Estimate, Array2<f32>)>,
    /// Since the last frame.
    doubt: Option<(Direction, f32)>,
}

impl Acquisition {
    /// A verdict that is still to come is not taken for one on a later candidate.
    pub fn start_afresh(&mut self) {
        *self = Self { candidates: self.candidates, ..Self::default() };
    }

    /// Looks for a target that has no track yet.
    pub fn step(&mut self, frame: &mut Observation, company: &Company, policy: &Policy) -> Result<Progress> {
        let Company { boxes: known, is_full, has_mover } = company;
        let (now, steady, is_steady) = (frame.sight.time, frame.steady, frame.sight.head.rate.magnitude() <= SACCADE);
        self.candidate.take_if(|candidate| candidate.place(frame).is_none());
        let is_free = is_steady && self.candidate.is_none();
        let is_due = is_free && !is_full && self.pace.is_due(now);
        // Movers and the search take turns, so that neither starves the other.
        let mover = (is_free && (self.mover_turn.1 || !is_due)).then(|| self.next_mover(frame, known)).flatten();
        let mut memory = std::mem::take(&mut self.memory);
        // After a rest things are no longer where they were believed to be, so every other step starts from an overview.
        if is_due && mover.is_none() && self.pace.has_rested(now) && self.turn.is_multiple_of(2) {
            memory = BeliefMemory::default();
        }
        let is_examined = is_steady && self.candidate.as_ref().is_some_and(|it| it.needs_glimpses(frame));
        self.believed.take_if(|_| !is_steady);
        if mover.is_some() || is_due || is_examined {
            self.believed = memory.revise(&steady, now, policy.tuning, |belief| {
                match mover {
                    Some(mover) => self.look_at(mover, !has_mover, frame, belief, policy)?,
                    None if is_due => self.explore(frame, belief, known, policy)?,
                    None => {}
                }
                for _ in usize::from(!is_examined)..EXAMINATIONS_A_FRAME {
                    self.examine(frame, belief, &policy.tuning)?;
                }
                let (at, log_odds) = belief.best(&[]);
                anyhow::Ok(Some((Estimate { at, margin: frame.eye.margin(log_odds) }, belief.log_odds())))
            })?;
        }
        self.memory = memory;
        let estimate = |it: &Candidate| Some(Estimate { at: it.place(frame)?.at, margin: it.margin() });
        let (believed, likelihood) = self.believed.clone().unzip();
        let guess = self.candidate.as_ref().and_then(estimate).or(believed).unwrap_or(Progress::none(frame).guess);
        Ok(Progress { guess, likelihood, doubt: self.doubt.take(), explored: is_due })
    }

    fn next_mover(&mut self, frame: &Observation, known: &[Bounds]) -> Option<(Mover, Bounds)> {
        let (now, may_fidget) = (frame.sight.time, frame.sight.time - self.mover_turn.0 >= FIDGETING);
        let bounds = |mover: &Mover| Some(Bounds::around(frame.place(mover.direction)?, mover.size[0], mover.size[1]));
        let is_new = |bounds: Bounds| {
            let is_taken =
                |known: &Bounds| bounds.share_within(*known) > TAKEN || known.share_within(bounds) > 1.0 - TAKEN;
            !frame.is_in_zone(bounds.centre()) && !known.iter().any(is_taken)
        };
        let mover =
            self.periphery.movers.next(now, |it| (it.has_travelled || may_fidget) && bounds(it).is_some_and(is_new))?;
        Some((mover, bounds(&mover)?))
    }

    /// A small one that has travelled goes to the verifier whatever a glimpse says of it.
    fn look_at(
        &mut self,
        (mover, bounds): (Mover, Bounds),
        may_be_faint: bool,
        frame: &mut Observation,
        belief: &mut Belief,
        policy: &Policy,
    ) -> Result<()> {
        let (tuning, spot) = (&policy.tuning, Spot { centre: bounds.centre(), radius: bounds.area().sqrt() / 2.0 });
        self.mover_turn = (frame.sight.time, false);
        let mut search = Search { policy, belief, shunned: Vec::new(), turn: self.turn };
        let Some(check) = search.take(Step::Check(spot, None), &mut frame.eye)? else { return Ok(()) };
        let (margin, size) = (frame.eye.margin(check.score), frame.eye.size());
        let is_small = bounds.width().max(bounds.height()) < SMALL * size.long_side();
        let is_faint = may_be_faint && frame.judge.is_verifying() && is_small && margin < 0.0;
        if margin > tuning.candidate || is_faint && (mover.has_travelled || margin > tuning.worth_judging) {
            // Earlier verdicts weigh as one, since a thing that comes closer or turns may look quite different.
            let earlier = mover.margin.map(|margin| Record { margin: margin.max(-tuning.plain_verdict), verdicts: 1 });
            let failed = match mover.has_travelled {
                true => earlier,
                false => earlier
                    .or(self.failures.at(spot.centre, frame, 0.0).filter(|record| record.margin > tuning.doubtful)),
            };
            let guess = if is_faint { bounds } else { extent::rough(&check.glimpse, spot.centre, size.bounds()) };
            let origin = Origin { id: mover.id, has_travelled: mover.has_travelled, is_faint, area: bounds.area() };
            self.adopt(check, guess, failed, frame, tuning)?.mover = Some(origin);
        }
        Ok(())
    }

    /// Takes the search's next step, and a spare check of what that saw, or a rival of what it found.
    fn explore(
        &mut self,
        frame: &mut Observation,
        belief: &mut Belief,
        known: &[Bounds],
        policy: &Policy,
    ) -> Result<()> {
        let (now, tuning) = (frame.sight.time, &policy.tuning);
        let least = tuning.checked_radius * frame.eye.size().long_side();
        let mut shunned = self.failures.shunned(frame, least);
        shunned.extend(known.iter().copied().flat_map(extent::spots));
        if frame.ignored.zones().next().is_some() {
            belief.exclude(|place| frame.is_in_zone(place));
        }
        let mut search = Search { policy, belief, shunned, turn: self.turn };
        let passes = |check: &Check, frame: &Observation| {
            frame.eye.margin(check.score) > tuning.candidate && !frame.is_in_zone(check.spot.centre)
        };
        let step = search.next_step(&mut frame.eye)?;
        let mut checks = Vec::from_iter(search.take(step, &mut frame.eye)?);
        if checks.iter().all(|check| passes(check, frame))
            && let Some(step) = search.spare_check(&mut frame.eye)?
        {
            checks.extend(search.take(step, &mut frame.eye)?);
        }
        (self.turn, self.mover_turn.1) = (search.turn, true);
        self.pace.stepped(now);
        let (passed, failed): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| passes(check, frame));
        if let Some(check) = passed.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)) {
            let bounds = extent::rough(&check.glimpse, check.spot.centre, frame.eye.size().bounds());
            let failed = self.failures.at(check.spot.centre, frame, least);
            self.adopt(check, bounds, failed, frame, tuning)?;
        }
        for Check { spot, .. } in failed {
            self.failures.add(frame.steady.direction(spot.centre), spot.radius, Record::default(), now);
        }
        Ok(())
    }

    fn adopt(
        &mut self,
        check: Check,
        bounds: Bounds,
        failed: Option<Record>,
        frame: &mut Observation,
        tuning: &Tuning,
    ) -> Result<&mut Candidate> {
        self.candidates += 1;
        let candidate = self.candidate.insert(Candidate::new(check.spot, bounds, failed, self.candidates, frame)?);
        candidate.see(&check.glimpse, frame, tuning);
        Ok(candidate)
    }

    /// Takes a glimpse centred on the candidate, if the glimpses have not decided on it yet.
    fn examine(&mut self, frame: &mut Observation, belief: &mut Belief, tuning: &Tuning) -> Result<()> {
        let now = frame.sight.time;
        let open = self
            .candidate
            .as_mut()
            .filter(|it| it.needs_glimpses(frame) && it.by_glimpses(now, tuning) != Standing::Confirmed);
        let Some((centre, candidate)) = open.and_then(|it| Some((frame.place(it.direction(now))?, it))) else {
            return Ok(());
        };
        let close_up = frame.eye.close_up(Spot { centre, radius: candidate.radius });
        let glimpse = frame.eye.examine(candidate.examination(close_up))?;
        belief.merge(&glimpse.map);
        candidate.see(&glimpse, frame, tuning);
        let (standing, margin) = (candidate.by_glimpses(now, tuning), candidate.margin());
        if matches!(standing, Standing::Doubtful | Standing::Rejected) {
            self.dismiss((standing == Standing::Doubtful).then_some(margin), now);
        }
        Ok(())
    }

    /// Keeps the search off the candidate for a while. It may still be worth facing, with the margin of its `doubt`.
    pub fn dismiss(&mut self, doubt: Option<f32>, now: Time) {
        let Some(candidate) = self.candidate.take() else { return };
        let (direction, record) = (candidate.direction(now), candidate.record);
        self.doubt = doubt.map(|margin| (direction, margin)).or(self.doubt);
        let mover = candidate.mover.and_then(|origin| self.periphery.movers.get_mut(origin.id));
        mover.into_iter().filter(|_| record.verdicts > 0).for_each(|mover| mover.margin = Some(record.margin));
        // What travels will soon be elsewhere, and its place then holds something else.
        self.failures.add(
            direction,
            candidate.radius,
            if candidate.has_travelled() { Record::default() } else { record },
            now,
        );
    }

    /// Shows the periphery a frame.
    pub fn watch(&mut self, frame: &Observation) {
        self.periphery.step(&frame.sight.picture, [frame.view, frame.steady], frame.sight.time);
        for mover in self.periphery.movers.present().filter(|mover| mover.has_travelled) {
            let spot = |centre| Spot { centre, radius: mover.size[0].max(mover.size[1]) / 2.0 };
            frame.place(mover.direction).into_iter().for_each(|centre| self.failures.forget(spot(centre), frame));
        }
    }
}
