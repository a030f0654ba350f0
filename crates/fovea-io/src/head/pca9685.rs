//! Hobby servos on NXP's PCA9685 PWM chip.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use embedded_hal::i2c::I2c;
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::MotorAngles;
use pwm_pca9685::Channel;

use super::HeadSettings;
use super::driver::{Description, Driver, Heard, Speed, axes};
use super::hobby::{FRAME, Pulses, failed, read};

const ADDRESS: u8 = 0x40;
const CHANNELS: [u8; 2] = [0, 1];
const PULSES: [f64; 2] = [600.0, 2400.0];

const MODE1: u8 = 0x00;
const SLEEP: u8 = 0x10;
const PRESCALE: u8 = 0xFE;
/// The first channel's ON_L, ON_H, OFF_L and OFF_H.
const LED0: u8 = 0x06;
/// SUBADR1 and SUBADR2 as the chip leaves reset. It has no identity register, so these serve.
const SIGNATURE: [(u8, u8); 2] = [(0x02, 0xE2), (0x03, 0xE4)];
const TICKS: f64 = 4096.0;
const WAKING: Duration = Duration::from_micros(500);

const NOMINAL_MHZ: f64 = 25.0;
/// The slowest and the fastest clock among real chips.
const SPREAD_MHZ: [f64; 2] = [23.0, 27.0];

pub struct Pca9685<B> {
    chip: pwm_pca9685::Pca9685<B>,
    /// A second handle on the bus, as the crate only writes.
    reader: B,
    address: u8,
    channels: [Channel; 2],
    pulses: Pulses,
    prescale: u8,
    tick_us: f64,
    description: Description,
    /// Whether the oscillator already ran at our rate. It is then never stopped, for other channels' sake.
    running: bool,
    engaged: bool,
}

impl<B: I2c> Pca9685<B> {
    /// Writes to no register: some boards have another chip at this address.
    pub fn connect(writer: B, mut reader: B, settings: &HeadSettings) -> Result<Self> {
        let address = settings.i2c_address.unwrap_or(ADDRESS);
        let mut register = |index| read(&mut reader, address, index).map(|[byte]| byte);
        for (index, expected) in SIGNATURE {
            let found = register(index).with_context(|| {
                format!("no PCA9685 answers at {address:#04x}; check SDA, SCL, VCC, the bus and `i2c_address`")
            })?;
            ensure!(
                found == expected,
                NeedsPerson(anyhow!("the chip at {address:#04x} is no PCA9685; check the bus and `i2c_address`"))
            );
        }

        let clock = settings.oscillator_mhz.unwrap_or(NOMINAL_MHZ);
        let prescale = ((clock * 1e6 * FRAME / TICKS).round() - 1.0) as u8;
        let tick_us = (f64::from(prescale) + 1.0) / clock;
        let running = register(MODE1)? & SLEEP == 0 && register(PRESCALE)? == prescale;

        let numbers = settings.channels.unwrap_or(CHANNELS);
        let mut found = [0.0; 2];
        for (pulse, number) in found.iter_mut().zip(numbers).filter(|_| running) {
            let mut word = |at| anyhow::Ok(f64::from(u16::from_le_bytes([register(at)?, register(at + 1)?])));
            *pulse = (word(LED0 + 4 * number + 2)? - word(LED0 + 4 * number)?) * tick_us;
        }

        let pulses = Pulses(settings.pulse_us.unwrap_or(PULSES));
        // An unmeasured clock stretches or shrinks every pulse, and none may leave the servo's range.
        let [slowest, fastest] = settings.oscillator_mhz.map_or(SPREAD_MHZ, |known| [known; 2]);
        let usable = [pulses.0[0] * fastest / clock + tick_us, pulses.0[1] * slowest / clock - tick_us];

        let [pan, tilt] = numbers.map(|n| Channel::try_from(n).map_err(|()| anyhow!("there is no channel {n}")));
        let chip = pwm_pca9685::Pca9685::new(writer, address)
            .map_err(|_| NeedsPerson(anyhow!("{address:#04x} is reserved")))?;
        let (channels, description) = ([pan?, tilt?], pulses.describe(usable, tick_us, found));
        Ok(Self { chip, reader, address, channels, pulses, prescale, tick_us, description, running, engaged: false })
    }

    fn engage(&mut self) -> Result<()> {
        if !self.running {
            self.chip.disable().map_err(failed)?;
            // Whatever pulse another program left would be a different one at the new rate.
            self.silence()?;
            self.chip.set_prescale(self.prescale).map_err(failed)?;
        }
        self.chip.enable().map_err(failed)?;
        sleep(WAKING);
        (self.running, self.engaged) = (true, true);
        Ok(())
    }

    fn silence(&mut self) -> Result<()> {
        self.channels.map(|channel| self.chip.set_channel_full_off(channel).map_err(failed)).into_iter().collect()
    }
}

impl<B: I2c + Send> Driver for Pca9685<B> {
    fn description(&self) -> Description {
        self.description
    }

    fn send(&mut self, goal: MotorAngles, _: Speed) -> Result<()> {
        if !self.engaged {
            self.engage()?;
        }
        let ticks = axes(goal).map(|angle| (self.pulses.microseconds(angle) / self.tick_us).round());
        for (channel, ticks) in self.channels.into_iter().zip(ticks) {
            self.chip.set_channel_on_off(channel, 0, ticks as u16).map_err(failed)?;
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Heard> {
        let [mode] = read(&mut self.reader, self.address, MODE1)?;
        ensure!(!self.engaged || mode & SLEEP == 0, "the chip has reset itself; give the servos a supply of their own");
        Ok(Heard::Alive)
    }

    fn release(&mut self) -> Result<()> {
        if self.running {
            // The crate believes that a chip starts asleep, and would otherwise put it to sleep.
            self.chip.enable().map_err(failed)?;
        }
        self.silence()
    }
}
