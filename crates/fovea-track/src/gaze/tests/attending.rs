//! Which of several things is followed.

use super::*;

fn walker() -> Thing {
    Thing { coat: COATS[1], speed: -60.0, ..thing(440.0, 250.0, 3.0, 3.0) }
}

#[test]
fn a_thing_that_has_never_moved_is_kept_while_alone_and_yields_to_one_that_moves() {
    let statue = thing(200.0, 90.0, 5.0, 5.0);
    let mut run = Run { fps: 10.0, ..Run::new(&[statue]) };
    assert!(run.frames(100)[3..].iter().all(|decision| is_on(decision, statue)));
    run.things().push(walker());
    run.frames(15);
    assert!((0..20).map(|_| run.step()).all(|(decision, things)| is_on(&decision, things[1])));
    run.things()[1].speed = 0.0;
    assert!((0..40).map(|_| run.step()).all(|(decision, things)| is_on(&decision, things[1])), "it has only stopped");
}

#[test]
fn a_slow_walker_is_not_left_for_a_quicker_one_before_it_has_had_time_to_move() {
    let mut run = Run { fps: 10.0, ..Run::new(&[Thing { speed: 15.0, ..thing(200.0, 90.0, 5.0, 5.0) }]) };
    run.frames(3);
    run.things().push(walker());
    assert!((0..45).map(|_| run.step()).all(|(decision, things)| is_on(&decision, things[0])));
}

#[test]
fn a_chosen_thing_does_not_yield() {
    let statue = thing(200.0, 90.0, 5.0, 5.0);
    let mut run = Run { fps: 10.0, ..Run::new(&[statue, walker()]) };
    run.tracker.choose(Choice::Box(statue.bounds()));
    let decisions = run.frames(30);
    assert!(decisions.iter().all(|decision| is_on(decision, statue)) && decisions[29].tracks.len() == 2);
}

#[test]
fn eight_statues_do_not_hide_a_walker() {
    let statue = |index: u8| thing(60.0 + 120.0 * f32::from(index % 4), 45.0 + 95.0 * f32::from(index / 4), 5.0, 5.0);
    let mut run = Run { fps: 10.0, ..Run::new(&Vec::from_iter((0..8).map(statue))) };
    assert_eq!(run.frames(50)[49].tracks.len(), 8);
    run.things().push(walker());
    run.frames(20);
    let (decision, things) = run.step();
    assert!(is_on(&decision, things[8]) && decision.tracks.len() == 8, "{decision:?}");
}

#[test]
fn a_quiet_view_takes_few_glimpses() {
    let mut run = Run::new(&[]);
    run.frames(120);
    let quiet = run.frames(60);
    assert!(quiet.iter().all(|decision| decision.likelihood.is_some()), "the view's map must not flicker");
    assert!((5..=12).contains(&quiet.iter().map(|decision| decision.fixations.len()).sum::<usize>()));
}
