//! What each maker's firmware does that a driver must allow for.

use super::*;

const ASIDE: MotorAngles = MotorAngles::new(-17.0, 12.0);
const OVERLOAD: u8 = 0x20;
const OVERHEATING: u8 = 0x04;
const VOLTAGE: u8 = 0x01;
const BUSES: [Kind; 2] = [Kind::Dynamixel, Kind::Feetech];

#[test]
fn a_waveshare_board_that_restarts_as_its_port_opens_is_awaited_at_the_start_and_later() {
    let mut bench = in_memory(Kind::Waveshare);
    bench.device().boot_on_opening = 17.0;
    bench.device().place(ASIDE);
    let mut head = bench.open().unwrap();
    assert_near(head.start(), ASIDE);
    bench.unplug();
    bench.run(&mut head, 2.0, |_| ASIDE);
    bench.plug_in();
    bench.device().busy_for = 17.0;
    bench.run(&mut head, 25.0, |_| MotorAngles::HOME);
    assert_near(bench.device().pose(), MotorAngles::HOME);
    assert_eq!(head.trouble(), None);
}

#[test]
fn a_waveshare_servo_that_stays_unread_is_blamed_on_its_cable_or_supply() {
    for silent in [[true, false], [false, true], [true, true]] {
        let bench = in_memory(Kind::Waveshare);
        bench.device().silent_servos = silent;
        assert!(refusal(&bench).contains("12 V supply"));
        assert_eq!(bench.device().writes, 0);
    }
}

#[test]
fn an_i2c_chip_that_is_busy_for_most_of_a_tenth_of_a_second_misses_no_command() {
    for bench in [Kind::Pca9685, Kind::Pimoroni].map(in_memory) {
        bench.device().busy_for = 0.085;
        let mut head = bench.open().unwrap();
        bench.device().busy_for = 0.085;
        assert_near(head.command(ASIDE, Time(0.0)), ASIDE);
    }
}

#[test]
fn an_overloaded_servo_gets_its_torque_back_at_the_start_and_later() {
    for mut bench in BUSES.map(bench) {
        bench.device().trip(1, OVERLOAD);
        let mut head = bench.open().unwrap();
        assert_eq!(bench.device().errors, [0, 0]);
        bench.run(&mut head, 1.0, sway);
        bench.device().trip(1, OVERLOAD);
        bench.run(&mut head, 5.0, |_| ASIDE);
        assert_near(bench.device().pose(), ASIDE);
        assert_eq!(head.trouble(), None);
    }
}

#[test]
fn a_servo_that_overloads_again_is_named_and_rests_between_tries() {
    for mut bench in BUSES.map(in_memory) {
        let (mut head, mut trips) = (bench.open().unwrap(), 0);
        bench.device().motors[1].jammed = true;
        for _ in 0..50 {
            if bench.device().errors[1] == 0 {
                bench.device().trip(1, OVERLOAD);
                trips += 1;
            }
            bench.run(&mut head, 1.0, |_| ASIDE);
        }
        assert!(head.trouble().unwrap().contains("servo 2 was overloaded"), "{:?}", head.trouble());
        assert!(trips <= 3 && bench.device().cures == 2, "{trips} trips");
    }
}

#[test]
fn an_overheated_dynamixel_is_rebooted_only_once_it_is_cool() {
    let mut bench = in_memory(Kind::Dynamixel);
    let mut head = bench.open().unwrap();
    bench.device().trip(0, OVERHEATING);
    bench.device().tables[0][146] = 65;
    bench.run(&mut head, 100.0, |_| ASIDE);
    assert!(head.trouble().unwrap().contains("servo 1 has overheated") && bench.device().cures == 0);
    bench.device().tables[0][146] = 45;
    bench.run(&mut head, 35.0, |_| ASIDE);
    assert_near(bench.device().pose(), ASIDE);
}

#[test]
fn a_feetech_servo_that_is_hot_or_has_lost_its_sensor_is_refused_by_name() {
    for (errors, cause) in [(OVERHEATING, "servo 2 has overheated"), (0x02, "servo 2 has a fault in its angle sensor")]
    {
        let bench = in_memory(Kind::Feetech);
        bench.device().trip(1, errors);
        assert!(refusal(&bench).contains(cause), "{}", refusal(&bench));
        assert_eq!(bench.device().writes, 0);
    }
}

#[test]
fn a_voltage_alarm_that_cuts_no_torque_stops_nothing() {
    for mut bench in BUSES.map(in_memory) {
        bench.device().trip(0, VOLTAGE);
        let mut head = bench.open().unwrap();
        bench.run(&mut head, 1.0, |_| ASIDE);
        assert_near(bench.device().pose(), ASIDE);
        assert_eq!((head.trouble(), bench.device().cures), (None, 0));
    }
}
