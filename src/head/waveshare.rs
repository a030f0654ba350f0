//! Waveshare's pan-tilt module, whose ESP32 board takes and gives lines of JSON.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::driver::{Description, Driver, Grid, Heard, Pace, SLOW_SPEED, Whereabouts, axes};
use super::wire::{TRIES, Wire};
use crate::geometry::{Dynamics, Limits, Pose};

pub const BAUD: u32 = 115_200;
const TRAVEL: Limits = Limits { min: Pose::new(-180.0, -30.0), max: Pose::new(180.0, 90.0) };

/// Ends any half-sent line, says that the module is a pan-tilt (or it reports no angles), and asks for a report.
const GREET: &str = "\n{\"T\":4,\"cmd\":2}\n{\"T\":130}\n";
const ASK: &str = "{\"T\":130}\n";
const TORQUE_ON: &str = "{\"T\":210,\"cmd\":1}\n";
const TORQUE_OFF: &str = "{\"T\":210,\"cmd\":0}\n";
const REPORT: u32 = 1001;
const STEPS_PER_DEGREE: f64 = 4096.0 / 360.0;

/// Opening the USB port can restart the board. These many tries last about eight seconds.
const BOOT_TRIES: usize = 100;
const LONGEST_LINE: usize = 1024;
/// Lines carry no checksum, so the first pose is believed only when two reports agree to this many degrees.
const AGREEMENT: f64 = 2.0;
/// A servo that does not answer the board shows as a tilt of 180°.
const IMPOSSIBLE_TILT: f64 = 170.0;

pub struct Waveshare<W> {
    wire: W,
    inbox: Vec<u8>,
    found: Pose,
    engaged: bool,
}

impl<W: Wire> Waveshare<W> {
    pub fn connect(mut wire: W, may_be_booting: bool) -> Result<Self> {
        let mut previous: Option<Pose> = None;
        let confirmed = |inbox: &mut Vec<u8>| {
            let pose = latest_report(inbox)?;
            previous.replace(pose).filter(|&before| (before - pose).magnitude() < AGREEMENT).map(|_| pose)
        };
        let found = wire.ask(GREET.as_bytes(), if may_be_booting { BOOT_TRIES } else { TRIES }, confirmed)?;
        let found = found.context("no Waveshare board answers; check its power switch, the port and `baud`")?;
        ensure!(found.tilt < IMPOSSIBLE_TILT, "the board answers but its servos do not; check the 12 V supply");
        Ok(Self { wire, inbox: Vec::new(), found, engaged: false })
    }
}

/// Takes every whole line out of `inbox`. Echoes, logs and damaged lines are passed over.
fn latest_report(inbox: &mut Vec<u8>) -> Option<Pose> {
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
    report.map(|report| Pose::new(report.pan, report.tilt)).filter(|pose| pose.magnitude() <= 360.0)
}

pub(super) fn move_line([x, y]: [i32; 2], pace: Pace) -> String {
    let steps = (SLOW_SPEED * STEPS_PER_DEGREE) as u32;
    match pace {
        Pace::Prompt => format!("{{\"T\":133,\"X\":{x},\"Y\":{y},\"SPD\":0,\"ACC\":0}}\n"),
        Pace::Slow => format!("{{\"T\":134,\"X\":{x},\"Y\":{y},\"SX\":{steps},\"SY\":{steps}}}\n"),
    }
}

impl<W: Wire> Driver for Waveshare<W> {
    fn description(&self) -> Description {
        Description {
            travel: TRAVEL,
            // The firmware drops the fraction of a degree.
            grid: Grid::even(0.0, 1.0),
            whereabouts: Whereabouts::Measured(self.found),
            // An echo and a report take about 20 ms of the line.
            period: 0.04,
            dynamics: Dynamics { delay: 0.12, speed: 150.0, acceleration: 1000.0 },
        }
    }

    fn send(&mut self, goal: Pose, pace: Pace) -> Result<()> {
        let whole = axes(goal).map(|angle| angle.round() as i32);
        let torque = if self.engaged { "" } else { TORQUE_ON };
        self.wire.send((move_line(whole, pace) + torque + ASK).as_bytes())?;
        self.engaged = true;
        Ok(())
    }

    fn poll(&mut self) -> Result<Heard> {
        self.wire.receive(&mut self.inbox, Duration::ZERO)?;
        Ok(latest_report(&mut self.inbox).filter(|pose| pose.tilt < IMPOSSIBLE_TILT).map_or(Heard::Nothing, Heard::At))
    }

    fn release(&mut self) -> Result<()> {
        self.poll()?;
        let reply = self.wire.ask([TORQUE_OFF, ASK].concat().as_bytes(), TRIES, latest_report)?;
        reply.map(drop).context("the board does not answer")
    }
}
