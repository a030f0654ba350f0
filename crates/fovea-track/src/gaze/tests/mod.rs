//! The tracker's decisions, with a detector whose answers the test writes, and things that it paints for the matcher.

mod acquiring;
mod attending;
mod following;

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel, Size, Time};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{Device, Model, Net, ScoreCalibration};
use image::{Rgb, RgbImage};
use ndarray::{Array2, Array3};

use crate::detector::{Detector, Glimpse, Input, Proposal, Spot};
use crate::gaze::{Choice, Decision, Motion, Rig, Sight, State, Tracker};
use crate::search::Policy;
use crate::target::Target;

/// Only its retinas and its matcher are used.
static NET: LazyLock<Arc<Net>> = LazyLock::new(|| Arc::new(Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap()));

#[derive(Clone, Copy, Debug)]
struct Thing {
    spot: Spot,
    /// Its log-odds on a map, and in a close-up.
    from_afar: f32,
    from_near: f32,
    proposal: Option<f32>,
    /// Its colours.
    coat: [[u8; 3]; 2],
    /// Pixels a second.
    speed: f32,
}

const COATS: [[[u8; 3]; 2]; 2] = [[[200, 40, 30], [250, 220, 120]], [[30, 60, 190], [20, 20, 30]]];

fn thing(x: f32, y: f32, from_afar: f32, from_near: f32) -> Thing {
    Thing {
        spot: Spot { centre: Pixel::new(x, y), radius: 30.0 },
        from_afar,
        from_near,
        proposal: None,
        coat: COATS[0],
        speed: 0.0,
    }
}

#[derive(Clone, Debug)]
struct Script(Arc<Mutex<Vec<Thing>>>);

impl Script {
    fn at(&self, place: Pixel) -> Option<Thing> {
        self.0.lock().unwrap().iter().copied().find(|thing| thing.spot.contains(place))
    }
}

impl Detector for Script {
    fn calibration(&self) -> ScoreCalibration {
        ScoreCalibration { slope: 1.0, offset: 0.0, threshold: 0.0 }
    }

    fn glimpse(&self, _: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let shape = (24, 48);
        let cell = |cell| self.at(fixation.cell(retina.octaves, shape, cell).0).map_or(-5.0, |thing| thing.from_afar);
        Ok(Glimpse::new(Array2::from_shape_fn(shape, cell), Array3::default((0, 0, 0)), retina, fixation))
    }

    fn close_up(&self, radius: f32, _: Size) -> f32 {
        3.0 * radius
    }

    fn examine(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let centred = self.at(fixation.at).map_or(-5.0, |thing| thing.from_near);
        Ok(Glimpse { centred, ..self.glimpse(input, retina, fixation)? })
    }

    fn proposals(&self, _: &Picture) -> Result<Vec<Proposal>> {
        Ok(self
            .0
            .lock()
            .unwrap()
            .iter()
            .filter_map(|it| Some(Proposal { spot: it.spot, score: it.proposal? }))
            .collect())
    }
}

struct Run {
    script: Script,
    tracker: Tracker,
    sight: Sight<'static>,
    fps: f64,
    /// The columns that a wall hides.
    wall: std::ops::Range<f32>,
}

impl Run {
    fn new(things: &[Thing]) -> Self {
        let script = Script(Arc::new(Mutex::new(things.into())));
        let target = Target::new("thing", script.clone());
        let tracker = Tracker::new(Arc::clone(&NET), target, Rig::fixed(62.0), &Policy::default()).unwrap();
        let sight =
            Sight { picture: paint(things, &(0.0..0.0)), time: Time(0.0), head: Motion::default(), odometry: None };
        Self { script, tracker, sight, fps: 30.0, wall: 0.0..0.0 }
    }

    /// With no target, and the first thing chosen by its box.
    fn following(things: &[Thing]) -> Self {
        let mut run = Self::new(things);
        run.tracker.restart(Target::none());
        run.tracker.choose(Choice::Box(things[0].bounds()));
        run
    }

    fn things(&self) -> MutexGuard<'_, Vec<Thing>> {
        self.script.0.lock().unwrap()
    }

    /// The decision, and the things as the frame showed them.
    fn step(&mut self) -> (Decision, Vec<Thing>) {
        let things = self.things().clone();
        (self.sight.picture, self.sight.time) = (paint(&things, &self.wall), self.sight.time + 1.0 / self.fps);
        let decision = self.tracker.step(&self.sight).unwrap();
        self.things().iter_mut().for_each(|thing| thing.spot.centre.x += thing.speed / self.fps as f32);
        (decision, things)
    }

    fn frames(&mut self, count: usize) -> Vec<Decision> {
        (0..count).map(|_| self.step().0).collect()
    }
}

impl Thing {
    fn bounds(self) -> Bounds {
        Bounds::around(self.spot.centre, 2.0 * self.spot.radius, 2.0 * self.spot.radius)
    }
}

/// Discs with a patch and a stripe, on grass. Earlier ones are in front.
fn paint(things: &[Thing], wall: &std::ops::Range<f32>) -> Picture<'static> {
    let colour = |x: u32, y: u32| {
        let (place, grain) =
            (Pixel::new(x as f32, y as f32), ((x / 6 * 7919 + y / 6 * 104_729).wrapping_pow(2) % 41) as u8);
        let coat = |&Thing { spot: Spot { centre, radius }, coat, .. }: &Thing| {
            let (u, v) = ((place.x - centre.x) / radius, (place.y - centre.y) / radius);
            coat[usize::from((u - 0.3).hypot(v + 0.35) < 0.35 || (0.25..0.55).contains(&v))]
        };
        let thing = things.iter().find(|thing| thing.spot.contains(place)).map(coat);
        Rgb(if wall.contains(&place.x) { [130 + grain; 3] } else { thing.unwrap_or([70 + grain, 110 + grain, 60]) })
    };
    RgbImage::from_fn(480, 320, colour).try_into().unwrap()
}

fn is_on(decision: &Decision, thing: Thing) -> bool {
    decision.state == State::Tracking && thing.spot.contains(decision.at)
}
