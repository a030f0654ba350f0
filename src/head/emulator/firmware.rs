//! The heads that listen on a wire.

use serde_json::Value;

use super::{Device, Kind};
use crate::head::bus::{Dynamixel, Family, Feetech};

const DEGREES_PER_STEP: f64 = 360.0 / 4096.0;
const VISCA_UNITS: f64 = 14.4;

pub fn answer(device: &mut Device, bytes: &[u8]) -> Vec<Vec<u8>> {
    if !Kind::SERIAL.contains(&device.kind) {
        return visca(device, bytes);
    }
    device.received.extend(bytes);
    let mut replies = Vec::new();
    while let Some(length) = message_length(device).filter(|&length| length <= device.received.len()) {
        let message: Vec<u8> = device.received.drain(..length).collect();
        replies.extend(if device.kind == Kind::Waveshare {
            waveshare(device, &message)
        } else {
            bus(device, &message)
        });
    }
    replies
}

fn message_length(device: &Device) -> Option<usize> {
    match device.kind {
        Kind::Dynamixel => Some(7 + usize::from(*device.received.get(5)?)),
        Kind::Feetech => Some(4 + usize::from(*device.received.get(3)?)),
        _ => Some(device.received.iter().position(|&byte| byte == b'\n')? + 1),
    }
}

/// Servos with ids 1 and 2.
fn bus(device: &mut Device, packet: &[u8]) -> Option<Vec<u8>> {
    let is_dynamixel = device.kind == Kind::Dynamixel;
    let (id, instruction, address, length, rest) = match (is_dynamixel, packet) {
        (true, &[0xFF, 0xFF, 0xFD, 0, id, _, _, instruction, address, 0, length, 0, ref rest @ .., _, _])
        | (false, &[0xFF, 0xFF, id, _, instruction, address, length, ref rest @ .., _]) => {
            (id, instruction, usize::from(address), usize::from(length), rest)
        }
        _ => return None,
    };
    let axis_of = |id: u8| [1, 2].iter().position(|&ours| ours == id);
    if (id, instruction) == (0xFE, 0x83) {
        for (axis, data) in rest.chunks(length + 1).filter_map(|part| Some((axis_of(part[0])?, &part[1..]))) {
            write_table(device, axis, address, data);
        }
        return None;
    }
    let axis = axis_of(id).filter(|_| instruction == 0x02)?;
    let steps = 2048 + (device.motors[axis].angle / DEGREES_PER_STEP).round() as i32 + device.extra_steps;
    let table = &mut device.tables[axis];
    if is_dynamixel {
        table[132..136].copy_from_slice(&steps.to_le_bytes());
        Some(Dynamixel::packet(id, 0x55, &[&[0], &table[address..address + length]].concat()))
    } else {
        table[56..58].copy_from_slice(&(steps.unsigned_abs() as u16 | u16::from(steps < 0) << 15).to_le_bytes());
        Some(Feetech::packet(id, 0, &table[address..address + length]))
    }
}

fn write_table(device: &mut Device, axis: usize, address: usize, data: &[u8]) {
    let is_dynamixel = device.kind == Kind::Dynamixel;
    let (torque, goal, speed, speed_unit) =
        if is_dynamixel { (64, 116, 112, 0.229 * 6.0) } else { (40, 42, 46, DEGREES_PER_STEP) };
    let (table, motor, written) = (&mut device.tables[axis], &mut device.motors[axis], address..address + data.len());
    assert!(address >= torque, "a write to the EEPROM, at {address}");
    let watchdog_has_tripped = is_dynamixel && table[98] == 0xFF;
    if watchdog_has_tripped && written.contains(&goal) {
        return;
    }
    table[written.clone()].copy_from_slice(data);
    assert!(table[torque] <= 1, "128 would move the centre for good");
    let word = |at: usize| f64::from(u16::from_le_bytes([table[at], table[at + 1]]));
    if written.contains(&goal) {
        motor.aim((word(goal) - 2048.0) * DEGREES_PER_STEP, word(speed) * speed_unit);
    }
    motor.powered = table[torque] == 1;
    device.writes += 1;
    if is_dynamixel && motor.powered {
        device.extra_steps = 0;
    }
}

fn waveshare(device: &mut Device, line: &[u8]) -> Option<Vec<u8>> {
    let command: Value = serde_json::from_slice(line).ok()?;
    let number = |key: &str| command[key].as_f64().unwrap_or(0.0);
    let mut reply = line.to_vec();
    match number("T") as u32 {
        4 => device.tables[0][0] = number("cmd") as u8,
        130 => {
            let [pan, tilt] = device.motors.map(|motor| motor.angle as f32);
            let angles =
                if device.tables[0][0] == 2 { format!(r#","pan":{pan},"tilt":{tilt}"#) } else { String::new() };
            reply.extend(format!("{{\"T\":1001,\"L\":0,\"R\":0,\"v\":12.1{angles}}}\r\n").bytes());
        }
        133 | 134 => {
            for (motor, (angle, speed)) in device.motors.iter_mut().zip([("X", "SX"), ("Y", "SY")]) {
                motor.aim(number(angle).trunc(), number(speed) * DEGREES_PER_STEP);
            }
            device.writes += 1;
        }
        210 => device.motors.iter_mut().for_each(|motor| motor.powered = number("cmd") == 1.0),
        _ => {}
    }
    Some(reply)
}

/// Acknowledges a move and never reports its completion.
fn visca(device: &mut Device, datagram: &[u8]) -> Vec<Vec<u8>> {
    let (sequence, message) = match (device.kind, datagram) {
        (Kind::BareVisca, message) => (None, message),
        (_, [0x02, 0x00, 0, 1, _, _, _, _, 0x01]) => return vec![vec![0x02, 0x01, 0, 1, 0, 0, 0, 0, 0x01]],
        (_, [0x01, kind, 0, length, a, b, c, d, message @ ..])
            if usize::from(*length) == message.len() && (*kind == 0x10) == (message[1] == 0x09) =>
        {
            (Some([*a, *b, *c, *d]), message)
        }
        _ => return Vec::new(),
    };
    let reply = match message {
        [0x81, 0x09, 0x06, 0x12, 0xFF] => {
            let hex = device.motors.map(|motor| format!("{:04x}", (motor.angle * VISCA_UNITS).round() as i16)).concat();
            let nibbles = hex.chars().map(|digit| digit.to_digit(16).unwrap() as u8);
            [0x90, 0x50].into_iter().chain(nibbles).chain([0xFF]).collect()
        }
        [0x81, 0x01, 0x06, 0x02, speed, _, nibbles @ .., 0xFF] => {
            for (motor, word) in device.motors.iter_mut().zip(nibbles.chunks(4)) {
                let units = word.iter().fold(0u16, |sum, &nibble| sum * 16 + u16::from(nibble)) as i16;
                motor.aim(f64::from(units) / VISCA_UNITS, f64::from(*speed) * 3.75);
            }
            device.writes += 1;
            vec![0x90, 0x41, 0xFF]
        }
        _ => vec![0x90, 0x60, 0x02, 0xFF],
    };
    let header = sequence.map(|sequence| [[0x01, 0x11, 0, reply.len() as u8], sequence].concat());
    vec![[header.unwrap_or_default(), reply].concat()]
}
