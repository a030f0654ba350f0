//! Looks for a target: covert saccades within the frame, a scan of the head's reach, and confirmation over frames.

use anyhow::Result;
use ndarray::Array2;

use super::memory::Memory;
use super::scan::Scan;
use super::tracker::Look;
use super::{Direction, Rig};
use crate::geometry::{Pixel, Pose, Time};
use crate::retina::Fixation;
use crate::search::{Belief, Sighting, tune};

/// The most glimpses a frame. All but the first are spent only on a candidate.
const GLIMPSES_A_FRAME: usize = 3;

/// Glimpses that explore each stop of the scan before the head moves on.
const GLIMPSES_A_STOP: usize = 12;

/// Degrees a second above which a frame is too blurred, and its pose too unsure, to search.
const SACCADE: f64 = 45.0;

/// Seconds for which a stop is awaited. A head that cannot reach it must not end the scan.
const PATIENCE: f64 = 4.0;

/// Seconds for which the search keeps away from a rejected candidate.
const INHIBITION: f64 = 1.0;

/// A thing that looks like the target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    /// Fixed to the scene.
    pub direction: Direction,
    /// In pixels.
    pub radius: f32,
    /// The sum of its glimpses' margins.
    margins: f32,
    glimpses: usize,
    first_seen: Time,
}

enum Verdict {
    Confirmed,
    Rejected,
    Open,
}

impl Candidate {
    pub fn margin(&self) -> f32 {
        self.margins / self.glimpses as f32
    }

    /// A sequential test: the more glimpses agree, the less each must exceed the bar.
    fn verdict(&self, now: Time) -> Verdict {
        let (lead, spread) = (self.margin() - tune("BAR", 1.0), tune("SPREAD", 2.0) / (self.glimpses as f32).sqrt());
        if lead > spread && self.glimpses >= 4 && now > self.first_seen {
            Verdict::Confirmed
        } else if lead < -spread || self.glimpses >= 16 {
            Verdict::Rejected
        } else {
            Verdict::Open
        }
    }
}

/// What one frame of the hunt came to.
pub(super) struct Progress {
    pub guess: Pixel,
    pub margin: f32,
    pub likelihood: Option<Array2<f32>>,
    pub confirmed: Option<Candidate>,
}

#[derive(Clone, Debug)]
pub(super) struct Hunt {
    memory: Memory,
    candidate: Option<Candidate>,
    rejected: Vec<(Candidate, Time)>,
    /// Planned when the head first moves on.
    scan: Option<Scan>,
    /// Where the head is sent, and since when.
    stop: (Pose, Time),
    /// Exploring glimpses since the head came to this stop.
    explored: usize,
    glimpses: usize,
}

impl Hunt {
    /// Looks first at `stop`.
    pub fn new(stop: Pose, now: Time) -> Self {
        let (memory, stop) = (Memory::default(), (stop, now));
        Self { memory, candidate: None, rejected: Vec::new(), scan: None, stop, explored: 0, glimpses: 0 }
    }

    /// Where the head should be.
    pub fn stop(&self) -> Pose {
        self.stop.0
    }

    pub fn step(&mut self, look: &mut Look, rig: &Rig) -> Result<Progress> {
        let now = look.sight.time;
        if look.sight.head.rate.magnitude() > SACCADE {
            self.explored = 0;
            return Ok(Progress { guess: look.view.lens.centre, margin: f32::MIN, likelihood: None, confirmed: None });
        }
        self.rejected.retain(|(_, time)| now - *time < INHIBITION);
        let (mut memory, steady) = (std::mem::take(&mut self.memory), look.steady);
        let progress = memory.revise(&steady, now, |belief| self.search(look, belief));
        self.memory = memory;
        self.move_on(look, rig);
        progress
    }

    fn search(&mut self, look: &mut Look, belief: &mut Belief) -> Result<Progress> {
        let mut confirmed = None;
        for _ in 0..GLIMPSES_A_FRAME {
            confirmed = self.glimpse(look, belief)?;
            if confirmed.is_some() || (self.candidate.is_none() && belief.best().1 < tune("LEAD", 0.0)) {
                break;
            }
        }
        let candidate = confirmed.or(self.candidate).and_then(|it| Some((look.place(it.direction)?, it.margin())));
        let (guess, margin) = candidate.unwrap_or_else(|| belief.best());
        Ok(Progress { guess, margin, likelihood: Some(belief.log_odds()), confirmed })
    }

    /// Takes one glimpse, of the candidate if there is one. Returns it once it is confirmed.
    fn glimpse(&mut self, look: &mut Look, belief: &mut Belief) -> Result<Option<Candidate>> {
        let (now, size) = (look.sight.time, look.view.lens.size);
        let known = self.candidate.take().and_then(|it| Some((it, look.place(it.direction)?)));
        let fixation = match known {
            Some((candidate, at)) => Fixation::new(
                at,
                (tune("CR", 4.0) * candidate.radius).clamp(0.15 * size.long_side(), 0.6 * size.long_side()),
            ),
            None => {
                self.explored += 1;
                let shunned: Vec<_> =
                    self.rejected.iter().filter_map(|(it, _)| Some((look.place(it.direction)?, it.radius))).collect();
                belief.next_fixation(&shunned)
            }
        };
        self.glimpses += 1;
        let glimpse = look.glimpse(fixation.varied(self.glimpses))?;
        belief.merge(&glimpse.map);
        let Sighting { centre, radius, .. } = Sighting::near_fixation(&glimpse.map, fixation.radius / 3.0);
        let (margins, glimpses, first_seen) =
            known.map_or((0.0, 0, now), |(it, _)| (it.margins, it.glimpses, it.first_seen));
        let direction = look.steady.direction(size.bounds().nearest(centre));
        let candidate =
            Candidate { direction, radius, margins: margins + glimpse.margin(), glimpses: glimpses + 1, first_seen };
        match candidate.verdict(now) {
            Verdict::Confirmed => return Ok(Some(candidate)),
            Verdict::Rejected if known.is_some() => self.rejected.push((candidate, now)),
            Verdict::Rejected => {}
            Verdict::Open => self.candidate = Some(candidate),
        }
        Ok(None)
    }

    /// Sends the head to the scan's next stop once this one is explored.
    fn move_on(&mut self, look: &Look, rig: &Rig) {
        let ((stop, since), now) = (self.stop, look.sight.time);
        let field = look.view.lens.field();
        let arrived = (look.sight.head.pose - stop).magnitude() < field[1] / 10.0 || now - since > PATIENCE;
        if !arrived {
            self.explored = 0;
        } else if self.explored >= GLIMPSES_A_STOP && self.candidate.is_none() {
            // However the camera is rolled, it sees at least its shorter side along both axes.
            let field = if rig.mount.roll.to_radians().sin().abs() > 0.3 { [field[0].min(field[1]); 2] } else { field };
            let scan = self.scan.get_or_insert_with(|| Scan::new(rig.reach(), field, stop));
            (self.stop, self.explored) = ((scan.advance(), now), 0);
        }
    }
}
