//! Staying on one individual, and saying when it is not seen.

use proptest::prelude::*;

use super::*;
use crate::gaze::{Framing, Sighted};

fn walker(x: f32, speed: f32, coat: usize) -> Thing {
    Thing { speed, coat: COATS[coat], ..thing(x, 160.0, 5.0, 5.0) }
}

#[test]
fn a_chosen_box_is_followed_from_the_first_frame_with_its_size_and_velocity() {
    let mut run = Run::following(&[walker(180.0, 60.0, 0)]);
    let steps: Vec<_> = (0..30).map(|_| run.step()).collect();
    for (decision, things) in &steps {
        let track = decision.track().unwrap();
        assert!(track.id == 1 && track.is_seen() && track.bounds.overlap(things[0].bounds()) > 0.7, "{track:?}");
    }
    // 60 pixels at the middle of 480 that span 62° are 8.6°.
    let track = steps[29].0.tracks[0];
    assert!((track.size.width - 8.6).abs() < 1.2 && (track.velocity.pan - 8.6).abs() < 1.5, "{track:?}");
    assert!(track.velocity.tilt.abs() < 1.0 && !track.is_target);
}

#[test]
fn it_keeps_its_own_when_another_passes_before_it_or_behind_it() {
    for (own, coat) in [(0, 0), (0, 1), (1, 1)] {
        let mut things = vec![walker(380.0, -120.0, coat)];
        things.insert(own, walker(100.0, 120.0, 0));
        let mut run = Run::new(&things);
        run.tracker.choose(Choice::Box(things[own].bounds()));
        let steps: Vec<_> = (0..70).map(|_| run.step()).collect();
        assert!(steps.iter().all(|(decision, _)| decision.followed == Some(1)));
        let (last, things) = &steps[69];
        assert!(last.is_seen() && is_on(last, things[own]), "{own} {coat}: {:?}", last.tracks);
    }
}

#[test]
fn behind_a_wall_it_is_not_seen_and_beyond_it_has_its_id_back() {
    for is_chosen in [true, false] {
        let things = [walker(60.0, 80.0, 0)];
        let mut run = Run {
            wall: 130.0..380.0,
            fps: 15.0,
            ..if is_chosen { Run::following(&things) } else { Run::new(&things) }
        };
        let mut was_lost = false;
        for _ in 0..70 {
            run.things().retain(|thing| is_chosen || !(160.0..350.0).contains(&thing.spot.centre.x));
            if run.things().is_empty() && run.sight.time.0 > 4.2 {
                run.things().push(walker(420.0, 0.0, 0));
            }
            let (decision, things) = run.step();
            let is_hidden = things.iter().all(|thing| (160.0..350.0).contains(&thing.spot.centre.x));
            assert!(!(is_hidden && decision.is_seen()), "{decision:?}");
            was_lost |= run.sight.time.0 > 1.0 && decision.state == State::Searching;
        }
        run.things()[0].speed = 0.0;
        let last = run.frames(15).pop().unwrap();
        assert!(was_lost && last.followed == Some(1) && is_on(&last, run.things()[0]), "{is_chosen}: {last:?}");
    }
}

#[test]
fn between_two_alike_it_says_so_and_takes_neither() {
    let mut run = Run::following(&[walker(240.0, 0.0, 0)]);
    run.frames(5);
    *run.things() = vec![walker(195.0, 0.0, 0), walker(285.0, 0.0, 0)];
    let decisions = run.frames(10);
    assert!(decisions.iter().all(|decision| decision.track().unwrap().sighted == Sighted::Unsure), "{decisions:?}");
    run.things().remove(0);
    assert!(is_on(&run.frames(2)[1], run.things()[0]));
}

#[test]
fn a_choice_never_yields_to_a_target_and_a_release_does() {
    let mut run =
        Run::new(&[walker(100.0, 0.0, 0), Thing { from_afar: -5.0, from_near: -5.0, ..walker(350.0, 0.0, 1) }]);
    assert_eq!(run.frames(5)[4].followed, Some(1));
    let chosen = run.things()[1];
    run.tracker.choose(Choice::Box(chosen.bounds()));
    assert!(run.frames(45).iter().all(|decision| decision.followed == Some(2) && is_on(decision, chosen)));
    run.things().pop();
    let waiting = run.frames(75).pop().unwrap();
    assert!(waiting.followed.is_none() && waiting.chosen && waiting.tracks.len() == 1, "{waiting:?}");
    run.tracker.choose(Choice::Release);
    assert_eq!(run.frames(1)[0].followed, Some(1));
}

#[test]
fn the_aim_is_where_the_framing_puts_it() {
    let mut run = Run::following(&[walker(240.0, 0.0, 0)]);
    run.tracker = run.tracker.with_framing(Framing { aim: Some(0.25), ..Framing::default() }).unwrap();
    assert!(run.frames(1)[0].at.distance(Pixel::new(240.0, 145.0)) < 0.1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_box_is_refused_or_followed_within_the_picture(
        left in -100f32..500.0, top in -100f32..340.0, width in -3f32..8.0, height in -3f32..8.0, fps in 0.2..100f64,
    ) {
        let mut run = Run { fps, ..Run::following(&[walker(240.0, 200.0, 0)]) };
        run.tracker.choose(Choice::Box([left, top, left + width.exp(), top + height.exp()].into()));
        if let Err(error) = run.tracker.step(&run.sight) {
            prop_assert!(error.to_string().contains("480x320"));
        }
        for decision in run.frames(4) {
            prop_assert_eq!(decision.state == State::Tracking, decision.track().is_some());
            prop_assert!(decision.aim.motion.pose.magnitude().is_finite());
            for track in decision.tracks {
                prop_assert!(track.bounds.area() > 0.0 && track.bounds.share_within(run.sight.picture.size().bounds()) > 0.999);
            }
        }
    }
}
