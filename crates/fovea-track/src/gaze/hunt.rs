//! Looks for a target with covert saccades within the frame, and with the head across its reach.

use anyhow::Result;
use fovea_core::geometry::{Pose, Time};
use ndarray::Array2;

use super::Rig;
use super::candidate::{Candidate, Verdict};
use super::memory::BeliefMemory;
use super::scan::Scan;
use super::tracker::{Fix, Look};
use crate::detector::{Appearance, Spot};
use crate::search::{Belief, Sighting};

/// The most glimpses a frame that examine a candidate, beside the one that explores.
const EXAMINATIONS_A_FRAME: usize = 2;

/// The margin at which the belief's best place becomes a candidate.
const PROMISING: f32 = -1.0;

/// After one exploring glimpse in so many, a taught target's candidate is chosen by its colours instead.
const PATCH_EVERY: usize = 4;

/// The patches that are compared if the first is promising, since it may be a lookalike.
const RIVAL_PATCHES: usize = 3;

/// Glimpses that explore each stop of the scan before the head moves on.
const GLIMPSES_A_STOP: usize = 16;

/// The same for a stop that faces a doubtful candidate, which may yet turn or come closer.
const GLIMPSES_A_DOUBT: usize = 90;

/// Degrees a second above which a frame is too blurred, and its pose too unsure, to search.
const SACCADE: f64 = 45.0;

/// Seconds for which a stop is awaited. A head that cannot reach it must not end the scan.
const PATIENCE: f64 = 4.0;

/// Seconds for which the search keeps away from a candidate that failed, and for which it remembers the failure.
const INHIBITION: f64 = 1.0;
const FAILURE_MEMORY: f64 = 30.0;

/// The smallest radius that it keeps away by, as a share of the picture's long side.
const SHUNNED: f32 = 0.04;

/// What one frame of the hunt came to.
pub(super) struct Progress {
    pub guess: Fix,
    pub likelihood: Option<Array2<f32>>,
    pub confirmed: Option<Candidate>,
}

/// A place where the head rests.
#[derive(Clone, Copy, Debug)]
struct Stop {
    pose: Pose,
    since: Time,
    /// Exploring glimpses that it has had since the head came.
    explored: usize,
    /// Whether it faces a doubtful candidate, rather than being part of the scan.
    faces_doubt: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Hunt {
    memory: BeliefMemory,
    candidate: Option<Candidate>,
    failed: Vec<(Candidate, Time)>,
    /// The best doubtful candidate of this stop.
    doubt: Option<Candidate>,
    /// Planned when the head first moves on.
    scan: Option<Scan>,
    stop: Stop,
    turn: usize,
}

impl Hunt {
    /// Looks first from `pose`.
    pub fn new(pose: Pose, now: Time) -> Self {
        let (memory, stop) = (BeliefMemory::default(), Stop { pose, since: now, explored: 0, faces_doubt: false });
        Self { memory, candidate: None, failed: Vec::new(), doubt: None, scan: None, stop, turn: 0 }
    }

    /// Where the head should be.
    pub fn pose(&self) -> Pose {
        self.stop.pose
    }

    pub fn step(&mut self, look: &mut Look, rig: &Rig) -> Result<Progress> {
        let now = look.sight.time;
        if look.sight.head.rate.magnitude() > SACCADE {
            let guess = Fix { at: look.view.lens.centre, margin: f32::NEG_INFINITY };
            return Ok(Progress { guess, likelihood: None, confirmed: None });
        }
        self.failed.retain(|(_, time)| now - *time < FAILURE_MEMORY);
        let (mut memory, steady) = (std::mem::take(&mut self.memory), look.steady);
        let progress = memory.revise(&steady, now, |belief| self.search(look, belief));
        self.memory = memory;
        self.move_on(look, rig);
        progress
    }

    fn search(&mut self, look: &mut Look, belief: &mut Belief) -> Result<Progress> {
        self.candidate = self.candidate.take().filter(|candidate| look.place(candidate.direction).is_some());
        if self.candidate.is_none() {
            self.explore(look, belief)?;
        }
        let mut confirmed = None;
        for _ in 0..EXAMINATIONS_A_FRAME {
            confirmed = confirmed.or(self.examine(look, belief)?);
        }
        let fix = |it: &Candidate| Some(Fix { at: look.place(it.direction)?, margin: it.margin() });
        let (at, log_odds) = belief.best(&[]);
        let guess = confirmed
            .as_ref()
            .or(self.candidate.as_ref())
            .and_then(fix)
            .unwrap_or(Fix { at, margin: look.eye.margin(log_odds) });
        Ok(Progress { guess, likelihood: Some(belief.log_odds()), confirmed })
    }

    /// Takes a glimpse where the belief wants one, and makes a candidate of the best place if it is promising.
    fn explore(&mut self, look: &mut Look, belief: &mut Belief) -> Result<()> {
        let shunned = self.failures(look, INHIBITION);
        belief.merge(&look.eye.glimpse(belief.next_fixation(&shunned).varied(self.turn))?.map);
        let patch = if self.turn.is_multiple_of(PATCH_EVERY) { likeliest_patch(look, shunned.clone())? } else { None };
        self.turn += 1;
        self.stop.explored += 1;
        let (centre, log_odds) = belief.best(&shunned);
        let believed = Spot { centre, radius: Sighting::FIRST_RADIUS * look.view.lens.size.long_side() };
        if let Some(Spot { centre, radius }) = patch.or((look.eye.margin(log_odds) > PROMISING).then_some(believed)) {
            let failed_before = self.failures(look, FAILURE_MEMORY).iter().any(|spot| spot.contains(centre));
            self.candidate =
                Some(Candidate::new(look.steady.direction(centre), radius, failed_before, look.sight.time));
        }
        Ok(())
    }

    /// The places in this frame of the candidates that failed in the last `seconds`.
    fn failures(&self, look: &Look, seconds: f64) -> Vec<Spot> {
        let least = SHUNNED * look.view.lens.size.long_side();
        let recent = self.failed.iter().filter(|(_, time)| look.sight.time - *time < seconds);
        recent
            .filter_map(|(it, _)| Some(Spot { centre: look.place(it.direction)?, radius: it.radius.max(least) }))
            .collect()
    }

    /// Takes a glimpse centred on the candidate, if there is one. Returns it once it is confirmed.
    fn examine(&mut self, look: &mut Look, belief: &mut Belief) -> Result<Option<Candidate>> {
        let (now, size) = (look.sight.time, look.view.lens.size);
        let Some((at, mut candidate)) = self.candidate.take().and_then(|it| Some((look.place(it.direction)?, it)))
        else {
            return Ok(None);
        };
        let glimpse = look
            .eye
            .examine(candidate.examination(look.eye.close_up(Spot { centre: at, radius: candidate.radius })))?;
        belief.merge(&glimpse.map);
        candidate.record(look.eye.margin(glimpse.centred));
        candidate.appearance = Appearance::at_fixation(&glimpse);
        // A taught target is judged whole, and its appearance would narrow it, glimpse by glimpse, to one part.
        let appearance = candidate.appearance.as_ref().filter(|_| !look.eye.detector.judges_whole());
        let Sighting { centre, radius, .. } = Sighting::near_fixation(&glimpse, candidate.radius, appearance);
        (candidate.direction, candidate.radius) = (look.steady.direction(size.bounds().nearest(centre)), radius);
        let verdict = candidate.verdict(now);
        if verdict == Verdict::Doubtful && self.doubt.as_ref().is_none_or(|doubt| candidate.margin() > doubt.margin()) {
            self.doubt = Some(candidate.clone());
        }
        match verdict {
            Verdict::Confirmed => return Ok(Some(candidate)),
            Verdict::Open => self.candidate = Some(candidate),
            Verdict::Doubtful | Verdict::Rejected => self.failed.push((candidate, now)),
        }
        Ok(None)
    }

    /// Once this stop is explored, turns the head to its doubtful candidate or else to the scan's next stop.
    fn move_on(&mut self, look: &Look, rig: &Rig) {
        let (Stop { pose, since, explored, faces_doubt }, now) = (self.stop, look.sight.time);
        let field = look.view.lens.field();
        if (look.sight.head.pose - pose).magnitude() > field[1] / 10.0 && now - since < PATIENCE {
            self.stop.explored = 0;
        }
        if explored < if faces_doubt { GLIMPSES_A_DOUBT } else { GLIMPSES_A_STOP } || self.candidate.is_some() {
            return;
        }
        let doubt = self.doubt.take().filter(|_| !faces_doubt);
        let pose = match &doubt {
            Some(doubt) => rig.reach().nearest(look.bearing(doubt.direction)),
            None => {
                // However the camera is rolled, it sees at least its shorter side along both axes.
                let is_level = rig.mount.roll.to_radians().sin().abs() < 0.3;
                let field = if is_level { field } else { [field[0].min(field[1]); 2] };
                self.scan.get_or_insert_with(|| Scan::new(rig.reach(), field, pose)).advance()
            }
        };
        self.stop = Stop { pose, since: now, explored: 0, faces_doubt: doubt.is_some() };
    }
}

/// Of the patches with a taught target's colours, outside the `shunned` spots, the one that a glimpse judges best.
fn likeliest_patch(look: &mut Look, mut shunned: Vec<Spot>) -> Result<Option<Spot>> {
    let mut judged = Vec::new();
    while let Some(spot) = look.eye.best_proposal(&shunned)?.filter(|_| judged.len() < RIVAL_PATCHES) {
        let log_odds = look.eye.examine(look.eye.close_up(spot))?.centred;
        judged.push((spot, look.eye.margin(log_odds)));
        shunned.push(spot);
        if judged[0].1 < PROMISING {
            break;
        }
    }
    Ok(judged.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(spot, _)| spot))
}
