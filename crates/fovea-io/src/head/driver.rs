//! What every kind of head does. Angles here are the device's own; limits are [`super::Head`]'s business.

use std::path::Path;

use anyhow::{Result, anyhow};
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::{Dynamics, Limits, MotorAngles};

use super::bus::{self, Dynamixel, Feetech, ServoBus};
use super::hobby::Retrying;
use super::pca9685::Pca9685;
use super::pimoroni::Pimoroni;
use super::uvc::Uvc;
use super::wire::{Datagrams, Serial};
use super::{HeadAddress, HeadSettings, system, visca, waveshare};

/// Degrees a second, for parking and for returning from wherever a head was found.
pub const SLOW_SPEED: f64 = 30.0;

/// An open connection to a head. Opening one moves nothing, and dropping one leaves the motors as they are.
pub trait Driver: Send {
    fn description(&self) -> Description;

    /// Powers the motors and sets their goal, which lies within the travel and on the grid. Never waits for a reply.
    fn send(&mut self, goal: MotorAngles, speed_mode: Speed) -> Result<()>;

    /// What the head has said since the last call. Never waits for a reply.
    fn poll(&mut self) -> Result<Heard>;

    /// What the device itself says is wrong.
    fn alarm(&self) -> Option<Alarm> {
        None
    }

    /// Clears a motor's shutdown if that is safe yet, and moves nothing. Connect afresh after it.
    fn clear_shutdown(&mut self) -> Result<()> {
        Ok(())
    }

    /// Cuts the motors' power, where the device can.
    fn release(&mut self) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Alarm {
    pub cause: String,
    /// A motor has cut its own torque, and follows no goal.
    pub has_shut_down: bool,
}

/// What a driver learnt as it connected.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub travel: Limits,
    /// Wherever it could be, even if pushed by hand. A report of any other pose is false.
    pub possible: Limits,
    pub grid: Grid,
    pub whereabouts: Whereabouts,
    /// Seconds between commands.
    pub period: f64,
    pub dynamics: Dynamics,
}

/// The poses that a device can be told: `origin`, plus whole steps.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub origin: MotorAngles,
    pub step: MotorAngles,
}

impl Grid {
    pub fn even(origin: f64, step: f64) -> Self {
        Self { origin: MotorAngles::new(origin, origin), step: MotorAngles::new(step, step) }
    }

    /// The nearest such pose within `limits`; or just the nearest, on an axis whose limits lie between two steps.
    pub fn nearest(self, pose: MotorAngles, limits: Limits) -> MotorAngles {
        const ROUNDING: f64 = 1e-6;
        from_axes([0, 1].map(|axis| {
            let (origin, step) = (axes(self.origin)[axis], axes(self.step)[axis]);
            let steps = |pose| (axes(pose)[axis] - origin) / step;
            let (low, high) = ((steps(limits.min) - ROUNDING).ceil(), (steps(limits.max) + ROUNDING).floor());
            origin + step * if low <= high { steps(pose).round().clamp(low, high) } else { steps(pose).round() }
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Whereabouts {
    Unknown,
    /// The last goal that the device was given, by any program.
    Commanded(MotorAngles),
    Measured(MotorAngles),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speed {
    /// As fast as it can: the goals themselves form a smooth path.
    Full,
    /// At about [`SLOW_SPEED`], where the device can limit its own speed.
    Slow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heard {
    Nothing,
    /// It answers, but cannot measure its pose.
    Alive,
    At(MotorAngles),
}

/// Opens a fresh connection, for the first time or after a drop-out.
pub type Connect = Box<dyn FnMut() -> Result<Box<dyn Driver>> + Send>;

/// How to reach the head of `settings`; `None` if they name none.
pub fn connector(settings: &HeadSettings, camera_device: Option<&Path>) -> Result<Option<Connect>> {
    let settings = settings.clone();
    let i2c = |bus: &Path| system::i2c(bus).map(|bus| Retrying::new(bus, std::thread::sleep));
    Ok(Some(match settings.address.lasting() {
        HeadAddress::None => return Ok(None),
        HeadAddress::Pca9685(bus) => boxed(move || Pca9685::connect(i2c(&bus)?, i2c(&bus)?, &settings)),
        HeadAddress::Pimoroni(bus) => boxed(move || Pimoroni::connect(i2c(&bus)?, &settings)),
        HeadAddress::Dynamixel(port) => boxed(move || servo_bus::<Dynamixel>(&port, &settings)),
        HeadAddress::Feetech(port) => boxed(move || servo_bus::<Feetech>(&port, &settings)),
        HeadAddress::Waveshare(port) => {
            boxed(waveshare::connector(move || Serial::open(&port, settings.baud.unwrap_or(waveshare::BAUD))))
        }
        HeadAddress::Visca(host) => {
            // Looked up once: a name server that hangs must not hold up a reconnection.
            let camera = Datagrams::resolve(&host, visca::SONY_PORT)?;
            boxed(visca::connector(move || Datagrams::open(camera), settings.units_per_degree))
        }
        HeadAddress::Uvc => {
            let no_webcam =
                || NeedsPerson(anyhow!("`uvc` is a webcam's own motors, so the camera must be a V4L2 device"));
            let device = camera_device.ok_or_else(no_webcam)?.to_owned();
            boxed(move || Uvc::connect(system::camera_controls(&device)?))
        }
    }))
}

/// The units in a degree of the VISCA camera at `host`, if it is a model that is known here.
pub fn visca_scale(host: &str) -> Result<Option<f64>> {
    let camera = Datagrams::resolve(host, visca::SONY_PORT)?;
    Ok(visca::connector(|| Datagrams::open(camera), None)()?.known_units_per_degree())
}

fn servo_bus<F: bus::Family>(port: &Path, settings: &HeadSettings) -> Result<ServoBus<F, Serial>> {
    ServoBus::connect(Serial::open(port, settings.baud.unwrap_or(F::BAUD))?, settings)
}

pub fn boxed<D: Driver + 'static>(mut connect: impl FnMut() -> Result<D> + Send + 'static) -> Connect {
    Box::new(move || Ok(Box::new(connect()?)))
}

/// Pan, then tilt.
pub fn axes(pose: MotorAngles) -> [f64; 2] {
    [pose.pan, pose.tilt]
}

pub fn from_axes([pan, tilt]: [f64; 2]) -> MotorAngles {
    MotorAngles::new(pan, tilt)
}
