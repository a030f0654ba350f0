//! Finding a target, and confirming it.

use super::*;
use crate::search::locate;

#[test]
fn a_plain_target_is_locked_in_the_second_frame_and_then_only_predicted_until_it_is_lost() {
    let plain = thing(300.0, 190.0, 5.0, 5.0);
    let mut run = Run::new(&[plain]);
    let seen = run.frames(10);
    assert!(seen[0].state == State::Searching && seen[1..].iter().all(|decision| is_on(decision, plain)));
    run.things().clear();
    let gone = run.frames(60);
    let coasted = gone.iter().take_while(|decision| decision.state == State::Tracking).count();
    assert!((44..=45).contains(&coasted) && !gone.iter().any(Decision::is_seen), "{coasted}");
    assert!(gone[coasted..].iter().all(|decision| decision.followed.is_none() && decision.tracks.is_empty()));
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
    run.things().push(real);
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

#[test]
fn a_target_that_moves_its_own_width_between_frames_is_locked_and_kept() {
    let mut run = Run { fps: 5.0, ..Run::new(&[Thing { speed: 225.0, ..thing(40.0, 160.0, 5.0, 5.0) }]) };
    let steps: Vec<_> = (0..10).map(|_| run.step()).collect();
    assert!(steps[3..].iter().all(|(decision, things)| is_on(decision, things[0]) && decision.followed == Some(1)));
}

#[test]
fn the_search_goes_on_during_pursuit_and_keeps_at_most_eight_tracks() {
    let mut run = Run::new(&[thing(50.0, 50.0, 5.0, 5.0)]);
    run.frames(60);
    run.things().extend(
        (1..12u8)
            .map(|index| thing(50.0 + 120.0 * f32::from(index % 4), 50.0 + 110.0 * f32::from(index / 4), 5.0, 5.0)),
    );
    let decisions = run.frames(90);
    assert!(decisions.iter().all(|decision| decision.followed == Some(1) && decision.tracks.len() <= 8));
    let tracks = &decisions[89].tracks;
    assert_eq!(Vec::from_iter(tracks.iter().map(|track| track.id)), [1, 2, 3, 4, 5, 6, 7, 8]);
    assert!(tracks.iter().all(|track| run.things().iter().any(|thing| thing.bounds().overlap(track.bounds) > 0.5)));
}
