use super::*;

fn finding(output: &Output, check: &str) -> (String, String) {
    let line = json_lines(output).into_iter().find(|line| line["check"] == check).unwrap();
    (line["verdict"].as_str().unwrap().to_owned(), line["message"].as_str().unwrap().to_owned())
}

#[test]
fn a_working_camera_with_no_head_passes_and_is_told_the_boards_bus() {
    let output = run("doctor --json --head none --board orin --camera", &[&asset("cat.jpg")]);
    assert!(output.status.success(), "{}", stderr(&output));
    assert_eq!(finding(&output, "board").1, "Jetson Orin");
    assert_eq!(finding(&output, "camera").0, "ok");
    assert!(finding(&output, "head").1.contains("pca9685:/dev/i2c-7"));
    assert!(finding(&output, "speed").1.contains("ms to pursue"));
}

#[test]
fn every_fault_is_reported_and_the_status_is_1() {
    let folder = tempfile::tempdir().unwrap();
    let head = format!("feetech:{}", folder.path().join("unplugged").display());
    let output = run("doctor --json --model no-such.onnx --camera no-such.mp4 --head", &[Path::new(&head)]);
    assert_fails(&output, 1, "(camera, head, speed)");
    for (check, cause) in [("camera", "no-such.mp4"), ("head", "unplugged"), ("speed", "no-such.onnx")] {
        let (verdict, message) = finding(&output, check);
        assert!(verdict == "fault" && message.contains(cause), "{check}: {message}");
    }
}

#[test]
fn wrong_settings_are_a_fault_and_the_other_checks_go_on() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "[camera]\nfps = 0\n").unwrap();
    let output = run("doctor --json --config", &[file.path()]);
    assert_fails(&output, 1, "(settings)");
    assert!(finding(&output, "settings").1.contains("fps"));
    assert_ne!(finding(&output, "speed").0, "fault");
}
