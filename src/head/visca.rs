//! PTZ cameras that speak VISCA over UDP, with Sony's header or bare.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::HeadSettings;
use super::driver::{Description, Driver, Grid, Heard, Pace, Whereabouts, axes, from_axes};
use super::wire::{TRIES, Wire};
use crate::geometry::{Dynamics, Limits, Pose};

pub const SONY_PORT: u16 = 52381;
/// PTZOptics' figure, and among the smallest: a camera with finer units moves less than it is told, not more.
const UNITS_PER_DEGREE: f64 = 14.4;
const TRAVEL: Limits = Limits { min: Pose::new(-170.0, -30.0), max: Pose::new(170.0, 90.0) };

const POSITION_INQUIRY: [u8; 5] = [0x81, 0x09, 0x06, 0x12, END];
const END: u8 = 0xFF;
const TOP_SPEEDS: [u8; 2] = [0x18, 0x14];
const SLOW_SPEEDS: [u8; 2] = [0x08, 0x08];

/// Payload types of Sony's header.
const COMMAND: [u8; 2] = [0x01, 0x00];
const INQUIRY: [u8; 2] = [0x01, 0x10];
const CONTROL: [u8; 2] = [0x02, 0x00];
const RESET_SEQUENCE: [u8; 1] = [0x01];
const HEADER_BYTES: usize = 8;
/// Several times the acknowledgements, completions and reports that one command brings.
const MOST_REPLIES: usize = 32;

pub struct Visca<W> {
    wire: W,
    /// The next sequence number, if the camera wants Sony's header.
    sequence: Option<u32>,
    units_per_degree: f64,
    /// Where it last said it was.
    position: [i16; 2],
    sent: Option<[i16; 2]>,
}

impl<W: Wire> Visca<W> {
    pub fn connect(wire: W, settings: &HeadSettings) -> Result<Self> {
        let units_per_degree = settings.units_per_degree.unwrap_or(UNITS_PER_DEGREE);
        let mut camera = Self { wire, sequence: None, units_per_degree, position: [0; 2], sent: None };
        let position = camera.greet().and_then(|position| position.context("no reply"));
        camera.position = position.context(
            "no VISCA camera answers; turn VISCA over IP on, and check the port: Sony's is 52381, many others' 1259",
        )??;
        Ok(camera)
    }

    /// Asks for the position with and without Sony's header, and keeps to the form that is answered.
    fn greet(&mut self) -> Result<Option<Result<[i16; 2]>>> {
        for sequence in [Some(0), None].into_iter().cycle().take(TRIES) {
            self.sequence = sequence;
            if sequence.is_some() {
                self.tell(CONTROL, &RESET_SEQUENCE)?;
            }
            let inquiry = self.datagram(INQUIRY, &POSITION_INQUIRY);
            let answer = |inbox: &mut Vec<u8>| position(&std::mem::take(inbox), sequence.is_some());
            if let Some(position) = self.wire.ask(&inquiry, 1, answer)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    fn datagram(&mut self, kind: [u8; 2], message: &[u8]) -> Vec<u8> {
        let Some(sequence) = self.sequence else { return message.to_vec() };
        self.sequence = Some(sequence.wrapping_add(1));
        [&kind[..], &(message.len() as u16).to_be_bytes(), &sequence.to_be_bytes(), message].concat()
    }

    fn tell(&mut self, kind: [u8; 2], message: &[u8]) -> Result<()> {
        let datagram = self.datagram(kind, message);
        self.wire.send(&datagram)
    }

    fn pose(&self, units: [i16; 2]) -> Pose {
        from_axes(units.map(|units| f64::from(units) / self.units_per_degree))
    }
}

/// Each angle is two's complement, a nibble to a byte.
pub(super) fn absolute_move(speeds: [u8; 2], units: [i16; 2]) -> Vec<u8> {
    let [pan, tilt] = units.map(|units| [12, 8, 4, 0].map(|shift| (units >> shift) as u8 & 0x0F));
    [&[0x81, 0x01, 0x06, 0x02][..], &speeds, &pan, &tilt, &[END]].concat()
}

/// The position that a datagram reports, if it is such a report.
fn position(datagram: &[u8], has_header: bool) -> Option<Result<[i16; 2]>> {
    let messages = datagram.get(if has_header { HEADER_BYTES } else { 0 }..)?;
    let nibbles = messages.split_inclusive(|&byte| byte == END).find_map(|message| match message {
        [0x90, 0x50, nibbles @ .., END] if matches!(nibbles.len(), 8..=10) => Some(nibbles),
        _ => None,
    })?;
    nibbles.iter().all(|&nibble| nibble <= 0x0F).then(|| {
        let word = |nibbles: &[u8]| nibbles.iter().fold(0, |word: i16, &nibble| word << 4 | i16::from(nibble));
        match nibbles.split_at(4) {
            (pan, tilt) if tilt.len() == 4 => Ok([word(pan), word(tilt)]),
            _ => bail!("this camera uses five-digit VISCA positions, and only four-digit ones are supported"),
        }
    })
}

impl<W: Wire> Driver for Visca<W> {
    fn description(&self) -> Description {
        Description {
            travel: TRAVEL,
            grid: Grid::even(0.0, self.units_per_degree.recip()),
            whereabouts: Whereabouts::Measured(self.pose(self.position)),
            period: 0.1,
            dynamics: Dynamics { delay: 0.25, speed: 60.0, acceleration: 200.0 },
        }
    }

    fn send(&mut self, goal: Pose, pace: Pace) -> Result<()> {
        let units = axes(goal).map(|angle| (angle * self.units_per_degree).round() as i16);
        // Completions are not awaited. A move that was lost, or refused as "buffer full", is simply sent again.
        if self.sent != Some(units) || self.position != units {
            self.tell(COMMAND, &absolute_move(if pace == Pace::Slow { SLOW_SPEEDS } else { TOP_SPEEDS }, units))?;
            self.sent = Some(units);
        }
        self.tell(INQUIRY, &POSITION_INQUIRY)
    }

    fn poll(&mut self) -> Result<Heard> {
        let (mut heard, mut datagram) = (Heard::Nothing, Vec::new());
        for _ in 0..MOST_REPLIES {
            datagram.clear();
            if !self.wire.receive(&mut datagram, Duration::ZERO)? {
                break;
            }
            if let Some(Ok(units)) = position(&datagram, self.sequence.is_some()) {
                self.position = units;
                heard = Heard::At(self.pose(units));
            }
        }
        Ok(heard)
    }

    fn release(&mut self) -> Result<()> {
        Ok(())
    }
}
