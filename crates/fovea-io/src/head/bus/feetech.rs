//! Feetech's protocol, and the control table of its STS and SMS servos.

use anyhow::{Result, anyhow, ensure};
use fovea_core::fault::NeedsPerson;

use super::{
    BROADCAST, BROKEN_SENSOR, Family, Fault, OVERHEATED, OVERLOADED, Register, STEPS_PER_DEGREE, STEPS_PER_TURN, Servo,
    Status, WRONG_VOLTAGE,
};
use crate::head::driver::SLOW_SPEED;

const HEADER: [u8; 2] = [0xFF, 0xFF];
const WRITE: u8 = 0x03;
const SIGN: u16 = 1 << 15;

/// The error bits of a status.
const VOLTAGE: u8 = 0x01;
const SENSOR: u8 = 0x02;
const HEAT: u8 = 0x04;
/// Too much current, and too much load.
const LOAD: u8 = 0x08 | 0x20;

// No read is two bytes long: the echo of such a request is a well-formed reply to it.
/// The lowest and the highest goal, and the temperature limit.
const LIMITS: Register = Register { address: 9, length: 5 };
const MODE: Register = Register { address: 33, length: 1 };
const ACCELERATION: Register = Register { address: 41, length: 1 };
const POSITION_MODE: u8 = 0;

pub struct Feetech;

impl Family for Feetech {
    const NAME: &str = "Feetech";
    const BAUD: u32 = 1_000_000;
    /// Takes 0 and 1 only: 128 would move the servo's centre for good.
    const TORQUE: Register = Register { address: 40, length: 1 };
    /// Position, then speed.
    const POSITION: Register = Register { address: 56, length: 4 };
    /// Position, time and speed.
    const GOAL: Register = Register { address: 42, length: 6 };
    const CLEARED: &[Register] = &[ACCELERATION];

    fn packet(id: u8, instruction: u8, parameters: &[u8]) -> Vec<u8> {
        let body = [&[id, parameters.len() as u8 + 2, instruction], parameters].concat();
        [&HEADER[..], &body, &[checksum(&body)]].concat()
    }

    fn name(register: Register) -> Vec<u8> {
        vec![register.address, register.length]
    }

    fn status(bytes: &[u8]) -> Option<(Status, usize)> {
        let rest = bytes.strip_prefix(&HEADER)?;
        let (&check, body) = rest.get(..usize::from(*rest.get(1)?) + 2)?.split_last()?;
        let &[id, _length, errors, ref data @ ..] = body else { return None };
        let intact = id < BROADCAST && checksum(body) == check;
        intact.then(|| {
            (
                Status { id, errors: errors & (VOLTAGE | SENSOR | HEAT | LOAD), data: data.to_vec() },
                HEADER.len() + body.len() + 1,
            )
        })
    }

    fn inspect(mut read: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Servo> {
        let limits = read(LIMITS)?;
        let range = [Self::steps(&limits), Self::steps(&limits[2..])];
        ensure!(
            0 <= range[0] && range[0] < range[1] && range[1] < STEPS_PER_TURN,
            NeedsPerson(anyhow!(
                "its angle limits are {} and {}; it must be an STS or SMS servo, with limits within 0 to 4095",
                range[0],
                range[1]
            ))
        );
        let mode = read(MODE)?[0];
        ensure!(
            mode == POSITION_MODE,
            NeedsPerson(anyhow!("it is in mode {mode}, and would spin; set register 33 to 0, position mode"))
        );
        Ok(Servo { range, slow: (SLOW_SPEED * STEPS_PER_DEGREE) as u16 })
    }

    fn cause(errors: u8) -> &'static str {
        let causes = [(SENSOR, BROKEN_SENSOR), (HEAT, OVERHEATED), (LOAD, OVERLOADED)];
        causes.iter().find(|(bits, _)| errors & bits != 0).map_or(WRONG_VOLTAGE, |&(_, cause)| cause)
    }

    /// Any new goal ends an overload, so it is given the place where it stands.
    fn diagnose(position: &Status, _: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Fault> {
        let (grave, steps) = (position.errors & !VOLTAGE, Self::steps(&position.data));
        let is_curable = grave != 0 && grave & !LOAD == 0 && (0..STEPS_PER_TURN).contains(&steps);
        let stay = || Self::packet(position.id, WRITE, &[&[Self::GOAL.address], &position.data[..2]].concat());
        Ok(Fault { cause: Self::cause(position.errors), has_shut_down: grave != 0, cure: is_curable.then(stay) })
    }

    /// A sign bit and a magnitude.
    fn steps(position: &[u8]) -> i32 {
        let word = u16::from_le_bytes([position[0], position[1]]);
        i32::from(word & !SIGN) * if word & SIGN == 0 { 1 } else { -1 }
    }

    fn goal(steps: u16, speed: u16) -> Vec<u8> {
        [steps, 0, speed].map(u16::to_le_bytes).concat()
    }
}

fn checksum(body: &[u8]) -> u8 {
    !body.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte))
}
