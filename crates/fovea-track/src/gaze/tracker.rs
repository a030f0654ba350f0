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

use super::acquisition::{Acquisition, Progress};
use super::attention::{Attention, Choice};
use super::base::BaseMotion;
use super::candidate::Candidate;
use super::framing::{self, Framing};
use super::interlock::Interlock;
use super::observation::Observation;
use super::pursuit::Pursuit;
use super::recheck::{Checks, recheck};
use super::scan::Scanner;
use super::tracks::{MOST_TRACKS, Sighted, Track, Tracks};
use super::{Aim, CAMERA_AWAY, Motion, Odometry, Rig};
use crate::detector::Input;
use crate::search::{Eye, Policy, extent};
use crate::target::Target;

/// After a loss the head first looks where the target would be this many seconds after it was last seen.
const FOLLOW_THROUGH: f64 = 1.2;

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
    policy: Policy,
    framing: Framing,
    rig: Rig,
    base: BaseMotion,
    interlock: Interlock,
    /// For the next frame.
    choice: Option<Choice>,
    scene: Scene,
}

/// All that is known of what the camera has shown.
#[derive(Default)]
struct Scene {
    tracks: Tracks,
    acquisition: Acquisition,
    attention: Attention,
    /// Neither, before the first frame; then one of the two.
    pursuit: Option<Pursuit>,
    scanner: Option<Scanner>,
    /// The last frame's.
    aim: Option<Aim>,
}

impl Tracker {
    /// With [`Target::none`], it follows only what is [chosen](Self::choose).
    pub fn new(net: Arc<Net>, target: Target, rig: Rig, policy: &Policy) -> Result<Self> {
        net.prepare(policy.retina(&net))?;
        net.matcher()?;
        let (base, interlock) = (BaseMotion::new(rig.calibrated), Interlock::new(rig));
        let (framing, scene) = (Framing::default(), Scene::default());
        Ok(Self { net, target, policy: *policy, framing, rig, base, interlock, choice: None, scene })
    }

    pub fn with_framing(self, framing: Framing) -> Result<Self> {
        framing.check().map(|()| Self { framing, ..self })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Forgets what it has seen, and starts to search for `target` from the next frame.
    pub fn restart(&mut self, target: Target) {
        (self.target, self.choice, self.scene) = (target, None, Scene::default());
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
        let eye = Eye::new(self.target.detector(), input, &self.policy);
        let mut frame = Observation { eye, sight, view, steady, shake: self.base.shake() };
        let (scene, has_target) = (&mut self.scene, !self.target.is_none());
        scene.follow_tracks(&mut frame)?;
        if let Some(choice) = self.choice.take() {
            scene.attention.choose(choice, &mut scene.tracks, &mut frame)?;
        }
        let progress = match has_target {
            true => scene.search(&mut frame, &self.policy)?,
            false => Progress { explored: true, ..Progress::none(&frame) },
        };
        let followed = scene.attention.attend(&mut scene.tracks, has_target, &frame);
        let calibration = frame.eye.detector.calibration();
        let probability = |margin: f32| calibration.probability(calibration.threshold + margin);
        let (at, probability, aim) = match followed.and_then(|track| Some((track, scene.tracks.get(track.id)?))) {
            Some((Track { id, bounds, .. }, known)) => {
                let at = self.framing.place(bounds, known.is_person, &view);
                let probability =
                    known.individual.probability.min(known.checks.map_or(1.0, |it| probability(it.margin)));
                scene.pursuit.take_if(|pursuit| pursuit.id != id);
                let pursuit = scene.pursuit.get_or_insert_with(|| Pursuit::new(id, at, bounds, &frame, &self.rig));
                scene.scanner = None;
                (at, probability, pursuit.step(at, bounds, &frame, &self.framing))
            }
            None => (progress.guess.at, probability(progress.guess.margin), scene.scan(&frame, &progress, &self.rig)),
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
        })
    }
}

impl Scene {
    fn follow_tracks(&mut self, frame: &mut Observation) -> Result<()> {
        if self.aim.is_some_and(|last| frame.sight.time - last.at > CAMERA_AWAY) {
            self.tracks.known.iter_mut().for_each(|known| known.is_lost = true);
            self.acquisition = Acquisition::default();
        }
        // The search finds a target again, and judges it afresh. Only the matcher can find what was chosen.
        let is_wanted = |id: &u32| self.attention.is_chosen || self.tracks.get(*id).is_some_and(|known| !known.is_lost);
        self.tracks.step(self.attention.id.filter(is_wanted), self.acquisition.candidate(), frame)
    }

    /// Checks the tracks, and adds what the search confirms.
    fn search(&mut self, frame: &mut Observation, policy: &Policy) -> Result<Progress> {
        recheck(&mut self.tracks, self.attention.id.filter(|_| self.attention.is_chosen), frame)?;
        // An unsure track is there all the same, so what the search found in its place would be nothing new.
        let seen: Vec<_> =
            self.tracks.report(frame).into_iter().filter(|it| it.sighted != Sighted::Predicted).collect();
        if seen.len() >= MOST_TRACKS {
            return Ok(Progress::none(frame));
        }
        let is_following = seen.iter().any(|track| Some(track.id) == self.attention.id);
        let boxes: Vec<_> = seen.iter().map(|track| track.bounds).collect();
        let mut progress = self.acquisition.step(frame, &boxes, is_following, policy)?;
        if let Some(candidate) = progress.confirmed.take() {
            self.admit(candidate, &seen, frame)?;
        }
        Ok(progress)
    }

    fn admit(&mut self, mut candidate: Candidate, seen: &[Track], frame: &mut Observation) -> Result<()> {
        let (now, picture) = (frame.sight.time, frame.view.lens.size.bounds());
        let Some((rough, at)) = candidate.individual.bounds(frame).zip(frame.place(candidate.direction(now))) else {
            return Ok(());
        };
        let bounds = extent::measure(&mut frame.eye, at, rough.within(picture))?.bounds;
        // A track that came in at the picture's edge, or from behind something, may have only a part of its thing.
        let is_part = |track: &&Track| {
            track.is_target
                && track.is_seen()
                && extent::is_part(track.bounds, bounds)
                && 2.0 * track.bounds.width() > bounds.width()
        };
        let part = seen.iter().find(is_part);
        let is_crowded =
            part.is_some_and(|part| seen.iter().any(|it| it.id != part.id && it.is_swallowed(part.bounds, bounds)));
        let part = part.and_then(|part| self.tracks.known.iter_mut().find(|known| known.id == part.id));
        let is_known = seen.iter().any(|track| extent::is_same_thing(track.bounds, bounds));
        if is_known || part.is_some() {
            part.filter(|part| !is_known && !is_crowded && part.individual.may_be_part())
                .map(|part| part.individual.refit(bounds, frame))
                .transpose()?;
            self.acquisition.dismiss(&candidate, now);
            return Ok(());
        }
        let (checks, is_person) = (Checks::new(candidate.margin(), now), frame.eye.detector.is_person());
        candidate.individual.refit(bounds, frame)?;
        let known = self.tracks.add(candidate.individual, frame);
        (known.checks, known.is_person) = (Some(checks), is_person);
        self.tracks.make_room(self.attention.id, now);
        Ok(())
    }

    /// Where the head goes while no track is followed.
    fn scan(&mut self, frame: &Observation, progress: &Progress, rig: &Rig) -> Aim {
        let lost = self.pursuit.take().and_then(|pursuit| self.tracks.get(pursuit.id));
        let scanner = self.scanner.get_or_insert_with(|| {
            let pose = lost.map_or(frame.sight.head.pose, |lost| frame.bearing(lost.individual.ahead(FOLLOW_THROUGH)));
            Scanner::new(rig.reach().nearest(pose), self.attention.is_chosen, frame.sight.time)
        });
        scanner.step(frame, progress, self.acquisition.is_busy(), rig);
        Aim::resting(scanner.pose, frame.sight.time)
    }
}
