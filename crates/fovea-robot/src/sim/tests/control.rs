//! The head's control, with the target's place given.

use fovea_core::geometry::{AngularRate, Backlash, Limits, MotorAngles, Pose, Scale, Time};
use fovea_track::gaze::*;
use proptest::prelude::*;

use super::setup;
use crate::sim::{ClosedLoop, FRAME_PERIOD, Setup, World};

/// For each frame, the degrees between the axis and a target whose pixel the gaze is given.
fn errors_given_the_place(setup: Setup, believed: Rig, seconds: f64, target: impl Fn(Time) -> Pose) -> Vec<f64> {
    const ERROR: f64 = 0.3;
    let mut closed = ClosedLoop::new(World::new(setup, Vec::new()), believed);
    let mut filter = BearingFilter::new(FilterGains::of(&believed), Motion::resting(Pose::HOME), ERROR, Time(0.0));
    let frame = |_| {
        let (now, seen) = (closed.world.now(), View { lens: setup.rig.lens, orientation: closed.world.camera() });
        let (truth, head) = (Direction::from(target(now)), closed.head_at(now));
        let bearing = believed.view(seen.lens.size, head.pose).direction(seen.pixel(truth).unwrap()).bearing();
        filter.update(bearing, ERROR, head.rate, now);
        let error = closed.world.axis().degrees_to(truth);
        closed.follow(filter.aim());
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
        setup.rig.mount = Mount { scale: Scale::new(scale, scale), backlash: Backlash::new(backlash, backlash), ..believed.mount };
        let errors = errors_given_the_place(setup, believed, 6.0, |_| Pose::new(pan, 8.0));
        prop_assert!(worst(&errors[120..]) < 2.0, "{:.1?}", errors);
    }

    #[test]
    fn no_aim_takes_a_command_past_a_limit_or_beyond_the_heads_speed(
        aims in prop::collection::vec((-400.0..400.0, -400.0..400.0, -900.0..900.0, 1..40usize), 1..12), swapped: bool,
    ) {
        let mut rig = Rig { limits: Limits { min: MotorAngles::new(-20.0, 5.0), max: MotorAngles::new(60.0, 30.0) }, ..setup().rig };
        rig.mount = Mount { swapped, scale: Scale::new(-1.3, 0.7), ..rig.mount };
        let (mut now, mut last) = (Time(0.0), MotorAngles::new(0.0, 10.0));
        let mut steering = Steering::new(rig, last, now);
        for (pan, tilt, rate, ticks) in aims {
            steering.aim(Aim { motion: Motion { pose: Pose::new(pan, tilt), rate: AngularRate::new(rate, -rate) }, at: now });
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
        closed.follow(Aim { motion: Motion { pose: Pose::HOME, rate: AngularRate::new(30.0, 0.0) }, at: Time(0.0) })
    });
    assert!((closed.world.pose().pan - 15.0).abs() < 1.0, "{:?}", closed.world.pose());
}

#[test]
fn pursuit_stays_smooth_at_two_frames_a_second() {
    let mut closed = ClosedLoop::new(World::new(setup(), Vec::new()), setup().calibrated());
    for frame in 0..90 {
        let (now, captured) = (closed.world.now(), Time(0.5 * f64::from(frame / 15 - 1)));
        assert!(
            frame < 30 || (closed.world.pose().pan - 20.0 * now.0).abs() < 1.0,
            "{now:?} {:?}",
            closed.world.pose()
        );
        let motion = Motion { pose: Pose::new(20.0 * captured.0, 0.0), rate: AngularRate::new(20.0, 0.0) };
        closed.follow(Aim { motion, at: captured });
    }
}
