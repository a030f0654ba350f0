//! The whole decision for one frame: search, confirm, pursue.

use std::sync::Arc;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Pose, Time};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::acquisition::Acquisition;
use super::base::BaseMotion;
use super::interlock::Interlock;
use super::observation::{Estimate, Observation};
use super::pursuit::Pursuit;
use super::{Aim, Motion, Odometry, Rig};
use crate::detector::Input;
use crate::search::{Eye, Policy};
use crate::target::Target;

/// After a loss the head first looks where the target would be this many seconds after it was last seen.
const FOLLOW_THROUGH: f64 = 0.8;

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
    /// The target, or the best guess while searching.
    pub at: Pixel,
    pub probability: f32,
    /// The pose that would put the camera's axis on `at`.
    pub bearing: Pose,
    /// Where the head should go.
    pub aim: Aim,
    /// The glimpses that the frame took.
    pub fixations: Vec<Fixation>,
    /// While searching, the belief's log-odds as rows and columns that span the picture.
    pub likelihood: Option<Array2<f32>>,
    /// The picture does not follow the head, so `aim` holds it but for small probes, and `state` is `Searching`.
    pub held: bool,
}

/// Finds a target in a stream of frames and stays on it. The same sights always give the same decisions.
pub struct Tracker {
    net: Arc<Net>,
    target: Target,
    policy: Policy,
    rig: Rig,
    base: BaseMotion,
    interlock: Interlock,
    /// `None` until the first frame.
    mode: Option<Mode>,
}

enum Mode {
    Acquiring(Box<Acquisition>),
    Pursuing(Box<Pursuit>),
}

impl Tracker {
    pub fn new(net: Arc<Net>, target: Target, rig: Rig, policy: &Policy) -> Result<Self> {
        net.prepare(policy.retina(&net))?;
        net.prepare(net.metadata().smallest_retina())?;
        let (base, interlock) = (BaseMotion::new(rig.calibrated), Interlock::new(rig));
        Ok(Self { net, target, policy: *policy, rig, base, interlock, mode: None })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Forgets what it has seen, and starts to search for `target` from the next frame.
    pub fn restart(&mut self, target: Target) {
        (self.target, self.mode) = (target, None);
    }

    /// Fails if the net does, or if the head turns the picture the wrong way.
    pub fn step(&mut self, sight: &Sight) -> Result<Decision> {
        let decision = self.decide(sight)?;
        Ok(self.interlock.apply(&mut self.base, sight, decision))
    }

    fn decide(&mut self, sight: &Sight) -> Result<Decision> {
        let (now, view) = (sight.time, self.rig.view(sight.picture.size(), sight.head.pose));
        let steady = self.base.steady(sight, view)?;
        let input = Input { net: &self.net, picture: &sight.picture, embedding: true };
        let eye = Eye::new(self.target.detector(), input, &self.policy);
        let mut frame = Observation { eye, sight, view, steady, shake: self.base.shake() };
        let search_from = |pose: Pose| Box::new(Acquisition::new(self.rig.reach().nearest(pose), now));
        let mut acquisition = match self.mode.take() {
            Some(Mode::Acquiring(acquisition)) => acquisition,
            Some(Mode::Pursuing(mut pursuit)) => match pursuit.step(&mut frame)? {
                Some(estimate) => {
                    let decided = decision(frame, State::Tracking, estimate, pursuit.aim());
                    self.mode = Some(Mode::Pursuing(pursuit));
                    return Ok(decided);
                }
                None => search_from(pursuit.aim().motion.after(FOLLOW_THROUGH)),
            },
            None => search_from(sight.head.pose),
        };
        let progress = acquisition.step(&mut frame, &self.rig, &self.policy)?;
        let (state, aim, mode) = match progress.confirmed {
            Some(candidate) => {
                let pursuit = Box::new(Pursuit::new(&frame, candidate, &self.rig));
                (State::Tracking, pursuit.aim(), Mode::Pursuing(pursuit))
            }
            None => (State::Searching, Aim::resting(acquisition.pose(), now), Mode::Acquiring(acquisition)),
        };
        let decided = decision(frame, state, progress.guess, aim);
        self.mode = Some(mode);
        Ok(Decision { likelihood: progress.likelihood, ..decided })
    }
}

fn decision(frame: Observation, state: State, Estimate { at, margin }: Estimate, aim: Aim) -> Decision {
    let calibration = frame.eye.detector.calibration();
    let probability = calibration.probability(calibration.threshold + margin);
    let bearing = frame.view.direction(at).bearing_near(frame.sight.head.pose);
    Decision { state, at, probability, bearing, aim, fixations: frame.eye.fixations, likelihood: None, held: false }
}
