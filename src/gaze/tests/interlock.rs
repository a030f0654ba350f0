//! The whole loop, with a picture that does not follow the head.

use std::sync::Arc;

use image::{Rgb, RgbImage};

use super::setup;
use super::tracking::{NET, cat, landscape};
use crate::gaze::*;
use crate::geometry::Pose;
use crate::net::Target;
use crate::picture::Picture;
use crate::search::Policy;
use crate::sim::{Base, ClosedLoop, FRAME_PERIOD, Poster, Setup, World};

struct Run {
    closed: ClosedLoop,
    tracker: Tracker,
    frames: u32,
}

/// A decision, and where the head was believed to be.
type Step = (Decision, Pose);

impl Run {
    fn new(setup: Setup, believed: Rig, posters: Vec<Poster>) -> Self {
        let target = Target::resolve("animal", NET.metadata()).unwrap();
        let tracker = Tracker::new(Arc::clone(&NET), target, believed, &Policy::default()).unwrap();
        Self { closed: ClosedLoop::new(World::new(setup, posters), believed), tracker, frames: 0 }
    }

    fn calibrated(posters: Vec<Poster>) -> Self {
        Self::new(setup(), setup().calibrated(), posters)
    }

    fn picture(&mut self) -> RgbImage {
        self.closed.sight().unwrap().picture.to_rgb()
    }

    fn live(&mut self, seconds: f64) -> Vec<Step> {
        self.through(seconds, |picture, _| picture)
    }

    /// Shows `picture` again and again, as a camera's encoder would.
    fn frozen(&mut self, seconds: f64, picture: &RgbImage) -> Vec<Step> {
        self.through(seconds, |_, frame| with_noise_and_clock(picture.clone(), frame))
    }

    fn through(&mut self, seconds: f64, camera: impl Fn(RgbImage, u32) -> RgbImage) -> Vec<Step> {
        let step = |_| {
            self.frames += 1;
            let sight = self.closed.sight().unwrap();
            let picture = Picture::try_from(camera(sight.picture.to_rgb(), self.frames)).unwrap();
            let decision = self.tracker.step(&Sight { picture, ..sight }).unwrap();
            self.closed.follow(decision.aim);
            (decision, sight.head.pose)
        };
        (0..(seconds / FRAME_PERIOD).round() as usize).map(step).collect()
    }
}

fn with_noise_and_clock(mut picture: RgbImage, frame: u32) -> RgbImage {
    let scatter = |seed: u32| (seed ^ seed >> 15).wrapping_mul(0x9E37_79B9) >> 29;
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        let noise = scatter((x + 1000 * y + 1_000_003 * frame).wrapping_mul(0x85EB_CA6B)) as i8 - 4;
        let (in_clock, seconds) = ((10..200).contains(&x) && (8..34).contains(&y), u32::from(x > 170) * frame / 30);
        let is_lit = in_clock && scatter((x / 5 + 97 * (y / 5) + 991 * seconds).wrapping_mul(0x85EB_CA6B)) < 3;
        *pixel = if is_lit { Rgb([255; 3]) } else { Rgb(pixel.0.map(|level| level.saturating_add_signed(noise))) };
    }
    picture
}

/// Asserts that the head is held within `seconds`, and from then on. Returns where it was in the last second.
#[track_caller]
fn assert_held(steps: &[Step], seconds: f64) -> Vec<Pose> {
    let first = steps.iter().position(|(decision, _)| decision.held).expect("the head was never held");
    let furthest = steps.iter().map(|(_, pose)| pose.magnitude()).fold(0.0, f64::max);
    println!("held after {:.2} s; the head went to {furthest:.0}°", first as f64 * FRAME_PERIOD);
    assert!(first as f64 * FRAME_PERIOD <= seconds, "held only in frame {first}");
    assert!(steps[first..].iter().all(|(decision, _)| decision.held && decision.state == State::Searching));
    steps.iter().rev().take(30).map(|&(_, pose)| pose).collect()
}

fn is_ever_held(steps: &[Step]) -> bool {
    steps.iter().any(|(decision, _)| decision.held)
}

#[test]
fn a_frozen_stream_holds_the_head_until_it_thaws() {
    for calibrated in [true, false] {
        let posters = vec![landscape(), cat(12.0, 13.0, 0.0, 0.0)];
        let mut run = Run::new(setup(), Rig { calibrated, ..setup().calibrated() }, posters);
        let picture = run.picture();
        let steps = run.frozen(3.2, &picture);
        assert!(assert_held(&steps, 0.8).iter().all(|pose| pose.magnitude() < 5.5));
        assert!(steps.iter().all(|(_, pose)| pose.pan < 80.0), "the limit is at 90°");
        let (decision, pose) = run.live(2.5).pop().unwrap();
        assert!(decision.state == State::Tracking && (pose.pan - 13.0).abs() < 5.0, "{decision:?} {pose:?}");
    }
}

#[test]
fn a_stream_that_freezes_in_pursuit_or_with_nothing_but_the_target_holds_the_head() {
    let mut run = Run::calibrated(vec![landscape(), cat(12.0, -10.0, 0.0, 15.0)]);
    assert!(!is_ever_held(&run.live(1.5)));
    let picture = run.picture();
    assert_held(&run.frozen(2.5, &picture), 2.0);

    let mut run = Run::calibrated(vec![cat(9.0, 13.0, 0.0, 0.0)]);
    let picture = run.picture();
    assert_held(&run.frozen(2.5, &picture), 1.0);
}

#[test]
fn a_jammed_head_is_held_whether_it_scans_or_pursues_and_is_never_called_miswired() {
    let (both, tilt) = (Pose::new(1e-6, 1e-6), Pose::new(1.0, 1e-6));
    for (scale, vibration, target) in [(both, 0.0, false), (both, 0.2, true), (tilt, 0.0, true)] {
        let mut jammed = Setup { base: Base { vibration, ..Base::default() }, ..setup() };
        jammed.rig.mount.scale = scale;
        let posters = [landscape()].into_iter().chain(target.then(|| cat(12.0, 13.0, -9.0, 0.0))).collect();
        let mut run = Run::new(jammed, Rig { calibrated: false, ..setup().calibrated() }, posters);
        assert_held(&run.live(3.5), 2.5);
    }
}

#[test]
fn a_still_scene_and_a_base_that_turns_against_the_head_never_hold_it() {
    for (yaw_rate, seconds) in [(0.0, 2.0), (3.0, 6.0), (12.0, 3.0), (-40.0, 2.2)] {
        let base = Base { yaw_rate, from: crate::geometry::Time(0.7), ..Base::default() };
        let posters = vec![landscape(), cat(12.0, 8.0, 0.0, 0.0)];
        let steps = Run::new(Setup { base, ..setup() }, setup().calibrated(), posters).live(seconds);
        assert!(!is_ever_held(&steps) && steps.last().unwrap().0.state == State::Tracking, "{yaw_rate}°/s");
    }
}

#[test]
fn neither_a_blank_wall_nor_darkness_holds_the_head() {
    let shaded = |x: u32, y: u32| Rgb([(200 - (x.abs_diff(200).pow(2) + y.abs_diff(150).pow(2)) / 600) as u8; 3]);
    let (wall, darkness) = (RgbImage::from_fn(400, 300, shaded), RgbImage::from_pixel(400, 300, Rgb([8; 3])));
    for blank in [wall, darkness] {
        let mut run = Run::calibrated(vec![landscape(), cat(12.0, 13.0, 0.0, 0.0)]);
        let picture = run.picture();
        assert_held(&run.frozen(1.0, &picture), 0.8);
        run.frozen(1.1, &blank);
        let steps = run.frozen(2.5, &blank);
        assert!(!is_ever_held(&steps) && steps.iter().any(|(_, pose)| (*pose - steps[0].1).magnitude() > 20.0));
    }
}

#[test]
fn a_target_before_a_blank_wall_is_pursued_under_a_burnt_in_clock() {
    let steps = Run::calibrated(vec![cat(9.0, -20.0, 0.0, 10.0)]).through(4.0, with_noise_and_clock);
    assert!(!is_ever_held(&steps) && steps.last().unwrap().0.state == State::Tracking);
}
