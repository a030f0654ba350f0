use proptest::prelude::*;

use super::*;

fn url(text: &str) -> source::Url {
    match Source::parse(text).unwrap() {
        Source::Rtsp(url) => url,
        other => panic!("{other:?} is not a stream"),
    }
}

#[test]
fn each_kind_of_source_is_recognised() {
    assert_eq!(Source::parse("-").unwrap(), Source::Stdin);
    assert_eq!(Source::parse("CSI:1").unwrap(), Source::Csi(1));
    assert_eq!(Source::parse("2").unwrap(), Source::Device(device::numbered("2")));
    assert_eq!(url("RTSP://porch:554/live ").with_password(), "rtsp://porch:554/live");
}

#[test]
fn a_wrong_source_or_setting_names_its_cause() {
    assert_fails(play(""), "name is empty");
    assert_fails(play("csi:left"), "as in csi:0");
    assert_fails(play("no-such-clip.mp4"), "no-such-clip.mp4 does not exist");
    assert_fails(Source::parse("http://me:secret@porch/"), "http://me:***@porch/ is not");
    assert_fails(Source::parse("rtsp:/me:secret@porch/"), "***@porch/ does not exist");
    assert_fails(Source::parse("rtsp://porch/a\nfile b"), "line break");
    assert_fails(open(&CameraSettings { fps: Some(f64::NAN), ..settings("-") }), "`fps`: NaN is not");
    assert!(toml::from_str::<CameraSettings>("fsp = 30").unwrap_err().to_string().contains("fsp"));
}

#[test]
fn a_password_is_hidden_wherever_cameras_take_it() {
    for (typed, shown) in [
        ("rtsp://admin:p@ss/w#rd@10.0.0.2:554/live", "rtsp://admin:***@10.0.0.2:554/live"),
        ("rtsp://porch:554/user=admin&Password=secret&channel=1", "rtsp://porch:554/user=admin&Password=***&channel=1"),
        ("rtsp://porch:554/live?user=me@home", "rtsp://porch:554/live?user=me@home"),
        ("rtsp://admin@porch:554/live", "rtsp://admin@porch:554/live"),
        ("/dev/video0", "/dev/video0"),
    ] {
        assert_eq!(without_password(typed), shown);
    }
    assert_eq!(url("rtsp://admin:p@ss/w#rd@porch/").with_password(), "rtsp://admin:p%40ss%2Fw%23rd@porch/");
    assert!(!format!("{:?}", settings("rtsp://admin:secret@porch/")).contains("secret"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_part_of_any_password_reaches_a_message(password in "[A-Zé][ -~é]{0,12}") {
        let url = url(&format!("rtsp://user:{password}@porch:554/live"));
        prop_assert_eq!(url.to_string(), "rtsp://user:***@porch:554/live");
        prop_assert_eq!(url.censor(&format!("cannot open {}", url.with_password())), format!("cannot open {url}"));
    }
}
