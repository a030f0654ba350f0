//! A connection that rides out errors, notices a drop-out and comes back. Its poses count from the user's home.

use anyhow::{Error, Result, anyhow, bail, ensure};
use fovea_core::geometry::{Limits, MotorAngles, Time};
use log::warn;

use super::driver::{Connect, Description, Driver, Grid, Heard, Speed, Whereabouts};
use super::wire::TRIES;

/// A head has dropped out after this many seconds without a good exchange, and at least this many commands.
const SILENT_SECONDS: f64 = 0.5;
const SILENT_COMMANDS: u32 = 8;
/// Seconds between attempts to reconnect.
const RETRY: f64 = 1.0;
/// Seconds between attempts to clear a motor's shutdown, so that a blocked one rests.
const REST: f64 = 30.0;

pub struct Link {
    connect: Connect,
    home: MotorAngles,
    driver: Option<Box<dyn Driver>>,
    /// When the present run of unanswered or failed exchanges began, and its length.
    silence: Option<(Time, u32)>,
    /// The last thing that went wrong in that run.
    fault: Option<Error>,
    /// Why the last command was not sent.
    refusal: Option<Error>,
    next_attempt: Time,
    next_clearing: Time,
}

pub enum News {
    /// It takes commands, and may have said where it is.
    Ready(Option<MotorAngles>),
    /// It takes none just now.
    Unready,
    /// It has just dropped out, or an attempt to reconnect has failed.
    DroppedOut(Error),
    /// It takes commands again, and may have said where it is.
    Back(Option<MotorAngles>),
}

impl Link {
    pub fn open(mut connect: Connect, home: MotorAngles) -> Result<(Self, Description)> {
        let mut driver = connect()?;
        if let Some(alarm) = driver.alarm() {
            warn!("{}", alarm.cause);
            if alarm.has_shut_down {
                driver.clear_shutdown()?;
                drop(driver);
                // A servo is silent while it reboots.
                driver = (1..TRIES).fold(connect(), |driver, _| driver.or_else(|_| connect()))?;
            }
        }
        let description = describe(driver.as_ref(), home)?;
        let link = Self {
            connect,
            home,
            driver: Some(driver),
            silence: None,
            fault: None,
            refusal: None,
            next_attempt: Time(0.0),
            next_clearing: Time(0.0),
        };
        Ok((link, description))
    }

    pub fn listen(&mut self, now: Time) -> News {
        let Some(driver) = &mut self.driver else { return self.reconnect(now) };
        let (news, fault) = match (driver.poll(), self.refusal.take()) {
            (Err(error), _) => (News::Unready, Some(error)),
            (Ok(Heard::Nothing), None) => (News::Ready(None), None),
            (Ok(_), Some(error)) => (News::Ready(None), Some(error)),
            (Ok(Heard::At(pose)), None) if !driver.description().possible.contains(pose) => {
                (News::Ready(None), Some(impossible(pose)))
            }
            (Ok(heard), None) => {
                (self.silence, self.fault) = (None, None);
                return News::Ready(if let Heard::At(pose) = heard { Some(pose - self.home) } else { None });
            }
        };
        self.fault = fault.or(self.fault.take());
        let (since, count) = self.silence.get_or_insert((now, 0));
        *count += 1;
        if now - *since < SILENT_SECONDS || *count < SILENT_COMMANDS {
            return news;
        }
        let fault = self.fault.take().or_else(|| self.alarm().map(Error::msg));
        self.hang_up(now);
        News::DroppedOut(fault.unwrap_or_else(|| anyhow!("it has stopped answering; check its power and cable")))
    }

    /// What the device itself says is wrong.
    pub fn alarm(&self) -> Option<String> {
        Some(self.driver.as_ref()?.alarm()?.cause)
    }

    /// Returns whether the goal went out.
    pub fn send(&mut self, goal: MotorAngles, speed_mode: Speed) -> bool {
        let Some(driver) = &mut self.driver else { return false };
        self.refusal = driver.send(goal + self.home, speed_mode).err();
        self.refusal.is_none()
    }

    /// Closes the connection. The next [`Self::listen`] opens a new one, which powers the motors afresh.
    pub fn hang_up(&mut self, now: Time) {
        (self.driver, self.silence, self.fault, self.refusal, self.next_attempt) = (None, None, None, None, now);
    }

    pub fn release(&mut self) -> Result<()> {
        if self.driver.take().is_some_and(|mut driver| driver.release().is_ok()) {
            return Ok(());
        }
        (self.connect)()?.release()
    }

    fn reconnect(&mut self, now: Time) -> News {
        if now < self.next_attempt {
            return News::Unready;
        }
        self.next_attempt = now + RETRY;
        self.open_again(now).map_or_else(News::DroppedOut, News::Back)
    }

    fn open_again(&mut self, now: Time) -> Result<Option<MotorAngles>> {
        let mut driver = (self.connect)()?;
        if now >= self.next_clearing && driver.alarm().is_some_and(|alarm| alarm.has_shut_down) {
            self.next_clearing = now + REST;
            driver.clear_shutdown()?;
        }
        let whereabouts = describe(driver.as_ref(), self.home)?.whereabouts;
        self.driver = Some(driver);
        Ok(if let Whereabouts::Measured(pose) = whereabouts { Some(pose) } else { None })
    }
}

fn impossible(MotorAngles { pan, tilt }: MotorAngles) -> Error {
    anyhow!(
        "it reports an impossible pose, pan {pan:.0}° and tilt {tilt:.0}°; \
         check its motors and their cables, and a VISCA camera's `units_per_degree`"
    )
}

/// Refuses a head that was found shut down, or where it cannot be.
fn describe(driver: &dyn Driver, home: MotorAngles) -> Result<Description> {
    if let Some(alarm) = driver.alarm().filter(|alarm| alarm.has_shut_down) {
        bail!(alarm.cause);
    }
    let own = driver.description();
    if let Whereabouts::Measured(pose) = own.whereabouts {
        ensure!(own.possible.contains(pose), impossible(pose));
    }
    let whereabouts = match own.whereabouts {
        Whereabouts::Unknown => Whereabouts::Unknown,
        Whereabouts::Commanded(pose) => Whereabouts::Commanded(pose - home),
        Whereabouts::Measured(pose) => Whereabouts::Measured(pose - home),
    };
    let [travel, possible] = [own.travel, own.possible].map(|it| Limits { min: it.min - home, max: it.max - home });
    Ok(Description { travel, possible, grid: Grid { origin: own.grid.origin - home, ..own.grid }, whereabouts, ..own })
}
