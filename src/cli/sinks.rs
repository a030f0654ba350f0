//! The flags that choose a run's sinks: the live view, a display, the log and MQTT.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_net::Net;
use fovea_robot::logbook::{Frames, Header, LogSettings, LogWriter};
use fovea_robot::mqtt::{Broker, Publisher};
use fovea_robot::robot::Perception;
use fovea_robot::run::{Commander, Run};
use fovea_robot::store;
use fovea_robot::view::{self, LiveView, ViewAddress};

const MQTT_PASSWORD: &str = "FOVEA_MQTT_PASSWORD";

/// In characters.
const MAX_NAME: usize = 100;
const MAX_NOTE: usize = 2000;

#[derive(Args, Clone)]
#[command(next_help_heading = "Watching and logging")]
pub struct SinkFlags {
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

/// The sinks that can be opened before the devices are.
pub struct Sinks<'a> {
    flags: &'a SinkFlags,
    commander: Commander,
    publisher: Option<Publisher>,
    view: Option<LiveView>,
    #[cfg(target_os = "linux")]
    display: Option<view::Display>,
}

impl SinkFlags {
    /// Call it before the head is opened.
    pub fn open(&self, net: &Arc<Net>, commander: &Commander) -> Result<Sinks<'_>> {
        let name = self.name.as_deref().unwrap_or("robot");
        self.log_settings().iter().try_for_each(LogSettings::check).map_err(NeedsPerson)?;
        let broker = self.mqtt.as_ref().map(|address| Broker::parse(address, std::env::var(MQTT_PASSWORD).ok()));
        let broker = broker.transpose().map_err(NeedsPerson)?;
        Ok(Sinks {
            view: self.view.map(|at| LiveView::start(at, name, Arc::clone(net), commander.clone())).transpose()?,
            #[cfg(target_os = "linux")]
            display: self.display.as_deref().map(view::Display::start).transpose()?,
            publisher: broker.map(|broker| Publisher::start(broker, name)).transpose()?,
            flags: self,
            commander: commander.clone(),
        })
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

impl Sinks<'_> {
    /// Gives the run the zones of the camera's `source`, and starts the log. That comes last, so that no other fault leaves a log behind.
    pub fn into_run<'a>(self, mut perception: Perception, camera: &str, source: &str) -> Result<Run<'a>> {
        perception.ignore(&store::ignored().map_err(NeedsPerson)?.for_camera(Some(source)));
        self.view.iter().for_each(|view| view.set_camera(source));
        let log = self.flags.log_settings().map(|it| self.flags.start_log(it, &perception, camera)).transpose()?;
        let mut run = Run::new(perception, self.commander);
        log.into_iter().for_each(|log| run.add_sink(log));
        self.publisher.into_iter().for_each(|publisher| run.add_sink(publisher));
        #[cfg(target_os = "linux")]
        self.display.into_iter().for_each(|display| run.add_sink(display));
        self.view.into_iter().for_each(|view| run.add_sink(view));
        Ok(run)
    }

    /// Where the view is.
    pub fn links(&self) -> Vec<String> {
        self.view.iter().flat_map(LiveView::links).cloned().collect()
    }
}

pub fn announce(links: &[String]) -> Result<()> {
    if let Some(link) = links.first().filter(|link| link.contains("?token=")) {
        let (white_on_black, plain) =
            if std::io::stderr().is_terminal() { ("\x1b[97;40m", "\x1b[0m") } else { ("", "") };
        view::qr_code(link)?.lines().for_each(|line| log::info!("{white_on_black}{line}{plain}"));
    }
    links.iter().for_each(|link| log::info!("the view is at {link}"));
    Ok(())
}
