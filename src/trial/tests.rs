use std::sync::Arc;

use super::*;
use crate::gaze::State::{self, Searching, Tracking};
use crate::geometry::Pose;
use crate::logbook::tests::{header, moment};

struct Bench {
    series: Series,
    frame: u64,
}

impl Bench {
    fn started(empty: bool) -> Self {
        let mut bench = Self { series: Series::new(&header().rig, 2.0), frame: 0 };
        bench.series.answer(Call::Start { empty });
        bench.feed(1, Searching);
        assert!(matches!(bench.series.events()[..], [Event::Began]));
        bench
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
    let mut bench = Bench::started(false);
    for (frames, state) in [(6, Searching), (10, Tracking), (14, Searching), (29, Tracking)] {
        assert_eq!(bench.feed(frames, state), Phase::Running);
    }
    assert_eq!((bench.feed(3, Tracking), bench.series.tally()), (Phase::Judging, Tally::default()));
    let miss = Judgement { outcome: Some(Outcome::Miss), target: Some([1.0, 0.5]), ..Judgement::default() };
    bench.series.answer(Call::Judge(Judgement { trial: 2, ..miss.clone() }));
    assert_eq!(bench.series.phase(), Phase::Judging, "that was for another trial");
    bench.series.answer(Call::Judge(Judgement { trial: 1, note: "a\u{1b}b".into(), ..miss }));
    let record = bench.closed();
    assert_eq!((record.result(), record.locks, record.note.as_str()), ("miss", 2, "a b"));
    // Half of a 62° pinhole's width is 0.6 focal lengths, which on this fisheye is 31.5°.
    assert!((record.acquired.unwrap() - 1.0).abs() < 1e-9 && (record.error.unwrap() - 31.5).abs() < 0.5, "{record:?}");
}

#[test]
fn a_trial_with_no_target_lasts_its_whole_time_and_needs_no_judge() {
    let mut bench = Bench::started(true);
    assert_eq!([bench.feed(45, Tracking), bench.feed(17, Searching)], [Phase::Running, Phase::Ready]);
    assert_eq!((bench.closed().result(), bench.series.tally().false_alarms.hits), ("false alarm", 1));
}

#[test]
fn an_interrupted_trial_stays_on_record() {
    let mut bench = Bench::started(false);
    bench.feed(5, Searching);
    bench.series.interrupt("stopped").unwrap();
    assert_eq!((bench.closed().result(), bench.series.tally().void, bench.series.number()), ("void", 1, 2));
}

#[test]
fn a_trial_begins_only_at_home() {
    let (mut series, mut away) = (Series::new(&header().rig, 2.0), moment(0, Tracking));
    away.sight.head.pose = Pose::new(30.0, 0.0);
    away.decision.aim.motion.pose = away.sight.head.pose;
    series.answer(Call::Start { empty: false });
    assert_eq!(series.aim(&away.sight, &away.decision).motion.pose, Pose::HOME);
    series.step(&Arc::new(away)).unwrap();
    assert_eq!(series.phase(), Phase::Homing);
}

#[test]
fn time_without_a_camera_is_no_time_without_a_false_alarm() {
    let mut bench = Bench::started(true);
    bench.feed(10, Searching);
    bench.frame += 1800;
    assert_eq!(bench.feed(1, Searching), Phase::Ready);
    assert_eq!((bench.closed().result(), bench.series.tally().false_alarms.trials), ("void", 0));
}
