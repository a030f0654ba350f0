//! Waveshare's pan-tilt module, whose ESP32 board takes and gives lines of JSON.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use fovea_core::geometry::{Dynamics, Limits, MotorAngles};
use log::info;
use serde::Deserialize;

use super::driver::{Description, Driver, Grid, Heard, SLOW_SPEED, Speed, Whereabouts, axes};
use super::wire::{TRIES, Wire};

pub const BAUD: u32 = 115_200;
const TRAVEL: Limits = Limits { min: MotorAngles::new(-179.0, -30.0), max: MotorAngles::new(180.0, 90.0) };
/// A servo that the board has not read yet, or cannot read, shows as a pan of −179.96° or a tilt of 179.96°.
const POSSIBLE: Limits = Limits { min: MotorAngles::new(-179.9, -90.0), max: MotorAngles::new(180.1, 135.0) };

/// Ends any half-sent line, says that the module is a pan-tilt (or it reports no angles), and asks for a report.
const GREET: &str = "\n{\"T\":4,\"cmd\":2}\n{\"T\":130}\n";
const ASK: &str = "{\"T\":130}\n";
const TORQUE_ON: &str = "{\"T\":210,\"cmd\":1}\n";
const TORQUE_OFF: &str = "{\"T\":210,\"cmd\":0}\n";
const REPORT: u32 = 1001;
const STEPS_PER_DEGREE: f64 = 4096.0 / 360.0;

/// Opening the USB port can restart the board, which then seeks its Wi-Fi for up to 15 s. These tries last 24 s.
const BOOT_TRIES: usize = 300;
/// Enough for a board to work off the greetings that it queued as it booted, and then to read its servos.
const POSE_TRIES: usize = 3 * TRIES;
const LONGEST_LINE: usize = 1024;
/// Lines carry no checksum, so the first pose is believed only when two reports agree to this many degrees.
const AGREEMENT: f64 = 2.0;

pub struct Waveshare<W> {
    wire: W,
    inbox: Vec<u8>,
    found: MotorAngles,
    engaged: bool,
}

/// Connects over the wire that `open` gives, and waits for the board to boot only the first time.
pub fn connector<W: Wire>(mut open: impl FnMut() -> Result<W>) -> impl FnMut() -> Result<Waveshare<W>> {
    // A silent board's port stays open. To open it for each attempt could restart the boot for ever.
    let (mut kept, mut is_first) = (None, true);
    move || {
        let mut wire = kept.take().map_or_else(&mut open, Ok)?;
        let mut answers = greet(&mut wire, TRIES)?;
        if std::mem::take(&mut is_first) && !answers {
            info!("waiting up to 24 s for the Waveshare board to boot");
            answers = greet(&mut wire, BOOT_TRIES)?;
        }
        if answers && let Some(found) = first_pose(&mut wire)? {
            return Ok(Waveshare { wire, inbox: Vec::new(), found, engaged: false });
        }
        kept = Some(wire);
        bail!(if answers {
            "the board answers, but reads no possible pose from its servos; check their cables and the 12 V supply"
        } else {
            "no Waveshare board answers; check its power switch, the port and `baud`"
        })
    }
}

fn greet(wire: &mut impl Wire, tries: usize) -> Result<bool> {
    Ok(wire.ask(GREET.as_bytes(), tries, latest_report)?.is_some())
}

/// The board answers all that is waiting before it reads its servos, so its first reports are passed over.
fn first_pose(wire: &mut impl Wire) -> Result<Option<MotorAngles>> {
    let mut previous: Option<MotorAngles> = None;
    wire.ask(GREET.as_bytes(), POSE_TRIES, |inbox| {
        let pose = latest_report(inbox).filter(|&pose| POSSIBLE.contains(pose))?;
        previous.replace(pose).filter(|&before| (before - pose).magnitude() < AGREEMENT).map(|_| pose)
    })
}

/// Takes every whole line out of `inbox`. Echoes, logs and damaged lines are passed over.
fn latest_report(inbox: &mut Vec<u8>) -> Option<MotorAngles> {
    #[derive(Deserialize)]
    struct Report {
        #[serde(rename = "T")]
        kind: u32,
        pan: f64,
        tilt: f64,
    }
    let whole = inbox.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let lines = inbox[..whole].rsplit(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let report = lines.filter_map(|line| serde_json::from_slice::<Report>(line).ok()).find(|r| r.kind == REPORT);
    inbox.drain(..whole.max(inbox.len().saturating_sub(LONGEST_LINE)));
    report.map(|report| MotorAngles::new(report.pan, report.tilt))
}

pub(super) fn move_line([x, y]: [i32; 2], speed_mode: Speed) -> String {
    let steps = (SLOW_SPEED * STEPS_PER_DEGREE) as u32;
    match speed_mode {
        Speed::Full => format!("{{\"T\":133,\"X\":{x},\"Y\":{y},\"SPD\":0,\"ACC\":0}}\n"),
        Speed::Slow => format!("{{\"T\":134,\"X\":{x},\"Y\":{y},\"SX\":{steps},\"SY\":{steps}}}\n"),
    }
}

impl<W: Wire> Driver for Waveshare<W> {
    fn description(&self) -> Description {
        Description {
            travel: TRAVEL,
            possible: POSSIBLE,
            // The firmware drops the fraction of a degree.
            grid: Grid::even(0.0, 1.0),
            whereabouts: Whereabouts::Measured(self.found),
            // An echo and a report take about 20 ms of the line.
            period: 0.04,
            dynamics: Dynamics { delay: 0.12, speed: 150.0, acceleration: 1000.0 },
        }
    }

    fn send(&mut self, goal: MotorAngles, speed_mode: Speed) -> Result<()> {
        let whole = axes(goal).map(|angle| angle.round() as i32);
        let torque = if self.engaged { "" } else { TORQUE_ON };
        self.wire.send((move_line(whole, speed_mode) + torque + ASK).as_bytes())?;
        self.engaged = true;
        Ok(())
    }

    fn poll(&mut self) -> Result<Heard> {
        self.wire.receive(&mut self.inbox, Duration::ZERO)?;
        Ok(latest_report(&mut self.inbox).map_or(Heard::Nothing, Heard::At))
    }

    fn release(&mut self) -> Result<()> {
        self.poll()?;
        let reply = self.wire.ask([TORQUE_OFF, ASK].concat().as_bytes(), TRIES, latest_report)?;
        reply.map(drop).context("the board does not answer")
    }
}
