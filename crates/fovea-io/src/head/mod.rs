//! Pan-tilt heads. [`Head`] is the only way to a motor, and the one place that enforces limits.

mod address;
mod bus;
mod driver;
#[cfg(all(test, target_os = "linux"))]
mod emulator;
mod hobby;
mod lasting;
mod link;
mod pca9685;
mod pimoroni;
mod settings;
mod stall;
#[cfg_attr(not(target_os = "linux"), path = "system_elsewhere.rs")]
mod system;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod uvc;
mod visca;
mod waveshare;
mod wire;

use std::path::Path;
use std::time::Duration;

pub use address::HeadAddress;
use anyhow::{Context, Result, anyhow, ensure};
pub use driver::{Alarm, Description, Driver, Grid, Heard, Speed, Whereabouts};
use driver::{Connect, SLOW_SPEED, axes, from_axes};
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::{Dynamics, Limits, MotorAngles, Time};
use link::{Link, News};
use log::{info, warn};
pub use settings::HeadSettings;
use stall::Stall;

/// Seconds that a parked head is given to come to rest, beyond its delay.
const SETTLING: f64 = 0.2;

/// A connected head. It stays as it is until the first command, and lets go when dropped, unless it is braked.
pub struct Head {
    name: String,
    link: Link,
    limits: Limits,
    travel: Limits,
    grid: Grid,
    start: MotorAngles,
    period: f64,
    dynamics: Dynamics,
    hold: bool,
    /// The last pose asked for, within the limits, and when.
    wanted: MotorAngles,
    clock: Option<Time>,
    /// Where the head is being led. It trails `wanted` after a fault, and lies beyond the limits if the head does.
    led: MotorAngles,
    /// `led`, as the device rounds it.
    held: MotorAngles,
    /// Where the present connection found the head.
    found: MotorAngles,
    /// Where a brake has stopped it.
    braked_at: Option<MotorAngles>,
    stall: Stall,
    trouble: Option<String>,
    powered: bool,
}

impl Head {
    /// Connects, and moves nothing. `camera_device` is the V4L2 device whose motors `uvc` means.
    pub fn open(settings: &HeadSettings, camera_device: Option<&Path>) -> Result<Option<Self>> {
        let open = || {
            settings.check().map_err(|wrong| NeedsPerson(wrong.into()))?;
            driver::connector(settings, camera_device)?.map(|connect| Self::over(connect, settings)).transpose()
        };
        open().with_context(|| format!("cannot use the head {}", settings.address))
    }

    /// As [`Self::open`], for a head of your own. `connect` is called now, and again after each drop-out. Of the
    /// settings, `limits`, `home` and `hold` apply.
    pub fn with_driver<D: Driver + 'static>(
        name: &str,
        connect: impl FnMut() -> Result<D> + Send + 'static,
        settings: &HeadSettings,
    ) -> Result<Self> {
        settings.check()?;
        let mut head = Self::over(driver::boxed(connect), settings)?;
        head.name = name.to_owned();
        Ok(head)
    }

    fn over(connect: Connect, settings: &HeadSettings) -> Result<Self> {
        let (link, description) = Link::open(connect, settings.home.unwrap_or_default())?;
        let (travel, asked) = (description.travel, settings.limits);
        let limits = Limits { min: travel.nearest(asked.min), max: travel.nearest(asked.max) };
        ensure!(
            asked.contains(limits.min),
            NeedsPerson(anyhow!("`limits` lie wholly outside what the head can reach, from its `home`"))
        );
        let start = match description.whereabouts {
            Whereabouts::Measured(pose) => pose,
            Whereabouts::Commanded(pose) => limits.nearest(pose),
            Whereabouts::Unknown => limits.nearest(MotorAngles::HOME),
        };
        Ok(Self {
            name: settings.address.to_string(),
            link,
            limits,
            travel,
            grid: description.grid,
            start,
            period: description.period,
            dynamics: description.dynamics,
            hold: settings.hold,
            wanted: limits.nearest(start),
            clock: None,
            led: start,
            held: start,
            found: start,
            braked_at: None,
            stall: Stall::default(),
            trouble: None,
            powered: false,
        })
    }

    /// The user's limits, within the device's own travel.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Where the head was found, which may be beyond the limits; or home if it cannot tell.
    pub fn start(&self) -> MotorAngles {
        self.start
    }

    /// The seconds between commands that suit this head.
    pub fn period(&self) -> f64 {
        self.period
    }

    /// Safe figures for this kind of head, until it has been calibrated.
    pub fn dynamics(&self) -> Dynamics {
        self.dynamics
    }

    /// What is wrong with the head just now, as it was logged.
    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    /// Moves towards `pose`, kept within the limits, and returns the pose that the head is really being held at.
    /// Call it every [`Self::period`], even with the same pose. A pose that is not finite repeats the last one.
    ///
    /// It waits for no reply. Only an attempt to reconnect waits, for up to about a second.
    pub fn command(&mut self, pose: MotorAngles, now: Time) -> MotorAngles {
        let (elapsed, before) = (self.tick(now), self.wanted);
        if pose.pan.is_finite() && pose.tilt.is_finite() {
            self.wanted = self.limits.nearest(pose);
        }
        self.braked_at = None;
        if self.listen(now) {
            self.lead(self.wanted - before, elapsed);
        }
        self.stall.reached(self.held)
    }

    /// In place of [`Self::command`], keeps the head where it is, even one that was catching up or coming in.
    pub fn brake(&mut self, now: Time) -> MotorAngles {
        let elapsed = self.tick(now);
        if self.listen(now) {
            self.braked_at = self.braked_at.or_else(|| self.braking_place());
            match self.braked_at {
                Some(place) => self.stay_at(place),
                None => self.lead(MotorAngles::HOME, elapsed),
            }
        }
        self.stall.reached(self.held)
    }

    /// Disconnects, and leaves the motors holding the head where it is.
    pub fn leave_holding(mut self) {
        self.hold = true;
    }

    /// Goes home slowly, then lets go unless the settings say to hold.
    pub fn park(self) -> Result<()> {
        self.park_waiting(|seconds| std::thread::sleep(Duration::from_secs_f64(seconds)))
    }

    /// Cuts the motors' power where they stand, whatever `hold` says, and whatever pose or fault they report.
    pub fn release(settings: &HeadSettings) -> Result<()> {
        let release = || driver::connector(settings, None)?.map_or(Ok(()), |mut connect| connect()?.release());
        release().with_context(|| format!("cannot release the head {}", settings.address))
    }

    /// The seconds since the last command.
    fn tick(&mut self, now: Time) -> f64 {
        self.clock.replace(now).map_or(self.period, |last| (now - last).clamp(0.0, 2.0 * self.period))
    }

    fn park_waiting(mut self, mut wait: impl FnMut(f64)) -> Result<()> {
        let home = self.limits.nearest(MotorAngles::HOME);
        let seconds = (home - self.led).magnitude() / SLOW_SPEED + self.dynamics.delay + SETTLING;
        // Wanting home from the outset leaves the head trailing it, which it makes up at the slow speed.
        self.wanted = home;
        for _ in 0..(seconds / self.period).ceil() as usize {
            self.command(home, self.clock.unwrap_or_default() + self.period);
            wait(self.period);
        }
        if self.hold { Ok(()) } else { self.let_go() }
    }

    fn let_go(&mut self) -> Result<()> {
        self.powered = false;
        self.link.release().with_context(|| format!("cannot release the head {}", self.name))
    }

    /// Takes in what the head has said. Returns whether it can be sent a goal.
    fn listen(&mut self, now: Time) -> bool {
        match self.link.listen(now) {
            News::Ready(None) => true,
            News::Ready(Some(measured)) => self.compare(measured, now),
            News::Unready => false,
            News::DroppedOut(cause) => {
                self.held = std::mem::take(&mut self.stall).last_measured().unwrap_or(self.held);
                self.report(format!("the head {} has dropped out, and will be reconnected: {cause:#}", self.name));
                false
            }
            News::Back(measured) => {
                if let Some(pose) = measured {
                    (self.led, self.held, self.found, self.braked_at) = (pose, pose, pose, None);
                }
                self.note_recovery();
                true
            }
        }
    }

    fn compare(&mut self, measured: MotorAngles, now: Time) -> bool {
        let is_far_out = (measured - self.limits.nearest(measured)).magnitude() > stall::FAR;
        if is_far_out && !self.limits.contains(self.led) {
            self.led = measured;
        }
        let was_stuck = self.stall.is_stuck();
        let goal = self.braked_at.unwrap_or(self.limits.nearest(self.led));
        let Some(axis) = self.stall.observe(goal, measured, now) else {
            self.note_recovery();
            return true;
        };
        if !was_stuck {
            let cause = self.link.alarm().unwrap_or_else(|| "is it blocked, overloaded or unpowered?".to_owned());
            self.report(format!("the head {} answers but does not {axis}: {cause}", self.name));
        }
        self.link.hang_up(now);
        false
    }

    /// Sends the next goal. The head follows the caller's own `stride`, and makes up any lag at the slow speed.
    fn lead(&mut self, stride: MotorAngles, elapsed: f64) {
        let speed_mode = if self.limits.contains(self.led) { Speed::Full } else { Speed::Slow };
        let next = from_axes([0, 1].map(|axis| {
            let reach = SLOW_SPEED * elapsed + if speed_mode == Speed::Full { axes(stride)[axis].abs() } else { 0.0 };
            let from = axes(self.led)[axis];
            axes(self.wanted)[axis].clamp(from - reach, from + reach)
        }));
        // An axis far beyond the limits makes for home. Were its report false, the nearest limit is the worst guess.
        let beyond = axes(self.led - self.limits.nearest(self.led)).map(|excess| excess.abs() > stall::FAR);
        let goal = from_axes([0, 1].map(|axis| axes(if beyond[axis] { MotorAngles::HOME } else { next })[axis]));
        let goal = self.grid.nearest(self.limits.nearest(goal), self.limits);
        self.powered = true;
        if self.link.send(goal, speed_mode) {
            (self.led, self.held) = (next, if self.limits.contains(next) { self.limits.nearest(goal) } else { next });
        }
    }

    /// A pose beyond the limits is believed only once the head has been seen to move from it.
    fn braking_place(&self) -> Option<MotorAngles> {
        if self.limits.contains(self.led) {
            return Some(self.grid.nearest(self.stall.reached(self.held), self.limits));
        }
        let measured = self.stall.last_measured().filter(|&pose| (pose - self.found).magnitude() > stall::STIRRED)?;
        Some(self.grid.nearest(measured, self.travel))
    }

    fn stay_at(&mut self, place: MotorAngles) {
        let within = self.limits.nearest(place);
        // The grid's arithmetic can leave a pose at a limit a hair beyond it.
        let (held, speed_mode) =
            if (place - within).magnitude() < 1e-3 { (within, Speed::Full) } else { (place, Speed::Slow) };
        self.powered = true;
        if self.link.send(place, speed_mode) {
            (self.led, self.held, self.wanted) = (held, held, within);
        }
    }

    fn report(&mut self, trouble: String) {
        if self.trouble.as_ref() != Some(&trouble) {
            warn!("{trouble}");
            self.trouble = Some(trouble);
        }
    }

    fn note_recovery(&mut self) {
        if !self.stall.is_stuck() && self.trouble.take().is_some() {
            info!("the head {} works again", self.name);
        }
    }
}

impl Drop for Head {
    fn drop(&mut self) {
        if self.powered
            && !self.hold
            && self.braked_at.is_none()
            && let Err(error) = self.let_go()
        {
            warn!("{error:#}");
        }
    }
}
