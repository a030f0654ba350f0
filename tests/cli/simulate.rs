use std::fs;

use crate::*;

#[test]
fn scores_the_gaze_against_boxes_and_counts_false_locks() {
    let folder = tempfile::tempdir().unwrap();
    let dog = |[left, top, right, bottom]: [u32; 4]| {
        let corners = format!("<xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>");
        format!("<object><name>dog</name><bndbox>{corners}</bndbox></object>")
    };
    let dogs = dog([235, 275, 420, 495]) + &dog([410, 530, 545, 800]);
    for part in ["Annotations", "JPEGImages"] {
        fs::create_dir(folder.path().join(part)).unwrap();
    }
    for (name, objects) in [("dogs", dogs.as_str()), ("mountains", "")] {
        fs::copy(asset(&format!("{name}.jpg")), folder.path().join(format!("JPEGImages/{name}.jpg"))).unwrap();
        fs::write(folder.path().join(format!("Annotations/{name}.xml")), format!("<annotation>{objects}</annotation>"))
            .unwrap();
    }
    let score = &results(run("simulate --target animal --json", &[folder.path()]))[0];
    assert_eq!(score["axis_on_target"]["mean"], 1.0, "{score}");
    assert_eq!(score["always_the_centre"]["hits"], 0);
    assert_eq!(score["acquired_within_2_s"]["hits"], 1);
    assert_eq!([&score["empty_scenes"], &score["false_locks"]], [1, 0]);

    let never_locks = &results(run("simulate --target animal --json --limit 1 --tune lock=99", &[folder.path()]))[0];
    assert_eq!(never_locks["acquired_within_2_s"]["hits"], 0);
    assert_fails(&run("simulate --target animal --tune lcok=1", &[folder.path()]), 2, "lock=0.2");
}
