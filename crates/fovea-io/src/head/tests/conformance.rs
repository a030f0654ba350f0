//! What every head must do, each over its own transport.

use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::{Limits, MotorAngles};

use super::*;

const ASIDE: MotorAngles = MotorAngles::new(-17.0, 12.0);

#[test]
fn opening_and_dropping_move_nothing() {
    for (bench, head) in Kind::all().map(opened) {
        assert_near(head.start(), MotorAngles::HOME);
        drop(head);
        assert_eq!(bench.device().writes, 0);
    }
}

#[test]
fn goes_where_it_is_told_and_says_where_that_is() {
    for (mut bench, mut head) in Kind::all().map(opened) {
        for pose in [MotorAngles::new(10.3, -7.7), ASIDE] {
            let (held, _) = bench.run(&mut head, 1.0, |_| pose);
            assert_near(held, pose);
            assert!((bench.device().pose() - held).magnitude() < 1e-6);
        }
        assert_eq!(head.trouble(), None);
    }
}

#[test]
fn no_command_passes_a_limit_even_by_rounding() {
    for mut bench in Kind::all().map(bench) {
        bench.settings.limits = Limits::symmetric(12.7, 12.7);
        let mut head = bench.open().unwrap();
        for angle in [500.0, f64::NAN, -1e300, f64::INFINITY, 12.69] {
            let (held, _) = bench.run(&mut head, 0.6, |_| MotorAngles::new(angle, -angle));
            assert!(head.limits().contains(held) && held.magnitude() >= 12.0, "{held:?}");
        }
        assert!(bench.device().widest_goal() <= 12.7);
    }
}

#[test]
fn limits_shrink_to_the_devices_own_travel() {
    let mut bench = bench(Kind::Waveshare);
    bench.settings.limits = Limits::symmetric(100.0, 100.0);
    assert_eq!(
        bench.open().unwrap().limits(),
        Limits { min: MotorAngles::new(-100.0, -30.0), max: MotorAngles::new(100.0, 90.0) }
    );
    bench.settings.limits.max.tilt = -50.0;
    assert!(refusal(&bench).contains("wholly outside"));
}

#[test]
fn angles_count_from_the_users_home() {
    for mut bench in Kind::all().map(bench) {
        bench.settings.home = Some(MotorAngles::new(30.0, 10.0));
        let mut head = bench.open().unwrap();
        assert_near(bench.run(&mut head, 3.0, |_| ASIDE).0, ASIDE);
        assert_near(bench.device().pose(), MotorAngles::new(13.0, 22.0));
    }
}

#[test]
fn a_head_found_beyond_its_limits_comes_back_slowly_on_goals_within_them() {
    for mut bench in Kind::with_feedback().map(bench) {
        bench.device().place(MotorAngles::new(-120.0, 60.0));
        let mut head = bench.open().unwrap();
        assert_near(head.start(), MotorAngles::new(-120.0, 60.0));
        let (_, top_speed) = bench.run(&mut head, 6.0, |_| MotorAngles::HOME);
        assert!(top_speed < GENTLE, "{top_speed}");
        assert_near(bench.device().pose(), MotorAngles::HOME);
        assert!(bench.device().widest_goal() <= 20.0);
    }
}

#[test]
fn parks_slowly_then_releases_unless_told_to_hold() {
    for (kind, hold) in Kind::all().flat_map(|kind| [(kind, false), (kind, true)]) {
        let mut bench = bench(kind);
        bench.settings.hold = hold;
        let mut head = bench.open().unwrap();
        bench.run(&mut head, 1.0, |_| ASIDE);
        let mut elapsed = 0.0;
        let watch = |seconds| {
            elapsed += seconds;
            bench.device().advance(seconds);
            assert!((bench.device().pose() - ASIDE).magnitude() <= 30.0 * elapsed + 1.0);
        };
        head.park_waiting(watch).unwrap();
        assert_near(bench.device().pose(), MotorAngles::HOME);
        assert_eq!(bench.device().is_powered(), hold || !kind.can_go_limp());
    }
}

#[test]
fn dropping_releases_and_so_does_a_second_program_after_a_crash() {
    for kind in Kind::all().filter(|kind| kind.can_go_limp()) {
        for crashes in [false, true] {
            let (mut bench, mut head) = opened(kind);
            bench.run(&mut head, 1.0, |_| ASIDE);
            head.hold = crashes;
            drop(head);
            assert_eq!(bench.device().is_powered(), crashes);
            let mut successor = bench.open().unwrap();
            if crashes {
                assert_near(successor.start(), ASIDE);
            }
            successor.let_go().unwrap();
            assert!(!bench.device().is_powered());
        }
    }
}

#[test]
fn a_head_that_drops_out_is_named_and_rejoins_without_a_jump() {
    for (mut bench, mut head) in Kind::all().map(opened) {
        bench.run(&mut head, 1.0, |_| ASIDE);
        bench.unplug();
        let elsewhere = ASIDE * -1.0;
        assert_near(bench.run(&mut head, 1.4, |_| elsewhere).0, ASIDE);
        let trouble = head.trouble().unwrap();
        assert!(trouble.contains(&format!("{} has dropped out", bench.settings.address)), "{trouble}");

        bench.plug_in();
        let (held, top_speed) = bench.run(&mut head, 4.0, |_| elsewhere);
        assert!(top_speed < GENTLE, "{top_speed}");
        assert_near(held, elsewhere);
        assert_near(bench.device().pose(), elsewhere);
        assert_eq!(head.trouble(), None);
    }
}

#[test]
fn a_head_that_reboots_between_two_commands_is_powered_again() {
    for (mut bench, mut head) in Kind::all().map(opened) {
        bench.run(&mut head, 1.0, sway);
        bench.device().reboot();
        bench.run(&mut head, 5.0, |_| ASIDE);
        assert_near(bench.device().pose(), ASIDE);
    }
}

#[test]
fn a_silent_or_missing_head_is_refused_with_its_name_and_a_fix() {
    for kind in Kind::all() {
        let bench = Bench::new(kind, Transport::Memory);
        bench.unplug();
        let message = refusal(&bench);
        assert!(!NeedsPerson::marks(&bench.open().err().unwrap()), "it may be plugged in later");
        assert!(message.contains("check") || message.contains("v4l2-ctl"), "{message}");
    }
    let bench = bench(Kind::Feetech);
    bench.unplug();
    let message = format!("{:#}", Head::open(&bench.settings, None).err().unwrap());
    assert!(message.contains(&bench.settings.address.to_string()) && message.contains("plugged in"), "{message}");
}

#[test]
fn a_servo_that_would_spin_or_has_another_table_is_never_written_to() {
    for (kind, address, value, cause) in [
        (Kind::Dynamixel, 11, 1, "Operating Mode is 1"),
        (Kind::Dynamixel, 1, 0x08, "another control table"),
        (Kind::Feetech, 33, 1, "would spin"),
        (Kind::Feetech, 12, 0xEB, "STS or SMS"),
        (Kind::Pca9685, 2, 0x13, "is no PCA9685"),
    ] {
        let bench = bench(kind);
        bench.device().tables[0][address] = value;
        assert!(refusal(&bench).contains(cause), "{}", refusal(&bench));
        assert!(NeedsPerson::marks(&bench.open().err().unwrap()));
        assert_eq!(bench.device().writes, 0);
    }
}

#[test]
fn a_watchdog_that_another_program_tripped_is_cleared() {
    let (mut bench, mut head) = opened(Kind::Dynamixel);
    bench.device().tables[0][98] = 0xFF;
    bench.run(&mut head, 1.0, |_| ASIDE);
    assert_near(bench.device().pose(), ASIDE);
}
