//! The course of a series of trials. It touches no device and no clock.

use std::sync::Arc;

use anyhow::Result;
use image::RgbImage;
use serde::Serialize;

use super::{Call, Judgement, Outcome, Record, Tally};
use crate::gaze::{Aim, CAMERA_AWAY, Decision, Rig, Sight};
use crate::geometry::{Limits, Pixel, Pose, Time};
use crate::logbook::messages::{Trial, Verdict};
use crate::overlay::{self, Overlay};
use crate::robot::Moment;

/// Within so many degrees, a head has arrived.
const ARRIVED: f64 = 1.5;

/// A head that is not home after so many seconds starts from where it is.
const LONGEST_HOMING: f64 = 10.0;

/// A lock has settled after the first of these seconds if the head has arrived, and after the second in any case.
const SETTLING: [f64; 2] = [1.0, 3.0];

/// The longest note, in characters.
const MAX_NOTE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Ready,
    Homing,
    Running,
    Judging,
}

pub enum Event {
    /// The tracker must begin afresh before the next frame.
    Began,
    Ended(Trial),
    Judged(Verdict),
    Closed(Record),
}

enum Stage {
    Ready,
    Homing { empty: bool, since: Option<Time> },
    Running { empty: bool, attempt: Option<Attempt> },
    Judging { record: Record, last: Arc<Moment>, still: Arc<RgbImage> },
}

struct Attempt {
    began: Time,
    /// When the present lock began.
    locked: Option<Time>,
    locks: u32,
    last: Arc<Moment>,
}

pub struct Series {
    reach: Limits,
    timeout: f64,
    number: u32,
    stage: Stage,
    tally: Tally,
    events: Vec<Event>,
}

impl Series {
    /// A trial that has no lock after `timeout` seconds ends there. One with no target always lasts that long.
    pub fn new(rig: &Rig, timeout: f64) -> Self {
        Self {
            reach: rig.reach(),
            timeout,
            number: 1,
            stage: Stage::Ready,
            tally: Tally::default(),
            events: Vec::new(),
        }
    }

    /// Of the trial in hand, or else of the next. From 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn phase(&self) -> Phase {
        match self.stage {
            Stage::Ready => Phase::Ready,
            Stage::Homing { .. } => Phase::Homing,
            Stage::Running { .. } => Phase::Running,
            Stage::Judging { .. } => Phase::Judging,
        }
    }

    /// Whether nothing will happen until a call comes.
    pub fn is_waiting(&self) -> bool {
        matches!(self.phase(), Phase::Ready | Phase::Judging)
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// The final frame, while it waits to be judged.
    pub fn still(&self) -> Option<Arc<RgbImage>> {
        let Stage::Judging { still, .. } = &self.stage else { return None };
        Some(Arc::clone(still))
    }

    /// What has happened since this was last asked.
    pub fn events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The tracker steers only during a trial. The head then rests for the verdict, and goes home.
    pub fn aim(&self, sight: &Sight, decision: &Decision) -> Aim {
        match &self.stage {
            Stage::Running { .. } => decision.aim,
            Stage::Judging { last, .. } => Aim::resting(last.sight.head.pose, sight.time),
            Stage::Ready | Stage::Homing { .. } => Aim::resting(self.reach.nearest(Pose::HOME), sight.time),
        }
    }

    /// A call that does not fit the phase is ignored.
    pub fn answer(&mut self, call: Call) {
        match (call, &self.stage) {
            (Call::Start { empty }, Stage::Ready) => self.stage = Stage::Homing { empty, since: None },
            (Call::Judge(judgement), Stage::Judging { record, last, .. }) if judgement.trial == self.number => {
                self.close(record.clone(), Some(self.verdict(judgement, last)));
            }
            _ => {}
        }
    }

    pub fn step(&mut self, moment: &Arc<Moment>) -> Result<()> {
        let (now, pose) = (moment.sight.time, moment.sight.head.pose);
        let has_reached = |goal: Pose| (self.reach.nearest(goal) - pose).magnitude() < ARRIVED;
        match &mut self.stage {
            Stage::Homing { empty, since } => {
                if has_reached(Pose::HOME) || now - *since.get_or_insert(now) > LONGEST_HOMING {
                    self.stage = Stage::Running { empty: *empty, attempt: None };
                    self.events.push(Event::Began);
                }
            }
            Stage::Running { attempt: Some(Attempt { last, .. }), .. } if now - last.sight.time > CAMERA_AWAY => {
                self.interrupt("the camera dropped out")?;
            }
            Stage::Running { empty, attempt } => {
                let next = Attempt::after(attempt.as_ref(), moment);
                let Attempt { began, locked, .. } = *attempt.insert(next);
                let settling = SETTLING[usize::from(!has_reached(moment.decision.aim.motion.pose))];
                let is_late = now - began >= self.timeout;
                if locked.filter(|_| !*empty).map_or(is_late, |since| now - since >= settling) {
                    self.end(None)?;
                }
            }
            Stage::Ready | Stage::Judging { .. } => {}
        }
        Ok(())
    }

    /// Voids a trial that is running. It stays on record, so that no failure can vanish.
    pub fn interrupt(&mut self, reason: &str) -> Result<()> {
        match self.stage {
            Stage::Homing { .. } | Stage::Running { attempt: None, .. } => self.stage = Stage::Ready,
            Stage::Running { .. } => self.end(Some(Verdict::new(self.number, Outcome::Void, "robot", reason)))?,
            Stage::Ready | Stage::Judging { .. } => {}
        }
        Ok(())
    }

    /// Closes the trial in hand, whatever its phase.
    pub fn finish(&mut self) -> Result<()> {
        if let Stage::Judging { record, .. } = &self.stage {
            self.close(record.clone(), None);
        }
        self.interrupt("the run ended")
    }

    fn end(&mut self, verdict: Option<Verdict>) -> Result<()> {
        let Stage::Running { empty, attempt: Some(attempt) } = &self.stage else { return Ok(()) };
        let (&Attempt { began, locked, locks, .. }, last) = (attempt, Arc::clone(&attempt.last));
        let still = self.draw(&last);
        let trial = Trial {
            number: self.number,
            target: last.target.clone(),
            empty: *empty,
            began: began.0,
            seconds: last.sight.time - began,
            acquired: locked.map(|locked| locked - began),
            locks,
            picture: overlay::jpeg(&still)?,
        };
        let record = Record::new(&trial);
        self.events.push(Event::Ended(trial));
        if record.empty || verdict.is_some() {
            self.close(record, verdict);
        } else {
            self.stage = Stage::Judging { record, last, still: Arc::new(still) };
        }
        Ok(())
    }

    fn close(&mut self, mut record: Record, verdict: Option<Verdict>) {
        verdict.iter().for_each(|verdict| record.judge(verdict));
        self.tally.add(&record);
        self.events.extend(verdict.map(Event::Judged).into_iter().chain([Event::Closed(record)]));
        (self.number, self.stage) = (self.number + 1, Stage::Ready);
    }

    /// The place to be judged: the camera's axis, or the tracker's answer if the camera cannot turn.
    fn cross(&self, moment: &Moment) -> Pixel {
        if self.reach.min == self.reach.max { moment.decision.at } else { moment.view.lens.centre }
    }

    /// It shows nothing of the model's confidence, which might sway the judge.
    fn draw(&self, moment: &Moment) -> RgbImage {
        let (size, answer, caption) =
            (moment.sight.picture.size(), self.cross(moment), &format!("trial {}", self.number));
        let mut image = overlay::preview(&moment.sight.picture);
        Overlay { size, likelihood: None, fixations: &[], answer, found: false, caption }.draw(&mut image);
        image
    }

    fn verdict(&self, Judgement { trial, outcome, target, note, truth }: Judgement, last: &Moment) -> Verdict {
        let (view, size) = (last.view, last.sight.picture.size());
        let place = |[x, y]: [f32; 2]| size.bounds().nearest(Pixel::new(x * size.width as f32, y * size.height as f32));
        let tapped = target.map(|target| view.direction(place(target)).degrees_to(view.direction(self.cross(last))));
        Verdict {
            trial,
            outcome: outcome.map(Outcome::name).unwrap_or_default().into(),
            judge: if truth.is_some() { "simulator" } else { "tester" }.into(),
            error: truth.or(tapped),
            note: note.trim().chars().take(MAX_NOTE).map(|c| if c.is_control() { ' ' } else { c }).collect(),
        }
    }
}

impl Attempt {
    fn after(before: Option<&Self>, moment: &Arc<Moment>) -> Self {
        let now = moment.sight.time;
        let (began, was_locked, locks) = before.map_or((now, None, 0), |it| (it.began, it.locked, it.locks));
        let locked = moment.is_tracking().then(|| was_locked.unwrap_or(now));
        Self {
            began,
            locked,
            locks: locks + u32::from(locked != was_locked && locked.is_some()),
            last: Arc::clone(moment),
        }
    }
}
