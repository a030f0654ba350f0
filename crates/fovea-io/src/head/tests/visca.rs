//! VISCA cameras' scales, errors and speeds.

use std::net::UdpSocket;
use std::time::Duration;

use fovea_core::geometry::{Limits, MotorAngles};

use super::*;
use crate::head::HeadSettings;
use crate::head::wire::{Datagrams, Wire};

const CAMERAS: [Kind; 2] = [Kind::SonyVisca, Kind::BareVisca];
const ASIDE: MotorAngles = MotorAngles::new(-17.0, 12.0);

/// The scale that a run takes, given what was stored.
fn detected(bench: &Bench, stored: &HeadSettings, measured_for: &[Option<&str>]) -> Option<f64> {
    let mut settings = stored.moved_to(bench.settings.address.clone());
    settings.detect_scale(stored, measured_for.iter().copied()).unwrap();
    settings.units_per_degree
}

#[test]
fn a_new_camera_turns_true_degrees() {
    for mut bench in CAMERAS.map(bench) {
        bench.settings.units_per_degree = detected(&bench, &HeadSettings::default(), &[]);
        bench.run(&mut bench.open().unwrap(), 1.0, |_| ASIDE);
        assert_near(bench.device().pose(), ASIDE);
    }
}

#[test]
fn another_makers_camera_with_sonys_header_and_version_is_not_taken_for_one() {
    let mut bench = bench(Kind::SonyVisca);
    bench.device().camera.units_per_degree = 14.4;
    bench.device().camera.top_speeds = [0x18, 0x14];
    let a_sony = HeadSettings { units_per_degree: Some(51.2), ..HeadSettings::at("visca:sony".parse().unwrap()) };
    for stored in [HeadSettings::default(), a_sony] {
        bench.settings.units_per_degree = detected(&bench, &stored, &[]);
        bench.run(&mut bench.open().unwrap(), 1.0, |_| MotorAngles::new(90.0, 90.0));
        assert_near(bench.device().pose(), MotorAngles::new(20.0, 20.0));
    }
}

#[test]
fn angles_and_calibrations_that_were_stored_without_a_scale_keep_their_meaning() {
    let mut bench = bench(Kind::SonyVisca);
    let plain = HeadSettings::at(bench.settings.address.clone());
    let wide = HeadSettings { limits: Limits::symmetric(160.0, 20.0), ..plain.clone() };
    assert_eq!(detected(&bench, &plain, &[Some("uvc")]), Some(51.2));
    assert_eq!(detected(&bench, &plain, &[Some(&bench.settings.identity())]), Some(51.2));
    assert_eq!(detected(&bench, &plain, &[Some(&plain.identity())]), None);
    assert_eq!(detected(&bench, &plain, &[None]), None);
    assert_eq!(detected(&bench, &HeadSettings { home: Some(ASIDE), ..plain }, &[]), None);
    assert_eq!(detected(&bench, &wide, &[]), None);

    // Its remote control left it at what these settings call 356°.
    bench.device().place(MotorAngles::new(100.0, 0.0));
    bench.settings = wide;
    bench.run(&mut bench.open().unwrap(), 15.0, |_| MotorAngles::new(500.0, 0.0));
    assert_near(bench.device().pose(), MotorAngles::new(160.0 * 14.4 / 51.2, 0.0));
}

#[test]
fn a_sonys_tilt_ends_where_its_mounting_says() {
    for (hangs, lowest) in [(false, -20.0), (true, -90.0)] {
        let mut bench = in_memory(Kind::SonyVisca);
        bench.device().camera.hangs = hangs;
        bench.settings.limits = Limits::symmetric(180.0, 180.0);
        bench.run(&mut bench.open().unwrap(), 3.0, |_| MotorAngles::new(180.0, -180.0));
        assert_near(bench.device().pose(), MotorAngles::new(170.0, lowest));
    }
}

#[test]
fn error_replies_are_given_as_the_cause() {
    for mut bench in CAMERAS.map(in_memory) {
        let mut head = bench.open().unwrap();
        bench.device().camera.refuses_moves = Some(0x41);
        bench.run(&mut head, 2.0, |_| ASIDE);
        assert!(head.trouble().unwrap().contains("not executable"), "{:?}", head.trouble());
        bench.device().camera.refuses_moves = None;
        bench.run(&mut head, 2.0, |_| ASIDE);
        assert_eq!(head.trouble(), None);

        bench.device().camera.refuses_inquiries = Some(0x41);
        bench.run(&mut head, 1.0, |_| ASIDE);
        assert!(head.trouble().unwrap().contains("standby") && refusal(&bench).contains("standby"));
    }
}

#[test]
fn a_sequence_that_another_controller_has_advanced_is_reset() {
    let mut bench = in_memory(Kind::SonyVisca);
    let mut head = bench.open().unwrap();
    bench.device().camera.sequence = 1_000_000;
    bench.run(&mut head, 0.6, |_| ASIDE);
    assert_near(bench.device().pose(), ASIDE);
}

#[test]
fn a_slow_camera_is_understood_and_gets_no_backlog() {
    for mut bench in CAMERAS.map(in_memory) {
        bench.device().seconds_per_message = 0.3;
        let mut head = bench.open().unwrap();
        for _ in 0..100 {
            bench.run(&mut head, 0.2, sway);
            assert!(bench.device().backlog() < 1.0 && head.trouble().is_none(), "{:?}", head.trouble());
        }
        bench.run(&mut head, 2.0, |_| ASIDE);
        assert_near(bench.device().pose(), ASIDE);
    }
}

#[test]
fn a_reply_is_taken_from_any_port_of_the_camera_and_from_no_other_host() {
    let [camera, its_other_port, stranger] =
        ["127.0.0.1:0", "127.0.0.1:0", "127.0.0.2:0"].map(|at| UdpSocket::bind(at).unwrap());
    let mut wire = Datagrams::open(camera.local_addr().unwrap()).unwrap();
    wire.send(b"?").unwrap();
    let (_, driver) = camera.recv_from(&mut [0]).unwrap();
    stranger.send_to(b"no", driver).unwrap();
    its_other_port.send_to(b"yes", driver).unwrap();
    let mut inbox = Vec::new();
    for _ in 0..2 {
        assert!(wire.receive(&mut inbox, Duration::from_secs(10)).unwrap());
    }
    assert_eq!(inbox, b"yes");
}
