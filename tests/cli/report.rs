use std::fs;

use crate::logging::summary;
use crate::*;

/// Three trials, as the first release logged them. It is never made again.
fn format_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/format-1.mcap")
}

#[test]
fn a_log_of_format_1_still_opens() {
    let run_of_old = summary(&format_1());
    assert_eq!(
        [&run_of_old["success"]["hits"], &run_of_old["false_alarms"]["trials"], &run_of_old["unjudged"]],
        [1; 3]
    );
    let replayed = &results(run("replay --json", &[&format_1()]))[0];
    assert!(replayed["replayed"] == run_of_old["frames"] && replayed["lossy"] == 0, "{replayed}");
}

#[test]
fn runs_sit_side_by_side_and_take_later_verdicts() {
    let folder = tempfile::tempdir().unwrap();
    let (log, out, verdicts) = (folder.path().join("cat.mcap"), folder.path().join("out"), folder.path().join("v.csv"));
    results(run("--target cat --json --camera", &[&asset("cat.jpg"), "--log".as_ref(), &log]));
    fs::write(&verdicts, format!("\u{FEFF}Run;Trial;Verdict\r\n{};3;No\r\n", summary(&format_1())["run"])).unwrap();
    let output = run("report --out", &[&out, &format_1(), &log, "--verdicts".as_ref(), &verdicts]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("50% (9-91), 1 of 2"), "{}", stderr(&output));
    let file = |name: &str| fs::read_to_string(out.join(name)).unwrap();
    assert_eq!([file("runs.csv").lines().count(), file("trials.csv").lines().count()], [3, 4]);
    assert_eq!(file("report.json").parse::<Value>().unwrap()["runs"][1]["name"], "cat");
    assert_eq!(file("report.html").matches("<img src=\"data:image/jpeg").count(), 2, "the false alarm and the miss");
}

#[test]
fn verdicts_come_as_excel_saves_them() {
    let folder = tempfile::tempdir().unwrap();
    let wide =
        "\u{FEFF}trial\tverdict\tnote\r\n1\tmiss\tderrière l’arbre\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    for bytes in [b"sep=;\r\ntrial;verdict;note\r\n1;miss;derri\xE8re l\x92arbre\r\n".to_vec(), wide.collect()] {
        let verdicts = folder.path().join("verdicts.csv");
        fs::write(&verdicts, bytes).unwrap();
        let report = results(run("report --json --verdicts", &[&verdicts, &format_1()])).remove(0);
        let trial = &report["runs"][0]["trials"][0];
        assert_eq!([&trial["verdict"], &trial["note"]], ["miss", "derrière l’arbre"]);
    }
}

#[test]
fn a_file_that_is_no_log_is_named() {
    assert_fails(&run("report", &[&asset("cat.jpg")]), 1, "cat.jpg: it is not a log of fovea-edge");
    assert_fails(&run("replay", &[&asset("")]), 1, "it is not a file");
    assert_fails(&run("report", &[]), 2, "LOG");
}
