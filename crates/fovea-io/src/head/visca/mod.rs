//! PTZ cameras that speak VISCA over UDP, with Sony's header or bare.

pub mod message;
mod sony;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::{Dynamics, Limits, MotorAngles};

use self::message::{COMMAND, CONTROL, Framing, INQUIRY, POSITION_INQUIRY, RESET_SEQUENCE, Reply};
use super::driver::{Alarm, Description, Driver, Grid, Heard, Speed, Whereabouts, axes, from_axes};
use super::wire::{REPLY_TIME, Wire};

pub const SONY_PORT: u16 = 52381;
/// PTZOptics' figure, and among the smallest: a camera with finer units moves less than it is told, not more.
pub const USUAL_UNITS_PER_DEGREE: f64 = 14.4;
const TRAVEL: Limits = Limits { min: MotorAngles::new(-170.0, -30.0), max: MotorAngles::new(170.0, 90.0) };
/// Upright or hanging, with some to spare.
const POSSIBLE: Limits = Limits::symmetric(185.0, 125.0);

const TOP_SPEEDS: [u8; 2] = [0x18, 0x14];
const SLOW_SPEEDS: [u8; 2] = [0x08, 0x08];

/// How long a greeting waits for its answer, in [`REPLY_TIME`]s: about a second.
const GREETING_WAITS: usize = 12;
const NO_ANSWER: &str =
    "no VISCA camera answers; turn VISCA over IP on, and check the port: Sony's is 52381, many others' 1259";
/// Several times the acknowledgements, completions and reports that one command brings.
const MOST_REPLIES: usize = 32;

pub struct Visca<W> {
    wire: W,
    framing: Framing,
    sequence: u32,
    model: Option<sony::Model>,
    /// As the settings give it.
    units_per_degree: Option<f64>,
    /// How long the camera may take to answer, in [`REPLY_TIME`]s or in commands, which are about as long.
    patience: usize,
    /// The commands for which an answer is still awaited.
    awaiting: usize,
    /// Where it last said it was.
    position: [i16; 2],
    sent: Option<[i16; 2]>,
    /// Its latest error reply, unless it has taken a command since.
    refusal: Option<&'static str>,
}

/// Connects over the wires that `open` gives. The framing and the model are found out only the first time.
pub fn connector<W: Wire>(
    mut open: impl FnMut() -> Result<W>,
    units_per_degree: Option<f64>,
) -> impl FnMut() -> Result<Visca<W>> {
    let mut known = None;
    move || {
        let mut camera = Visca {
            wire: open()?,
            framing: Framing::Sony,
            sequence: 0,
            model: None,
            units_per_degree,
            patience: 0,
            awaiting: 0,
            position: [0; 2],
            sent: None,
            refusal: None,
        };
        if let Some((framing, model)) = known {
            camera.greet(&[framing])?;
            camera.model = model;
        } else {
            camera.greet(&[Framing::Sony, Framing::Bare].repeat(2))?;
            if camera.framing == Framing::Sony {
                camera.model = sony::identify(|inquiry, length| camera.inquire(inquiry, length))?;
            }
        }
        known = Some((camera.framing, camera.model));
        Ok(camera)
    }
}

impl<W: Wire> Visca<W> {
    /// The camera's true scale, if it is a model that is known here.
    pub fn known_units_per_degree(&self) -> Option<f64> {
        self.model.map(|_| sony::UNITS_PER_DEGREE)
    }

    /// Asks for the position in each framing in turn, and keeps to the one in which it comes.
    fn greet(&mut self, framings: &[Framing]) -> Result<()> {
        let mut refusal = None;
        for &asked in framings {
            self.framing = asked;
            self.reset_sequence().and_then(|()| self.tell(INQUIRY, &POSITION_INQUIRY)).context(NO_ANSWER)?;
            for waits in 1..=GREETING_WAITS {
                let Some(datagram) = self.receive(REPLY_TIME).context(NO_ANSWER)? else { continue };
                let (framing, mut replies) = message::replies(&datagram);
                match replies.next() {
                    Some(Reply::Answer(answer)) if message::is_position(answer) => {
                        let unsupported =
                            "this camera uses five-digit VISCA positions, and only four-digit ones are supported";
                        self.position = message::position(answer).ok_or_else(|| NeedsPerson(anyhow!(unsupported)))?;
                        (self.framing, self.patience) = (framing, 2 * waits);
                        return Ok(());
                    }
                    Some(Reply::Refusal(_)) if framing != asked => break,
                    Some(Reply::Refusal(words)) => refusal = Some(words),
                    _ => {}
                }
            }
        }
        bail!(refusal.map_or(NO_ANSWER.to_owned(), |words| format!("the camera {words}")))
    }

    /// `None` if the camera does not know the inquiry.
    fn inquire(&mut self, inquiry: &[u8], length: usize) -> Result<Option<Vec<u8>>> {
        for _ in 0..2 {
            self.tell(INQUIRY, inquiry)?;
            for _ in 0..=self.patience {
                match message::replies(&self.receive(REPLY_TIME)?.unwrap_or_default()).1.next() {
                    Some(Reply::Answer(answer)) if answer.len() == length => return Ok(Some(answer.to_vec())),
                    Some(Reply::Refusal(_)) => return Ok(None),
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    fn reset_sequence(&mut self) -> Result<()> {
        self.sequence = 0;
        if self.framing == Framing::Sony { self.tell(CONTROL, &RESET_SEQUENCE) } else { Ok(()) }
    }

    fn tell(&mut self, kind: [u8; 2], message: &[u8]) -> Result<()> {
        if self.framing == Framing::Bare {
            return self.wire.send(message);
        }
        let datagram = message::with_header(kind, self.sequence, message);
        self.sequence = self.sequence.wrapping_add(1);
        self.wire.send(&datagram)
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Vec<u8>>> {
        let mut datagram = Vec::new();
        Ok(self.wire.receive(&mut datagram, wait)?.then_some(datagram))
    }

    fn scale(&self) -> f64 {
        self.units_per_degree.unwrap_or(USUAL_UNITS_PER_DEGREE)
    }

    fn pose(&self, units: [i16; 2]) -> MotorAngles {
        from_axes(units.map(|units| f64::from(units) / self.scale()))
    }
}

impl<W: Wire> Driver for Visca<W> {
    fn description(&self) -> Description {
        // Settings with another scale than the camera's own have degrees of another size.
        let stretch = self.known_units_per_degree().map_or(1.0, |units| units / self.scale());
        let stretched = |Limits { min, max }| Limits { min: min * stretch, max: max * stretch };
        Description {
            travel: self.model.filter(|_| self.units_per_degree.is_some()).map_or(TRAVEL, |it| stretched(it.travel)),
            possible: stretched(POSSIBLE),
            grid: Grid::even(0.0, self.scale().recip()),
            whereabouts: Whereabouts::Measured(self.pose(self.position)),
            period: 0.1,
            dynamics: Dynamics { delay: 0.25, speed: 60.0, acceleration: 200.0 },
        }
    }

    fn send(&mut self, goal: MotorAngles, speed_mode: Speed) -> Result<()> {
        // A slow camera would queue what it is sent meanwhile, and fall ever further behind.
        self.awaiting = self.awaiting.saturating_sub(1);
        if self.awaiting > 0 {
            return Ok(());
        }
        let units = axes(goal).map(|angle| (angle * self.scale()).round() as i16);
        // Completions are not awaited. A move that was lost or refused is simply sent again.
        if self.sent != Some(units) || self.position != units {
            let [pan, tilt] = if speed_mode == Speed::Slow { SLOW_SPEEDS } else { TOP_SPEEDS };
            let tilt = if self.model.is_some_and(|model| model.has_one_speed) { 0 } else { tilt };
            self.tell(COMMAND, &message::absolute_move([pan, tilt], units))?;
            self.sent = Some(units);
        }
        self.awaiting = self.patience;
        self.tell(INQUIRY, &POSITION_INQUIRY)
    }

    fn poll(&mut self) -> Result<Heard> {
        let mut heard = Heard::Nothing;
        for _ in 0..MOST_REPLIES {
            let Some(datagram) = self.receive(Duration::ZERO)? else { break };
            for reply in message::replies(&datagram).1 {
                match reply {
                    Reply::Acknowledgement => self.refusal = None,
                    Reply::Refusal(words) => self.refusal = Some(words),
                    Reply::OutOfSequence => self.reset_sequence()?,
                    Reply::Answer(answer) => {
                        if let Some(units) = message::position(answer) {
                            (self.position, self.awaiting, heard) = (units, 0, Heard::At(self.pose(units)));
                        }
                    }
                }
            }
        }
        Ok(heard)
    }

    fn alarm(&self) -> Option<Alarm> {
        self.refusal.map(|words| Alarm { cause: format!("the camera {words}"), has_shut_down: false })
    }

    fn release(&mut self) -> Result<()> {
        Ok(())
    }
}
