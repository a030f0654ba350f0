//! The tracker, and a full account of each frame for those who watch it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Result, anyhow};
use fovea_core::geometry::{MotorAngles, Time};
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{Net, matcher};
use fovea_track::gaze::{Choice, Decision, Direction, Framing, Rig, Sight, State, Tracker, View};
use fovea_track::ignore::IgnoreList;
use fovea_track::search::Policy;
use fovea_track::target::Target;
use fovea_track::teach::{Lesson, ResolvedTarget};
use fovea_track::verify::Verdict;

use super::Warning;

/// A frame takes only a glimpse or two, so a search's path is kept for so many fixations, and so many seconds.
const TRAIL: usize = 6;
const TRAIL_SECONDS: f64 = 0.7;

/// A frame, and all that came of it.
#[derive(Clone, Debug)]
pub struct Moment {
    /// The camera's count, which skips the frames that were dropped.
    pub frame: u64,
    pub sight: Sight<'static>,
    pub view: View,
    /// Empty if there is none.
    pub target: String,
    /// What the target was taught from, unless it is built in.
    pub lesson: Option<Arc<Lesson>>,
    /// The target's things to ignore, and the camera's zones.
    pub ignored: Arc<IgnoreList>,
    /// Whether the tracker began afresh with this frame.
    pub is_first: bool,
    /// What the user chose just before this frame.
    pub choice: Option<Choice>,
    pub decision: Decision,
    /// The search's latest fixations that are still in the picture, and then this frame's own.
    pub saccades: Vec<Fixation>,
    /// The glimpse or the crop that best stands for the frame.
    pub glimpse: Option<(Retina, Fixation)>,
    /// The seconds that the tracker took.
    pub deciding: f64,
    pub response: Response,
}

/// What the robot did about a decision.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Response {
    /// Whether the head was free to follow it. It is not while braked, or between trials.
    pub follows: bool,
    /// The latest command to the motors.
    pub command: Option<MotorAngles>,
    /// Seconds from a live frame's capture to its decision.
    pub delay: Option<f64>,
}

impl Moment {
    pub fn is_tracking(&self) -> bool {
        self.decision.state == State::Tracking
    }

    /// What is followed or looked for, in words.
    pub fn subject(&self) -> &str {
        let is_target = self.decision.track().map_or(!self.decision.chosen, |track| track.is_target);
        match self.target.as_str() {
            target if is_target && !target.is_empty() => target,
            _ if self.decision.chosen => "your choice",
            _ => "nothing",
        }
    }

    pub fn warning(&self) -> Option<Warning> {
        self.decision.held.then_some(Warning::HeadHeld)
    }
}

/// When the tracker gets the verifier's verdicts, which another thread works out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdicts {
    /// With the next frame, which waits for it.
    Awaited,
    /// With the first frame after it is ready.
    WhenReady,
    Withheld,
}

/// A tracker that can begin afresh. From each such frame on, its decisions depend only on the sights, and on which of
/// them the verdicts came with.
pub struct Perception {
    net: Arc<Net>,
    rig: Rig,
    policy: Policy,
    framing: Framing,
    tracker: Tracker,
    /// For the next frame.
    choice: Option<Choice>,
    pointed: Option<Direction>,
    lesson: Option<Arc<Lesson>>,
    is_fresh: bool,
    trail: VecDeque<(Time, Direction, Fixation)>,
    pub(crate) verdicts: Verdicts,
    verifying: Option<JoinHandle<Result<Verdict>>>,
}

impl Perception {
    pub fn new(net: Arc<Net>, resolved: impl Into<ResolvedTarget>, rig: Rig, policy: Policy) -> Result<Self> {
        let ResolvedTarget { target, lesson } = resolved.into();
        let tracker = Tracker::new(Arc::clone(&net), target, rig, &policy)?;
        let (framing, trail) = (Framing::default(), VecDeque::new());
        Ok(Self {
            net,
            rig,
            policy,
            framing,
            tracker,
            choice: None,
            pointed: None,
            lesson,
            is_fresh: true,
            trail,
            verdicts: Verdicts::Awaited,
            verifying: None,
        })
    }

    pub fn with_framing(self, framing: Framing) -> Result<Self> {
        Ok(Self { tracker: self.tracker.with_framing(framing)?, framing, ..self })
    }

    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// See [`Tracker::choose`].
    pub fn choose(&mut self, choice: Choice) {
        (self.choice, self.pointed) = (Some(choice), None);
    }

    /// Chooses what the next frame shows in a direction that is fixed to the base, however the head has turned.
    pub fn point(&mut self, direction: Direction) {
        (self.choice, self.pointed) = (None, Some(direction));
    }

    /// See [`Tracker::ignore`].
    pub fn ignore(&mut self, list: &IgnoreList) {
        self.tracker.ignore(list);
    }

    pub fn policy(&self) -> Policy {
        self.policy
    }

    pub fn net(&self) -> &Arc<Net> {
        &self.net
    }

    pub fn rig(&self) -> Rig {
        self.rig
    }

    pub fn target(&self) -> &Target {
        self.tracker.target()
    }

    pub fn resolved_target(&self) -> ResolvedTarget {
        ResolvedTarget { target: self.target().clone(), lesson: self.lesson.clone() }
    }

    pub fn search_retina(&self) -> Retina {
        self.policy.retina(&self.net)
    }

    /// Forgets everything but the zones, and looks for this target from the next frame.
    pub fn restart(&mut self, resolved: impl Into<ResolvedTarget>) -> Result<()> {
        let ResolvedTarget { target, lesson } = resolved.into();
        let ignored = target.ignored().with_zones_of(self.target().ignored());
        let resolved = ResolvedTarget { target: target.ignoring(&ignored), lesson };
        *self = Self::new(Arc::clone(&self.net), resolved, self.rig, self.policy)?.with_framing(self.framing)?;
        Ok(())
    }

    /// Decides on a frame, and hands the decision to `respond` before anything else is done with it.
    pub fn step(
        &mut self,
        frame: u64,
        sight: Sight<'static>,
        respond: impl FnOnce(&Sight, &Decision) -> Response,
    ) -> Result<Moment> {
        let (began, view) = (Instant::now(), self.rig.view(sight.picture.size(), sight.head.pose));
        let pointed = self.pointed.take().and_then(|direction| view.pixel(direction));
        let choice =
            pointed.filter(|&at| view.lens.size.bounds().contains(at)).map(Choice::Place).or(self.choice.take());
        choice.into_iter().for_each(|choice| self.tracker.choose(choice));
        self.hear_verdict()?;
        let decision = self.tracker.step(&sight)?;
        let deciding = began.elapsed().as_secs_f64();
        let response = respond(&sight, &decision);
        self.ask_verifier()?;
        let crop = decision.crops.first().map(|crop| (matcher::retina(crop.side), crop.fixation()));
        let glimpse = Some(self.search_retina()).zip(decision.fixations.last().copied());
        let glimpse = if decision.state == State::Tracking { crop } else { glimpse.or(crop) };
        Ok(Moment {
            frame,
            view,
            saccades: self.saccades(view, sight.time, &decision),
            target: self.target().name.clone(),
            lesson: self.lesson.clone(),
            ignored: Arc::clone(self.target().ignored()),
            is_first: std::mem::take(&mut self.is_fresh),
            sight,
            choice,
            decision,
            glimpse,
            deciding,
            response,
        })
    }

    fn ask_verifier(&mut self) -> Result<()> {
        if let Some(question) = self.tracker.take_question() {
            let (net, thread) = (Arc::clone(&self.net), std::thread::Builder::new().name("verifier".into()));
            self.verifying = Some(thread.spawn(move || question.answer(&net))?);
        }
        Ok(())
    }

    fn hear_verdict(&mut self) -> Result<()> {
        let is_due = |thread: &mut JoinHandle<_>| match self.verdicts {
            Verdicts::Awaited => true,
            Verdicts::WhenReady => thread.is_finished(),
            Verdicts::Withheld => false,
        };
        if let Some(thread) = self.verifying.take_if(is_due) {
            self.tracker.answer(thread.join().map_err(|_| anyhow!("the verifier crashed"))??);
        }
        Ok(())
    }

    fn saccades(&mut self, view: View, now: Time, decision: &Decision) -> Vec<Fixation> {
        while self.trail.len() > TRAIL || self.trail.front().is_some_and(|(time, ..)| now - *time > TRAIL_SECONDS) {
            self.trail.pop_front();
        }
        let in_picture = |&(_, direction, fixation): &(Time, Direction, Fixation)| {
            Some(Fixation { at: view.pixel(direction).filter(|&at| view.lens.size.bounds().contains(at))?, ..fixation })
        };
        let saccades = self.trail.iter().filter_map(in_picture).chain(decision.fixations.iter().copied()).collect();
        if decision.state == State::Searching {
            self.trail.extend(decision.fixations.iter().map(|&fixation| (now, view.direction(fixation.at), fixation)));
        }
        saccades
    }
}
