//! The course of a series of trials. It touches no device and no clock.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use fovea_core::geometry::{Pixel, Pose, Reach, Time};
use fovea_robot::logbook::messages::{Trial, Verdict};
use fovea_robot::overlay::{self, Overlay};
use fovea_robot::robot::Moment;
use fovea_robot::run::Progress;
use fovea_track::gaze::{Aim, CAMERA_AWAY, Rig, Sight};
use image::RgbImage;

use super::{Action, Judgement, Outcome, Phase, Plan, Record, Tally};

/// Within so many degrees, a head has arrived.
const ARRIVED: f64 = 1.5;

/// A head that is not home after so many seconds starts from where it is.
const LONGEST_HOMING: f64 = 10.0;

/// A lock has settled after the first of these seconds if the head has arrived, and after the second in any case.
const SETTLING: [f64; 2] = [1.0, 3.0];

/// The longest note, in characters.
const MAX_NOTE: usize = 500;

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
    reach: Reach,
    plan: Plan,
    number: u32,
    stage: Stage,
    tally: Tally,
    /// The trial that was closed last.
    closed: Option<Record>,
    is_finished: bool,
    events: Vec<Event>,
}

impl Series {
    pub fn new(rig: &Rig, plan: Plan) -> Self {
        Self {
            reach: rig.reach(),
            plan,
            number: 1,
            stage: Stage::Ready,
            tally: Tally::default(),
            closed: None,
            is_finished: false,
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

    /// Whether nothing will happen until the tester acts.
    pub fn is_waiting(&self) -> bool {
        matches!(self.phase(), Phase::Ready | Phase::Judging)
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    pub fn is_complete(&self) -> bool {
        self.is_finished || self.number > self.plan.trials
    }

    /// Whether a trial with no target waits to be kept or voided.
    pub(super) fn is_judging_empty(&self) -> bool {
        matches!(&self.stage, Stage::Judging { record, .. } if record.empty)
    }

    /// The trial that can be started now. Starting one keeps a trial with no target that waits before it.
    pub(super) fn next_to_start(&self) -> Option<u32> {
        (self.phase() == Phase::Ready || self.is_judging_empty())
            .then(|| self.number + u32::from(self.is_judging_empty()))
    }

    pub fn progress(&self) -> Progress {
        let (target, final_frame) = match &self.stage {
            Stage::Judging { record, still, .. } => (Some(record.target.clone()), Some(Arc::clone(still))),
            _ => (None, None),
        };
        Progress {
            plan: self.plan,
            number: self.number,
            phase: self.phase(),
            tally: serde_json::json!(self.tally),
            target,
            empty: self.is_judging_empty(),
            last: self.closed.as_ref().map(Record::to_string),
            final_frame,
        }
    }

    /// What has happened since this was last asked.
    pub fn events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// The tracker steers only during a trial. The head then rests for the verdict, and goes home.
    pub fn aim(&self, sight: &Sight) -> Option<Aim> {
        match &self.stage {
            Stage::Running { .. } => None,
            Stage::Judging { last, .. } => Some(Aim::resting(last.sight.head.pose, sight.time)),
            Stage::Ready | Stage::Homing { .. } => Some(Aim::resting(self.reach.nearest(Pose::HOME), sight.time)),
        }
    }

    /// An action that comes too late or too soon changes nothing, and its error is for the tester to read.
    pub fn apply(&mut self, action: Action) -> Result<()> {
        match (action, &self.stage) {
            (Action::Start { trial, empty }, stage) => {
                ensure!(self.next_to_start() == Some(trial), "trial {trial} is not waiting to be started");
                if let Stage::Judging { record, .. } = stage {
                    self.close(record.clone(), None);
                }
                self.stage = Stage::Homing { empty, since: None };
            }
            (Action::Judge(judgement), Stage::Judging { record, last, .. }) if judgement.trial == self.number => {
                let fits = !record.empty || matches!(judgement.outcome, None | Some(Outcome::Void));
                ensure!(fits, "a trial with no target is neither a hit nor a miss");
                let says_nothing = record.empty && judgement.outcome.is_none() && judgement.note.trim().is_empty();
                self.close(record.clone(), (!says_nothing).then(|| self.verdict(judgement, last)));
            }
            (Action::Judge(Judgement { trial, .. }), _) => match &self.closed {
                Some(record) if record.trial == trial => {
                    bail!("trial {trial} was already closed as {:?}", record.result())
                }
                _ => bail!("trial {trial} is not waiting for a verdict"),
            },
            (Action::Quit, _) => self.finish()?,
        }
        Ok(())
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
                self.camera_away()?;
            }
            Stage::Running { attempt: Some(_), .. } if moment.warning().is_some() => {
                self.interrupt("the picture did not follow the head")?;
            }
            Stage::Running { empty, attempt } => {
                let next = Attempt::after(attempt.as_ref(), moment);
                let Attempt { began, locked, .. } = *attempt.insert(next);
                let settling = SETTLING[usize::from(!has_reached(moment.decision.aim.motion.pose))];
                let is_late = now - began >= self.plan.timeout;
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

    pub fn camera_away(&mut self) -> Result<()> {
        // A trial that has had no frame yet waits for its first.
        let has_begun = matches!(self.stage, Stage::Running { attempt: Some(_), .. });
        if has_begun { self.interrupt("the camera dropped out") } else { Ok(()) }
    }

    /// Ends the series, and closes the trial in hand whatever its phase.
    pub fn finish(&mut self) -> Result<()> {
        self.is_finished = true;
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
        if verdict.is_some() {
            self.close(record, verdict);
        } else {
            self.stage = Stage::Judging { record, last, still: Arc::new(still) };
        }
        Ok(())
    }

    fn close(&mut self, mut record: Record, verdict: Option<Verdict>) {
        verdict.iter().for_each(|verdict| record.judge(verdict));
        self.tally.add(&record);
        self.closed = Some(record.clone());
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
        Overlay { size, likelihood: None, fixations: &[], boxes: &[], answer: Some(answer), found: false, caption }
            .draw(&mut image);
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
