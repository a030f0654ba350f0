//! Heads in software, written from their makers' documents, with the faults that real ones have.

mod camera;
mod firmware;
mod registers;
mod transport;

use std::sync::{Arc, Mutex, MutexGuard};

use fovea_core::geometry::MotorAngles;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
pub use transport::{Bench, Transport};

use self::camera::Camera;
use crate::head::driver::{axes, from_axes};

const TOP_SPEED: f64 = 400.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pca9685,
    Pimoroni,
    Dynamixel,
    Feetech,
    Waveshare,
    Uvc,
    SonyVisca,
    BareVisca,
}

impl Kind {
    pub const SERIAL: [Self; 3] = [Self::Dynamixel, Self::Feetech, Self::Waveshare];

    pub fn with_feedback() -> impl Iterator<Item = Self> {
        Self::SERIAL.into_iter().chain([Self::SonyVisca, Self::BareVisca])
    }

    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Pca9685, Self::Pimoroni, Self::Uvc].into_iter().chain(Self::with_feedback())
    }

    pub fn can_go_limp(self) -> bool {
        !matches!(self, Self::Uvc | Self::SonyVisca | Self::BareVisca)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Motor {
    pub angle: f64,
    pub goal: f64,
    /// Degrees a second; zero is the fastest.
    pub speed: f64,
    pub powered: bool,
    pub jammed: bool,
    /// The farthest from the middle that it was ever told to go.
    pub widest_goal: f64,
}

impl Motor {
    fn aim(&mut self, goal: f64, speed: f64) {
        (self.goal, self.speed, self.widest_goal) = (goal, speed, self.widest_goal.max(goal.abs()));
    }
}

pub struct Device {
    pub kind: Kind,
    pub motors: [Motor; 2],
    /// Each servo's control table; an I²C chip uses the first.
    pub tables: [[u8; 256]; 2],
    pub plugged: bool,
    /// The share of replies that are lost or damaged, and of I²C and control transfers that fail.
    pub noise: f64,
    /// The adapter repeats what it is sent.
    pub echo: bool,
    pub oscillator_mhz: f64,
    /// Added to a bus servo's count, as when it was turned by hand past a full turn.
    pub extra_steps: i32,
    /// How many transfers have changed a register.
    pub writes: usize,
    /// What it says in place of its true pose.
    pub false_pose: Option<MotorAngles>,
    /// Each bus servo's hardware errors, and how often an instruction was sent only to clear them.
    pub errors: [u8; 2],
    pub cures: usize,
    /// The seconds for which it is still booting, or otherwise deaf.
    pub busy_for: f64,
    /// The seconds of the boot that opening its port sets off.
    pub boot_on_opening: f64,
    /// The servos that do not answer a Waveshare board, and those that it has read since it booted.
    pub silent_servos: [bool; 2],
    servos_read: [bool; 2],
    pub camera: Camera,
    /// How long it takes over each message, one after the other. Only in memory.
    pub seconds_per_message: f64,
    clock: f64,
    idle_at: f64,
    received: Vec<u8>,
    random: SmallRng,
}

impl Device {
    fn new(kind: Kind) -> Self {
        let mut device = Self {
            kind,
            motors: Default::default(),
            tables: [[0; 256]; 2],
            plugged: true,
            noise: 0.0,
            echo: false,
            oscillator_mhz: 25.0,
            extra_steps: 0,
            writes: 0,
            false_pose: None,
            errors: [0; 2],
            cures: 0,
            busy_for: 0.0,
            boot_on_opening: 0.0,
            silent_servos: [false; 2],
            servos_read: [false; 2],
            camera: Camera::new(kind),
            seconds_per_message: 0.0,
            clock: 0.0,
            idle_at: 0.0,
            received: Vec::new(),
            random: SmallRng::seed_from_u64(kind as u64),
        };
        device.reboot();
        device
    }

    /// As after a power cut: registers as the maker ships them, and no torque.
    pub fn reboot(&mut self) {
        self.received.clear();
        (self.errors, self.servos_read) = ([0; 2], [false; 2]);
        self.tables = [registers::at_reset(self.kind); 2];
        for motor in &mut self.motors {
            // A stale goal, which the motor would leap to if it were simply turned on.
            motor.goal = if self.kind.can_go_limp() { 0.0 } else { motor.angle };
            motor.powered = !self.kind.can_go_limp();
        }
    }

    pub fn pose(&self) -> MotorAngles {
        from_axes(self.motors.map(|motor| motor.angle))
    }

    fn reported_pose(&self) -> MotorAngles {
        self.false_pose.unwrap_or(self.pose())
    }

    /// Sets a bus servo's error bits. As both makers ship them, all but the voltage's cut the torque.
    pub fn trip(&mut self, axis: usize, errors: u8) {
        self.errors[axis] = errors;
        self.motors[axis].powered &= !self.has_shut_down(axis);
    }

    fn has_shut_down(&self, axis: usize) -> bool {
        self.errors[axis] & !1 != 0
    }

    /// The seconds until it has worked through its messages.
    pub fn backlog(&self) -> f64 {
        self.idle_at - self.clock
    }

    /// Lets time pass for the firmware, as while a driver waits.
    fn wait(&mut self, seconds: f64) {
        self.clock += seconds;
        self.busy_for -= seconds;
    }

    /// Moves the head by hand.
    pub fn place(&mut self, pose: MotorAngles) {
        for (motor, angle) in self.motors.iter_mut().zip(axes(pose)) {
            (motor.angle, motor.goal) = (angle, angle);
        }
    }

    pub fn is_powered(&self) -> bool {
        self.motors.iter().any(|motor| motor.powered)
    }

    pub fn widest_goal(&self) -> f64 {
        self.motors[0].widest_goal.max(self.motors[1].widest_goal)
    }

    pub fn advance(&mut self, seconds: f64) {
        self.wait(seconds);
        for motor in self.motors.iter_mut().filter(|motor| self.plugged && motor.powered && !motor.jammed) {
            let reach = seconds * if motor.speed > 0.0 { motor.speed } else { TOP_SPEED };
            motor.angle += (motor.goal - motor.angle).clamp(-reach, reach);
        }
    }

    fn fails(&mut self) -> bool {
        !self.plugged || self.busy_for > 0.0 || self.random.random_bool(self.noise)
    }

    /// What comes back along the wire for `bytes`.
    fn exchange(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut replies = if self.plugged { firmware::answer(self, bytes) } else { Vec::new() };
        for reply in &mut replies {
            if self.fails() {
                let at = self.random.random_range(0..reply.len());
                // UDP's own checksum turns damage into loss.
                match self.random.random_range(0..if Kind::SERIAL.contains(&self.kind) { 4 } else { 2 }) {
                    0 => reply.clear(),
                    1 => reply.truncate(at),
                    2 => reply[at] ^= self.random.random_range(1..=255u8),
                    _ => reply.insert(at, 0xFF),
                }
            }
        }
        self.echo.then(|| bytes.to_vec()).into_iter().chain(replies).filter(|reply| !reply.is_empty()).collect()
    }
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<Device>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Device> {
        self.0.lock().unwrap()
    }
}
