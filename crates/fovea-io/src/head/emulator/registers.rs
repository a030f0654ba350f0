//! The heads that are a set of registers: the two I²C chips, and a webcam's controls.

use anyhow::{Result, ensure};
use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, Operation};

use super::{Device, Kind, Shared};
use crate::head::uvc::{ControlRange, Controls};

const PAN_ABSOLUTE: u32 = 0x009A_0908;
const ASLEEP: u8 = 0x10;
const AUTO_INCREMENT: u8 = 0x20;

pub fn at_reset(kind: Kind) -> [u8; 256] {
    let runs: &[(usize, &[u8])] = match kind {
        Kind::Pca9685 => &[(0, &[0x11, 0x04, 0xE2, 0xE4, 0xE8, 0xE0, 0, 0, 0, 0x10, 0, 0, 0, 0x10]), (0xFE, &[0x1E])],
        // Lights on, and no pulses.
        Kind::Pimoroni => &[(0, &[0b1100])],
        // An XL430.
        Kind::Dynamixel => &[(0, &[0x24, 0x04]), (11, &[3, 255]), (48, &[0xFF, 0x0F]), (63, &[0x34])],
        Kind::Feetech => &[(11, &[0xFF, 0x0F, 70])],
        _ => &[],
    };
    let mut table = [0; 256];
    for (address, bytes) in runs {
        table[*address..][..bytes.len()].copy_from_slice(bytes);
    }
    table
}

impl ErrorType for Shared {
    type Error = ErrorKind;
}

impl I2c for Shared {
    fn transaction(&mut self, address: u8, operations: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
        let device = &mut *self.lock();
        let is_pca = device.kind == Kind::Pca9685;
        if device.fails() || address != if is_pca { 0x40 } else { 0x15 } {
            return Err(ErrorKind::Bus);
        }
        let table = &mut device.tables[0];
        let stride = usize::from(!is_pca || table[0] & AUTO_INCREMENT != 0);
        match operations {
            [Operation::Write([register]), Operation::Read(bytes)] => {
                for (index, byte) in bytes.iter_mut().enumerate() {
                    *byte = table[usize::from(*register) + index * stride];
                }
            }
            [Operation::Write([0xFE, _])] if table[0] & ASLEEP == 0 => {}
            [Operation::Write([register, bytes @ ..])] => {
                for (index, byte) in bytes.iter().enumerate() {
                    table[usize::from(*register) + index * stride] = *byte;
                }
                device.writes += 1;
                drive_servos(device);
            }
            _ => return Err(ErrorKind::Other),
        }
        Ok(())
    }
}

fn drive_servos(device: &mut Device) {
    let table = &device.tables[0];
    let word = |at: usize| f64::from(u16::from_le_bytes([table[at], table[at + 1]]));
    for (axis, motor) in device.motors.iter_mut().enumerate() {
        let angle = if device.kind == Kind::Pca9685 {
            let ticks = word(8 + 4 * axis) - word(6 + 4 * axis);
            let pulse = ticks * (f64::from(table[0xFE]) + 1.0) / device.oscillator_mhz;
            (table[0] & ASLEEP == 0 && ticks < 4096.0).then_some((pulse - 1500.0) / 10.0)
        } else {
            (table[0] >> axis & 1 == 1).then_some((word(1 + 2 * axis) - 1450.0) * 180.0 / 1750.0)
        };
        motor.powered = angle.is_some();
        if let Some(angle) = angle {
            motor.aim(angle, 0.0);
        }
    }
}

impl Controls for Shared {
    fn range(&mut self, _: u32) -> Result<ControlRange> {
        ensure!(!self.lock().fails(), "no such device");
        Ok(ControlRange { min: -90 * 3600, max: 90 * 3600, step: 3600 })
    }

    fn get(&mut self, id: u32) -> Result<i32> {
        ensure!(!self.lock().fails(), "no such device");
        Ok((self.lock().motors[(id - PAN_ABSOLUTE) as usize].goal * 3600.0) as i32)
    }

    fn set(&mut self, values: [(u32, i32); 2]) -> Result<()> {
        let mut device = self.lock();
        ensure!(!device.fails(), "no such device");
        for (id, value) in values {
            assert_eq!(value % 3600, 0, "between two steps");
            device.motors[(id - PAN_ABSOLUTE) as usize].aim(f64::from(value / 3600), 0.0);
        }
        device.writes += 1;
        Ok(())
    }
}
