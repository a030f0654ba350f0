//! The ways in which real heads have let their users down.

use std::time::Duration;

use anyhow::Result;
use fovea_core::geometry::{Limits, MotorAngles};

use super::*;
use crate::head::HeadSettings;
use crate::head::bus::{Feetech, ServoBus};
use crate::head::driver::{Driver, Heard, Speed};
use crate::head::wire::{Serial, Wire};

#[test]
fn a_head_that_acknowledges_and_stays_put_is_reported_not_awaited() {
    for (mut bench, mut head) in Kind::with_feedback().map(opened) {
        bench.device().motors[1].jammed = true;
        let (held, _) = bench.run(&mut head, 4.0, |_| MotorAngles::new(10.0, 15.0));
        assert_near(held, MotorAngles::new(10.0, 0.0));
        assert!(head.trouble().unwrap().contains("does not tilt"));

        bench.device().motors[1].jammed = false;
        assert_near(bench.run(&mut head, 2.0, |_| MotorAngles::new(10.0, 15.0)).0, MotorAngles::new(10.0, 15.0));
        assert_eq!(head.trouble(), None);
    }
}

#[test]
fn no_pca9685_clock_drives_a_servo_past_its_ends_and_a_stated_one_is_exact() {
    for clock in [23.0, 25.0, 27.0] {
        let mut bench = bench(Kind::Pca9685);
        bench.device().oscillator_mhz = clock;
        bench.settings.limits = Limits::symmetric(180.0, 180.0);
        bench.run(&mut bench.open().unwrap(), 1.0, |_| MotorAngles::new(180.0, -180.0));
        assert!((55.0..=90.0).contains(&bench.device().widest_goal()));

        bench.settings.oscillator_mhz = Some(clock);
        bench.run(&mut bench.open().unwrap(), 1.0, |_| MotorAngles::new(88.0, -40.0));
        assert_near(bench.device().pose(), MotorAngles::new(88.0, -40.0));
    }
}

#[test]
fn i2c_errors_do_not_end_tracking() {
    for (mut bench, mut head) in [Kind::Pca9685, Kind::Pimoroni].map(opened) {
        bench.device().noise = 0.1;
        for _ in 0..50 {
            bench.run(&mut head, 0.2, sway);
            assert_near(bench.device().pose(), sway(bench.now));
            assert_eq!(head.trouble(), None);
        }
    }
}

#[test]
fn an_impossible_pose_at_cold_boot_is_neither_believed_nor_sent() {
    for pulses in [[0; 4], [0xFF; 4], [0xDC, 0x05, 0x01, 0x00]] {
        let mut bench = bench(Kind::Pimoroni);
        bench.device().tables[0][1..5].copy_from_slice(&pulses);
        let mut head = bench.open().unwrap();
        assert_eq!(head.start(), MotorAngles::HOME);
        bench.run(&mut head, 0.2, |_| MotorAngles::HOME);
        assert!(bench.device().widest_goal() < NEAR);
        drop(head);
        assert_eq!(bench.device().tables[0][0], 0b1100, "the lights are as they were");
    }
}

#[test]
fn corrupt_replies_and_echoes_never_become_a_pose() {
    for mut bench in Kind::SERIAL.map(bench) {
        let found = MotorAngles::new(12.0, -9.0);
        bench.device().place(found);
        bench.device().echo = true;
        bench.device().noise = 0.05;
        for _ in 0..5 {
            assert_near(bench.open().unwrap().start(), found);
        }
        let mut head = bench.open().unwrap();
        bench.device().noise = 0.2;
        for _ in 0..50 {
            let (held, _) = bench.run(&mut head, 0.2, sway);
            assert_near(held, sway(bench.now));
            assert_eq!(head.trouble(), None);
        }
    }
}

/// A USB adapter: it holds bytes back for a command, and adds up how long it was asked to wait.
struct Laggard<'a> {
    port: Serial,
    held_back: Vec<u8>,
    waited: &'a std::sync::Mutex<Duration>,
}

impl Wire for Laggard<'_> {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.port.send(bytes)
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> Result<bool> {
        *self.waited.lock().unwrap() += wait;
        inbox.append(&mut self.held_back);
        self.port.receive(if wait.is_zero() { &mut self.held_back } else { inbox }, wait)
    }
}

#[test]
fn a_usb_adapters_latency_costs_a_command_no_time() {
    let (bench, waited) = (bench(Kind::Feetech), Default::default());
    let wire =
        Laggard { port: Serial::open(&bench.port(), 1_000_000).unwrap(), held_back: Vec::new(), waited: &waited };
    let mut servos = ServoBus::<Feetech, _>::connect(wire, &HeadSettings::default()).unwrap();
    *waited.lock().unwrap() = Duration::ZERO;
    let mut poses = 0;
    for _ in 0..20 {
        poses += usize::from(servos.poll().unwrap() == Heard::At(MotorAngles::HOME));
        servos.send(MotorAngles::HOME, Speed::Full).unwrap();
        bench.device().advance(0.02);
    }
    assert_eq!((poses, *waited.lock().unwrap()), (8, Duration::ZERO));
}

#[test]
fn minus_thirty_degrees_is_never_a_turn_the_other_way() {
    let below_zero = MotorAngles::new(-30.0, -30.0);
    let wrapped_counts = [(Kind::Dynamixel, -4096), (Kind::Dynamixel, 8192)];
    for (kind, extra_steps) in Kind::with_feedback().map(|kind| (kind, 0)).chain(wrapped_counts) {
        let mut bench = bench(kind);
        bench.settings.limits = Limits::symmetric(170.0, 90.0);
        bench.device().place(below_zero);
        bench.device().extra_steps = extra_steps;
        let mut head = bench.open().unwrap();
        assert_near(head.start(), below_zero);
        bench.run(&mut head, 2.0, |_| below_zero);
        assert!(bench.device().widest_goal() < 30.0 + NEAR && head.trouble().is_none());
    }
    // Thirty degrees below step zero is 0x8155 on the wire.
    let bench = bench(Kind::Feetech);
    bench.device().place(MotorAngles::new(-210.0, 0.0));
    assert!(refusal(&bench).contains("pan -210°"));
}

/// For each kind, a report that its wire can carry and that cannot be true.
fn impossible_pose(kind: Kind) -> MotorAngles {
    MotorAngles::new(if kind == Kind::Dynamixel { 1e6 } else { 300.0 }, 0.0)
}

#[test]
fn a_head_that_starts_at_an_impossible_pose_is_not_moved() {
    for kind in Kind::with_feedback() {
        let bench = in_memory(kind);
        bench.device().false_pose = Some(impossible_pose(kind));
        assert!(refusal(&bench).contains("possible pose"), "{}", refusal(&bench));
        assert_eq!(bench.device().writes, 0);
    }
}

#[test]
fn a_head_that_starts_to_report_an_impossible_pose_holds_until_that_ends() {
    for kind in Kind::with_feedback() {
        let (mut bench, pose) = (in_memory(kind), MotorAngles::new(-5.0, 5.0));
        let mut head = bench.open().unwrap();
        bench.run(&mut head, 1.0, |_| pose);
        bench.device().false_pose = Some(impossible_pose(kind));
        assert_near(bench.run(&mut head, 10.0, |_| pose).0, pose);
        assert!(head.trouble().unwrap().contains("possible pose"), "{:?}", head.trouble());
        assert!(bench.device().widest_goal() < 5.0 + NEAR && bench.device().is_powered());

        bench.device().false_pose = None;
        bench.run(&mut head, 3.0, |_| MotorAngles::HOME);
        assert_near(bench.device().pose(), MotorAngles::HOME);
        assert_eq!(head.trouble(), None);
    }
}

#[test]
fn a_false_pose_that_could_be_true_sends_the_head_home_not_to_a_limit() {
    for (kind, from_the_start) in Kind::with_feedback().flat_map(|kind| [(kind, true), (kind, false)]) {
        let (mut bench, false_pose) = (in_memory(kind), Some(MotorAngles::new(150.0, 80.0)));
        bench.device().false_pose = false_pose.filter(|_| from_the_start);
        let mut head = bench.open().unwrap();
        bench.device().false_pose = false_pose;
        let start = head.start();
        bench.run(&mut head, 10.0, |_| start);
        assert!(bench.device().widest_goal() < NEAR && head.trouble().is_some());
    }
}

#[test]
fn servos_are_released_whatever_pose_they_report() {
    let (mut bench, mut head) = opened(Kind::Feetech);
    bench.run(&mut head, 0.2, sway);
    head.leave_holding();
    bench.device().false_pose = Some(impossible_pose(Kind::Feetech));
    Head::release(&bench.settings).unwrap();
    assert!(!bench.device().is_powered());
}
