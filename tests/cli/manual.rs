use super::*;

#[test]
fn completions_and_man_pages_cover_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script = String::from_utf8(run(&format!("completions {shell}"), &[]).stdout).unwrap();
        assert!(script.contains("doctor") && script.contains("target"), "{shell}");
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(run("man", &[folder.path()]).status.success());
    for page in ["fovea-edge.1", "fovea-edge-locate.1"] {
        assert!(std::fs::read_to_string(folder.path().join(page)).unwrap().contains(r"\-\-target"));
    }
}
