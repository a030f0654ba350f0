//! The gaze on the simulated rig. The first tests give the target's place; the rest let the net find it.

use std::sync::{Arc, LazyLock};

use proptest::prelude::*;

use super::*;
use crate::geometry::{Limits, Pixel, Pose, Size, Time};
use crate::net::{Device, Model, Net, Target};
use crate::search::Policy;
use crate::sim::{Base, ClosedLoop, FRAME_PERIOD, Path, Poster, Setup, World};

static NET: LazyLock<Arc<Net>> = LazyLock::new(|| Arc::new(Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap()));

fn poster(name: &str, width: f64) -> Poster {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name);
    Poster::new(&crate::photo::open(&path).unwrap(), width)
}

fn cat(width: f64, pan: f64, tilt: f64, rate: f64) -> Poster {
    poster("cat.jpg", width).along(Path { start: Pose::new(pan, tilt), rate: Pose::new(rate, 0.0), ..Path::default() })
}

fn landscape() -> Poster {
    static LANDSCAPE: LazyLock<Poster> = LazyLock::new(|| poster("mountains.jpg", 140.0));
    LANDSCAPE.clone()
}

/// The default rig with a smaller picture, which is quicker to render.
fn setup() -> Setup {
    let mut setup = Setup::default();
    setup.rig.lens = setup.rig.lens.resized(Size::new(400, 300));
    setup
}

/// For each frame, the degrees between the axis and a target whose pixel the gaze is given.
fn errors_given_the_place(setup: Setup, believed: Rig, seconds: f64, target: impl Fn(Time) -> Pose) -> Vec<f64> {
    const ERROR: f64 = 0.3;
    let mut closed = ClosedLoop::new(World::new(setup, Vec::new()), believed);
    let mut course = Course::new(Temper::of(&believed), Motion::resting(Pose::HOME), ERROR, Time(0.0));
    let frame = |_| {
        let (now, seen) = (closed.world.now(), View { lens: setup.rig.lens, orientation: closed.world.camera() });
        let (truth, head) = (Direction::from(target(now)), closed.head_at(now));
        let bearing = believed.view(seen.lens.size, head.pose).direction(seen.pixel(truth).unwrap()).bearing();
        course.update(bearing, ERROR, head.rate, now);
        let error = closed.world.axis().degrees_to(truth);
        closed.follow(course.aim());
        error
    };
    (0..(seconds / FRAME_PERIOD) as usize).map(frame).collect()
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().copied().fold(0.0, f64::max)
}

#[test]
fn a_20_degree_step_settles_within_the_delay_the_travel_and_two_frames() {
    let Dynamics { delay, speed, acceleration } = setup().rig.dynamics;
    let stepped = Time(1.0 - 1e-6);
    let target = |now| Pose::new(if now > stepped { 20.0 } else { 0.0 }, 0.0);
    let errors = errors_given_the_place(setup(), setup().calibrated(), 3.0, target);
    let settled = (errors.iter().rposition(|&error| error >= 1.0).unwrap() + 1) as f64 * FRAME_PERIOD - stepped.0;
    let allowed = delay + (20.0 / speed + speed / acceleration) + 2.0 * FRAME_PERIOD;
    println!("within 1° for good after {settled:.3} s; {allowed:.3} s are allowed");
    assert!(settled <= allowed, "{settled} > {allowed}: {:.1?}", &errors[30..60]);
}

#[test]
fn a_target_at_20_degrees_a_second_is_followed_within_a_degree() {
    let errors = errors_given_the_place(setup(), setup().calibrated(), 4.0, |Time(t)| Pose::new(20.0 * t, 0.0));
    println!("at most {:.2}° behind from 1 s on", worst(&errors[30..]));
    assert!(worst(&errors[30..]) < 1.0, "{errors:.1?}");
}

/// A frame is paired with the pose at its capture, so delay costs time and no overshoot.
#[test]
fn a_long_delay_brings_no_overshoot() {
    let mut setup = setup();
    setup.rig.dynamics.delay = 0.4;
    let errors = errors_given_the_place(setup, setup.calibrated(), 3.0, |_| Pose::new(25.0, -10.0));
    let arrival = errors.iter().position(|&error| error < 1.0).unwrap();
    assert!(arrival < 22 && worst(&errors[arrival..]) < 2.0, "{errors:.1?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_rig_that_is_known_only_roughly_still_settles(
        delay in 0.05..0.15, speed in 140.0..400.0, scale in 0.8..1.25, backlash in 0.0..1.0, pan in -25.0..25.0,
    ) {
        let (believed, mut setup) = (Rig { calibrated: false, ..setup().rig }, setup());
        setup.rig.dynamics = Dynamics { delay, speed, ..believed.dynamics };
        setup.rig.mount = Mount { scale: Pose::new(scale, scale), backlash: Pose::new(backlash, backlash), ..believed.mount };
        let errors = errors_given_the_place(setup, believed, 6.0, |_| Pose::new(pan, 8.0));
        prop_assert!(worst(&errors[120..]) < 2.0, "{:.1?}", errors);
    }

    #[test]
    fn no_aim_takes_a_command_past_a_limit_or_beyond_the_heads_speed(
        aims in prop::collection::vec((-400.0..400.0, -400.0..400.0, -900.0..900.0, 1..40usize), 1..12), swapped: bool,
    ) {
        let mut rig = Rig { limits: Limits { min: Pose::new(-20.0, 5.0), max: Pose::new(60.0, 30.0) }, ..setup().rig };
        rig.mount = Mount { swapped, scale: Pose::new(-1.3, 0.7), ..rig.mount };
        let (mut now, mut last) = (Time(0.0), Pose::new(0.0, 10.0));
        let mut steering = Steering::new(rig, last, now);
        for (pan, tilt, rate, ticks) in aims {
            steering.aim(Aim { motion: Motion { pose: Pose::new(pan, tilt), rate: Pose::new(rate, -rate) }, at: now });
            for _ in 0..ticks {
                now = now + 0.02;
                let command = steering.command(now);
                steering.held_at(command);
                prop_assert!(rig.limits.contains(command));
                prop_assert!((command - last).magnitude() <= 0.02 * rig.dynamics.speed + rig.mount.backlash.pan + 1e-9);
                last = command;
            }
        }
    }
}

#[test]
fn the_head_stops_when_perception_stalls() {
    let mut closed = ClosedLoop::new(World::new(setup(), Vec::new()), setup().rig);
    (0..90).for_each(|_| {
        closed.follow(Aim { motion: Motion { pose: Pose::HOME, rate: Pose::new(30.0, 0.0) }, at: Time(0.0) })
    });
    assert!((closed.world.pose().pan - 15.0).abs() < 1.0, "{:?}", closed.world.pose());
}

/// The tracker in a world.
struct Run {
    closed: ClosedLoop,
    tracker: Tracker,
}

impl Run {
    fn new(target: &str, setup: Setup, believed: Rig, posters: Vec<Poster>) -> Self {
        let target = Target::resolve(target, NET.metadata()).unwrap();
        let tracker = Tracker::new(Arc::clone(&NET), target, believed, &Policy::default()).unwrap();
        Self { closed: ClosedLoop::new(World::new(setup, posters), believed), tracker }
    }

    fn animal(posters: Vec<Poster>) -> Self {
        Self::new("animal", setup(), setup().calibrated(), posters)
    }

    fn step(&mut self) -> Decision {
        self.closed.step(&mut self.tracker).unwrap()
    }

    fn skip(&mut self, seconds: f64) {
        (0..(seconds / FRAME_PERIOD).round() as usize).for_each(|_| drop(self.step()));
    }

    /// Asserts that each frame is tracked with the axis on a poster. Returns the head's poses.
    #[track_caller]
    fn stays_on(&mut self, poster: usize, seconds: f64) -> Vec<Pose> {
        let mut poses = Vec::new();
        for _ in 0..(seconds / FRAME_PERIOD).round() as usize {
            let (decision, world) = (self.step(), &self.closed.world);
            let (poster, now) = (&world.posters[poster], world.now());
            let place = poster.place(world.axis(), now).unwrap_or(Pixel::new(-1.0, -1.0));
            assert!(
                decision.state == State::Tracking && poster.size().bounds().contains(place),
                "{now:?} {place:?} {decision:?}"
            );
            poses.push(world.pose());
        }
        poses
    }
}

#[test]
fn the_heads_own_saccade_does_not_lose_the_target() {
    let mut run = Run::animal(vec![landscape(), cat(10.0, 24.0, -15.0, 0.0)]);
    run.skip(0.2);
    let decisions: Vec<_> = (0..30).map(|_| run.step()).collect();
    assert!(decisions.iter().all(|decision| decision.state == State::Tracking));
    assert!(decisions.iter().map(|decision| decision.fixations.len()).sum::<usize>() <= 34, "one glimpse a frame");
    run.stays_on(1, 0.3);
}

#[test]
fn a_near_target_does_not_make_the_head_oscillate() {
    let mut run = Run::animal(vec![cat(70.0, 8.0, 0.0, 0.0)]);
    run.skip(2.0);
    let poses = run.stays_on(0, 2.0);
    assert!(poses.iter().all(|&pose| (pose - poses[0]).magnitude() < 3.0), "{poses:.1?}");
}

#[test]
fn it_stays_on_its_target_when_others_appear_and_pass_behind_it() {
    let mut run = Run::animal(vec![landscape(), cat(11.0, -6.0, 3.0, 4.0)]);
    run.skip(0.8);
    run.closed.world.posters.insert(1, cat(22.0, 20.0, -8.0, 0.0));
    run.stays_on(2, 0.5);
    let passing = Path { start: Pose::new(50.0, -6.0), rate: Pose::new(-20.0, 0.0), ..Path::default() };
    run.closed.world.posters[1] = poster("dogs.jpg", 50.0).along(passing);
    run.stays_on(2, 3.0);
}

#[test]
fn a_target_with_no_trained_map_is_pursued_by_its_appearance() {
    let mut run = Run::new("feline", setup(), setup().calibrated(), vec![landscape(), cat(22.0, -10.0, 5.0, 12.0)]);
    let mut target = run.tracker.target().clone();
    target.group_map = None;
    run.tracker.restart(target);
    run.skip(1.0);
    run.stays_on(1, 2.0);
}

#[test]
fn after_a_loss_it_looks_ahead_and_then_scans_rather_than_parking() {
    let mut run = Run::animal(vec![landscape(), cat(14.0, -15.0, 0.0, 20.0)]);
    run.skip(1.0);
    run.stays_on(1, 0.5);
    let lost_at = run.closed.world.pose();
    run.closed.world.posters.pop();
    run.skip(0.7);
    let ahead = run.step();
    assert!(ahead.state == State::Searching && ahead.aim.motion.pose.pan > lost_at.pan + 8.0, "{ahead:?}");
    let mut stops: Vec<_> = (0..100)
        .map(|_| run.step())
        .inspect(|it| assert_eq!(it.state, State::Searching))
        .map(|it| it.aim.motion.pose)
        .collect();
    stops.dedup();
    assert!(stops.len() >= 3, "{stops:?}");
}

#[test]
fn the_scan_finds_a_target_that_starts_out_of_view() {
    let mut setup = setup();
    setup.rig.limits = Limits::symmetric(60.0, 0.0);
    let mut run = Run::new("animal", setup, setup.calibrated(), vec![cat(14.0, -70.0, 4.0, 0.0)]);
    assert!((0..300).any(|_| run.step().state == State::Tracking));
    run.skip(0.6);
    assert!((run.closed.world.pose().pan + 60.0).abs() < 0.5, "it goes as far as its limit allows");
}

#[test]
fn it_holds_its_target_while_the_base_turns_and_shakes() {
    let base = Base { yaw_rate: 30.0, vibration: 0.5, from: Time(0.0) };
    for odometry in [false, true] {
        let mut run = Run::new(
            "animal",
            Setup { base, ..setup() },
            setup().calibrated(),
            vec![landscape(), cat(12.0, 15.0, 5.0, 0.0)],
        );
        run.closed.odometry = odometry;
        run.skip(1.0);
        run.stays_on(1, 1.5);
    }
}

#[test]
fn a_miswired_head_stops_the_run_and_names_calibrate() {
    let (right, believed) =
        (setup().rig.mount, Rig { calibrated: false, limits: Limits::symmetric(20.0, 20.0), ..setup().rig });
    let mounts = [
        Mount { scale: Pose::new(-1.0, 1.0), ..right },
        Mount { scale: Pose::new(1.0, -1.0), ..right },
        Mount { swapped: true, ..right },
        Mount { roll: 180.0, ..right },
        Mount { roll: 90.0, ..right },
        right,
        Mount { scale: Pose::new(0.7, 1.3), roll: 8.0, ..right },
    ];
    for (index, mount) in mounts.into_iter().enumerate() {
        for posters in [vec![landscape()], vec![landscape(), cat(12.0, 12.0, -7.0, 0.0)]] {
            let mut run = Run::new("animal", Setup { rig: Rig { mount, ..believed }, ..setup() }, believed, posters);
            let error = (0..75).find_map(|_| run.closed.step(&mut run.tracker).err());
            assert_eq!(error.is_some_and(|error| error.to_string().contains("calibrate")), index < 5, "{mount:?}");
        }
    }
}

#[test]
fn the_same_sights_give_the_same_decisions() {
    let decisions = || {
        let mut run = Run::animal(vec![landscape(), cat(9.0, 20.0, 10.0, -5.0)]);
        (0..20).map(|_| run.step()).collect::<Vec<_>>()
    };
    assert_eq!(decisions(), decisions());
}
