//! A camera that is left alone: resting, ignoring, and waiting for the verifier.

use std::sync::Arc;

use fovea_core::geometry::{Bounds, Limits, MotorAngles, Pose};
use fovea_track::gaze::*;
use fovea_track::ignore::{IgnoreList, Ignored, Thing, Zone};
use fovea_track::search::Policy;
use fovea_track::target::Target;

use super::setup;
use super::tracking::{NET, Run, cat, landscape};
use crate::sim::FRAME_PERIOD;

/// The pose that the head is sent to in each frame, with nothing to find.
fn aims(patrol: Patrol, seconds: f64) -> Vec<Pose> {
    let mut setup = setup();
    setup.rig.limits = Limits { min: MotorAngles::new(-30.0, 0.0), max: MotorAngles::new(30.0, 0.0) };
    let closed = crate::sim::ClosedLoop::new(crate::sim::World::new(setup, vec![landscape()]), setup.calibrated());
    let (target, policy) = (Target::resolve("animal", NET.metadata()).unwrap(), Policy { patrol, ..Policy::default() });
    let mut run = Run { closed, tracker: Tracker::new(Arc::clone(&NET), target, setup.calibrated(), &policy).unwrap() };
    (0..(seconds / FRAME_PERIOD) as usize).map(|_| run.step().aim.motion.pose).collect()
}

#[test]
fn the_head_sweeps_once_rests_at_home_and_sweeps_again() {
    let poses = aims(Patrol::Every(3.0), 9.0);
    let stays: Vec<_> =
        poses.chunk_by(|a, b| a == b).map(|it| (it[0].pan.round(), it.len() as f64 * FRAME_PERIOD)).collect();
    assert_eq!(Vec::from_iter(stays.iter().take(5).map(|stay| stay.0)), [0.0, 30.0, -30.0, 0.0, 30.0], "{stays:?}");
    assert!((3.0..4.0).contains(&stays[3].1), "{stays:?}");
    assert!(aims(Patrol::Never, 2.0).iter().all(|pose| pose.magnitude() < 0.01));
}

#[test]
fn a_zone_holds_when_the_head_turns_and_can_be_undone() {
    let mut run = Run::animal(vec![landscape(), cat(14.0, 20.0, -8.0, 0.0)]);
    let view = setup().calibrated().view(setup().rig.lens.size, Pose::HOME);
    let around =
        Bounds::around(view.pixel(Pose::new(20.0, -8.0).into()).unwrap(), 0.3 * view.lens.size.long_side(), 150.0);
    let mut list = IgnoreList::default();
    list.add(Ignored::Zone(Zone::new("", &view, around).unwrap())).unwrap();
    run.skip(1.0);
    run.stays_on(1, 0.1);
    run.tracker.ignore(&list);
    assert!((0..60).all(|_| run.step().tracks.is_empty()));
    let mut run = Run::animal(run.closed.world.posters);
    run.tracker.ignore(&list);
    assert!((0..10).all(|_| run.step().tracks.is_empty()));
    run.tracker.ignore(&IgnoreList::default());
    assert!((0..15).any(|_| run.step().is_seen()));
}

#[test]
fn a_thing_that_is_ignored_is_dropped_and_not_locked_again() {
    let mut run = Run::animal(vec![landscape(), cat(14.0, 10.0, -8.0, 0.0)]);
    run.skip(1.0);
    let (sight, decision) = (run.closed.sight().unwrap(), run.step());
    let thing = Thing::new(run.tracker.target(), &sight.picture, decision.track().unwrap().bounds.into()).unwrap();
    let mut list = IgnoreList::default();
    list.add(Ignored::Thing(thing.into())).unwrap();
    assert_eq!(IgnoreList::from_json(&list.to_json().unwrap()).unwrap(), list);
    run.tracker.ignore(&list);
    run.skip(0.1);
    run.closed.world.posters[1] = cat(20.0, 0.0, 0.0, 4.0);
    let later: Vec<_> = (0..45).map(|_| run.step()).collect();
    assert!(later.iter().all(|decision| decision.tracks.is_empty()));
    assert!(later.iter().any(|it| matches!(it.verifying, Verifying::Heard(verdict) if verdict.is_ignored)));
}

#[test]
fn nothing_is_locked_before_its_verdict_and_it_is_followed_meanwhile() {
    let mut run = Run::animal(vec![landscape(), cat(12.0, -15.0, -5.0, 20.0)]);
    let question = (0..30).find_map(|_| run.step().tracks.is_empty().then(|| run.tracker.take_question()).flatten());
    assert!((0..30).map(|_| run.step()).all(|it| it.tracks.is_empty() && it.verifying == Verifying::Awaited));
    run.tracker.answer(question.unwrap().answer(&NET).unwrap());
    let (now, decision) = (run.closed.world.now(), run.step());
    assert!(decision.is_seen() && (decision.bearing.pan - (-15.0 + 20.0 * now.0)).abs() < 3.0, "{decision:?}");
}
