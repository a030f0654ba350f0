//! The whole decision for one frame: follow the tracks, search for more, and aim the head.

use std::sync::Arc;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Pose, Time};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use fovea_net::matcher::Crop;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::acquisition::Progress;
use super::attention::Choice;
use super::base::BaseMotion;
use super::framing::{self, Framing};
use super::interlock::Interlock;
use super::observation::{Estimate, Observation};
use super::pursuit::Pursuit;
use super::scene::Scene;
use super::tracks::Track;
use super::{Aim, Motion, Odometry, Rig, Verifying};
use crate::detector::Input;
use crate::ignore::IgnoreList;
use crate::search::{Eye, Policy};
use crate::target::Target;
use crate::verify::{Judge, Question, Verdict};

/// A frame, and the state of the robot when it was captured.
#[derive(Clone, Debug)]
pub struct Sight<'a> {
    pub picture: Picture<'a>,
    pub time: Time,
    /// From [`Steering::motion_at`](super::Steering::motion_at), or the default for a fixed camera.
    pub head: Motion,
    /// Without it, the base's turning is taken from the scene.
    pub odometry: Option<Odometry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Searching,
    Tracking,
}

/// What the tracker made of one frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub state: State,
    /// The place on the followed track that is aimed at, or the best guess while searching.
    pub at: Pixel,
    pub probability: f32,
    /// The pose that would put the camera's axis on `at`.
    pub bearing: Pose,
    /// Where the head should go.
    pub aim: Aim,
    /// The id of the track that the head follows. It is in `tracks`, and there is one whenever `state` is `Tracking`.
    pub followed: Option<u32>,
    /// Whether the user chose what to follow. That holds while it is lost, too.
    pub chosen: bool,
    /// Oldest first.
    pub tracks: Vec<Track>,
    /// The glimpses that the frame took.
    pub fixations: Vec<Fixation>,
    /// The crops that the matcher read.
    pub crops: Vec<Crop>,
    /// While searching, the belief's log-odds as rows and columns that span the picture.
    pub likelihood: Option<Array2<f32>>,
    /// The picture does not follow the head, so `aim` holds it but for small probes, and `state` is `Searching`.
    pub held: bool,
    pub verifying: Verifying,
}

impl Decision {
    /// The followed track.
    pub fn track(&self) -> Option<&Track> {
        self.tracks.iter().find(|track| Some(track.id) == self.followed)
    }

    /// Whether a track is followed, and its place is not merely predicted.
    pub fn is_seen(&self) -> bool {
        self.track().is_some_and(Track::is_seen)
    }
}

/// Finds a target in a stream of frames and stays on it. The same sights always give the same decisions.
pub struct Tracker {
    net: Arc<Net>,
    target: Target,
    /// Made for the first frame of each target.
    judge: Option<Judge>,
    policy: Policy,
    framing: Framing,
    rig: Rig,
    base: BaseMotion,
    interlock: Interlock,
    /// For the next frame.
    choice: Option<Choice>,
    scene: Scene,
}

impl Tracker {
    /// With [`Target::none`], it follows only what is [chosen](Self::choose).
    pub fn new(net: Arc<Net>, target: Target, rig: Rig, policy: &Policy) -> Result<Self> {
        net.prepare(policy.retina(&net))?;
        net.matcher()?;
        let (base, interlock) = (BaseMotion::new(rig.calibrated), Interlock::new(rig));
        let (framing, scene) = (Framing::default(), Scene::default());
        let judge = Some(Judge::new(&net, &target, policy)?);
        Ok(Self { net, target, judge, policy: *policy, framing, rig, base, interlock, choice: None, scene })
    }

    pub fn with_framing(self, framing: Framing) -> Result<Self> {
        framing.check().map(|()| Self { framing, ..self })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Forgets what it has seen, and starts to search for `target` from the next frame.
    pub fn restart(&mut self, target: Target) {
        (self.target, self.judge, self.choice, self.scene) = (target, None, None, Scene::default());
    }

    /// From the next frame on it ignores what the list has for its target, and no longer anything else.
    pub fn ignore(&mut self, list: &IgnoreList) {
        let target = self.target.clone().ignoring(list);
        if target.ignored() != self.target.ignored() {
            (self.target, self.judge) = (target, None);
            self.scene.reconsider();
        }
    }

    /// What the last frame asks of the verifier, for a caller who has it [answered](Question::answer) on another thread
    /// while frames go on. If nobody takes it, the next [step](Self::step) waits for the verdict.
    pub fn take_question(&mut self) -> Option<Question> {
        self.scene.inquiry.question.take()
    }

    /// Gives the next frame the verdict on the question that was taken since the last [restart](Self::restart).
    pub fn answer(&mut self, verdict: Verdict) {
        self.scene.inquiry.answer(verdict);
    }

    /// Follows something from the next frame on, whether or not it is the target.
    pub fn choose(&mut self, choice: Choice) {
        self.choice = Some(choice);
    }

    /// Fails if the net does, if the head turns the picture the wrong way, or if a chosen box is outside the picture.
    pub fn step(&mut self, sight: &Sight) -> Result<Decision> {
        let decision = self.decide(sight)?;
        let decision = self.interlock.apply(&mut self.base, sight, decision);
        self.scene.aim = Some(decision.aim);
        Ok(decision)
    }

    fn decide(&mut self, sight: &Sight) -> Result<Decision> {
        let view = self.rig.view(sight.picture.size(), sight.head.pose);
        let steady = self.base.steady(sight, view)?;
        let input = Input { net: &self.net, picture: &sight.picture, embedding: true };
        let judge = match &self.judge {
            Some(judge) => judge,
            None => self.judge.insert(Judge::new(&self.net, &self.target, &self.policy)?),
        };
        let (eye, ignored) =
            (Eye::new(self.target.detector(), input, &self.policy).judged_by(judge), self.target.ignored());
        let mut frame = Observation { eye, judge, ignored, sight, view, steady, shake: self.base.shake() };
        let (scene, has_target) = (&mut self.scene, !self.target.is_none());
        scene.follow_tracks(&mut frame)?;
        if let Some(choice) = self.choice.take() {
            scene.attention.choose(choice, &mut scene.tracks, &mut frame)?;
        }
        let verifying = scene.hear(&frame, &self.policy.tuning)?;
        let progress = match has_target {
            true => scene.search(&mut frame, &self.policy)?,
            false => Progress { explored: true, ..Progress::none(&frame) },
        };
        let followed = scene.attention.attend(&mut scene.tracks, has_target, &frame);
        let (at, probability, aim) = match followed.and_then(|track| Some((track, scene.tracks.get(track.id)?))) {
            Some((Track { id, bounds, .. }, known)) => {
                let at = self.framing.place(bounds, known.is_person, &view);
                let probability =
                    known.individual.probability.min(known.checks.map_or(1.0, |it| judge.probability(it.margin())));
                scene.pursuit.take_if(|pursuit| pursuit.id != id);
                let pursuit = scene.pursuit.get_or_insert_with(|| Pursuit::new(id, at, bounds, &frame, &self.rig));
                scene.scanner = None;
                (at, probability, pursuit.step(at, bounds, &frame, &self.framing))
            }
            None => {
                let Estimate { at, margin } = progress.guess;
                let score = judge.unjudged(margin);
                (at, judge.calibration.probability(score), scene.scan(&frame, &progress, &self.rig, self.policy.patrol))
            }
        };
        let last = scene.aim.unwrap_or(Aim::resting(sight.head.pose, sight.time));
        Ok(Decision {
            state: if followed.is_some() { State::Tracking } else { State::Searching },
            at,
            probability,
            bearing: frame.facing(at),
            aim: if self.framing.gentle { framing::ease(last, aim) } else { aim },
            followed: followed.map(|track| track.id),
            chosen: scene.attention.is_chosen,
            tracks: scene.tracks.report(&frame),
            fixations: frame.eye.fixations,
            crops: frame.eye.crops,
            likelihood: progress.likelihood.filter(|_| followed.is_none()),
            held: false,
            verifying,
        })
    }
}
