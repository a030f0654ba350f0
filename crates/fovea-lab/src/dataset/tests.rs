use std::fs;

use tempfile::TempDir;

use super::*;

/// A folder of text files and of 100x50 photos, which are the names with no text.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match text.is_empty() {
            true => image::RgbImage::new(100, 50).save(path).unwrap(),
            false => fs::write(path, text).unwrap(),
        }
    }
    root
}

fn read(path: &Path, set: Option<&str>) -> (Vec<Sample>, Vec<String>) {
    let (good, bad): (Vec<_>, Vec<_>) = Dataset::open(path, set).unwrap().samples().partition(Result::is_ok);
    (good.into_iter().flatten().collect(), bad.into_iter().map(|bad| format!("{:#}", bad.unwrap_err())).collect())
}

fn assert_faults(faults: &[String], expected: &[(&str, &str)]) {
    assert_eq!(faults.len(), expected.len(), "{faults:#?}");
    for (fault, (file, cause)) in faults.iter().zip(expected) {
        assert!(fault.contains(file) && fault.contains(cause), "{fault}");
    }
}

fn xml(name: &str, (width, height): (u32, u32), [left, top, right, bottom]: [i32; 4]) -> String {
    format!(
        "\u{feff}<annotation>\r\n<size><width>{width}</width><height>{height}</height></size><object><name> {name} \
         </name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox>\
         </object></annotation>"
    )
}

fn dog() -> Object {
    Object::new("dog", Some(Bounds { left: 25.0, top: 0.0, right: 75.0, bottom: 25.0 }))
}

#[test]
fn voc_boxes_count_from_one_and_lists_pick_photos() {
    let annotation = xml("dog", (100, 50), [26, 1, 75, 25]);
    let root = folder(&[
        ("Annotations/a.xml", &annotation),
        ("Annotations/b.1.xml", &annotation),
        ("JPEGImages/a.jpg", ""),
        ("JPEGImages/b.1.PNG", ""),
        ("ImageSets/Main/some.txt", "\u{feff}b.1 -1\r\n\r\n"),
    ]);
    assert_eq!(read(root.path(), None).0.len(), 2);
    let (listed, faults) = read(root.path(), Some("some"));
    let photo = root.path().join("JPEGImages/b.1.PNG");
    assert_eq!(
        (&listed[..], faults.len()),
        (&[Sample { photo, size: Size::new(100, 50), objects: vec![dog()] }][..], 0)
    );
    assert_eq!(read(&root.path().join("ImageSets/Main/some.txt"), None).0, listed);
    assert!(format!("{:#}", Dataset::open(root.path(), Some("other")).unwrap_err()).contains("lists some"));
}

#[test]
fn every_voc_fault_is_named_and_the_rest_go_on() {
    let good = xml("dog", (100, 50), [26, 1, 75, 25]);
    let root = folder(&[
        ("Annotations/cut.xml", &good[..60]),
        ("Annotations/good.xml", &good),
        ("Annotations/lost.xml", &good),
        ("Annotations/out.xml", &xml("dog", (100, 50), [26, 1, 120, 25])),
        ("Annotations/turned.xml", &xml("dog", (50, 100), [26, 1, 45, 25])),
        ("JPEGImages/bare.jpg", ""),
        ("JPEGImages/cut.jpg", ""),
        ("JPEGImages/good.jpg", ""),
        ("JPEGImages/out.jpg", ""),
        ("JPEGImages/turned.jpg", ""),
    ]);
    let (samples, faults) = read(root.path(), None);
    assert_eq!(samples.len(), 1);
    let expected = [
        ("cut.xml", "XML"),
        ("lost.xml", "missing"),
        ("out.xml", "outside"),
        ("turned.xml", "50x100"),
        ("bare", "no ann"),
    ];
    assert_faults(&faults, &expected);
}

#[test]
fn imagenet_has_resized_photos_in_class_folders_and_photos_with_no_box() {
    let root = folder(&[
        ("Annotations/CLS-LOC/val/a.xml", &xml("dog", (200, 100), [51, 1, 150, 50])),
        ("Data/CLS-LOC/val/dog/a.JPEG", ""),
        ("Data/CLS-LOC/val/n02/b.JPEG", ""),
    ]);
    let objects: Vec<_> = read(root.path(), Some("val")).0.into_iter().map(|sample| sample.objects).collect();
    assert_eq!(objects, [[dog()], [Object::new("n02", None)]]);
}

#[test]
fn folders_are_read_in_order_across_batches() {
    let names: Vec<_> = (0..9).map(|n| format!("cat/{n}.png")).chain(["dog/deep/0.jpg".into()]).collect();
    let mut files: Vec<_> = names.iter().rev().map(|name| (name.as_str(), "")).collect();
    files.extend([("cat/._0.png", "resource fork"), ("notes.json", "{}"), ("dog/cut.jpg", "text")]);
    let root = folder(&files);
    let (samples, faults) = read(root.path(), None);
    assert!(samples.iter().map(|sample| sample.photo.clone()).eq(names.iter().map(|name| root.path().join(name))));
    assert_eq!(samples[9].objects, [Object::new("dog", None)]);
    assert_faults(&faults, &[("cut.jpg", "")]);
}

#[test]
fn yolo_reads_boxes_outlines_and_backgrounds() {
    let root = folder(&[
        ("data.yaml", "test: ../val/images\nnames:\n  0: cat\n  1: dog\n"),
        ("val/images/a.jpg", ""),
        ("val/images/b.jpg", ""),
        ("val/images/c.jpg", ""),
        ("val/labels/a.txt", "\u{feff}1 0.5 0.25 0.5 0.5\r\n\r\n1\t0.25 0 0.75 0.1 0.5 0.5\r\n"),
        ("val/labels/c.txt", "7 0.5 0.5 0.1 0.1"),
        ("val/labels/d.txt", "0 0.5 0.5 0.1 0.1"),
    ]);
    for (path, set) in [
        ("", None),
        ("", Some("val")),
        ("", Some("test")),
        ("val", None),
        ("val/images", None),
        ("data.yaml", Some("val")),
    ] {
        let (samples, faults) = read(&root.path().join(path), set);
        assert_eq!(samples.into_iter().map(|sample| sample.objects).collect::<Vec<_>>(), [vec![dog(), dog()], vec![]]);
        assert_faults(&faults, &[("c.txt", "row 1: class 7"), ("d.txt", "missing")]);
    }
}

#[test]
fn yolo_labels_may_lie_beside_their_photos_and_hold_keypoints() {
    let root = folder(&[("classes.txt", "dog\r\n"), ("a.jpg", ""), ("a.txt", "0 0.5 0.25 0.5 0.5")]);
    let (samples, faults) = read(root.path(), None);
    assert_eq!((&samples[0].objects[..], faults.len()), (&[dog()][..], 0));
    let row = "0 0.5 0.25 0.5 0.5  0.5 0.25 2  0 0 0";
    let root = folder(&[("pose.yaml", "kpt_shape: [2, 3]\nnames: [dog]"), ("images/a.jpg", ""), ("labels/a.txt", row)]);
    assert_eq!(read(root.path(), None).0[0].objects, [Object { keypoints: vec![Pixel::new(50.0, 12.5)], ..dog() }]);
}

#[test]
fn coco_joins_annotations_to_images_across_batches() {
    let image = |id| serde_json::json!({"id": id, "file_name": format!("{id}.jpg"), "width": 100.0, "height": 50});
    let boxed = |id| serde_json::json!({"image_id": id, "category_id": 3, "bbox": [25, 0, 50, 25]});
    let json = serde_json::json!({
        "annotations": [boxed(7), boxed(4), {"image_id": 2, "category_id": 3, "bbox": [1]}, boxed(7),
            {"image_id": 1.0, "category_id": 3.0, "bbox": [25, 0, 50, 25], "keypoints": [30, 9, 2, 0, 0, 0]}],
        "images": ([7, 1, 6, 2, 3].map(image)),
        "categories": [{"id": 3, "name": "dog"}],
    });
    let json = format!("\u{feff}{json}");
    let photos = ["val2017/1.jpg", "val2017/2.jpg", "val2017/3.jpg", "val2017/7.jpg"].map(|name| (name, ""));
    let root = folder(&[&photos[..], &[("annotations/instances_val2017.json", json.as_str())]].concat());
    let (samples, faults) = read(root.path(), None);
    let posed = Object { keypoints: vec![Pixel::new(30.0, 9.0)], ..dog() };
    let objects: Vec<_> = samples.into_iter().map(|sample| sample.objects).collect();
    assert_eq!(objects, [vec![posed], vec![], vec![dog(), dog()]]);
    assert_faults(&faults, &[("image 2", "bbox"), ("image 6", "6.jpg is missing"), ("image 4", "not in `images`")]);
}

#[test]
fn what_is_no_data_set_is_refused() {
    let root = folder(&[("empty/notes.md", "text"), ("split/train/a/0.png", ""), ("split/val/a/0.png", "")]);
    for (path, cause) in [("empty", "no photos"), ("split", "--set"), ("nowhere", "nowhere")] {
        let error = format!("{:#}", Dataset::open(&root.path().join(path), None).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

const ROW: &str = "0 0.5 0.25 0.5 0.5\n";
const LABELME: &str =
    r#"{"shapes": [{"label": "dog", "points": [[75, 25], [25, 0]], "shape_type": "rectangle"}], "imageWidth": 100}"#;

#[track_caller]
fn assert_dogs(path: &Path, set: Option<&str>, photos: usize) {
    let (samples, faults) = read(path, set);
    let objects: Vec<_> = samples.into_iter().map(|sample| sample.objects).collect();
    assert_eq!((objects, faults), (vec![vec![dog()]; photos], vec![]));
}

fn refusal(files: &[(&str, &str)], set: Option<&str>) -> String {
    format!("{:#}", Dataset::open(folder(files).path(), set).unwrap_err())
}

#[test]
fn labels_are_read_whatever_their_folders_are_called() {
    let (voc, names) = (&xml("dog", (100, 50), [26, 1, 75, 25])[..], ("data.yaml", "names: [dog]"));
    let sets: [&[_]; 10] = [
        &[("Annotations/a.xml", voc), ("images/a.jpg", "")],
        &[("labels/a.xml", voc), ("images/a.jpg", "")],
        &[("boxes/day/a.xml", voc), ("pictures/day/a.jpg", "")],
        &[("xml/a.xml", voc), ("a.jpg", "")],
        &[("day/a.xml", voc), ("day/a.jpg", ""), ("camera.xml", "<camera/>")],
        &[("a.json", LABELME), ("a.jpg", ""), ("notes.json", "{}")],
        &[("labels/a.json", LABELME), ("images/a.jpg", "")],
        &[("Labels/a.txt", ROW), ("Images/a.jpg", ""), names],
        &[("day/a.txt", ROW), ("day/a.jpg", ""), ("README.txt", "An export."), names],
        &[("labels/classes.txt", "dog"), ("images/a.txt", ROW), ("images/a.jpg", "")],
    ];
    for files in sets {
        assert_dogs(folder(files).path(), None, 1);
    }
}

#[test]
fn labels_that_cannot_be_read_are_named() {
    for (file, text, advice) in [
        ("annotations.xml", "<annotations><image name='a.jpg'/></annotations>", "export them"),
        ("_annotations.csv", "filename,class,xmin,ymin,xmax,ymax\n", "export them"),
        ("export.json", r#"[{"value": {"rectanglelabels": ["dog"]}}]"#, "export them"),
        ("labels/a.txt", "dog 0.0 0 0.0 25 0 75 25", "export them"),
        ("boxes/a.txt", ROW, "beside their photos"),
        ("images/a.txt", ROW, "no class names"),
        ("boxes/b.json", LABELME, "no photo has its name"),
        ("meta/coco.json", r#"{"images": [], "annotations": [], "categories": []}"#, "that file's path"),
    ] {
        let error = refusal(&[("images/a.jpg", ""), (file, text)], None);
        assert!(error.contains(file) && error.contains(advice), "{error}");
    }
    let splits = [("a/json/a.json", LABELME), ("a/jpg/a.jpg", ""), ("b/json/b.json", LABELME), ("b/jpg/b.jpg", "")];
    assert!(refusal(&splits, None).contains("b.json: choose with --set"));
    assert_dogs(folder(&splits).path(), Some("b"), 1);
    let misnamed = [("classes.txt", "dog"), ("images/val/a.jpg", ""), ("labels/valid/a.txt", ROW)];
    assert!(refusal(&misnamed, Some("val")).contains("no folder of labels"));
}

#[test]
fn other_files_among_photos_change_nothing() {
    let root = folder(&[
        ("dog/a.jpg", ""),
        ("dog/a.txt", "A dog, aged 3"),
        ("album.json", r#"{"images": ["dog/a.jpg"], "categories": ["pets"]}"#),
        ("blank.json", " "),
        ("poses.txt", "0 0.1 0.2 0.3 0.4"),
        ("camera.xml", "<camera/>"),
    ]);
    let (samples, faults) = read(root.path(), None);
    assert_eq!((&samples[0].objects[..], faults.len()), (&[Object::new("dog", None)][..], 0));
}

#[test]
fn an_empty_file_of_labels_is_reported() {
    for name in ["a.xml", "a.json", "result.json"] {
        let root = folder(&[("a.jpg", "")]);
        fs::write(root.path().join(name), "").unwrap();
        let error = Dataset::open(root.path(), None).and_then(|set| set.samples().next().unwrap()).unwrap_err();
        assert!(format!("{error:#}").contains(name), "{error:#}");
    }
}

#[test]
fn labelme_outlines_and_circles_give_their_boxes() {
    let json = r#"{"shapes": [{"label": "dog", "points": [[25, 0], [75, 5], [50, 25]]},
        {"label": "ball", "points": [[20, 20], [23, 24]], "shape_type": "circle"}]}"#;
    let point = LABELME.replace("rectangle", "point");
    let (samples, faults) =
        read(folder(&[("a.json", json), ("a.jpg", ""), ("b.json", &point), ("b.jpg", "")]).path(), None);
    let ball = Object::new("ball", Some(Bounds { left: 15.0, top: 15.0, right: 25.0, bottom: 25.0 }));
    assert_eq!(samples[0].objects, [dog(), ball]);
    assert_faults(&faults, &[("b.json", "the point labelled \"dog\"")]);
}

#[test]
fn a_yolo_split_may_be_a_list_or_several_folders() {
    let root = folder(&[
        ("data.yaml", "train: &both [images/day, 'D:\\sets\\images\\night']\ntest: *both\nval: some.txt\nnames: [dog]"),
        ("some.txt", "./images/day/a.jpg\r\n\r\n"),
        ("darknet.txt", "/home/me/set/images/day/a.jpg\nimages\\night\\b.jpg"),
        ("elsewhere/set.yaml", "path: ..\nval: images/night\nnames: [dog]"),
        ("images/day/a.jpg", ""),
        ("images/night/b.jpg", ""),
        ("labels/day/a.txt", ROW),
        ("labels/night/b.txt", ROW),
    ]);
    for (set, photos) in [("train", 2), ("test", 2), ("val", 1), ("darknet", 2)] {
        assert_dogs(root.path(), Some(set), photos);
    }
    assert_dogs(&root.path().join("some.txt"), None, 1);
    assert_dogs(&root.path().join("elsewhere/set.yaml"), Some("val"), 1);
}

#[test]
fn a_yolo_row_may_end_in_a_confidence() {
    for (row, pose) in [
        ("0 0.5 0.25 0.5 0.5 0.87", ""),
        ("0 0.25 0 0.75 0.1 0.5 0.5 0.87", ""),
        ("0 0.5 0.25 0.5 0.5 0 0 0 0.87", "kpt_shape: [1, 3]"),
    ] {
        let yaml = format!("names: [dog]\n{pose}");
        assert_dogs(folder(&[("data.yaml", &yaml), ("images/a.jpg", ""), ("labels/a.txt", row)]).path(), None, 1);
    }
}

#[test]
fn a_yaml_that_would_fill_the_memory_or_the_stack_is_refused() {
    let level = |level: usize| format!("a{}: &a{0} [{}]\n", level + 1, format!("*a{level},").repeat(10));
    let aliases = format!("a0: &a0 [1]\n{}", (0..12).map(level).collect::<String>());
    for (yaml, cause) in [(aliases, "aliases"), (format!("x:\n{}", "- ".repeat(100_000)), "nested")] {
        let yaml = format!("names: [dog]\n{yaml}");
        let error = refusal(&[("data.yaml", &yaml), ("images/a.jpg", ""), ("labels/a.txt", ROW)], None);
        assert!(error.contains("data.yaml") && error.contains(cause), "{error}");
    }
}

#[test]
fn voc_may_have_a_doctype_and_be_in_latin_1() {
    let voc = xml("dog", (100, 50), [26, 1, 75, 25]).replace('\u{feff}', "");
    let root = folder(&[("a.jpg", "")]);
    let prolog = "<?xml version='1.0' encoding='ISO-8859-1'?>\n<!DOCTYPE annotation SYSTEM 'voc.dtd'>\n";
    let latin_1: Vec<_> = format!("{prolog}{}", voc.replace("dog", "chèvre")).chars().map(|c| c as u8).collect();
    fs::write(root.path().join("a.xml"), latin_1).unwrap();
    assert_eq!(read(root.path(), None).0[0].objects, [Object { name: "chèvre".into(), ..dog() }]);
    fs::write(root.path().join("a.xml"), format!("<!DOCTYPE annotation [<!ENTITY a 'b'>]>{voc}")).unwrap();
    assert_faults(&read(root.path(), None).1, &[("a.xml", "entities")]);
}

#[test]
fn coco_finds_a_photo_under_the_path_of_another_computer() {
    let json = serde_json::json!({
        "images": [{"id": 1, "file_name": "..\\..\\media\\upload\\4\\a.jpg"}],
        "categories": [{"id": 3, "name": "dog"}],
        "annotations": [{"image_id": 1, "category_id": 3, "bbox": [25, 0, 50, 25]}],
    });
    assert_dogs(folder(&[("result.json", &json.to_string()), ("Images/a.jpg", "")]).path(), None, 1);
}
