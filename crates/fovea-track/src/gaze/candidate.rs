//! Decides over several frames whether a thing is the target.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Time};
use fovea_core::retina::Fixation;
use ndarray::aview1;

use super::Direction;
use super::failures::Record;
use super::observation::Observation;
use super::tracks::Individual;
use crate::detector::{Appearance, Glimpse, Spot};
use crate::search::{Place, Sighting, Tuning};

/// The radii of the glimpses that examine a candidate, in turn, in close-ups.
const RADII: [f32; 3] = [1.0, 1.5, 0.7];

/// The most verdicts that one gets.
const MOST_VERDICTS: usize = 3;

/// A measured box is of the thing that moved if that has this share of its area.
const WHAT_MOVED: f32 = 0.3;

/// A thing that looks like the target.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    /// The matcher follows it meanwhile, so it may move far between frames.
    pub individual: Individual,
    /// From the middle of its box to the place that is examined.
    offset: nalgebra::Vector3<f64>,
    /// In pixels.
    pub radius: f32,
    /// Those of its glimpses.
    margins: Vec<f32>,
    failed_before: bool,
    pub first_seen: Time,
    /// No other candidate has it.
    pub serial: u64,
    pub mover: Option<Origin>,
    /// Whether its box has been measured, so that only the verifier is still to be heard.
    pub is_measured: bool,
    /// With those on what was in its place before.
    pub record: Record,
    /// Its own verdicts.
    pub heard: usize,
}

/// The periphery's mover that a candidate came from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub id: u64,
    pub has_travelled: bool,
    /// Whether the search sees nothing there. The box of what moved is then better than any that its map gives.
    pub is_faint: bool,
    /// Of its box, in pixels.
    pub area: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Confirmed,
    /// Good enough for a photo, but too weak to lock on to.
    Doubtful,
    Rejected,
    Open,
}

impl Candidate {
    /// One that has `failed` before needs more evidence: with enough tries, a lookalike would pass a short test by luck.
    pub fn new(
        spot: Spot,
        bounds: Bounds,
        failed: Option<Record>,
        serial: u64,
        frame: &mut Observation,
    ) -> Result<Self> {
        let (individual, first_seen) = (Individual::new(bounds, frame)?, frame.sight.time);
        Ok(Self {
            offset: frame.steady.direction(spot.centre).0 - individual.direction(first_seen).0,
            individual,
            radius: spot.radius,
            margins: Vec::new(),
            failed_before: failed.is_some(),
            first_seen,
            serial,
            mover: None,
            is_measured: false,
            record: failed.unwrap_or_default(),
            heard: 0,
        })
    }

    pub fn has_travelled(&self) -> bool {
        self.mover.is_some_and(|mover| mover.has_travelled)
    }

    pub fn is_faint(&self) -> bool {
        self.mover.is_some_and(|mover| mover.is_faint)
    }

    /// Whether glimpses must confirm it before it is measured. People stand close together, and a weak map of them
    /// gives boxes of groups or of limbs, which the verifier would pass.
    pub fn needs_glimpses(&self, frame: &Observation) -> bool {
        !self.is_measured && (!frame.judge.is_verifying() || frame.eye.detector.is_person() && !self.is_faint())
    }

    /// Gives it the box of the whole thing.
    pub fn refit(&mut self, bounds: Bounds, frame: &mut Observation) -> Result<()> {
        let (now, examined) = (frame.sight.time, self.direction(frame.sight.time));
        // A leaf that blows across a statue does not make that a moving thing.
        self.mover.iter_mut().for_each(|mover| mover.has_travelled &= mover.area > WHAT_MOVED * bounds.area());
        self.individual.refit(bounds, frame)?;
        (self.offset, self.is_measured) = (examined.0 - self.individual.direction(now).0, true);
        Ok(())
    }

    /// `None` if it has left the picture.
    pub fn place(&self, frame: &Observation) -> Option<Place> {
        let bounds = self.individual.bounds_in_picture(frame)?;
        let at = if self.is_faint() { bounds.centre() } else { frame.place(self.direction(frame.sight.time))? };
        // That it travels makes up for the search's not knowing it.
        Some(Place { at, bounds, margin: if self.has_travelled() { self.margin().max(0.0) } else { self.margin() } })
    }

    /// Of the place that is examined, fixed to the scene.
    pub fn direction(&self, now: Time) -> Direction {
        Direction((self.individual.direction(now).0 + self.offset).normalize())
    }

    /// Its next glimpse: a variation on its `close_up`.
    pub fn examination(&self, close_up: Fixation) -> Fixation {
        let turn = self.margins.len();
        Fixation::new(close_up.at, RADII[turn % RADII.len()] * close_up.radius).varied(turn)
    }

    pub fn margin(&self) -> f32 {
        aview1(&self.margins).mean().unwrap_or(0.0)
    }

    /// Takes in a glimpse that was centred on it.
    pub fn see(&mut self, glimpse: &Glimpse, frame: &Observation, tuning: &Tuning) {
        self.margins.push(frame.eye.margin(glimpse.centred).min(tuning.plain));
        // Its appearance would narrow a thing that is judged whole, glimpse by glimpse, to one part.
        let appearance = Appearance::at_fixation(glimpse).filter(|_| !frame.eye.detector.judges_whole());
        let Sighting { centre, radius, .. } = Sighting::near_fixation(glimpse, self.radius, appearance.as_ref());
        let direction = frame.steady.direction(frame.eye.size().bounds().nearest(centre));
        (self.offset, self.radius) = (direction.0 - self.individual.direction(frame.sight.time).0, radius);
    }

    /// What the glimpses say, by a sequential test. A real target looks like one at every radius and roll, and a lookalike only at some.
    pub fn by_glimpses(&self, now: Time, tuning: &Tuning) -> Standing {
        let (glimpses, mean) = (self.margins.len(), self.margin());
        let fewest = if self.failed_before { tuning.most_confirmations } else { tuning.fewest_confirmations };
        let spread = tuning.spread / (glimpses as f32).sqrt();
        let is_steady = mean - aview1(&self.margins).std(0.0) - spread > tuning.lock;
        if is_steady && glimpses >= fewest && now > self.first_seen {
            Standing::Confirmed
        } else if glimpses < tuning.most_confirmations && mean + spread > tuning.doubtful {
            Standing::Open
        } else if mean > tuning.doubtful {
            Standing::Doubtful
        } else {
            Standing::Rejected
        }
    }

    /// What the verdicts say. Unless the first is plain, later frames and other crops are heard too.
    pub fn by_verdicts(&self, tuning: &Tuning) -> Standing {
        let (Record { margin, verdicts }, heard) = (self.record, self.heard);
        let bar = tuning.lock + if self.has_travelled() { 0.0 } else { tuning.stillness };
        if margin > tuning.lock + tuning.plain_verdict || margin > bar && verdicts > 1 {
            Standing::Confirmed
        } else if heard < MOST_VERDICTS && margin > bar - tuning.spread / (2 * verdicts) as f32 {
            Standing::Open
        } else if margin > tuning.doubtful {
            Standing::Doubtful
        } else {
            Standing::Rejected
        }
    }
}
