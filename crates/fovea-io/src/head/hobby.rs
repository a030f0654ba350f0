//! What the two I²C heads share: hobby servos, and a bus on which a transfer sometimes fails.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Result, anyhow};
use embedded_hal::i2c::{ErrorType, I2c, Operation};
use fovea_core::geometry::{Dynamics, Limits, MotorAngles};

use super::driver::{Description, Grid, Whereabouts, from_axes};

/// A servo takes one pulse in this many seconds.
pub const FRAME: f64 = 0.02;
const HALF_TRAVEL: f64 = 90.0;
/// As in Pimoroni's own library.
const TRIES: usize = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// The pulses, in microseconds, at the two ends of a servo's travel.
#[derive(Clone, Copy, Debug)]
pub struct Pulses(pub [f64; 2]);

impl Pulses {
    pub fn microseconds(self, degrees: f64) -> f64 {
        let [short, long] = self.0;
        short + (degrees + HALF_TRAVEL) / (2.0 * HALF_TRAVEL) * (long - short)
    }

    fn degrees(self, microseconds: f64) -> f64 {
        let [short, long] = self.0;
        (microseconds - short) / (long - short) * 2.0 * HALF_TRAVEL - HALF_TRAVEL
    }

    /// Describes a head that may be sent the pulses in `usable`, in steps of `step`, and whose registers held `found`.
    /// At a cold boot they hold no pulse, or an impossible one, and then say nothing of the pose.
    pub fn describe(self, usable: [f64; 2], step: f64, found: [f64; 2]) -> Description {
        let [min, max] = usable.map(|pulse| self.degrees(pulse)).map(|angle| MotorAngles::new(angle, angle));
        let (travel, pose) = (Limits { min, max }, from_axes(found.map(|pulse| self.degrees(pulse))));
        Description {
            travel,
            possible: travel,
            grid: Grid::even(self.degrees(0.0), self.degrees(step) - self.degrees(0.0)),
            whereabouts: if travel.contains(pose) { Whereabouts::Commanded(pose) } else { Whereabouts::Unknown },
            period: FRAME,
            dynamics: Dynamics { delay: 0.1, speed: 180.0, acceleration: 1500.0 },
        }
    }
}

/// A bus that repeats a transfer that fails, as one does beside motor wires, or while a HAT's controller is busy.
pub struct Retrying<B, S> {
    bus: B,
    sleep: S,
}

impl<B: I2c, S: FnMut(Duration)> Retrying<B, S> {
    pub fn new(bus: B, sleep: S) -> Self {
        Self { bus, sleep }
    }
}

impl<B: I2c, S> ErrorType for Retrying<B, S> {
    type Error = B::Error;
}

impl<B: I2c, S: FnMut(Duration)> I2c for Retrying<B, S> {
    fn transaction(&mut self, address: u8, operations: &mut [Operation<'_>]) -> Result<(), B::Error> {
        for _ in 1..TRIES {
            if self.bus.transaction(address, operations).is_ok() {
                return Ok(());
            }
            (self.sleep)(BETWEEN_TRIES);
        }
        self.bus.transaction(address, operations)
    }
}

pub fn failed(error: impl Debug) -> anyhow::Error {
    anyhow!("an I²C transfer failed: {error:?}")
}

pub fn read<const N: usize>(bus: &mut impl I2c, chip: u8, register: u8) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    bus.write_read(chip, &[register], &mut bytes).map_err(failed)?;
    Ok(bytes)
}
