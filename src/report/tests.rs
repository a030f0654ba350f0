use std::sync::Arc;

use super::*;
use crate::gaze::State;
use crate::logbook::Frames;
use crate::logbook::messages::{Trial, Verdict};
use crate::logbook::tests::{create, moment};
use crate::trial::Outcome;

/// Ten seconds that lock at 1 s and 6 s, and trials: a hit, a miss, two with no target, a void and an unjudged one.
fn report(verdicts: &str) -> Result<Report> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.mcap");
    let mut logbook = create(&path, Frames::Rate(0.0), u64::MAX);
    for frame in 0..=300 {
        let mut moment = moment(frame, if frame % 150 >= 30 { State::Tracking } else { State::Searching });
        moment.response.delay = Some(if frame % 20 == 1 { 0.080 } else { 0.010 });
        logbook.step(&Arc::new(moment));
    }
    let outcomes = [Some(Outcome::Hit), Some(Outcome::Miss), None, None, Some(Outcome::Void), None];
    for (number, outcome) in (1..).zip(outcomes) {
        let (empty, locks, acquired) = (matches!(number, 3 | 4), number % 4, Some(f64::from(number)));
        logbook.trial(&Trial { number, empty, locks, acquired, seconds: 90.0, picture: vec![0], ..Trial::default() });
        let verdict = outcome.map(|outcome| Verdict::new(number, outcome, "tester", "@note <i>"));
        verdict.into_iter().for_each(|verdict| logbook.verdict(&Verdict { error: acquired, ..verdict }));
    }
    drop(logbook);
    Report::new(&[Log::open(&path)?], &Verdicts::parse(&format!("trial,verdict\n{verdicts}"))?)
}

#[test]
fn the_figures_are_those_of_the_run() {
    let report = report("").unwrap();
    let run = serde_json::json!(report.runs[0]);
    let expected = [
        ("/success/rate", 0.5),
        ("/success/trials", 2.0),
        ("/false_alarms/rate", 0.5),
        ("/false_locks_an_hour/rate", 60.0),
        ("/unjudged", 1.0),
        ("/void", 1.0),
        ("/acquire_s/max", 1.0),
        ("/error_deg/max", 2.0),
        ("/frames_a_second", 30.0),
        ("/delay_ms/p90", 10.0),
        ("/delay_ms/p99", 80.0),
        ("/locks_an_hour/rate", 720.0),
        ("/search_s/max", 1.0),
        ("/tracking_share", 240.0 / 301.0),
    ];
    for (path, value) in expected {
        assert!((run.pointer(path).unwrap().as_f64().unwrap() - value).abs() < 1e-6, "{path} in {run}");
    }
    assert!(report.runs[0].pictures.keys().eq(&[2, 3, 6]));
}

#[test]
fn later_verdicts_have_the_last_word() {
    let run = &report("1,miss\n2,miss\n3,void\n6,hit").unwrap().runs[0];
    assert_eq!(
        run.tally.to_string(),
        "success: 0.333 (0.06-0.79) of 3; false alarms: 0.000 (0.00-0.79) of 1; 0 unjudged, 2 void"
    );
    assert!(run.pictures.keys().eq(&[1, 2]));
    assert_eq!([&run.trials[0].judge, &run.trials[1].judge], ["tester, later", "tester"]);
    for (rows, cause) in
        [("9,hit", "no such trial"), ("1,maybe", "not hit, miss or void"), ("1,y\n1,n", "two different")]
    {
        assert!(report(rows).is_err_and(|error| error.to_string().contains(cause)), "{rows}");
    }
}

#[test]
fn verdicts_are_read_as_spreadsheets_save_them() {
    let clean = Verdicts::parse("run,trial,verdict\nr1,1,hit\nr1,2,miss").unwrap();
    for text in [
        "Meadow, day 1\r\n\r\nVerdict; Trial ;RUN\r\nYes;1;R1\r\n;;\r\n\"MISS\";2;r1\r\n;3;r1",
        "run\ttrial\tverdict\rr1\t1\ty\rr1\t2\tn",
    ] {
        assert_eq!(Verdicts::parse(text).unwrap(), clean);
    }
    assert!(Verdicts::parse("1,hit").is_err());
}

#[test]
fn users_words_stay_text() {
    let runs = report("").unwrap().runs;
    let page = page::html(&runs).unwrap();
    assert!(page.contains("&lt;b&gt;meadow") && !page.contains("<b>meadow") && !page.contains("<i>"));
    assert!(
        sheets::runs(&runs).unwrap().contains(",'=1+1,") && sheets::trials(&runs).unwrap().contains(",'@note <i>,")
    );
}

#[test]
fn a_sheet_of_trials_that_was_edited_is_never_lost() {
    let (folder, report) = (tempfile::tempdir().unwrap(), report("").unwrap());
    for edit in ["first", "second"] {
        std::fs::write(folder.path().join("trials.csv"), edit).unwrap();
        report.save(folder.path()).unwrap();
    }
    report.save(folder.path()).unwrap();
    let kept = |number: u32| std::fs::read_to_string(folder.path().join(format!("trials.{number}.csv"))).ok();
    assert_eq!([kept(1), kept(2), kept(3)], [Some("first".into()), Some("second".into()), None]);
}
