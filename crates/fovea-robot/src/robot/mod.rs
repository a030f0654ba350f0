//! Runs the camera and the head on threads of their own, so that neither waits for perception nor it for them.

mod capture;
mod motors;
mod odometry;
mod perception;
mod platform;
mod stop;
mod warning;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use fovea_core::geometry::Time;
use fovea_io::camera::{Camera, Captured, Next};
use fovea_track::gaze::{Aim, CAMERA_AWAY, Rig, Sight};

use self::capture::Capture;
use self::motors::Drive;
pub use self::motors::Motors;
use self::odometry::Odometer;
pub use self::odometry::check_odometry;
pub(crate) use self::perception::Verdicts;
pub use self::perception::{Moment, Perception, Response};
pub use self::platform::{Platform, Polled};
pub use self::stop::Stop;
pub(crate) use self::stop::{Worker, lock};
pub use self::warning::Warning;

/// Gives every thread the same [`Time`].
#[derive(Clone, Copy, Debug)]
pub struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now(self) -> Time {
        self.at(Instant::now())
    }

    pub fn at(self, instant: Instant) -> Time {
        Time(instant.saturating_duration_since(self.0).as_secs_f64())
    }

    pub fn instant(self, time: Time) -> Instant {
        self.0 + Duration::from_secs_f64(time.0.max(0.0))
    }

    pub fn sleep_until(self, time: Time) {
        std::thread::sleep(self.instant(time).saturating_duration_since(Instant::now()));
    }
}

/// A camera and perhaps a head, with what is known of them.
pub struct Devices {
    pub camera: Box<dyn Camera>,
    pub head: Option<Box<dyn Motors>>,
    pub rig: Rig,
}

/// A running camera and head. Dropping it stops both and parks the head.
pub struct Robot {
    clock: Clock,
    stop: Stop,
    until: Option<Time>,
    /// A live camera can, and so can a pipe that turned out to carry a clip.
    can_stall: bool,
    // The head comes first, so that it is parked first.
    drive: Option<Drive>,
    capture: Capture,
    odometer: Option<Odometer>,
    /// When the next frame was first asked for.
    waiting_since: Option<Time>,
    is_camera_away: bool,
}

impl Robot {
    /// Runs until `stop` is asked for or the frames end, and for at most `seconds`. A recording's own time counts.
    pub fn start(Devices { camera, head, rig }: Devices, stop: Stop, seconds: Option<f64>) -> Result<Self> {
        let clock = Clock::start();
        // A head moves in real time, so a recording that steers one is played at its own speed.
        let capture = Capture::start(camera, head.is_some().then_some(clock))?;
        let drive = head.map(|head| Drive::start(head, rig, clock, stop.clone())).transpose()?;
        Ok(Self {
            clock,
            stop,
            until: seconds.map(Time),
            can_stall: capture.is_live(),
            drive,
            capture,
            odometer: None,
            waiting_since: None,
            is_camera_away: false,
        })
    }

    /// Reads the base's orientation from a named pipe, a line of `YAW [PITCH [ROLL]]` at a time.
    pub fn follow_odometry(&mut self, pipe: &Path) -> Result<()> {
        self.odometer = Some(Odometer::start(pipe, self.clock)?);
        Ok(())
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Waits for a frame, and gives its number with it. Those of a live camera skip the frames that were dropped.
    ///
    /// `None` when the run is over. The head is stopped while a live camera is silent.
    pub fn next_sight(&mut self) -> Result<Option<(u64, Sight<'static>)>> {
        loop {
            match self.poll_sight()? {
                Polled::Sight(number, sight) => return Ok(Some((number, sight))),
                Polled::Waiting | Polled::Away(_) => {}
                Polled::Ended => return Ok(None),
            }
        }
    }

    fn note_camera_away(&mut self) {
        let now = self.clock.now();
        if !std::mem::replace(&mut self.is_camera_away, true) {
            log::warn!("{:.2} s: the camera has given no frame for {CAMERA_AWAY} s", now.0);
            self.drive.iter().for_each(|drive| _ = drive.aim(Aim::resting(drive.motion_at(now).pose, now)));
        }
    }

    /// Sends the head towards `aim`, which was decided on the frame of time `captured`.
    pub fn aim(&self, aim: Aim, captured: Time) -> Response {
        Response {
            follows: !self.stop.is_braked(),
            command: self.drive.as_ref().map(|drive| drive.aim(aim)),
            delay: self.is_live().then(|| self.clock.now() - captured),
        }
    }

    /// Parks the head, and says if that failed.
    pub fn finish(mut self) -> Result<()> {
        self.drive.take().map_or(Ok(()), Drive::finish)
    }
}

impl Platform for Robot {
    fn poll_sight(&mut self) -> Result<Polled> {
        let (began, until) = (*self.waiting_since.get_or_insert(self.clock.now()), self.until);
        let is_over = |time: Time| until.is_some_and(|until| time >= until);
        if self.stop.is_asked() || (self.is_live() || self.is_camera_away) && is_over(self.clock.now()) {
            return Ok(Polled::Ended);
        }
        let (number, frame) = match self.capture.next()? {
            (number, Next::Frame(frame)) => (number, frame),
            (_, Next::Waiting) if self.can_stall && self.clock.now() - began > CAMERA_AWAY => {
                self.note_camera_away();
                return Ok(Polled::Away(self.clock.now()));
            }
            (_, Next::Waiting) => return Ok(Polled::Waiting),
            (_, Next::End) => return Ok(Polled::Ended),
        };
        self.waiting_since = None;
        if std::mem::take(&mut self.is_camera_away) {
            log::info!("{:.2} s: the camera gives frames", self.clock.now().0);
        }
        let time = match frame.captured {
            Captured::Live(instant) => self.clock.at(instant),
            Captured::Recorded(time) => time,
        };
        let head = self.drive.as_ref().map(|drive| drive.motion_at(time)).unwrap_or_default();
        let odometry = self.odometer.as_ref().and_then(|odometer| odometer.at(time));
        let sight = Sight { picture: frame.picture, time, head, odometry };
        Ok(if is_over(time) { Polled::Ended } else { Polled::Sight(number, sight) })
    }

    fn aim(&mut self, aim: Aim, captured: Time) -> Response {
        Self::aim(self, aim, captured)
    }

    fn is_live(&self) -> bool {
        self.capture.is_live()
    }

    fn finish(self) -> Result<()> {
        Self::finish(self)
    }
}
