//! No output replaces an input, and each is written whole or not at all.

use std::fs;

use crate::*;

/// A folder with a copy of the cat's photo under each of the `names`.
fn photos(names: &[&str]) -> tempfile::TempDir {
    let (folder, cat) = (tempfile::tempdir().unwrap(), image::open(asset("cat.jpg")).unwrap().thumbnail(160, 160));
    names.iter().for_each(|name| cat.save(folder.path().join(name)).unwrap());
    folder
}

fn contents(folder: &Path) -> std::collections::BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let folder = photos(&["a.png", "a-located.png", "map-000.png"]);
    std::os::unix::fs::symlink(".", folder.path().join("link")).unwrap();
    fs::write(folder.path().join("stored.toml"), "camera.source = '.'").unwrap();
    let labels = r#"{"images": [{"id": 1, "file_name": "a.png"}], "annotations": [], "categories": []}"#;
    fs::write(folder.path().join("result.json"), labels).unwrap();
    fs::write(folder.path().join("list.json"), labels.replace("a.png", "map-000.png")).unwrap();
    let before = contents(folder.path());
    for (line, status) in [
        ("--target cat --camera . --snapshot link/a.png", 1),
        ("--target cat --config stored.toml --snapshot a.png", 1),
        ("retina a.png --out missing/../a.png", 1),
        ("eval rebuild link/a.png --out a.png", 1),
        ("teach tom . --out a.png", 1),
        ("locate . --target cat --out link", 1),
        ("eval pointing result.json --target cat --out .", 1),
        ("eval pointing list.json --target cat --out .", 1),
    ] {
        let output = command().args(line.split(' ')).current_dir(&folder).output().unwrap();
        assert_fails(&output, status, "would overwrite");
        assert!(contents(folder.path()) == before, "{line}");
    }
}

#[test]
fn an_output_that_does_not_fit_fails_and_leaves_the_old_file() {
    let folder = photos(&["a.png", "a-located.png", "old.jpg"]);
    fs::write(folder.path().join("fovea-edge.1"), "old").unwrap();
    let before = contents(folder.path());
    for line in [
        "--target cat --camera a.png --snapshot old.jpg",
        "retina a.png --out old.jpg",
        "retina a.png --out new.jpg",
        "eval rebuild a.png --out old.jpg",
        "locate a.png --target cat --out .",
        "man .",
    ] {
        // No file may grow past 512 bytes, as if the disk filled up there.
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$@""#, "sh"]).arg(command().get_program());
        shell.envs(command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        assert_fails(&shell.args(line.split(' ')).current_dir(&folder).output().unwrap(), 1, "cannot write");
        assert!(contents(folder.path()) == before, "{line}");
    }
}
