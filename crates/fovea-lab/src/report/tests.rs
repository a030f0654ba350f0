use std::sync::Arc;

use fovea_robot::logbook::Frames;
use fovea_robot::logbook::messages::{Trial, Verdict};
use fovea_track::gaze::State;

use super::*;
use crate::fixtures::{create, moment};
use crate::trial::Outcome;

/// Ten seconds that lock at 1 s and 6 s, and trials: a hit, a miss, two with no target, a void and an unjudged one.
fn log(path: &Path) -> Log {
    let mut logbook = create(path, Frames::Rate(0.0), u64::MAX);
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
    Log::open(path).unwrap()
}

/// With these files of verdicts.
fn report_with(files: &[&[u8]]) -> Result<Report> {
    let folder = tempfile::tempdir()?;
    let paths: Vec<_> = (1..=files.len()).map(|number| folder.path().join(format!("{number}.csv"))).collect();
    paths.iter().zip(files).try_for_each(|(path, bytes)| std::fs::write(path, bytes))?;
    Report::new(&[log(&folder.path().join("run.mcap"))], &Verdicts::load(&paths)?)
}

fn report(rows: &str) -> Result<Report> {
    report_with(&[format!("trial,verdict\n{rows}").as_bytes()])
}

/// With a report's own trials.csv, in which some text was replaced.
fn edited(report: &Report, edits: &[(&str, &str)]) -> Result<Report> {
    let edit = |sheet: String, (old, new): &(&str, &str)| {
        assert!(sheet.contains(old), "{old} in {sheet}");
        sheet.replacen(old, new, 1)
    };
    report_with(&[edits.iter().fold(sheets::trials(&report.runs)?, edit).as_bytes()])
}

fn results(report: &Report) -> Vec<&str> {
    report.runs[0].trials.iter().map(|record| record.result()).collect()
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
        assert!(report(rows).is_err_and(|error| format!("{error:#}").contains(cause)), "{rows}");
    }
}

#[test]
fn verdicts_are_read_as_spreadsheets_save_them() {
    let clean = report_with(&[b"run,trial,verdict\nr0123456789ab,1,miss\nr0123456789ab,6,hit"]).unwrap();
    for text in [
        "Meadow, day 1\r\n\r\nVerdict; Trial ;RUN;\r\nNo;1;R0123456789AB;\r\n;;\r\n\"HIT\";6,0;r0123456789ab\r\n;3;",
        "trial\tverdict\r1\tn\rtrial\tverdict\r6E+00\ty",
        "sep=|\r\ntrial|result\r\n1|miss\r\n6|hit\r\nTotal|",
    ] {
        let run = &report_with(&[text.as_bytes()]).unwrap().runs[0];
        assert_eq!((&run.trials, &run.faults), (&clean.runs[0].trials, &vec![]), "{text}");
    }
    assert!(report_with(&[b"1,hit"]).is_err());
}

#[test]
fn a_verdict_counts_from_either_column_and_a_note_needs_none() {
    let plain = report("").unwrap();
    let same = edited(&plain, &[("90.0,1.0", "90,\"1,00\""), ("false", "FALSE")]).unwrap();
    assert!(same.runs[0].trials == plain.runs[0].trials && same.runs[0].faults.is_empty() && same.later.is_empty());
    let edits =
        [("hit,hit", "miss,hit"), ("miss,miss", "miss,hit"), ("unjudged", "Hit"), ("no alarm,,,", "no alarm,,,wind")];
    let changed = edited(&plain, &edits).unwrap();
    assert_eq!(results(&changed), ["miss", "hit", "false alarm", "no alarm", "void", "hit"]);
    assert_eq!((changed.runs[0].trials[3].note.as_str(), &changed.runs[0].faults), ("wind", &vec![]));
    assert_eq!(edited(&changed, &[]).unwrap().runs[0].trials, changed.runs[0].trials);
    for (sheet, edit) in [(&plain, ("hit,hit", "miss,void")), (&changed, ("miss,miss", "hit,miss"))] {
        assert!(edited(sheet, &[edit]).is_err_and(|error| format!("{error:#}").contains("make them agree")));
    }
}

#[test]
fn every_edit_that_is_not_used_is_named() {
    let plain = report("").unwrap();
    for (edit, words) in [
        (("true,false alarm", "false,false alarm"), "\"empty\" is not used in trial 3"),
        (("false alarm,,", "no alarm,,"), "\"result\" is not used in trial 3"),
        (("false alarm,,", "false alarm,hit,"), "\"verdict\" is not used in trial 3"),
        (("hit,hit", "hit,"), "\"verdict\" is not used in trial 1"),
        (("unjudged", "hti"), "\"result\" is not used in trial 6"),
        (("'@note <i>", ""), "\"note\" is not used in trial 1"),
        (("90.0,2.0", "90.0,2.5"), "\"acquired\" is not used in trial 2"),
        (("locks,", "mine,"), "\"mine\" is not used in trials 1, 2, 3, 4, 5 and 1 more"),
        (("1,1.0\n", "1,1.0,miss\n"), "\"column 15\" is not used in trial 1"),
    ] {
        let report = edited(&plain, &[edit]).unwrap();
        assert_eq!(report.runs[0].trials, plain.runs[0].trials);
        assert!(matches!(&report.runs[0].faults[..], [fault] if fault.contains(words)), "{:?}", report.runs[0].faults);
    }
    let twice = report_with(&[b"trial,verdict\n6,hit", b"trial,verdict\n6,miss"]).unwrap();
    assert!(results(&twice)[5] == "miss" && twice.runs[0].faults[0].contains("a later file"));
}

#[test]
fn the_page_carries_the_verdicts_that_it_was_made_with() {
    let rows = "r0123456789ab,1,miss,'=dusk\nr0123456789ab,6,,far\nrother,2,hit,\n";
    let report = report_with(&[format!("run,trial,verdict,note\n{rows}").as_bytes()]).unwrap();
    assert!(page::html(&report).unwrap().contains(&format!("data-earlier=\"run,trial,verdict,note\n{rows}\"")));
}

#[test]
fn the_page_shows_every_note_and_no_answer_to_an_unjudged_trial() {
    let page = page::html(&report("").unwrap()).unwrap();
    assert_eq!(page.matches("(@note &lt;i&gt;)").count(), 3, "on the hit, the miss and the void");
    assert!(page.contains("trial 6: is the cross on") && !page.contains("locked after 6"));
}

#[test]
fn users_words_stay_text() {
    let report = report("").unwrap();
    let (page, runs) = (page::html(&report).unwrap(), report.runs);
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

#[test]
fn no_file_of_a_report_replaces_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let (file, rows) = (|name: &str| folder.path().join(name), "trial,verdict\n6,hit");
    let logs = [log(&file("run.mcap"))];
    let save = |name: &str| {
        std::fs::write(file(name), rows).unwrap();
        let saved = Report::new(&logs, &Verdicts::load(&[file(name)]).unwrap()).unwrap().save(folder.path());
        assert_eq!(std::fs::read_to_string(file(name)).unwrap(), rows);
        saved
    };
    assert!(save("runs.csv").unwrap_err().to_string().contains("would overwrite"));
    assert!(!file("report.json").exists());
    assert!(save("trials.csv").is_ok() && save("trials.csv").is_ok() && !file("trials.2.csv").exists());
    assert_eq!(std::fs::read_to_string(file("trials.1.csv")).unwrap().lines().count(), 7);
}
