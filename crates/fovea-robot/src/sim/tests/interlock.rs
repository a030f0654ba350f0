//! The closed loop with a picture that does not follow the head. The target's place is given, so no net runs.

use fovea_core::geometry::{Pixel, Pose, Scale, Size, Time};
use fovea_core::picture::Picture;
use fovea_track::gaze::BaseMotion;
use fovea_track::gaze::*;
use image::{Rgb, RgbImage};

use super::tracking::{cat, landscape};
use crate::sim::{Base, ClosedLoop, FRAME_PERIOD, Poster, Setup, World};

fn setup() -> Setup {
    let mut setup = Setup::default();
    setup.rig.lens = setup.rig.lens.resized(Size::new(256, 192));
    setup
}

/// A picture, and where the target is in it.
type Shown = (RgbImage, Option<Pixel>);

/// A decision, and where the head was believed to be.
type Step = (Decision, Pose);

struct Run {
    closed: ClosedLoop,
    rig: Rig,
    base: BaseMotion,
    interlock: Interlock,
    filter: Option<BearingFilter>,
    frames: u32,
}

impl Run {
    /// Any poster that is narrower than the view is the target.
    fn new(setup: Setup, rig: Rig, posters: Vec<Poster>) -> Self {
        let (closed, base) = (ClosedLoop::new(World::new(setup, posters), rig), BaseMotion::new(rig.calibrated));
        Self { closed, rig, base, interlock: Interlock::new(rig), filter: None, frames: 0 }
    }

    fn calibrated(posters: Vec<Poster>) -> Self {
        Self::new(setup(), setup().calibrated(), posters)
    }

    fn picture(&mut self) -> Shown {
        let world = &mut self.closed.world;
        let (view, now) = (View { lens: self.rig.lens, orientation: world.camera() }, world.now());
        let middle = |poster: &Poster| poster.direction(poster.size().centre(), now);
        let is_small = |poster: &&Poster| middle(poster).degrees_to(poster.direction(Pixel::new(0.0, 0.0), now)) < 20.0;
        let target = world.posters.iter().find(is_small).and_then(|poster| view.pixel(middle(poster)));
        (world.frame().unwrap().0.to_rgb(), target.filter(|&at| view.lens.size.bounds().contains(at)))
    }

    fn live(&mut self, seconds: f64) -> Vec<Step> {
        self.through(seconds, Self::picture)
    }

    /// Shows a picture again and again, as a camera's encoder would.
    fn frozen(&mut self, seconds: f64, shown: &Shown) -> Vec<Step> {
        self.through(seconds, |run| with_noise_and_clock(shown.clone(), run.frames))
    }

    fn through(&mut self, seconds: f64, camera: impl Fn(&mut Self) -> Shown) -> Vec<Step> {
        let step = |_| {
            self.frames += 1;
            let ((picture, target), time) = (camera(self), self.closed.world.now());
            let (picture, head) = (Picture::try_from(picture).unwrap(), self.closed.head_at(time));
            let (view, sight) =
                (self.rig.view(picture.size(), head.pose), Sight { picture, time, head, odometry: None });
            self.base.steady(&sight, view).unwrap();
            let decision = self.decide(&sight, view, target);
            let decision = self.interlock.apply(&mut self.base, &sight, decision);
            self.closed.follow(decision.aim);
            (decision, head.pose)
        };
        (0..(seconds / FRAME_PERIOD).round() as usize).map(step).collect()
    }

    /// Pursues the target, or else looks to each side in turn.
    fn decide(&mut self, &Sight { time, head, .. }: &Sight, view: View, target: Option<Pixel>) -> Decision {
        const ERROR: f64 = 0.3;
        let at = target.unwrap_or(view.lens.centre);
        let (bearing, gains) = (view.direction(at).bearing(), FilterGains::of(&self.rig));
        let start = || BearingFilter::new(gains, Motion::resting(bearing), ERROR, time);
        self.filter = target.map(|_| self.filter.take().unwrap_or_else(start));
        self.filter.iter_mut().for_each(|filter| filter.update(bearing, ERROR, head.rate, time));
        let stop = Aim::resting(Pose::new([0.0, 35.0, 0.0, -35.0][self.frames as usize / 20 % 4], 0.0), time);
        let (state, aim) = self.filter.as_ref().map_or((State::Searching, stop), |it| (State::Tracking, it.aim()));
        Decision {
            state,
            at,
            probability: 1.0,
            verifying: Default::default(),
            bearing,
            aim,
            followed: None,
            chosen: false,
            tracks: Vec::new(),
            fixations: Vec::new(),
            crops: Vec::new(),
            likelihood: None,
            held: false,
        }
    }
}

fn with_noise_and_clock((mut picture, target): Shown, frame: u32) -> Shown {
    let scatter = |seed: u32| (seed ^ seed >> 15).wrapping_mul(0x9E37_79B9) >> 29;
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        let noise = scatter((x + 1000 * y + 1_000_003 * frame).wrapping_mul(0x85EB_CA6B)) as i8 - 4;
        let (in_clock, seconds) = ((6..128).contains(&x) && (5..22).contains(&y), u32::from(x > 110) * frame / 30);
        let is_lit = in_clock && scatter((x / 5 + 97 * (y / 5) + 991 * seconds).wrapping_mul(0x85EB_CA6B)) < 3;
        *pixel = if is_lit { Rgb([255; 3]) } else { Rgb(pixel.0.map(|level| level.saturating_add_signed(noise))) };
    }
    (picture, target)
}

/// Asserts that the head is held within `seconds`, and from then on. Returns where it was in the last second.
#[track_caller]
fn assert_held(steps: &[Step], seconds: f64) -> Vec<Pose> {
    let trace: Vec<_> =
        steps.iter().map(|(decision, pose)| (u8::from(decision.held), pose.pan as i32, pose.tilt as i32)).collect();
    let first = steps.iter().position(|(decision, _)| decision.held).unwrap_or_else(|| panic!("never held: {trace:?}"));
    let furthest = steps.iter().map(|(_, pose)| pose.magnitude()).fold(0.0, f64::max);
    println!("held after {:.2} s; the head went to {furthest:.0}°", first as f64 * FRAME_PERIOD);
    assert!(first as f64 * FRAME_PERIOD <= seconds, "{trace:?}");
    assert!(
        steps[first..].iter().all(|(decision, _)| decision.held && decision.state == State::Searching),
        "{trace:?}"
    );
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
        assert!(steps.iter().all(|(_, pose)| pose.pan < 30.0), "the target seems to be at 13°");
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
    let (both, tilt) = (Scale::new(1e-6, 1e-6), Scale::new(1.0, 1e-6));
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
        let base = Base { yaw_rate, from: Time(0.7), ..Base::default() };
        let posters = vec![landscape(), cat(12.0, 8.0, 0.0, 0.0)];
        let steps = Run::new(Setup { base, ..setup() }, setup().calibrated(), posters).live(seconds);
        assert!(!is_ever_held(&steps) && steps.last().unwrap().0.state == State::Tracking, "{yaw_rate}°/s");
    }
}

#[test]
fn neither_a_blank_wall_nor_darkness_holds_the_head() {
    let shaded = |x: u32, y: u32| Rgb([(200 - (x.abs_diff(128).pow(2) + y.abs_diff(96).pow(2)) / 250) as u8; 3]);
    let (wall, darkness) = (RgbImage::from_fn(256, 192, shaded), RgbImage::from_pixel(256, 192, Rgb([8; 3])));
    for blank in [(wall, None), (darkness, None)] {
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
    let steps = Run::calibrated(vec![cat(9.0, -20.0, 0.0, 10.0)])
        .through(4.0, |run| with_noise_and_clock(run.picture(), run.frames));
    assert!(!is_ever_held(&steps) && steps.last().unwrap().0.state == State::Tracking);
}
