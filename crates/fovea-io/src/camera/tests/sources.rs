use proptest::prelude::*;

use super::*;

fn url(text: &str) -> address::Url {
    match Source::parse(text).unwrap() {
        Source::Stream(url) => url,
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
    assert_fails(Source::parse("ftp://me:secret@porch/"), "ftp://porch is not");
    assert_fails(Source::parse("rtsp:/me:secret@porch/"), "camera rtsp:*** does not exist");
    assert_fails(Source::parse("rtsp://porch/a\nfile b"), "line break");
    assert_fails(open(&CameraSettings { fps: Some(f64::NAN), ..settings("-") }), "`fps`: NaN is not");
    assert!(toml::from_str::<CameraSettings>("fsp = 30").unwrap_err().to_string().contains("fsp"));
}

#[test]
fn only_an_addresss_scheme_and_host_are_shown() {
    for (typed, shown) in [
        ("rtsp://admin:p@ss@10.0.0.2:554/live", "rtsp://10.0.0.2"),
        ("rtsp://porch:554/user=admin&Password=secret&channel=1", "rtsp://porch"),
        ("http://porch/videostream.cgi?loginuse=admin&loginpas=secret", "http://porch"),
        ("https://porch?secret", "https://porch"),
        ("rtsps://[fe80::1]:7441/secret", "rtsps://[fe80::1]"),
        ("rtsp://admin:554/a=b@porch/live", "rtsp://***"),
        ("rtsp://porch/live?pwd=sec@ret", "rtsp://***"),
        ("admin:secret@porch/live", "admin:***"),
        ("porch/video.cgi?loginpas=secret", "porch/video.cgi?***"),
        ("/dev/v4l/by-path/pci-0000:00:14.0-usb-0:1", "/dev/v4l/by-path/pci-0000:00:14.0-usb-0:1"),
        ("csi:0", "csi:0"),
    ] {
        assert_eq!((without_password(typed), without_password(shown)), (shown.into(), shown.into()));
    }
    assert!(!format!("{:?}", settings("rtsp://admin:secret@porch/")).contains("secret"));
}

#[test]
fn a_password_is_escaped_and_a_query_is_not() {
    assert_eq!(url("rtsp://admin:p@ss/w#rd@porch/").with_password(), "rtsp://admin:p%40ss%2Fw%23rd@porch/");
    for plain in ["rtsp://porch:554/live?user=me@home", "http://porch/video?pwd=a:b@c"] {
        assert_eq!(url(plain).with_password(), plain);
    }
}

#[test]
fn a_part_of_an_address_is_taken_out_of_a_message() {
    let said = "Connection to tcp://porch:80 failed; 404 no /video?loginpas=secret here";
    let censored = "Connection to http://porch failed; 404 no /***?***=*** here";
    assert_eq!(url("http://porch/video?loginpas=secret").censor(said), censored);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_part_of_any_password_reaches_a_message(password in "[0-9]{0,3}[ -~é]{0,12}", in_login: bool) {
        let url = url(&match in_login {
            true => format!("rtsp://user:{password}@porch:554/live"),
            false => format!("rtsp://porch:554/live?loginpas={password}"),
        });
        prop_assert!(matches!(&*url.to_string(), "rtsp://porch" | "rtsp://***"), "{url}");
        let censored = url.censor(&format!("cannot open {}.", url.with_password()));
        prop_assert_eq!(censored, format!("cannot open {url}"));
    }
}
