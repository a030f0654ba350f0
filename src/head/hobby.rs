//! What the two I²C heads share: hobby servos, and a bus on which a transfer sometimes fails.

use std::fmt::Debug;

use anyhow::{Result, anyhow};
use embedded_hal::i2c::I2c;

use super::driver::{Description, Grid, Whereabouts, from_axes};
use super::wire::TRIES;
use crate::geometry::{Dynamics, Limits, Pose};

/// A servo takes one pulse in this many seconds.
pub const FRAME: f64 = 0.02;
const HALF_TRAVEL: f64 = 90.0;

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
        let [min, max] = usable.map(|pulse| self.degrees(pulse)).map(|angle| Pose::new(angle, angle));
        let (travel, pose) = (Limits { min, max }, from_axes(found.map(|pulse| self.degrees(pulse))));
        Description {
            travel,
            grid: Grid::even(self.degrees(0.0), self.degrees(step) - self.degrees(0.0)),
            whereabouts: if travel.contains(pose) { Whereabouts::Commanded(pose) } else { Whereabouts::Unknown },
            period: FRAME,
            dynamics: Dynamics { delay: 0.1, speed: 180.0, acceleration: 1500.0 },
        }
    }
}

/// Repeats a transfer that fails, as one now and then does on a bus that runs beside motor wires.
pub fn persist<T, E: Debug>(mut transfer: impl FnMut() -> Result<T, E>) -> Result<T> {
    let outcome = (1..TRIES).fold(transfer(), |outcome, _| outcome.or_else(|_| transfer()));
    outcome.map_err(|error| anyhow!("an I²C transfer failed: {error:?}"))
}

pub fn read<const N: usize>(bus: &mut impl I2c, chip: u8, register: u8) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    persist(|| bus.write_read(chip, &[register], &mut bytes))?;
    Ok(bytes)
}
