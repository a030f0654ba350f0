//! Where each frame goes besides the head: the live view, a display, the log and MQTT.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_net::Net;
use fovea_robot::logbook::{Frames, Header, LogSettings, LogWriter};
use fovea_robot::mqtt::{Broker, Publisher};
use fovea_robot::robot::{Moment, Perception, Stop};
use fovea_robot::run::Progress;
use fovea_robot::view::{self, Command, LiveView, RunState, SharedStatus, ViewAddress};

const MQTT_PASSWORD: &str = "FOVEA_MQTT_PASSWORD";

/// In characters.
const MAX_NAME: usize = 100;
const MAX_NOTE: usize = 2000;

#[derive(Args, Clone)]
#[command(next_help_heading = "Watching and logging")]
pub struct OutletFlags {
    /// Serve a live page on this machine; 0.0.0.0 lets a phone in, with a token [default: 127.0.0.1:8420]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1")]
    pub view: Option<ViewAddress>,
    /// Show the camera and the overlay on a framebuffer, such as /dev/fb0
    #[cfg(target_os = "linux")]
    #[arg(long, value_name = "DEVICE")]
    display: Option<PathBuf>,
    /// Record the run in a new MCAP file, or in a new file in this folder
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// Small JPEG frames to log each second; none; or all, which keeps every frame exactly, for `replay`
    #[arg(long, value_name = "RATE", default_value = "2")]
    log_frames: Frames,
    /// Go on in a new file after so many megabytes
    #[arg(long, value_name = "MB", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    log_size: u32,
    /// Publish events and the bearing to [USER@]HOST[:PORT]; the password comes from FOVEA_MQTT_PASSWORD
    #[arg(long, value_name = "BROKER")]
    mqtt: Option<String>,
    /// What the view, reports and MQTT topics call this robot or run
    #[arg(long, value_parser = |text: &str| words(text, MAX_NAME))]
    name: Option<String>,
    /// Words to keep in the log, such as the place and the weather
    #[arg(long, value_name = "TEXT", value_parser = |text: &str| words(text, MAX_NOTE))]
    note: Option<String>,
}

fn words(text: &str, most: usize) -> Result<String> {
    ensure!((1..=most).contains(&text.trim().chars().count()), "it must have 1 to {most} characters");
    Ok(text.trim().to_owned())
}

/// Dropping it closes the log and says goodbye to the broker.
pub struct Outlets {
    pub logbook: Option<LogWriter>,
    publisher: Option<Publisher>,
    view: Option<LiveView>,
    pub status: SharedStatus,
    #[cfg(target_os = "linux")]
    _display: Option<view::Display>,
}

impl OutletFlags {
    /// Call it before the head is opened, and then [`Self::begin`].
    pub fn open(&self, net: &Arc<Net>, stop: &Stop) -> Result<Outlets> {
        let (status, name) = (SharedStatus::default(), self.name.as_deref().unwrap_or("robot"));
        self.log_settings().iter().try_for_each(LogSettings::check).map_err(NeedsPerson)?;
        let broker = self.mqtt.as_ref().map(|address| Broker::parse(address, std::env::var(MQTT_PASSWORD).ok()));
        let broker = broker.transpose().map_err(NeedsPerson)?;
        let serve = |address| LiveView::start(address, name, status.clone(), Arc::clone(net), stop.clone());
        let view = self.view.map(serve).transpose()?;
        Ok(Outlets {
            #[cfg(target_os = "linux")]
            _display: self.display.as_ref().map(|path| view::Display::start(path, status.clone())).transpose()?,
            publisher: broker.map(|broker| Publisher::start(broker, name)).transpose()?,
            logbook: None,
            view,
            status,
        })
    }

    /// Starts the log, and says where the view is. It comes last, so that no other fault leaves a log behind.
    pub fn begin(&self, outlets: &mut Outlets, perception: &Perception, camera: &str) -> Result<()> {
        outlets.logbook = self.log_settings().map(|it| self.start_log(it, perception, camera)).transpose()?;
        outlets.view.iter().try_for_each(|view| announce(view.links()))
    }

    fn log_settings(&self) -> Option<LogSettings> {
        let (frames, part_bytes) = (self.log_frames, u64::from(self.log_size) * 1_000_000);
        self.log.clone().map(|path| LogSettings { path, frames, part_bytes })
    }

    fn start_log(&self, settings: LogSettings, perception: &Perception, camera: &str) -> Result<LogWriter> {
        let [name, note] = [&self.name, &self.note].map(|words| words.as_deref().unwrap_or_default());
        let logbook = LogWriter::create(&settings, Header::new(perception, camera, name, note))?;
        log::info!("logging to {}", logbook.path().display());
        Ok(logbook)
    }
}

fn announce(links: &[String]) -> Result<()> {
    if let Some(link) = links.first().filter(|link| link.contains("?token=")) {
        let (white_on_black, plain) =
            if std::io::stderr().is_terminal() { ("\x1b[97;40m", "\x1b[0m") } else { ("", "") };
        view::qr_code(link)?.lines().for_each(|line| log::info!("{white_on_black}{line}{plain}"));
    }
    links.iter().for_each(|link| log::info!("the view is at {link}"));
    Ok(())
}

impl Outlets {
    /// With a live camera it never waits.
    pub fn show(&mut self, moment: &Arc<Moment>) {
        self.logbook.iter_mut().for_each(|logbook| logbook.step(moment));
        self.publisher.iter_mut().for_each(|publisher| publisher.step(moment));
        self.status.set_moment(moment);
        self.show_warnings();
    }

    pub fn show_series(&self, progress: Progress) {
        self.show_warnings();
        self.status.set_series(progress);
    }

    fn show_warnings(&self) {
        let log = self.logbook.as_ref().and_then(LogWriter::trouble);
        self.status.set_warnings(log.into_iter().map(str::to_owned).collect());
    }

    pub fn camera_away(&mut self) {
        self.publisher.iter_mut().for_each(Publisher::camera_away);
    }

    pub fn command(&self) -> Option<Command> {
        self.view.as_ref()?.command()
    }

    /// Parks the head, and tells the watchers how the run ended. After a failure, `park` is only dropped.
    pub fn close<T>(self, ran: Result<T>, park: impl FnOnce() -> Result<()>) -> Result<T> {
        self.status.set_run(RunState::Ending);
        let ended = ran.and_then(|value| park().map(|()| value));
        let failure = ended.as_ref().err().map(|error| RunState::Failed { error: format!("{error:#}") });
        self.status.set_run(failure.unwrap_or(RunState::Ended));
        ended
    }
}
