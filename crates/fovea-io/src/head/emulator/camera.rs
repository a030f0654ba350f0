//! PTZ cameras: a Sony SRG-X400, and one like PTZOptics' that takes bare VISCA.

use super::{Device, Kind};
use crate::head::driver::axes;

pub struct Camera {
    pub version: [u8; 7],
    pub top_speeds: [u8; 2],
    pub units_per_degree: f64,
    /// It hangs from a ceiling, with its picture flipped.
    pub hangs: bool,
    /// The error code with which it refuses every move, and every inquiry.
    pub refuses_moves: Option<u8>,
    pub refuses_inquiries: Option<u8>,
    /// The lowest sequence number that it takes.
    pub sequence: u32,
}

impl Camera {
    pub fn new(kind: Kind) -> Self {
        let (version, top_speeds, units_per_degree) = match kind {
            Kind::SonyVisca => ([0x00, 0x01, 0x06, 0x17, 0x01, 0x00, 0x02], [0x18, 0x17], 51.2),
            _ => ([0x00, 0x52, 0x06, 0x30, 0x00, 0x11, 0x02], [0x18, 0x14], 14.4),
        };
        let (refuses_moves, refuses_inquiries) = (None, None);
        Self { version, top_speeds, units_per_degree, hangs: false, refuses_moves, refuses_inquiries, sequence: 0 }
    }

    fn is_sonys(&self) -> bool {
        self.units_per_degree == 51.2
    }
}

pub fn answer(device: &mut Device, datagram: &[u8]) -> Vec<u8> {
    let framed =
        |kind: [u8; 2], sequence: &[u8], reply: &[u8]| [&kind, &[0, reply.len() as u8], sequence, reply].concat();
    match (device.kind, datagram) {
        (Kind::BareVisca, message) => obey(device, message),
        (_, [0x02, 0x00, 0, 1, _, _, _, _, 0x01]) => {
            device.camera.sequence = 0;
            framed([0x02, 0x01], &[0; 4], &[0x01])
        }
        (_, &[0x01, kind, 0, length, a, b, c, d, ref message @ ..])
            if usize::from(length) == message.len() && (kind == 0x10) == (message[1] == 0x09) =>
        {
            let sequence = [a, b, c, d];
            if u32::from_be_bytes(sequence) < device.camera.sequence {
                return framed([0x02, 0x00], &sequence, &[0x0F, 0x01]);
            }
            device.camera.sequence = u32::from_be_bytes(sequence);
            framed([0x01, 0x11], &sequence, &obey(device, message))
        }
        _ => framed([0x02, 0x00], &[0; 4], &[0x0F, 0x02]),
    }
}

/// Acknowledges a move and never reports its completion.
fn obey(device: &mut Device, message: &[u8]) -> Vec<u8> {
    let camera = &device.camera;
    let answer = |data: &[u8]| [&[0x90, 0x50], data, &[0xFF]].concat();
    let refuse = |code: u8| vec![0x90, 0x60, code, 0xFF];
    match message {
        [0x81, 0x09, ..] if camera.refuses_inquiries.is_some() => refuse(camera.refuses_inquiries.unwrap()),
        [0x81, 0x01, ..] if camera.refuses_moves.is_some() => refuse(camera.refuses_moves.unwrap()),
        [0x81, 0x09, 0x00, 0x02, 0xFF] => answer(&camera.version),
        [0x81, 0x09, 0x06, 0x11, 0xFF] => answer(&camera.top_speeds),
        [0x81, 0x09, 0x04, 0x66, 0xFF] => answer(&[if camera.hangs { 2 } else { 3 }]),
        [0x81, 0x09, 0x06, 0x12, 0xFF] => {
            let units = axes(device.reported_pose()).map(|angle| (angle * camera.units_per_degree).round() as i16);
            let hex = format!("{:04x}{:04x}", units[0], units[1]);
            answer(&Vec::from_iter(hex.chars().map(|digit| digit.to_digit(16).unwrap() as u8)))
        }
        [0x81, 0x01, 0x06, 0x02, speed, tilt_speed, nibbles @ .., 0xFF] => {
            let word = |word: &[u8]| word.iter().fold(0u16, |sum, &nibble| sum * 16 + u16::from(nibble)) as i16;
            let units = [word(&nibbles[..4]), word(&nibbles[4..])];
            let tilts = if camera.hangs { -0x1200..=0x0400 } else { -0x0400..=0x1200 };
            let is_within = (-0x2200..=0x2200).contains(&units[0]) && tilts.contains(&units[1]);
            if (*tilt_speed == 0) != camera.is_sonys() || camera.is_sonys() && !is_within {
                return refuse(0x02);
            }
            for (motor, units) in device.motors.iter_mut().zip(units) {
                motor.aim(f64::from(units) / camera.units_per_degree, f64::from(*speed) * 3.75);
            }
            device.writes += 1;
            vec![0x90, 0x41, 0xFF]
        }
        _ => refuse(0x02),
    }
}
