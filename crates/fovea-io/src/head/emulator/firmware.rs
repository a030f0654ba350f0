//! The heads that listen on a wire.

use serde_json::Value;

use super::{Device, Kind, camera, registers};
use crate::head::bus::{Dynamixel, Family, Feetech};
use crate::head::driver::axes;

const DEGREES_PER_STEP: f64 = 360.0 / 4096.0;
/// What an ESP32 keeps of the bytes that come while it boots.
const QUEUE_BYTES: usize = 256;

pub fn answer(device: &mut Device, bytes: &[u8]) -> Vec<Vec<u8>> {
    if !Kind::SERIAL.contains(&device.kind) {
        return vec![camera::answer(device, bytes)];
    }
    device.received.extend(bytes);
    let mut replies = Vec::new();
    if device.busy_for > 0.0 {
        device.received.truncate(if device.kind == Kind::Waveshare { QUEUE_BYTES } else { 0 });
        return replies;
    }
    while let Some(length) = message_length(device).filter(|&length| length <= device.received.len()) {
        let message: Vec<u8> = device.received.drain(..length).collect();
        replies.extend(if device.kind == Kind::Waveshare {
            waveshare(device, &message)
        } else {
            bus(device, &message)
        });
    }
    // A Waveshare board's loop reads its servos only after it has answered all that was waiting.
    if device.kind == Kind::Waveshare && device.tables[0][0] == 2 {
        device.servos_read = device.silent_servos.map(|silent| !silent);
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
    let axis_of = |id: u8| [1, 2].iter().position(|&ours| ours == id);
    match *packet {
        [0xFF, 0xFF, 0xFD, 0, id, 3, 0, 0x08, _, _] => {
            let axis = axis_of(id)?;
            (device.tables[axis], device.errors[axis]) = (registers::at_reset(device.kind), 0);
            device.cures += 1;
            return Some(Dynamixel::packet(id, 0x55, &[0]));
        }
        [0xFF, 0xFF, id, _, 0x03, address, ref data @ .., _] if !is_dynamixel => {
            write_table(device, axis_of(id)?, address.into(), data);
            device.cures += 1;
            return Some(Feetech::packet(id, 0, &[]));
        }
        _ => {}
    }
    let (id, instruction, address, length, rest) = match (is_dynamixel, packet) {
        (true, &[0xFF, 0xFF, 0xFD, 0, id, _, _, instruction, address, 0, length, 0, ref rest @ .., _, _])
        | (false, &[0xFF, 0xFF, id, _, instruction, address, length, ref rest @ .., _]) => {
            (id, instruction, usize::from(address), usize::from(length), rest)
        }
        _ => return None,
    };
    if (id, instruction) == (0xFE, 0x83) {
        for (axis, data) in rest.chunks(length + 1).filter_map(|part| Some((axis_of(part[0])?, &part[1..]))) {
            write_table(device, axis, address, data);
        }
        return None;
    }
    let axis = axis_of(id).filter(|_| instruction == 0x02)?;
    let steps = 2048 + (axes(device.reported_pose())[axis] / DEGREES_PER_STEP).round() as i32 + device.extra_steps;
    let (table, errors) = (&mut device.tables[axis], device.errors[axis]);
    if is_dynamixel {
        table[132..136].copy_from_slice(&steps.to_le_bytes());
        table[70] = errors;
        Some(Dynamixel::packet(id, 0x55, &[&[u8::from(errors != 0) << 7], &table[address..address + length]].concat()))
    } else {
        table[56..58].copy_from_slice(&(steps.unsigned_abs() as u16 | u16::from(steps < 0) << 15).to_le_bytes());
        Some(Feetech::packet(id, errors, &table[address..address + length]))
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
    // A new goal ends a Feetech servo's overload, unless it is still blocked. A Dynamixel's needs a reboot.
    if !is_dynamixel && written.contains(&goal) && !motor.jammed {
        device.errors[axis] &= !0x28;
    }
    device.motors[axis].powered = table[torque] == 1 && !device.has_shut_down(axis);
    device.writes += 1;
    if is_dynamixel && device.motors[axis].powered {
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
            let angle = |axis: usize, at_step_zero| {
                if device.servos_read[axis] { axes(device.reported_pose())[axis] as f32 } else { at_step_zero }
            };
            let (pan, tilt) = (angle(0, -179.956), angle(1, 179.956));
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
