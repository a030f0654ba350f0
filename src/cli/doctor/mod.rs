//! Checks the robot, part by part, and says how to fix each fault. It moves nothing.

mod computing;
mod devices;
#[cfg(target_os = "linux")]
mod permissions;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_io::camera::CameraSettings;
use fovea_robot::settings::Settings;
use serde::Serialize;

use super::engine::Engine;
use super::head::HeadFlags;
use super::output;

#[derive(Args)]
pub struct Doctor {
    /// Print a line of JSON for each check
    #[arg(long)]
    json: bool,
    /// The camera to check [default: the stored camera, or else the first]
    #[arg(long, value_name = "CAMERA")]
    camera: Option<String>,
    /// The settings file [default: the one that a run uses]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    head: HeadFlags,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    /// The robot runs, but worse than it could.
    Warning,
    /// The robot does not run.
    Fault,
}

/// What one check found. Unless all is well, the message ends with the fix.
#[derive(Debug)]
struct Finding {
    verdict: Verdict,
    message: String,
}

impl Finding {
    fn ok(message: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ok, message: message.into() }
    }

    fn warning(message: impl Into<String>) -> Self {
        Self { verdict: Verdict::Warning, message: message.into() }
    }
}

/// Prints each finding as it is made.
struct Report {
    json: bool,
    faulty: Vec<&'static str>,
}

impl Report {
    /// An error is a fault. Errors here already say how to fix them.
    fn add(&mut self, check: &'static str, outcome: Result<Finding>) -> Result<()> {
        let Finding { verdict, message } =
            outcome.unwrap_or_else(|error| Finding { verdict: Verdict::Fault, message: format!("{error:#}") });
        let word = match verdict {
            Verdict::Ok => "ok",
            Verdict::Warning => "warning",
            Verdict::Fault => {
                self.faulty.push(check);
                "FAULT"
            }
        };
        if self.json {
            return output::json_line(&serde_json::json!({ "check": check, "verdict": verdict, "message": message }));
        }
        output::line(format!("{word:<8}{check:<12}{message}"))
    }
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        let mut report = Report { json: self.json, faulty: Vec::new() };
        let board = self.engine.board();
        report
            .add("board", Ok(Finding::ok(board.map_or("it has no profile, and needs none", |board| &board.title))))?;
        #[cfg(target_os = "linux")]
        report.add("permissions", Ok(permissions::check(board)))?;
        match Settings::load(self.config.as_deref()) {
            Ok(settings) => self.check_devices(&settings, &mut report)?,
            Err(error) => report.add("settings", Err(error))?,
        }
        // This comes first, as it sizes the thread pool, which any net starts.
        report.add("speed", computing::check_speed(&self.engine))?;
        report.add("gpu", computing::check_gpu(board))?;
        ensure!(report.faulty.is_empty(), "fix the faults above ({}), then run this again", report.faulty.join(", "));
        Ok(())
    }

    fn check_devices(&self, stored: &Settings, report: &mut Report) -> Result<()> {
        let settings = match &self.camera {
            Some(source) => CameraSettings { source: Some(source.clone()), ..CameraSettings::default() },
            None => stored.camera.clone(),
        };
        let camera = fovea_io::camera::open(&settings);
        let name = camera.as_ref().ok().map(|camera| settings.source.clone().unwrap_or_else(|| camera.name()));
        report.add("camera", camera.and_then(devices::check_camera))?;
        let check_head = |head| devices::check_head(head, name.as_deref(), stored, self.engine.board());
        report.add("head", self.head.over(&stored.head).and_then(check_head))
    }
}
