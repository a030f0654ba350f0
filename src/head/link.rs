//! A connection that rides out errors, notices a drop-out and comes back. Its poses count from the user's home.

use anyhow::{Error, Result, anyhow};

use super::driver::{Connect, Description, Driver, Grid, Heard, Pace, Whereabouts};
use crate::geometry::{Limits, Pose, Time};

/// A head has dropped out after this many seconds without a good exchange, and at least this many commands.
const SILENT_SECONDS: f64 = 0.5;
const SILENT_COMMANDS: u32 = 8;
/// Seconds between attempts to reconnect.
const RETRY: f64 = 1.0;

pub struct Link {
    connect: Connect,
    home: Pose,
    driver: Option<Box<dyn Driver>>,
    /// When the present run of unanswered or failed exchanges began, and its length.
    silence: Option<(Time, u32)>,
    /// Why the last command was not sent.
    refusal: Option<Error>,
    next_attempt: Time,
}

pub enum News {
    /// It takes commands, and may have said where it is.
    Ready(Option<Pose>),
    /// It takes none just now.
    Unready,
    DroppedOut(Error),
    /// It takes commands again, and may have said where it is.
    Back(Option<Pose>),
}

impl Link {
    pub fn open(mut connect: Connect, home: Pose) -> Result<(Self, Description)> {
        let driver = connect()?;
        let description = describe(driver.as_ref(), home);
        let link = Self { connect, home, driver: Some(driver), silence: None, refusal: None, next_attempt: Time(0.0) };
        Ok((link, description))
    }

    pub fn listen(&mut self, now: Time) -> News {
        let Some(driver) = &mut self.driver else { return self.reconnect(now) };
        let (news, fault) = match (driver.poll(), self.refusal.take()) {
            (Err(error), _) => (News::Unready, Some(error)),
            (Ok(Heard::Nothing), None) => (News::Ready(None), None),
            (Ok(_), Some(error)) => (News::Ready(None), Some(error)),
            (Ok(heard), None) => {
                self.silence = None;
                return News::Ready(if let Heard::At(pose) = heard { Some(pose - self.home) } else { None });
            }
        };
        let (since, count) = self.silence.get_or_insert((now, 0));
        *count += 1;
        if now - *since < SILENT_SECONDS || *count < SILENT_COMMANDS {
            return news;
        }
        self.hang_up(now);
        News::DroppedOut(fault.unwrap_or_else(|| anyhow!("it has stopped answering; check its power and cable")))
    }

    /// Returns whether the goal went out.
    pub fn send(&mut self, goal: Pose, pace: Pace) -> bool {
        let Some(driver) = &mut self.driver else { return false };
        self.refusal = driver.send(goal + self.home, pace).err();
        self.refusal.is_none()
    }

    /// Closes the connection. The next [`Self::listen`] opens a new one, which powers the motors afresh.
    pub fn hang_up(&mut self, now: Time) {
        (self.driver, self.silence, self.refusal, self.next_attempt) = (None, None, None, now);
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
        let Ok(driver) = (self.connect)() else { return News::Unready };
        let whereabouts = describe(driver.as_ref(), self.home).whereabouts;
        self.driver = Some(driver);
        News::Back(if let Whereabouts::Measured(pose) = whereabouts { Some(pose) } else { None })
    }
}

fn describe(driver: &dyn Driver, home: Pose) -> Description {
    let own = driver.description();
    let whereabouts = match own.whereabouts {
        Whereabouts::Unknown => Whereabouts::Unknown,
        Whereabouts::Commanded(pose) => Whereabouts::Commanded(pose - home),
        Whereabouts::Measured(pose) => Whereabouts::Measured(pose - home),
    };
    let travel = Limits { min: own.travel.min - home, max: own.travel.max - home };
    Description { travel, grid: Grid { origin: own.grid.origin - home, ..own.grid }, whereabouts, ..own }
}
