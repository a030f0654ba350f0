//! Feetech's protocol, and the control table of its STS and SMS servos.

use anyhow::{Result, ensure};

use super::{BROADCAST, Family, Register, STEPS_PER_DEGREE, STEPS_PER_TURN, Servo, Status};
use crate::head::driver::SLOW_SPEED;

const HEADER: [u8; 2] = [0xFF, 0xFF];
const SIGN: u16 = 1 << 15;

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
        let &[id, _length, _errors, ref data @ ..] = body else { return None };
        let intact = id < BROADCAST && checksum(body) == check;
        intact.then(|| (Status { id, data: data.to_vec() }, HEADER.len() + body.len() + 1))
    }

    fn inspect(mut read: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Servo> {
        let limits = read(LIMITS)?;
        let range = [Self::steps(&limits), Self::steps(&limits[2..])];
        ensure!(
            0 <= range[0] && range[0] < range[1] && range[1] < STEPS_PER_TURN,
            "its angle limits are {} and {}; it must be an STS or SMS servo, with limits within 0 to 4095",
            range[0],
            range[1]
        );
        let mode = read(MODE)?[0];
        ensure!(mode == POSITION_MODE, "it is in mode {mode}, and would spin; set register 33 to 0, position mode");
        Ok(Servo { range, slow: (SLOW_SPEED * STEPS_PER_DEGREE) as u16 })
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
