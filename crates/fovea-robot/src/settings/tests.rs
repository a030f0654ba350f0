use std::fs;

use fovea_core::geometry::{Limits, MotorAngles, Pixel, Size};
use fovea_track::gaze::{Distortion, Dynamics, Lens, Mount};
use nalgebra::Vector3;
use proptest::prelude::*;
use tempfile::TempDir;

use super::*;

const ROS: &str = include_str!("samples/ros.yaml");
const OPENCV: &str = include_str!("samples/opencv.yml");

fn saved(name: &str, text: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    (folder, path)
}

fn settings(text: &str) -> Result<Settings> {
    Settings::load(Some(&saved("settings.toml", text).1))
}

fn lens(name: &str, text: &str) -> Result<Lens> {
    Ok(Calibration::load(&saved(name, text).1)?.lens.unwrap())
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T>, words: &str) {
    let message = format!("{:#}", outcome.unwrap_err());
    assert!(message.contains(words), "{message}");
}

fn measured() -> Calibration {
    Calibration {
        camera: Some("csi:0".into()),
        head: Some("uvc".into()),
        lens: Some(lens("ros.yaml", ROS).unwrap()),
        mount: Some(Mount { swapped: true, roll: 3.5, ..Mount::default() }),
        dynamics: Some(Dynamics::default()),
        ..Calibration::default()
    }
}

#[test]
fn what_is_stored_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/settings.toml");
    let stored = Settings {
        framing: fovea_track::gaze::Framing { aim: Some(0.25), dead_band: Some(1.5), gentle: true },
        camera: CameraSettings {
            source: Some("a \"b\"\n[c]".into()),
            size: Some(Size::new(640, 480)),
            ..Default::default()
        },
        head: HeadSettings { ids: Some([3, 4]), ..HeadSettings::at("feetech:/dev/ttyTHS1".parse().unwrap()) },
        calibration: measured(),
    };
    stored.store(&path).unwrap();
    assert_eq!(Settings::load(Some(&path)).unwrap(), stored);
    assert!(fs::read_to_string(&path).unwrap().starts_with("format = 1\n"));
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_rewrite_keeps_the_users_comments_and_spelling() {
    let text = "# The garden robot\nformat = 1\n\n[head]\naddress = 'PCA9685:/dev/i2c-9'\ni2c_address = 0x41 # A0 bridged\n\
                hold = true\nlimits.pan = [-90, 90] # the cable is short\n\n[calibration]\nfov = 70\n\n\
                [calibration.dynamics]\n# Measured at night\ndelay = 0.3 # slow\nspeed = 180\nacceleration = 3000\n";
    let (_folder, path) = saved("settings.toml", text);
    let wanted = Settings { calibration: measured(), ..Settings::load(Some(&path)).unwrap() };
    wanted.store(&path).unwrap();
    let rewritten = fs::read_to_string(&path).unwrap();
    for line in text.replace("0.3", "0.1").lines().filter(|line| !line.starts_with("fov")) {
        assert!(rewritten.lines().any(|kept| kept == line), "{line} is not in\n{rewritten}");
    }
    assert_eq!(Settings::load(Some(&path)).unwrap(), wanted);
}

#[test]
fn a_file_that_cannot_be_read_is_not_overwritten() {
    for text in ["format = 2\n", "[head]\nhold = maybe\n"] {
        let (_folder, path) = saved("settings.toml", text);
        assert_says(Settings::default().store(&path), "line ");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_password_is_closed_to_others() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, path) = saved("settings.toml", "");
    let link = folder.path().join("link.toml");
    symlink(&path, &link).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o664)).unwrap();
    let mut stored = Settings::default();
    for (source, mode) in [("csi:0", 0o664), ("rtsp://me:secret@camera.invalid/live", 0o660)] {
        stored.camera.source = Some(source.into());
        stored.store(&link).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_wrong_file_names_its_line_and_key() {
    for (text, words) in [
        ("format = 2\n[future]\n", "line 1, `format`"),
        ("format = 1\n[heads]\n", "line 2, `heads`"),
        ("[head]\nadress = 'uvc'\n", "line 2, `head.adress`"),
        ("[head]\n\naddress = 'servo:1'\n", "line 3, `head.address`"),
        ("[head]\naddress = uvc\n", "line 2, `address`"),
        ("[head]\nhold = true\nhold = false\n", "line 3, `hold`"),
        ("[head]\nlimits = { pan = [20, -20] }\n", "line 2, `head.limits.pan`"),
        ("[head.limits]\npan = [-1, 1]\ntilt = [nan, 1]\n", "line 3, `head.limits.tilt`"),
        ("[head]\nlimits.pan = [\n-1,\n'far']\n", "line 4, `head.limits.pan`"),
        ("[head]\nlimits.pan = [-1, 1, 90]\n", "line 2, `head.limits.pan`"),
        ("[head]\naddress = 'feetech:x'\nchannels = [3, 4]\n", "line 3, `head.channels`: it is for pca9685"),
        ("[camera]\nsource = 'csi:0'\nfps = 0\n", "line 3, `camera.fps`"),
        ("[calibration.mount]\nscale = { pan = 0, tilt = 1 }\n", "line 2, `calibration.mount.scale`"),
        ("\n[calibration.dynamics]\ndelay = 0.1\n", "line 2, `calibration.dynamics`: missing field `speed`"),
    ] {
        assert_says(settings(text), words);
    }
    assert_says(settings(&format!("a = {}", "[".repeat(100_000))), "line 1");
    assert_says(Settings::load(Some(&saved("binary.toml", b"PK\x03\x04\x14\0").1)), "not text");
    assert_says(Settings::load(Some(Path::new("no-such-settings.toml"))), "no-such-settings.toml");
}

#[test]
fn a_wrong_file_shows_no_password() {
    for address in ["rtsp://admin:S3cret@porch/a", "http://porch/a?loginpas=\\S3cret", "admin:S3cret@porch"] {
        for text in [
            "camera = 'URL'",
            "format = 'URL'",
            "URL",
            "'URL' = 1",
            "['URL']",
            "[camera]\n'URL' = 1",
            "[camera]\nsource = URL",
            "[camera]\nsource = 'URL",
            "[camera]\nsource 'URL'",
            "[camera]\nsource = ['URL']",
            "[camera]\nfps = 'URL'",
            "[camera]\nformat = 'URL'",
            "[head]\naddress = 'URL'",
            "[head]\nids = ['URL', 2]",
        ] {
            let message = format!("{:#}", settings(&text.replace("URL", address)).unwrap_err());
            assert!(message.contains("line ") && !message.to_lowercase().contains("s3cret"), "{message}");
        }
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let text = "[head]\naddress = 'uvc'\nlimits.tilt = [-5, 45.5]\n";
    assert_eq!(settings(&windows(text)).unwrap(), settings(text).unwrap());
    assert_eq!(lens("lens", &windows(OPENCV)).unwrap(), lens("lens.yml", OPENCV).unwrap());
}

#[test]
fn lens_files_project_as_opencv_does() {
    let topic = "header:\n  frame_id: eye\nheight: 720\nwidth: 1280\ndistortion_model: \"plumb_bob\"\n\
                 d:\n- -0.3\n- 0.1\n- 0.001\n- -0.002\n- -0.01\nk: [800, 0, 650, 0, 810, 350, 0, 0, 1]\n\
                 roi:\n  height: 0\n  width: 0\n---\nheight: 1\n";
    for (name, text) in [
        ("ros.yaml", ROS),
        ("topic.yaml", topic),
        ("opencv.yml", OPENCV),
        ("opencv2.yml", &OPENCV.replace("---\n", "").replace("distortion_coefficients", "distCoeffs")),
        ("opencv.xml", include_str!("samples/opencv.xml")),
        ("opencv.json", include_str!("samples/opencv.json")),
        ("noted.json", &include_str!("samples/opencv.json").replacen("{\n", "{\n    // flags: +fix_k4\n", 1)),
    ] {
        // From `cv2.projectPoints`, plus half a pixel.
        let pixel = lens(name, text).unwrap().pixel(Vector3::new(0.6, -0.3, 1.0)).unwrap();
        assert!(pixel.distance(Pixel::new(1072.823, 136.699)) < 0.01, "{name}: {pixel:?}");
    }
}

#[test]
fn each_distortion_model_keeps_its_order() {
    let distortion = |model, numbers| {
        let text =
            ROS.replace("plumb_bob", model).replace("-0.300000, 0.100000, 0.001000, -0.002000, -0.010000", numbers);
        lens("ros.yaml", &text).map(|lens| lens.distortion)
    };
    assert_eq!(
        distortion("rational_polynomial", "1, 2, 3, 4, 5, 6, 7, 8").unwrap(),
        Distortion::RationalPolynomial { k: [1.0, 2.0, 5.0, 6.0, 7.0, 8.0], p: [3.0, 4.0] }
    );
    assert_eq!(distortion("equidistant", "1, 2, 3, 4").unwrap(), Distortion::Equidistant { k: [1.0, 2.0, 3.0, 4.0] });
    assert_says(distortion("double_sphere", "1, 2, 3, 4"), "line 10, `distortion_model`");
    assert_says(distortion("plumb_bob", "1, 2, 3"), "line 11, `distortion_coefficients`");
    assert_says(distortion("plumb_bob", "0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0"), "only the first 8");
}

#[test]
fn the_ini_of_ross_calibrator_gives_the_lens_of_its_yaml() {
    let ini = "# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n\nheight\n360\n\n[narrow_stereo]\n\n\
               camera matrix\n500.0 0.0 320.0\n0.0 501.0 180.0\n0.0 0.0 1.0\n\ndistortion\n-0.1 0.02 0.003 0.0 0.0\n\n\
               rectification\n1 0 0\n0 1 0\n0 0 1\n\nprojection\n490 0 320 0\n0 490 180 0\n0 0 1 0\n";
    let yaml = "image_width: 640\nimage_height: 360\ncamera_matrix: [500, 0, 320, 0, 501, 180, 0, 0, 1]\n\
                distortion_coefficients: [-0.1, 0.02, 0.003, 0, 0]";
    assert_eq!(lens("ost.txt", &ini.replace('\n', "\r")).unwrap(), lens("ost.yaml", yaml).unwrap());
    assert_says(lens("ost.txt", &ini.repeat(2)), "second camera");
    assert_says(lens("ost.ini", &ini.replace("0.003 ", "")), "give ost.yaml");
}

#[test]
fn a_wrong_lens_file_names_its_line_and_key() {
    for (from, to, words) in [
        ("800.", "eight", "line 4, `camera_matrix`"),
        ("800.", "0", "line 4, `camera_matrix`"),
        ("1280", "-3", "line 1, `image_width`"),
        ("image_width", "wide", "no `image_width`"),
        ("head_camera", "&a [1]\nb: *a", "line 4: aliases"),
        ("head_camera", &"[".repeat(30), "line "),
    ] {
        assert_says(lens("ros.yaml", &ROS.replace(from, to)), words);
    }
    assert_says(lens("deep.xml", &"<a>".repeat(100_000)), "limit");
    assert_says(lens("deep.yaml", &format!("x:\n{}", "- ".repeat(100_000))), "nested");
    assert_says(lens("long.json", &format!("[{}1]", "1,".repeat(600_000))), "too many");
}

#[test]
fn every_shipped_profile_is_built_in_and_loads() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../calibration")).unwrap();
    assert_eq!(folder.count(), profile_names().len());
    let all = profile_names().into_iter().map(|name| Calibration::load(Path::new(&name.to_uppercase())).unwrap());
    let rig = all.fold(Calibration::default(), Calibration::beneath).rig(Limits::FIXED, Dynamics::default());
    assert!((rig.lens.field()[0] - 102.0).abs() < 1e-3 && rig.dynamics.speed == 320.0 && !rig.calibrated);
    assert_says(Calibration::load(Path::new("c920")), "logitech-c920");
}

#[test]
fn a_calibration_holds_only_for_its_own_camera_and_head() {
    assert_eq!(measured().valid_for("csi:0", "uvc"), measured());
    assert_eq!(measured().valid_for("csi:1", "uvc"), Calibration::default());
    let lens_only = measured().valid_for("csi:0", "none");
    assert_eq!((lens_only.lens, lens_only.mount, lens_only.dynamics), (measured().lens, None, None));
}

#[test]
fn a_calibration_tells_one_hosts_streams_apart_by_a_name_of_any_release() {
    let source =
        |password, stream| format!("rtsp://admin:{password}@porch:554/{stream}?token={password}&loginpas=a1b2c3");
    let name = fovea_io::camera::identity(&source("secret", "main"));
    assert!(name.starts_with("rtsp://porch ") && !name.contains("a1b2c3") && !name.contains("secret"), "{name}");
    for name in [&name, "rtsp://admin:***@porch:554/main?token=***&loginpas=a1b2c3"] {
        let made = Calibration { camera: Some(name.into()), ..measured() };
        assert_eq!(made.valid_for(&source("secret", "main"), "uvc"), made);
        assert_eq!(made.valid_for(&source("changed", "main"), "uvc"), made);
        assert_eq!(made.valid_for(&source("secret", "sub"), "uvc"), Calibration::default());
    }
}

#[test]
fn another_head_inherits_no_wide_limits() {
    let stored = settings("[head]\naddress = 'feetech:a'\nids = [5, 6]\nlimits = { pan = [-90, 90], tilt = [-5, 45] }");
    let stored = stored.unwrap().head;
    let moved = |address: &str| stored.moved_to(address.parse().unwrap());
    let narrow = Limits { min: MotorAngles::new(-20.0, -5.0), max: MotorAngles::new(20.0, 20.0) };
    assert_eq!(moved("feetech:a"), stored);
    assert_eq!((moved("feetech:b").limits, moved("feetech:b").ids), (narrow, Some([5, 6])));
    assert_eq!((moved("uvc").limits, moved("uvc").ids), (narrow, None));
    assert_ne!(stored.identity(), HeadSettings { ids: Some([6, 5]), ..stored.clone() }.identity());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_gives_a_usable_value_or_an_error(at in 0..300usize, cut in 0..4usize, typed in "[ -~\n°]{0,3}") {
        let damage = |text: &str| format!("{}{typed}{}", &text[..at], &text[at + cut..]);
        if let Ok(lens) = lens_file::parse(&damage(ROS)) {
            prop_assert!(lens.ray(lens.centre).z > 0.99);
        }
        if let Ok(calibration) = document::parse::<Calibration>(&damage(&toml::to_string(&measured()).unwrap())) {
            prop_assert!(calibration.rig(Limits::FIXED, Dynamics::default()).reach().min.pan.is_finite());
        }
    }
}
