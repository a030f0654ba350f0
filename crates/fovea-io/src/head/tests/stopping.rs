//! After a Stop nothing moves, and nothing falls.

use fovea_core::geometry::{Limits, MotorAngles};

use super::*;

const TILTED: MotorAngles = MotorAngles::new(-17.0, 12.0);

fn brake(bench: &mut Bench, head: &mut Head, seconds: f64) {
    for _ in 0..(seconds / head.period()).round() as usize {
        bench.now = bench.now + head.period();
        head.brake(bench.now);
        bench.device().advance(head.period());
    }
}

#[test]
fn a_stopped_head_still_holds_when_the_program_has_gone() {
    for (mut bench, mut head) in Kind::all().map(opened) {
        if bench.device().kind == Kind::Dynamixel {
            // Another program's Bus Watchdog, which would trip once ours falls silent.
            bench.device().tables[1][98] = 5;
        }
        bench.run(&mut head, 1.0, |_| TILTED);
        brake(&mut bench, &mut head, 0.5);
        head.leave_holding();
        let mut device = bench.device();
        device.advance(60.0);
        assert!(device.motors.iter().all(|motor| motor.powered) && device.tables[1][98] == 0);
        assert_near(device.pose(), TILTED);
    }
}

#[test]
fn a_brake_stops_a_head_that_is_coming_in_from_beyond_its_limits() {
    for mut bench in Kind::with_feedback().map(bench) {
        bench.device().place(MotorAngles::new(-120.0, 5.0));
        let mut head = bench.open().unwrap();
        bench.run(&mut head, 1.0, |_| MotorAngles::new(0.0, 5.0));
        let stopped = bench.device().pose();
        brake(&mut bench, &mut head, 4.0);
        assert!(stopped.pan > -100.0 && (bench.device().pose() - stopped).magnitude() < 4.0);
        assert_eq!(head.trouble(), None);

        let (_, top_speed) = bench.run(&mut head, 5.0, |_| MotorAngles::new(0.0, 5.0));
        assert!(top_speed < GENTLE, "{top_speed}");
        assert_near(bench.device().pose(), MotorAngles::new(0.0, 5.0));
    }
}

#[test]
fn a_braked_head_does_not_catch_up_when_it_is_freed_or_reconnected() {
    for mut bench in Kind::with_feedback().map(bench) {
        bench.settings.limits = Limits::symmetric(60.0, 20.0);
        let mut head = bench.open().unwrap();
        bench.device().motors[0].jammed = true;
        bench.run(&mut head, 3.0, |_| MotorAngles::new(40.0, 0.0));
        brake(&mut bench, &mut head, 0.5);
        bench.device().motors[0].jammed = false;
        brake(&mut bench, &mut head, 2.0);
        assert_near(bench.device().pose(), MotorAngles::HOME);

        bench.unplug();
        brake(&mut bench, &mut head, 1.4);
        bench.device().place(TILTED);
        bench.plug_in();
        brake(&mut bench, &mut head, 3.0);
        assert_near(bench.device().pose(), TILTED);
        assert!(bench.device().is_powered());
    }
}
