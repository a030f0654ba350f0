use std::sync::Arc;

use fovea_core::geometry::Pose;
use fovea_track::gaze::State::{self, Searching, Tracking};

use super::*;
use crate::fixtures::{header, moment};

const PLAN: Plan = Plan { trials: 20, timeout: 2.0, is_attended: true, is_simulated: false };

struct Fixture {
    series: Series,
    frame: u64,
}

impl Fixture {
    fn started(empty: bool) -> Self {
        let mut fixture = Self { series: Series::new(&header().rig, PLAN), frame: 0 };
        fixture.series.apply(Action::Start { trial: 1, empty }).unwrap();
        fixture.feed(1, Searching);
        assert!(matches!(fixture.series.events()[..], [Event::Began]));
        fixture
    }

    fn feed(&mut self, frames: u64, state: State) -> Phase {
        for _ in 0..frames {
            self.series.step(&Arc::new(moment(self.frame, state))).unwrap();
            self.frame += 1;
        }
        self.series.phase()
    }

    fn closed(&mut self) -> Record {
        let Some(Event::Closed(record)) = self.series.events().pop() else { panic!("no trial was closed") };
        record
    }
}

#[test]
fn a_confident_lock_is_no_success_until_it_is_judged() {
    let mut fixture = Fixture::started(false);
    for (frames, state) in [(6, Searching), (10, Tracking), (14, Searching), (29, Tracking)] {
        assert_eq!(fixture.feed(frames, state), Phase::Running);
    }
    assert_eq!((fixture.feed(3, Tracking), fixture.series.tally()), (Phase::Judging, Tally::default()));
    let miss = Judgement { outcome: Some(Outcome::Miss), target: Some([1.0, 0.5]), ..Judgement::default() };
    fixture.series.apply(Action::Judge(Judgement { trial: 2, ..miss.clone() })).unwrap_err();
    assert_eq!(fixture.series.phase(), Phase::Judging, "that was for another trial");
    fixture.series.apply(Action::Judge(Judgement { trial: 1, note: "a\u{1b}b".into(), ..miss })).unwrap();
    let record = fixture.closed();
    assert_eq!((record.result(), record.locks, record.note.as_str()), ("miss", 2, "a b"));
    // Half of a 62° pinhole's width is 0.6 focal lengths, which on this fisheye is 31.5°.
    assert!((record.acquired.unwrap() - 1.0).abs() < 1e-9 && (record.error.unwrap() - 31.5).abs() < 0.5, "{record:?}");
}

#[test]
fn a_trial_with_no_target_lasts_its_whole_time_and_needs_no_judge() {
    let mut fixture = Fixture::started(true);
    assert_eq!([fixture.feed(45, Tracking), fixture.feed(17, Searching)], [Phase::Running, Phase::Judging]);
    fixture.series.apply(Action::Start { trial: 2, empty: false }).unwrap();
    assert_eq!((fixture.closed().result(), fixture.series.tally().false_alarms.hits), ("false alarm", 1));
}

#[test]
fn a_trial_with_no_target_can_be_voided_and_a_second_verdict_is_told_of_the_first() {
    let mut fixture = Fixture::started(true);
    fixture.feed(62, Tracking);
    let mut judge = |outcome| fixture.series.apply(Action::Judge(Judgement { outcome, ..Judgement::none(1) }));
    judge(Some(Outcome::Hit)).unwrap_err();
    judge(Some(Outcome::Void)).unwrap();
    assert_eq!(judge(None).unwrap_err().to_string(), r#"trial 1 was already closed as "void""#);
    assert_eq!(fixture.series.tally(), Tally { void: 1, ..Tally::default() });
    fixture.series.apply(Action::Start { trial: 1, empty: true }).unwrap_err();
    assert_eq!(fixture.series.phase(), Phase::Ready, "a late Start begins no other trial");
}

#[test]
fn an_interrupted_trial_stays_on_record() {
    let mut fixture = Fixture::started(false);
    fixture.feed(5, Searching);
    fixture.series.interrupt("stopped").unwrap();
    assert_eq!((fixture.closed().result(), fixture.series.tally().void, fixture.series.number()), ("void", 1, 2));
}

#[test]
fn a_frozen_picture_spoils_a_trial() {
    let (mut fixture, mut held) = (Fixture::started(true), moment(6, Searching));
    fixture.feed(5, Searching);
    held.decision.held = true;
    fixture.series.step(&Arc::new(held)).unwrap();
    assert_eq!(fixture.closed().result(), "void");
}

#[test]
fn a_trial_begins_only_at_home() {
    let (mut series, mut away) = (Series::new(&header().rig, PLAN), moment(0, Tracking));
    away.sight.head.pose = Pose::new(30.0, 0.0);
    away.decision.aim.motion.pose = away.sight.head.pose;
    series.apply(Action::Start { trial: 1, empty: false }).unwrap();
    assert_eq!(series.aim(&away.sight).unwrap().motion.pose, Pose::HOME);
    series.step(&Arc::new(away)).unwrap();
    assert_eq!(series.phase(), Phase::Homing);
}

#[test]
fn time_without_a_camera_is_no_time_without_a_false_alarm() {
    let mut fixture = Fixture::started(true);
    fixture.feed(10, Searching);
    fixture.frame += 1800;
    assert_eq!(fixture.feed(1, Searching), Phase::Ready);
    assert_eq!((fixture.closed().result(), fixture.series.tally().false_alarms.trials), ("void", 0));
}
