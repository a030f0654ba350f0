//! Calibrations of simulated rigs, whose truth is known.

use std::ops::Range;

use fovea_core::geometry::{AngularRate, Backlash, Limits, MotorAngles, Pixel, Pose, Scale};
use fovea_track::gaze::{Distortion, Rig};
use image::{Rgb, RgbImage};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::sim::{Base, Path, Poster, Setup, World};

const PERIOD: f64 = 0.02;
const USUAL: Dynamics = Dynamics { delay: 0.1, speed: 180.0, acceleration: 1500.0 };
const WALL_DEGREES: f64 = 140.0;

/// Overlapping boxes of every size, like a cluttered room.
fn clutter(seed: u64) -> RgbImage {
    const SIDE: u32 = 1800;
    let (mut image, mut random) = (RgbImage::new(SIDE, SIDE), SmallRng::seed_from_u64(seed));
    for count in 1..9000 {
        let (colour, largest) = (Rgb(random.random()), 12 + 3000 / (count as f64).powf(0.6) as u32);
        let [xs, ys] =
            [0; 2].map(|_| random.random_range(0..SIDE)).map(|at| at..SIDE.min(at + random.random_range(4..largest)));
        ys.for_each(|y| xs.clone().for_each(|x| image.put_pixel(x, y, colour)));
    }
    image::imageops::fast_blur(&image, 1.0)
}

fn wall(image: RgbImage) -> Poster {
    Poster::new(&image.try_into().unwrap(), WALL_DEGREES)
}

fn small_rig() -> Setup {
    let mut setup = Setup::default();
    (setup.rig.lens, setup.rig.limits) = (Lens::pinhole(Size::new(320, 240), 62.0), Limits::symmetric(20.0, 20.0));
    setup
}

fn random_rig(seed: u64) -> (Setup, f64) {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut pick = |low: f64, high: f64| random.random_range(low..high);
    let mut scale = || pick(0.6, 1.5).copysign(pick(-1.0, 1.0));
    let scale = Scale::new(scale(), scale());
    let roll = 90.0 * pick(0.0, 4.0).floor() + pick(-15.0, 15.0);
    let mount =
        Mount { swapped: pick(0.0, 1.0) < 0.5, scale, roll, backlash: Backlash::new(pick(0.0, 2.0), pick(0.0, 2.0)) };
    let mut lens = Lens::pinhole(Size::new(320, if pick(0.0, 1.0) < 0.5 { 180 } else { 240 }), pick(40.0, 95.0));
    lens.centre = Pixel::new(lens.centre.x + pick(-4.0, 4.0) as f32, lens.centre.y + pick(-4.0, 4.0) as f32);
    if pick(0.0, 1.0) < 0.5 {
        lens.distortion = Distortion::Equidistant { k: [pick(0.05, 0.3), 0.05, 0.0, 0.0] };
    }
    let dynamics = Dynamics { delay: pick(0.03, 0.3), speed: pick(50.0, 400.0), acceleration: pick(1500.0, 6000.0) };
    let mut setup = Setup { start: MotorAngles::new(pick(-20.0, 20.0), pick(-20.0, 20.0)), seed, ..small_rig() };
    setup.rig = Rig { lens, mount, dynamics, ..setup.rig };
    (setup.sensor.exposure, setup.sensor.noise) = (pick(0.003, 0.02), pick(1.0, 6.0) as f32);
    (setup, pick(12.0, 30.0))
}

/// Stands between the commands and the motors.
type Obey = fn(MotorAngles) -> MotorAngles;

fn run(setup: Setup, posters: Vec<Poster>, fps: f64, obey: Obey) -> Result<Measured> {
    run_knowing(None, setup, posters, fps, obey)
}

fn run_knowing(lens: Option<Lens>, setup: Setup, posters: Vec<Poster>, fps: f64, obey: Obey) -> Result<Measured> {
    let routine = Routine::new(setup.start, setup.rig.limits, USUAL)?;
    assert!(routine.end() < Time(30.0));
    let known = Known { lens, roll: setup.rig.mount.roll + 30.0, dynamics: USUAL };
    let (mut calibrator, mut world) = (Calibrator::new(routine.clone(), known), World::new(setup, posters));
    let (mut commands, mut next_frame) = (Vec::new(), Time(0.0));
    for now in (0..).map(|tick| Time(f64::from(tick) * PERIOD)).take_while(|&now| now < routine.end()) {
        while next_frame <= now {
            world.run_until(next_frame);
            let (picture, captured) = world.frame()?;
            calibrator.see(&picture, captured)?;
            next_frame = next_frame + 1.0 / fps;
        }
        let pose = routine.pose(now);
        assert!((setup.rig.limits.nearest(pose) - pose).magnitude() < 1e-9);
        world.run_until(now);
        world.command(obey(pose));
        commands.push((now, pose));
    }
    calibrator.finish(&commands)
}

/// The seconds by which the head's true pose trails a steady stream of commands. That is its dead time,
/// half a period, and its servos' own lag.
fn true_lag(mut setup: Setup) -> f64 {
    const RATE: f64 = 15.0;
    (setup.rig.mount, setup.start) = (Mount::default(), MotorAngles::HOME);
    let (mut world, mut lags) = (World::new(setup, Vec::new()), Vec::new());
    for step in 0..400 {
        let now = Time(f64::from(step) * PERIOD / 4.0);
        world.run_until(now);
        if step % 4 == 0 {
            world.command(MotorAngles::new(RATE * now.0, 0.0));
        }
        lags.push(now.0 - world.pose().pan / RATE);
    }
    lags[200..].iter().sum::<f64>() / 200.0
}

/// Each figure's name, its error, and the most that is allowed.
fn errors(setup: Setup, found: Measured) -> [(&'static str, f64, f64); 7] {
    let (Rig { lens, mount, dynamics, .. }, scale) = (setup.rig, found.mount.scale);
    let percent = |found: f64, truth: f64| 100.0 * (found / truth - 1.0);
    let worse = |pan: f64, tilt: f64| pan.abs().max(tilt.abs());
    [
        ("scale, %", worse(percent(scale.pan, mount.scale.pan), percent(scale.tilt, mount.scale.tilt)), 3.0),
        ("delay, ms", 1000.0 * (found.dynamics.delay - true_lag(setup)).abs(), 15.0),
        ("focal length, %", percent(found.lens.focal[0], lens.focal[0]).abs(), 3.0),
        ("roll, °", ((found.mount.roll - mount.roll + 180.0).rem_euclid(360.0) - 180.0).abs(), 0.5),
        ("backlash, °", (found.mount.backlash - mount.backlash).magnitude(), 0.2),
        ("speed above the truth, %", percent(found.dynamics.speed, dynamics.speed), 10.0),
        ("swapped wrongly", f64::from(found.mount.swapped != mount.swapped), 0.0),
    ]
}

fn check_random_rigs(scene: &Poster, seeds: Range<u64>) {
    let measure = |seed| {
        let (setup, fps) = random_rig(seed);
        let found = run(setup, vec![scene.clone()], fps, |pose| pose);
        errors(setup, found.unwrap_or_else(|error| panic!("rig {seed}: {error}")))
    };
    let rigs: Vec<_> = seeds.map(measure).collect();
    for (figure, (name, _, allowed)) in rigs[0].into_iter().enumerate() {
        let all = || rigs.iter().map(|rig| rig[figure].1);
        let worst = all().fold(f64::MIN, f64::max);
        println!("{name}: median {:.2}, worst {worst:.2}", fit::median(all()));
        assert!(worst <= allowed, "{name}: {:.2?}", all().collect::<Vec<_>>());
    }
}

#[test]
fn measures_a_few_random_rigs() {
    check_random_rigs(&wall(clutter(1)), 4..8);
}

#[test]
#[ignore = "takes about two minutes"]
fn measures_a_hundred_random_rigs() {
    check_random_rigs(&wall(clutter(6)), 100..200);
}

#[test]
fn a_slow_heads_top_speed_is_found_and_a_known_lens_is_kept() {
    let mut setup = small_rig();
    setup.rig.dynamics.speed = 70.0;
    let found = run_knowing(Some(setup.rig.lens), setup, vec![wall(clutter(1))], 15.0, |pose| pose).unwrap();
    assert!((found.dynamics.speed - 70.0).abs() < 3.0, "{found:?}");
    assert_eq!(found.lens, setup.rig.lens);
}

#[test]
fn a_fast_head_is_timed_through_its_blur_before_a_real_scene() {
    let mut setup = small_rig();
    setup.sensor.exposure = 0.025;
    let photo =
        fovea_io::photo::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/mountains.jpg").as_ref()).unwrap();
    let found = run(setup, vec![Poster::new(&photo, 100.0)], 30.0, |pose| pose).unwrap();
    assert!(errors(setup, found).iter().all(|(_, error, allowed)| error <= allowed), "{found:?}");
    assert!(found.dynamics.speed > 150.0, "{found:?}");
}

fn refusal(setup: Setup, posters: Vec<Poster>, obey: Obey) -> String {
    run(setup, posters, 8.0, obey).unwrap_err().to_string()
}

#[test]
fn a_blank_scene_is_refused() {
    let stripes = RgbImage::from_fn(900, 900, |x, _| Rgb([(x / 9 % 2 * 200) as u8; 3]));
    for posters in [Vec::new(), vec![wall(stripes)]] {
        assert!(refusal(small_rig(), posters, |pose| pose).contains("too blank"));
    }
}

#[test]
fn a_dead_head_and_a_dead_motor_are_refused() {
    let scene = wall(clutter(2));
    assert!(refusal(small_rig(), vec![scene.clone()], |_| MotorAngles::HOME).contains("did not move with the head;"));
    assert!(refusal(small_rig(), vec![scene], |pose| MotorAngles::new(pose.pan, 0.0)).contains("tilt motor"));
}

#[test]
fn a_scene_or_a_base_that_moves_by_itself_is_refused() {
    let scene = wall(clutter(3));
    let drifting = scene.clone().along(Path { rate: AngularRate::new(1.0, 0.0), ..Path::default() });
    assert!(refusal(small_rig(), vec![drifting], |pose| pose).contains("while the head is at rest"));
    let nudged = Setup { base: Base { yaw_rate: 0.7, vibration: 0.0, from: Time(8.0) }, ..small_rig() };
    assert!(refusal(nudged, vec![scene], |pose| pose).contains("moves by itself"));
}

#[test]
fn an_animal_that_wanders_through_the_scene_does_no_harm() {
    let animal = Poster::new(&image::imageops::thumbnail(&clutter(5), 150, 150).try_into().unwrap(), 20.0);
    let animal = animal.along(Path { sway: Pose::new(15.0, 5.0), ..Path::default() });
    let found = run(small_rig(), vec![wall(clutter(4)), animal], 12.0, |pose| pose).unwrap();
    assert!((found.mount.scale - Scale::new(1.0, 1.0)).magnitude() < 0.03, "{found:?}");
}

#[test]
fn the_moves_fit_tight_or_lopsided_limits() {
    let limits = Limits { min: MotorAngles::new(30.0, -3.0), max: MotorAngles::new(90.0, 4.0) };
    let routine = Routine::new(limits.min, limits, USUAL).unwrap();
    assert!((0..3000).map(|tick| routine.pose(Time(f64::from(tick) / 100.0))).all(|pose| limits.contains(pose)));
    assert!(Routine::new(MotorAngles::HOME, Limits::symmetric(20.0, 1.0), USUAL).is_err());
}
