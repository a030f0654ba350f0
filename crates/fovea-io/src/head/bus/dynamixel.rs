//! ROBOTIS's Protocol 2.0, and the control table of the X series and of the MX series with 2.0 firmware.

use anyhow::{Result, anyhow, ensure};
use fovea_core::fault::NeedsPerson;

use super::{
    BROKEN_SENSOR, Family, Fault, LONGEST_PACKET, OVERHEATED, OVERLOADED, Register, STEPS_PER_TURN, Servo, Status,
    WRONG_VOLTAGE,
};
use crate::head::driver::SLOW_SPEED;

const HEADER: [u8; 4] = [0xFF, 0xFF, 0xFD, 0x00];
const REBOOT: u8 = 0x08;
const STATUS: u8 = 0x55;
/// The bit of a status that tells of a hardware error. The others judge the last instruction.
const ALERT: u8 = 0x80;
/// Inside a packet these bytes are followed by an extra 0xFD, so that they are not taken for a header.
const STUFFED: [u8; 3] = [0xFF, 0xFF, 0xFD];

// Each read has a length of its own, by which its reply is known.
const MODEL: Register = Register { address: 0, length: 2 };
/// Drive Mode, Operating Mode and Secondary ID.
const MODES: Register = Register { address: 10, length: 3 };
/// Max Position Limit, then Min Position Limit.
const LIMITS: Register = Register { address: 48, length: 8 };
/// From Shutdown, which says which errors cut the torque, to Hardware Error Status; with a byte before them.
const ERRORS: Register = Register { address: 62, length: 9 };
/// Ends with Present Temperature.
const TEMPERATURE: Register = Register { address: 142, length: 5 };
const BUS_WATCHDOG: Register = Register { address: 98, length: 1 };
const PROFILE_ACCELERATION: Register = Register { address: 108, length: 4 };

/// The bits of Hardware Error Status, the gravest first.
const HARDWARE_ERRORS: [(u8, &str); 5] = [
    (OVERHEATING, OVERHEATED),
    (0x08, BROKEN_SENSOR),
    (0x20, OVERLOADED),
    (0x10, "had an electrical shock, or too little power; check the supply"),
    (0x01, WRONG_VOLTAGE),
];
const OVERHEATING: u8 = 0x04;
const COOL_CELSIUS: u8 = 50;
/// Present Position counts no further from zero.
const LONGEST_COUNT: u32 = 1_048_575;

const POSITION_MODE: u8 = 3;
/// With this bit of Drive Mode, Profile Velocity is a move's length in milliseconds.
const TIME_BASED: u8 = 0x04;
const SLOW_MILLISECONDS: u16 = 2000;
/// Profile Velocity's unit, 0.229 rpm, in degrees a second.
const VELOCITY_UNIT: f64 = 0.229 * 6.0;

pub struct Dynamixel;

impl Family for Dynamixel {
    const NAME: &str = "Dynamixel";
    const BAUD: u32 = 57_600;
    const TORQUE: Register = Register { address: 64, length: 1 };
    const POSITION: Register = Register { address: 132, length: 4 };
    /// Profile Velocity, then Goal Position.
    const GOAL: Register = Register { address: 112, length: 8 };
    /// A tripped watchdog makes the goal read-only.
    const CLEARED: &[Register] = &[BUS_WATCHDOG, PROFILE_ACCELERATION];

    fn packet(id: u8, instruction: u8, parameters: &[u8]) -> Vec<u8> {
        let mut body = Vec::with_capacity(LONGEST_PACKET);
        for &byte in [instruction].iter().chain(parameters) {
            body.push(byte);
            if body.ends_with(&STUFFED) {
                body.push(0xFD);
            }
        }
        let packet = [&HEADER[..], &[id], &(body.len() as u16 + 2).to_le_bytes(), &body].concat();
        [&packet[..], &crc(&packet)].concat()
    }

    fn name(register: Register) -> Vec<u8> {
        vec![register.address, 0, register.length, 0]
    }

    fn status(bytes: &[u8]) -> Option<(Status, usize)> {
        let &[id, length, 0, STATUS, ref rest @ ..] = bytes.strip_prefix(&HEADER)? else { return None };
        let (body, check) = rest.get(..usize::from(length).checked_sub(1)?)?.split_last_chunk::<2>()?;
        let end = bytes.len() - rest.len() + body.len();
        let unstuffed = body.iter().enumerate().filter(|&(at, _)| !body[..at].ends_with(&STUFFED));
        let mut body = unstuffed.map(|(_, &byte)| byte);
        let status = Status { id, errors: body.next()? & ALERT, data: body.collect() };
        (crc(&bytes[..end]) == *check).then_some((status, end + check.len()))
    }

    fn inspect(mut read: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Servo> {
        let model = number(&read(MODEL)?);
        ensure!(
            matches!(model, 30 | 311 | 321 | 1000..2000),
            NeedsPerson(anyhow!(
                "model {model} has another control table; only the X series, and MX with 2.0 firmware, are supported"
            ))
        );
        let modes = read(MODES)?;
        ensure!(
            modes[1] == POSITION_MODE,
            NeedsPerson(anyhow!(
                "its Operating Mode is {}; set it to {POSITION_MODE}, position control, with Dynamixel Wizard",
                modes[1]
            ))
        );
        let limits = read(LIMITS)?;
        let slow = if modes[0] & TIME_BASED == 0 { (SLOW_SPEED / VELOCITY_UNIT) as u16 } else { SLOW_MILLISECONDS };
        Ok(Servo { range: [&limits[4..], &limits[..4]].map(|end| number(end).clamp(0, STEPS_PER_TURN - 1)), slow })
    }

    fn cause(_: u8) -> &'static str {
        "reports a hardware error"
    }

    /// Only a reboot gives the torque back.
    fn diagnose(position: &Status, mut read: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Fault> {
        let table = read(ERRORS)?;
        let (errors, has_shut_down) = (table[8], table[8] & table[1] != 0);
        let known = HARDWARE_ERRORS.iter().find(|(bit, _)| errors & bit != 0);
        let is_hot = errors & OVERHEATING != 0 && read(TEMPERATURE)?[4] > COOL_CELSIUS;
        let cure = (has_shut_down && !is_hot).then(|| Self::packet(position.id, REBOOT, &[]));
        Ok(Fault { cause: known.map_or(Self::cause(position.errors), |&(_, cause)| cause), has_shut_down, cure })
    }

    /// With the torque off the count runs on past a turn, and below zero; turning it on folds the count back.
    fn steps(position: &[u8]) -> i32 {
        let count = number(position);
        if count.unsigned_abs() <= LONGEST_COUNT { count.rem_euclid(STEPS_PER_TURN) } else { count }
    }

    fn goal(steps: u16, speed: u16) -> Vec<u8> {
        [speed, steps].map(|value| u32::from(value).to_le_bytes()).concat()
    }
}

fn number(little_endian: &[u8]) -> i32 {
    little_endian.iter().rev().fold(0, |number, &byte| number << 8 | i32::from(byte))
}

/// CRC-16 with the polynomial 0x8005, unreflected.
fn crc(bytes: &[u8]) -> [u8; 2] {
    let shift = |crc: u16, _| if crc & 0x8000 == 0 { crc << 1 } else { crc << 1 ^ 0x8005 };
    bytes.iter().fold(0, |crc, &byte| (0..8).fold(crc ^ u16::from(byte) << 8, shift)).to_le_bytes()
}
