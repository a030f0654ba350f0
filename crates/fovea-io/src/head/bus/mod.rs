//! Two servos on a half-duplex serial bus.
//!
//! Tracking uses only two instructions: a read, and a broadcast write that draws no reply. A reply is known by its id and
//! length alone, so it may come late, twice, after noise or after an adapter's echo of the request.

mod dynamixel;
mod feetech;

use std::marker::PhantomData;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use dynamixel::Dynamixel;
pub use feetech::Feetech;
use fovea_core::geometry::{Dynamics, Limits, MotorAngles};

use super::HeadSettings;
use super::driver::{Alarm, Description, Driver, Grid, Heard, Speed, Whereabouts, axes, from_axes};
use super::wire::{TRIES, Wire};

const IDS: [u8; 2] = [1, 2];
const BROADCAST: u8 = 0xFE;
const READ: u8 = 0x02;
const SYNC_WRITE: u8 = 0x83;
const STEPS_PER_TURN: i32 = 4096;
const STEPS_PER_DEGREE: f64 = STEPS_PER_TURN as f64 / 360.0;
const MIDDLE: i32 = STEPS_PER_TURN / 2;
/// A turn, and what a count that has just wrapped could add.
const POSSIBLE: Limits = Limits::symmetric(185.0, 185.0);
/// More than any packet that is sent or asked for here.
const LONGEST_PACKET: usize = 64;

/// A run of bytes in a servo's control table.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub address: u8,
    pub length: u8,
}

/// A servo's answer.
#[derive(Debug, PartialEq, Eq)]
pub struct Status {
    pub id: u8,
    /// The bits by which it says that something is wrong with it.
    pub errors: u8,
    pub data: Vec<u8>,
}

/// What a servo's own settings allow.
#[derive(Clone, Copy, Debug)]
pub struct Servo {
    /// The lowest and the highest goal, in steps.
    range: [i32; 2],
    /// The value of its speed register that means [`Speed::Slow`].
    slow: u16,
}

/// Why a servo sets its error bits.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Words that follow the servo's name.
    cause: &'static str,
    has_shut_down: bool,
    /// The packet that ends the shutdown, if it is safe to.
    cure: Option<Vec<u8>>,
}

const OVERLOADED: &str = "was overloaded; is the head blocked, or the camera too heavy?";
const OVERHEATED: &str = "has overheated, and must cool; is the camera too heavy, or off balance?";
const WRONG_VOLTAGE: &str = "finds its supply's voltage out of range; check the supply";
const BROKEN_SENSOR: &str = "has a fault in its angle sensor";

/// A maker's wire protocol and control table.
pub trait Family: Send {
    const NAME: &str;
    const BAUD: u32;
    const TORQUE: Register;
    const POSITION: Register;
    const GOAL: Register;
    /// Zeroed before the torque goes on, to undo what another program may have left there.
    const CLEARED: &[Register];

    fn packet(id: u8, instruction: u8, parameters: &[u8]) -> Vec<u8>;
    /// A register as a packet's parameters name it.
    fn name(register: Register) -> Vec<u8>;
    /// The intact status packet at the start of `bytes`, if there is one, and its length.
    fn status(bytes: &[u8]) -> Option<(Status, usize)>;

    /// Reads a servo's settings, and refuses one that would not simply go to its goal.
    fn inspect(read: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Servo>;
    /// What error bits that are not all zero say by themselves.
    fn cause(errors: u8) -> &'static str;
    /// Looks into the error bits of `position`, a reply to a read of [`Self::POSITION`].
    fn diagnose(position: &Status, read: impl FnMut(Register) -> Result<Vec<u8>>) -> Result<Fault>;
    fn steps(position: &[u8]) -> i32;
    /// The bytes of [`Self::GOAL`]. A speed of zero is the fastest.
    fn goal(steps: u16, speed: u16) -> Vec<u8>;

    fn read_packet(id: u8, register: Register) -> Vec<u8> {
        Self::packet(id, READ, &Self::name(register))
    }

    fn write_packet(register: Register, ids: [u8; 2], [pan, tilt]: [&[u8]; 2]) -> Vec<u8> {
        Self::packet(BROADCAST, SYNC_WRITE, &[&Self::name(register), &ids[..1], pan, &ids[1..], tilt].concat())
    }

    /// Takes the first intact status out of `inbox`, with whatever lies before it.
    fn next_status(inbox: &mut Vec<u8>) -> Option<Status> {
        let found = (0..inbox.len()).find_map(|at| Self::status(&inbox[at..]).map(|(status, n)| (status, at + n)));
        inbox.drain(..found.as_ref().map_or(inbox.len().saturating_sub(LONGEST_PACKET), |&(_, end)| end));
        found.map(|(status, _)| status)
    }
}

pub struct ServoBus<F, W> {
    family: PhantomData<F>,
    wire: W,
    inbox: Vec<u8>,
    ids: [u8; 2],
    servos: [Servo; 2],
    found: MotorAngles,
    /// Each servo's error bits as it was found, and their reason.
    errors: [u8; 2],
    faults: [Option<Fault>; 2],
    /// Each axis's angle, if it has been read since the last whole pose was reported.
    angles: [Option<f64>; 2],
    /// The axis to ask next. One is asked at a time, so that replies cannot collide.
    turn: usize,
    engaged: bool,
}

impl<F: Family, W: Wire> ServoBus<F, W> {
    pub fn connect(mut wire: W, settings: &HeadSettings) -> Result<Self> {
        let ids = settings.ids.unwrap_or(IDS);
        let mut meet = |id| {
            let name = || format!("{} servo {id}", F::NAME);
            let servo = F::inspect(|register| Ok(read::<F>(&mut wire, id, register)?.data)).with_context(name)?;
            let position = read::<F>(&mut wire, id, F::POSITION)?;
            let diagnose = || F::diagnose(&position, |register| Ok(read::<F>(&mut wire, id, register)?.data));
            let fault = (position.errors != 0).then(diagnose).transpose()?;
            anyhow::Ok((servo, position, fault))
        };
        let (pan, tilt) = (meet(ids[0])?, meet(ids[1])?);
        Ok(Self {
            family: PhantomData,
            wire,
            inbox: Vec::new(),
            ids,
            servos: [pan.0, tilt.0],
            found: from_axes([&pan.1, &tilt.1].map(|position| degrees(F::steps(&position.data)))),
            errors: [pan.1.errors, tilt.1.errors],
            faults: [pan.2, tilt.2],
            angles: [None; 2],
            turn: 0,
            engaged: false,
        })
    }

    /// A packet that sets every byte of both servos' `register` to `byte`.
    fn fill(&self, register: Register, byte: u8) -> Vec<u8> {
        F::write_packet(register, self.ids, [&vec![byte; register.length.into()]; 2].map(Vec::as_slice))
    }
}

fn read<F: Family>(wire: &mut impl Wire, id: u8, register: Register) -> Result<Status> {
    let answers = |status: &Status| status.id == id && status.data.len() == usize::from(register.length);
    let reply = |inbox: &mut Vec<u8>| std::iter::from_fn(|| F::next_status(inbox)).find(answers);
    let status = wire.ask(&F::read_packet(id, register), TRIES, reply)?;
    status.with_context(|| format!("no answer from id {id}; check the servos' power, `ids` and `baud`"))
}

fn degrees(steps: i32) -> f64 {
    (f64::from(steps) - f64::from(MIDDLE)) / STEPS_PER_DEGREE
}

impl<F: Family, W: Wire> Driver for ServoBus<F, W> {
    fn description(&self) -> Description {
        let [min, max] = [0, 1].map(|end| from_axes(self.servos.map(|servo| degrees(servo.range[end]))));
        Description {
            travel: Limits { min, max },
            possible: POSSIBLE,
            grid: Grid::even(0.0, STEPS_PER_DEGREE.recip()),
            whereabouts: Whereabouts::Measured(self.found),
            // A goal, a question and its answer take 11 ms at 57,600 baud.
            period: 0.02,
            dynamics: Dynamics { delay: 0.08, speed: 180.0, acceleration: 1500.0 },
        }
    }

    fn send(&mut self, goal: MotorAngles, speed_mode: Speed) -> Result<()> {
        let steps = axes(goal).map(|angle| MIDDLE + (angle * STEPS_PER_DEGREE).round() as i32);
        let speed = |axis: usize| if speed_mode == Speed::Slow { self.servos[axis].slow } else { 0 };
        let [pan, tilt] = [0, 1].map(|axis| F::goal(steps[axis] as u16, speed(axis)));
        let goals = F::write_packet(F::GOAL, self.ids, [&pan, &tilt]);
        let packets = if self.engaged {
            self.turn = 1 - self.turn;
            [goals, F::read_packet(self.ids[self.turn], F::POSITION)].concat()
        } else {
            // The goal goes before the torque, so that a stale one is never chased.
            let clearing = F::CLEARED.iter().flat_map(|&register| self.fill(register, 0));
            clearing.chain(goals).chain(self.fill(F::TORQUE, 1)).collect()
        };
        self.wire.send(&packets)?;
        self.engaged = true;
        Ok(())
    }

    fn poll(&mut self) -> Result<Heard> {
        self.wire.receive(&mut self.inbox, Duration::ZERO)?;
        while let Some(Status { id, errors, data }) = F::next_status(&mut self.inbox) {
            if let Some(axis) = self.ids.iter().position(|&ours| ours == id)
                && data.len() == usize::from(F::POSITION.length)
            {
                // Bits that stay set end the connection, and the next one looks into them.
                let fresh = errors & !self.errors[axis];
                ensure!(fresh == 0, "{} servo {id} {}", F::NAME, F::cause(fresh));
                self.angles[axis] = Some(degrees(F::steps(&data)));
            }
        }
        let [Some(pan), Some(tilt)] = self.angles else { return Ok(Heard::Nothing) };
        self.angles = [None; 2];
        Ok(Heard::At(MotorAngles::new(pan, tilt)))
    }

    fn alarm(&self) -> Option<Alarm> {
        let faults = self.ids.iter().zip(&self.faults).filter_map(|(id, fault)| Some((id, fault.as_ref()?)));
        let (id, &Fault { cause, has_shut_down, .. }) = faults.max_by_key(|(_, fault)| fault.has_shut_down)?;
        Some(Alarm { cause: format!("{} servo {id} {cause}", F::NAME), has_shut_down })
    }

    fn clear_shutdown(&mut self) -> Result<()> {
        for cure in self.faults.iter().flatten().filter_map(|fault| fault.cure.as_ref()) {
            // Its reply is awaited so that the next packet does not collide with it.
            self.wire
                .ask(cure, 1, |inbox| std::iter::from_fn(|| F::next_status(inbox)).find(|it| it.data.is_empty()))?;
        }
        Ok(())
    }

    fn release(&mut self) -> Result<()> {
        let mut limp = false;
        // The first try may collide with the answer to the last question.
        for _ in 0..TRIES {
            self.wire.send(&self.fill(F::TORQUE, 0))?;
            limp = read::<F>(&mut self.wire, self.ids[0], F::TORQUE)?.data == [0]
                && read::<F>(&mut self.wire, self.ids[1], F::TORQUE)?.data == [0];
            if limp {
                break;
            }
        }
        ensure!(limp, "the servos keep their torque on");
        Ok(())
    }
}
