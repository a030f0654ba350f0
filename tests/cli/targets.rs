use std::fs;

use crate::teach::{Home, REX};
use crate::*;

const ONE_PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVQI12P4z8AAAAMBAQAY3Y2wAAAAAElFTkSuQmCC";

#[test]
fn taught_names_follow_the_built_in_ones() {
    let home = Home::new();
    let built_in = home.says("targets");
    assert!(built_in.starts_with("animal\nperson\n") && built_in.lines().count() == 21);
    home.says("teach -- -../Tom's+кот cat.jpg");
    assert_eq!(home.says("targets"), built_in + "-../Tom's кот\n");
    assert!(home.says("targets --all").contains("кот\nn0"));
    assert_eq!(home.json("locate cat.jpg --target=-../tom's+КОТ")[0]["found"], true);
}

#[test]
fn a_target_is_renamed_exported_and_imported_elsewhere() {
    let (home, other) = (Home::new(), Home::new());
    home.says(REX);
    home.says("targets rename rex my+dog");
    assert_fails(&home.run("targets export rex rex.json"), 1, "has not been taught");
    assert_fails(&home.run("targets export my+dog cat.jpg"), 1, "never overwritten");
    home.says("targets export my+dog dog.json");
    let mut import = other.command("targets import -");
    assert!(import.stdin(fs::File::open(home.file("dog.json")).unwrap()).output().unwrap().status.success());
    assert_eq!(other.says("targets export my+dog -"), home.says("targets export my+dog -"));

    let windows = format!("\u{FEFF}{}", fs::read_to_string(home.file("dog.json")).unwrap().replace('\n', "\r\n"));
    fs::write(other.file("dog.json"), windows).unwrap();
    other.says("teach tom cat.jpg");
    assert!(other.says("targets import dog.json --as tom").contains("now has 2 examples"));
    assert_fails(&other.run("targets import dog.json --as dog"), 1, "built-in");
    assert_fails(&other.run("targets import cat.jpg"), 1, "targets export");

    let mut speck: Value = home.says("targets export my+dog -").parse().unwrap();
    speck["examples"][0]["radius"] = 1.into();
    speck["examples"][0]["at"] = serde_json::json!({"x": 0, "y": 0});
    speck["examples"][0]["png"] = ONE_PIXEL.into();
    fs::write(other.file("speck.json"), speck.to_string()).unwrap();
    assert_fails(&other.run("targets import speck.json"), 1, "cannot learn");
}

#[test]
fn a_removal_is_undone_by_the_command_that_it_prints() {
    let home = Home::new();
    home.says("teach tom cat.jpg --not dogs.jpg");
    let before = home.says("targets show tom");
    assert!(before.contains("\n2: counter-example"), "{before}");
    for (line, left) in [("targets remove tom --example 2", "tom\n"), ("targets remove tom", "")] {
        let said = home.says(line);
        assert_eq!(home.says("targets --taught"), left);
        let kept = said.split_once("targets import ").unwrap().1.trim();
        assert!(home.command("targets import").arg(kept).output().unwrap().status.success());
        assert_eq!(home.says("targets show tom"), before);
    }
    assert_fails(&home.run("targets remove dog"), 1, "built in");
}

/// Never regenerate that file, nor change where it is kept: every release must find and open it.
#[test]
fn format_1_opens_for_ever() {
    let home = Home::new();
    let folder = home.file("data/fovea-edge/targets");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("1ecd41c03ef78bd6daeaa6bb00889660.json"), include_str!("taught-format-1.json")).unwrap();
    fs::write(folder.join("broken.json"), "{").unwrap();
    let listed = home.run("targets --taught");
    assert!(listed.stdout == b"Chelsea\n" && stderr(&listed).contains("broken.json is passed over"));
    assert!(home.says("targets show chelsea").contains("1 example and 1 counter-example"));
    let lines = home.json("locate cat.jpg mountains.jpg --target chelsea");
    assert_eq!([&lines[0]["found"], &lines[1]["found"]], [true, false]);
}
