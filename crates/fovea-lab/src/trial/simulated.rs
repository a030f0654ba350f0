//! Trials in the simulator, judged by ground truth.

use anyhow::{Context, Result};
use fovea_core::geometry::{Bounds, Pose};
use fovea_io::photo;
use fovea_robot::sim::{ClosedLoop, Path, World};
use fovea_track::target::Target;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Action, Judgement, Outcome, Phase, Series, Tester};
use crate::dataset::{Dataset, Sample};
use crate::simulate::{PHOTO_WIDTH, Scene};

/// The dogs in the demo's photo.
const DOGS: [Bounds; 2] = [
    Bounds { left: 240.0, top: 275.0, right: 420.0, bottom: 490.0 },
    Bounds { left: 370.0, top: 533.0, right: 540.0, bottom: 790.0 },
];

/// How far from home they may hang, and how often they are left out.
const DOGS_REACH: Pose = Pose::new(40.0, 12.0);
const EMPTY_EVERY: u64 = 5;

/// Hangs a scene for each trial. It works in simulated time, so the same scenes always give the same results.
pub struct SimulatedTester<'a> {
    scenes: Box<dyn Iterator<Item = Scene> + 'a>,
    scene: Scene,
}

impl<'a> SimulatedTester<'a> {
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
            let scene = Scene::of(&sample, &photo::open(&sample.photo)?, &target, PHOTO_WIDTH);
            scene.with_context(|| format!("cannot use {}", sample.photo.display()))
        };
        let usable = |scene: Result<Scene>| scene.inspect_err(|error| log::warn!("{error:#}")).ok();
        Self::new(Box::new(dataset.samples().map(scene).filter_map(usable)))
    }

    fn new(scenes: Box<dyn Iterator<Item = Scene> + 'a>) -> Self {
        Self { scenes, scene: Scene::default() }
    }

    /// A hit has the camera's true axis inside a box.
    fn judge(&self, trial: u32, world: &World) -> Judgement {
        let (axis, now) = (world.axis(), world.now());
        let outcome = Some(if self.scene.is_target(axis, now) { Outcome::Hit } else { Outcome::Miss });
        Judgement { trial, outcome, truth: self.scene.error(axis, now), ..Judgement::default() }
    }
}

impl Tester<ClosedLoop> for SimulatedTester<'_> {
    fn action(&mut self, closed: &mut ClosedLoop, series: &Series) -> Option<Action> {
        match series.phase() {
            Phase::Ready => {
                let Some(scene) = self.scenes.next() else { return Some(Action::Quit) };
                (closed.world.posters, self.scene) = (scene.posters.clone(), scene);
                Some(Action::Start { trial: series.number(), empty: self.scene.boxes.is_empty() })
            }
            Phase::Judging if series.is_judging_empty() => Some(Action::Judge(Judgement::none(series.number()))),
            Phase::Judging => Some(Action::Judge(self.judge(series.number(), &closed.world))),
            Phase::Homing | Phase::Running => None,
        }
    }
}
