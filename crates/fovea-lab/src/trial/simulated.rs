//! Trials in the simulator, judged by ground truth.

use anyhow::{Context, Result};
use fovea_core::geometry::{Bounds, Pose, Time};
use fovea_io::photo;
use fovea_robot::robot::{Polled, Response};
use fovea_robot::sim::{ClosedLoop, Path, Poster, Setup, World};
use fovea_track::gaze::{Aim, Rig};
use fovea_track::target::Target;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Action, Environment, Judgement, Outcome, Phase, Series};
use crate::dataset::{Dataset, Sample};

/// How wide a data set's photos hang, in degrees.
const PHOTO_WIDTH: f64 = 56.0;

/// The dogs in the demo's photo.
const DOGS: [Bounds; 2] = [
    Bounds { left: 240.0, top: 275.0, right: 420.0, bottom: 490.0 },
    Bounds { left: 370.0, top: 533.0, right: 540.0, bottom: 790.0 },
];

/// How far from home they may hang, and how often they are left out.
const DOGS_REACH: Pose = Pose::new(40.0, 12.0);
const EMPTY_EVERY: u64 = 5;

/// Posters, and the boxes of the targets on the last of them.
struct Scene {
    posters: Vec<Poster>,
    boxes: Vec<Bounds>,
}

/// It runs in simulated time, so the same scenes always give the same results.
pub struct Simulated<'a> {
    closed: ClosedLoop,
    scenes: Box<dyn Iterator<Item = Scene> + 'a>,
    boxes: Vec<Bounds>,
    frames: u64,
}

impl<'a> Simulated<'a> {
    /// The demo's landscape, with its dogs in a new place each time.
    pub fn demo(target: &Target) -> Result<Self> {
        let (posters, is_wanted) = (World::demo()?.posters, target.covers("dog"));
        let scene = move |number: u64| {
            let (mut posters, mut random) = (posters.clone(), StdRng::seed_from_u64(number));
            let mut within = |reach: f64| random.random_range(-reach..reach);
            let path = Path { start: Pose::new(within(DOGS_REACH.pan), within(DOGS_REACH.tilt)), ..Path::default() };
            let dogs = posters.pop().filter(|_| !number.is_multiple_of(EMPTY_EVERY)).map(|dogs| dogs.along(path));
            let boxes = if is_wanted && dogs.is_some() { DOGS.into() } else { Vec::new() };
            posters.extend(dogs);
            Scene { posters, boxes }
        };
        Ok(Self::new(Box::new((1..).map(scene))))
    }

    /// A trial for each photo. One that cannot be used is named in a warning, and passed over.
    pub fn over(dataset: &'a Dataset, target: Target) -> Self {
        let scene = move |sample: Result<Sample>| {
            let sample = sample?;
            let boxes = sample.objects.iter().filter(|object| target.covers(&object.name)).map(|object| object.bounds);
            let boxes = boxes.collect::<Option<_>>();
            let boxes = boxes.with_context(|| format!("{} has no box to judge the gaze by", sample.photo.display()))?;
            anyhow::Ok(Scene { posters: vec![Poster::new(&photo::open(&sample.photo)?, PHOTO_WIDTH)], boxes })
        };
        let usable = |scene: Result<Scene>| scene.inspect_err(|error| log::warn!("{error:#}")).ok();
        Self::new(Box::new(dataset.samples().map(scene).filter_map(usable)))
    }

    fn new(scenes: Box<dyn Iterator<Item = Scene> + 'a>) -> Self {
        let setup = Setup::default();
        Self { closed: ClosedLoop::new(World::new(setup, Vec::new()), setup.rig), scenes, boxes: Vec::new(), frames: 0 }
    }

    pub fn rig(&self) -> Rig {
        self.closed.world.setup().rig
    }

    /// A hit has the camera's true axis inside a box. The error is the angle to the nearest box's middle.
    fn judge(&self, trial: u32) -> Option<Judgement> {
        let world = &self.closed.world;
        let (poster, axis, now) = (world.posters.last()?, world.axis(), world.now());
        let is_hit =
            poster.place(axis, now).is_some_and(|place| self.boxes.iter().any(|bounds| bounds.contains(place)));
        let errors = self.boxes.iter().map(|bounds| poster.direction(bounds.centre(), now).degrees_to(axis));
        let outcome = Some(if is_hit { Outcome::Hit } else { Outcome::Miss });
        Some(Judgement { trial, outcome, truth: errors.reduce(f64::min), ..Judgement::default() })
    }
}

impl Environment for Simulated<'_> {
    fn poll_sight(&mut self) -> Result<Polled> {
        self.frames += 1;
        Ok(Polled::Sight(self.frames - 1, self.closed.sight()?))
    }

    fn aim(&mut self, aim: Aim, _captured: Time) -> Response {
        self.closed.follow(aim);
        Response { follows: true, ..Response::default() }
    }

    fn is_live(&self) -> bool {
        false
    }

    fn action(&mut self, series: &Series) -> Option<Action> {
        match series.phase() {
            Phase::Ready => {
                let Some(scene) = self.scenes.next() else { return Some(Action::Quit) };
                (self.closed.world.posters, self.boxes) = (scene.posters, scene.boxes);
                Some(Action::Start { trial: series.number(), empty: self.boxes.is_empty() })
            }
            Phase::Judging if series.is_judging_empty() => Some(Action::Judge(Judgement::none(series.number()))),
            Phase::Judging => self.judge(series.number()).map(Action::Judge),
            Phase::Homing | Phase::Running => None,
        }
    }
}
