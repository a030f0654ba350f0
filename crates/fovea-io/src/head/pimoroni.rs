//! Pimoroni's Pan-Tilt HAT.

use anyhow::{Context, Result, ensure};
use embedded_hal::i2c::I2c;
use fovea_core::geometry::MotorAngles;

use super::HeadSettings;
use super::driver::{Description, Driver, Heard, Speed, axes};
use super::hobby::{Pulses, failed, read};

const ADDRESS: u8 = 0x15;
const PULSES: [f64; 2] = [575.0, 2325.0];

const CONFIG: u8 = 0x00;
/// The bits of `CONFIG` that turn both servos on. The others belong to the lights.
const SERVOS_ON: u8 = 0b11;
/// Each takes little-endian microseconds.
const SERVOS: [u8; 2] = [0x01, 0x03];

pub struct Pimoroni<B> {
    bus: B,
    address: u8,
    pulses: Pulses,
    description: Description,
    engaged: bool,
}

impl<B: I2c> Pimoroni<B> {
    pub fn connect(mut bus: B, settings: &HeadSettings) -> Result<Self> {
        let address = settings.i2c_address.unwrap_or(ADDRESS);
        let mut pulse = |servo| {
            let word = read(&mut bus, address, servo).map(|word| f64::from(u16::from_le_bytes(word)));
            word.with_context(|| format!("no Pan-Tilt HAT answers at {address:#04x}; check its seating and the bus"))
        };
        let pulses = Pulses(settings.pulse_us.unwrap_or(PULSES));
        let description = pulses.describe(pulses.0, 1.0, [pulse(SERVOS[0])?, pulse(SERVOS[1])?]);
        Ok(Self { bus, address, pulses, description, engaged: false })
    }

    fn switch(&mut self, on: bool) -> Result<()> {
        let [config] = read(&mut self.bus, self.address, CONFIG)?;
        let config = if on { config | SERVOS_ON } else { config & !SERVOS_ON };
        self.bus.write(self.address, &[CONFIG, config]).map_err(failed)?;
        self.engaged = on;
        Ok(())
    }
}

impl<B: I2c + Send> Driver for Pimoroni<B> {
    fn description(&self) -> Description {
        self.description
    }

    fn send(&mut self, goal: MotorAngles, _: Speed) -> Result<()> {
        let pulses = axes(goal).map(|angle| self.pulses.microseconds(angle).round());
        for (servo, pulse) in SERVOS.into_iter().zip(pulses) {
            let [low, high] = (pulse as u16).to_le_bytes();
            self.bus.write(self.address, &[servo, low, high]).map_err(failed)?;
        }
        // Only now, so that the servos never see what the registers held before.
        if !self.engaged {
            self.switch(true)?;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Heard> {
        let [config] = read(&mut self.bus, self.address, CONFIG)?;
        ensure!(
            !self.engaged || config & SERVOS_ON == SERVOS_ON,
            "its servos were turned off; is the supply too weak?"
        );
        Ok(Heard::Alive)
    }

    fn release(&mut self) -> Result<()> {
        self.switch(false)
    }
}
