mod conformance;
mod faults;
mod firmware;
mod published;
mod soak;
mod stopping;
mod visca;

use fovea_core::geometry::{MotorAngles, Time};

use super::Head;
use super::emulator::{Bench, Kind, Transport};

/// Half of the coarsest device's step, and a little.
const NEAR: f64 = 0.6;
/// The slow speed, plus a coarse device's step in the time that it is measured over.
const GENTLE: f64 = 40.0;

fn bench(kind: Kind) -> Bench {
    println!("{kind:?}");
    Bench::new(kind, Transport::Real)
}

fn in_memory(kind: Kind) -> Bench {
    println!("{kind:?}");
    Bench::new(kind, Transport::Memory)
}

fn opened(kind: Kind) -> (Bench, Head) {
    let bench = bench(kind);
    let head = bench.open().unwrap();
    (bench, head)
}

fn refusal(bench: &Bench) -> String {
    format!("{:#}", bench.open().err().unwrap())
}

fn sway(now: Time) -> MotorAngles {
    MotorAngles::new(15.0 * (2.0 * now.0).sin(), -10.0 * (3.0 * now.0).sin())
}

#[track_caller]
fn assert_near(actual: MotorAngles, expected: MotorAngles) {
    assert!((actual - expected).magnitude() <= NEAR, "{actual:?} is not {expected:?}");
}
