//! The main job: finds the target and keeps looking at it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_io::file::Inputs;
use fovea_robot::robot::{Perception, Robot, check_odometry};
use fovea_robot::store;

use super::engine::Engine;
use super::lines::Lines;
use super::output::{self};
use super::rig::RigFlags;
use super::sinks::{SinkFlags, announce};
use super::snapshot::Snapshot;
use super::{end_on_signal, values};

#[derive(Args)]
pub struct Track {
    /// What to find and follow: animal, person, dog, an ImageNet label, a WordNet name or a name from `teach`
    #[arg(long, value_name = "NAME", required = true)]
    target: Option<String>,
    /// Stop after this long [default: at Ctrl-C, or when the frames end]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    duration: Option<f64>,
    /// Print a line of JSON for each frame
    #[arg(long)]
    json: bool,
    /// At the end, save a picture of the run's key frames
    #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
    snapshot: Option<PathBuf>,
    /// A named pipe on which the robot writes its base's orientation: a line of YAW [PITCH [ROLL]] in degrees
    #[arg(long, value_name = "PIPE")]
    odometry: Option<PathBuf>,
    /// Exit with status 78, not 1, after a fault that needs a person, so that a service manager does not try again
    #[arg(long)]
    pub service: bool,
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    sinks: SinkFlags,
    #[command(flatten)]
    engine: Engine,
}

impl Track {
    pub fn run(self) -> Result<()> {
        self.check_snapshot().map_err(NeedsPerson)?;
        self.odometry.as_deref().map(check_odometry).transpose()?;
        let commander = end_on_signal()?;
        let net = self.engine.start()?;
        let resolved =
            store::resolve(&net, self.target.as_deref().context("--target is missing")?).map_err(NeedsPerson)?;
        let sinks = self.sinks.open(&net, &commander)?;
        let devices = self.rig.open(self.engine.board())?;
        let (camera, policy) = (devices.camera.name(), self.engine.policy(&net));
        log::info!("looking for {} through {camera}, on the {}", resolved.target.name, net.describe());
        let links = sinks.links();
        let mut run = sinks.into_run(Perception::new(net, resolved, devices.rig, policy)?, &camera)?;
        run.add_sink(Lines::new(self.json));
        self.snapshot.iter().for_each(|path| run.add_sink(Snapshot::new(path)));
        announce(&links)?;
        let mut robot = Robot::start(devices, commander.stop().clone(), self.duration)?;
        if let Some(pipe) = &self.odometry {
            robot.follow_odometry(pipe)?;
        }
        run.track(robot)
    }

    fn check_snapshot(&self) -> Result<()> {
        let Some(path) = &self.snapshot else { return Ok(()) };
        let others = [&self.engine.model, &self.sinks.log].into_iter().flatten();
        Inputs::from_iter(self.rig.inputs()?.into_iter().chain(others.cloned())).check_output(path)
    }
}
