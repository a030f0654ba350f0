use super::{assert_fails, results, run};

#[test]
fn each_named_work_gets_a_line() {
    let lines = results(run("bench sample-4k net-tiny --seconds 0 --threads 1 --kernel scalar --json", &[]));
    assert_eq!(lines.iter().map(|line| &line["work"]).collect::<Vec<_>>(), ["sample-4k", "net-tiny"]);
    for line in lines {
        assert_eq!(
            (&line["runs"], &line["threads"], &line["device"]),
            (&1.into(), &1.into(), &"CPU, int8 (scalar)".into())
        );
        assert_eq!(line["median_ms"], line["least_ms"]);
    }
}

#[test]
fn another_processors_instructions_are_refused() {
    let foreign = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
    assert_fails(&run(&format!("bench --kernel {foreign}"), &[]), 1, "this processor does not have");
}
