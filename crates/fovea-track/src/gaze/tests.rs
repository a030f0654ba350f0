//! The tracker's decisions, with a detector whose answers the test writes.

use std::sync::{Arc, LazyLock, Mutex};

use anyhow::Result;
use fovea_core::geometry::{Pixel, Size, Time};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{Device, Model, Net, ScoreCalibration};
use image::RgbImage;
use ndarray::{Array2, Array3};

use crate::detector::{Detector, Glimpse, Input, Proposal, Spot};
use crate::gaze::{Decision, Motion, Rig, Sight, State, Tracker};
use crate::search::{Policy, locate};
use crate::target::Target;

/// Only its retinas are used.
static NET: LazyLock<Arc<Net>> = LazyLock::new(|| Arc::new(Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap()));

#[derive(Clone, Copy, Debug)]
struct Thing {
    spot: Spot,
    /// Its log-odds on a map, and in a close-up.
    from_afar: f32,
    from_near: f32,
    proposal: Option<f32>,
}

fn thing(x: f32, y: f32, from_afar: f32, from_near: f32) -> Thing {
    Thing { spot: Spot { centre: Pixel::new(x, y), radius: 30.0 }, from_afar, from_near, proposal: None }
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
}

impl Run {
    fn new(things: &[Thing]) -> Self {
        let script = Script(Arc::new(Mutex::new(things.into())));
        let target = Target::new("thing", script.clone());
        let tracker = Tracker::new(Arc::clone(&NET), target, Rig::fixed(62.0), &Policy::default()).unwrap();
        let picture = RgbImage::new(480, 320).try_into().unwrap();
        Self { script, tracker, sight: Sight { picture, time: Time(0.0), head: Motion::default(), odometry: None } }
    }

    fn frames(&mut self, count: usize) -> Vec<Decision> {
        let mut step = || {
            self.sight.time = self.sight.time + 1.0 / 30.0;
            self.tracker.step(&self.sight).unwrap()
        };
        (0..count).map(|_| step()).collect()
    }
}

fn is_on(decision: &Decision, thing: Thing) -> bool {
    decision.state == State::Tracking && thing.spot.contains(decision.at)
}

#[test]
fn a_plain_target_is_locked_in_the_second_frame_and_lost_after_half_a_second() {
    let plain = thing(300.0, 190.0, 5.0, 5.0);
    let mut run = Run::new(&[plain]);
    let seen = run.frames(10);
    assert!(seen[0].state == State::Searching && seen[1..].iter().all(|decision| is_on(decision, plain)));
    run.script.0.lock().unwrap().clear();
    let coasted = run.frames(30).iter().take_while(|decision| decision.state == State::Tracking).count();
    assert!((14..=15).contains(&coasted), "{coasted}");
}

#[test]
fn a_video_is_searched_with_the_glimpses_of_a_photo() {
    for things in [&[][..], &[thing(300.0, 190.0, 5.0, 5.0)]] {
        let mut run = Run::new(things);
        let photo = locate(&NET, &run.sight.picture, run.tracker.target(), &Policy::default()).unwrap();
        let video: Vec<_> = run.frames(1).remove(0).fixations;
        assert_eq!((photo.found, photo.fixations.len()), if things.is_empty() { (false, 8) } else { (true, 2) });
        assert!(!video.is_empty() && photo.fixations.iter().zip(&video).all(|(photo, video)| photo == video));
    }
}

#[test]
fn a_lookalike_is_never_locked_and_does_not_hide_the_target() {
    let (lookalike, real) = (thing(220.0, 150.0, 6.0, -3.0), thing(390.0, 90.0, 3.0, 3.0));
    let mut run = Run::new(&[lookalike]);
    assert!(run.frames(90).iter().all(|decision| decision.state == State::Searching));
    run.script.0.lock().unwrap().push(real);
    assert!(is_on(&run.frames(30)[29], real));
}

#[test]
fn of_two_proposals_that_pass_the_better_is_taken_in_photos_and_in_video() {
    let first = Thing { proposal: Some(0.9), ..thing(100.0, 100.0, 3.0, 2.5) };
    let better = Thing { proposal: Some(0.5), ..thing(380.0, 220.0, 3.0, 4.0) };
    let mut run = Run::new(&[first, better]);
    let photo = locate(&NET, &run.sight.picture, run.tracker.target(), &Policy::default()).unwrap();
    assert!(photo.found && better.spot.contains(photo.at) && is_on(&run.frames(3)[2], better));
}
