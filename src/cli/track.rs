//! The main job: finds the target and keeps looking at it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::{Pose, Time};
use fovea_io::file::Inputs;
use fovea_robot::robot::{Moment, Perception, Robot, Warning, check_odometry};
use fovea_robot::store;
use fovea_robot::view::Command;
use fovea_track::gaze::State;
use serde::Serialize;

use super::engine::Engine;
use super::outlets::{OutletFlags, Outlets};
use super::output::{self, rounded};
use super::rig::RigFlags;
use super::snapshot::Snapshot;
use super::{stop_on_signal, values};

/// A run this long, in seconds, has failed if it saw nothing.
const SILENCE: f64 = 1.0;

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
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    outlets: OutletFlags,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Clone, Copy, Serialize)]
struct Line {
    frame: u64,
    t: f64,
    state: State,
    x: f64,
    y: f64,
    probability: f64,
    /// The head's, when the frame was captured.
    pan: f64,
    tilt: f64,
    /// The pose that would centre (x, y).
    bearing: Pose,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

impl Line {
    const BEFORE_ANY_FRAME: Self = Self {
        frame: 0,
        t: 0.0,
        state: State::Searching,
        x: 0.0,
        y: 0.0,
        probability: 0.0,
        pan: 0.0,
        tilt: 0.0,
        bearing: Pose::HOME,
        warning: None,
    };

    fn new(moment @ Moment { frame, sight, decision, .. }: &Moment) -> Self {
        Self {
            frame: *frame,
            t: rounded(sight.time.0, 4),
            state: decision.state,
            x: rounded(decision.at.x, 1),
            y: rounded(decision.at.y, 1),
            probability: rounded(decision.probability, 4),
            pan: rounded(sight.head.pose.pan, 2),
            tilt: rounded(sight.head.pose.tilt, 2),
            bearing: Pose::new(rounded(decision.bearing.pan, 2), rounded(decision.bearing.tilt, 2)),
            warning: moment.warning().map(Warning::name),
        }
    }

    /// What follows this line when no frame does. It keeps every key, so that no reader trips over it.
    fn without_frames(self, now: Time) -> Self {
        let warning = Some(Warning::NoFrames.name());
        Self { t: rounded(now.0, 4), state: State::Searching, probability: 0.0, warning, ..self }
    }

    /// For the frame in which the state changed.
    fn news(&self, target: &str) -> String {
        let Self { t, x, y, bearing: Pose { pan, tilt }, .. } = self;
        match self.state {
            State::Tracking => format!("{t:.2} s: found {target} at ({x:.0}, {y:.0}): pan {pan:.1}, tilt {tilt:.1}"),
            State::Searching => format!("{t:.2} s: lost {target}"),
        }
    }
}

impl Track {
    pub fn run(self) -> Result<()> {
        self.check_snapshot().map_err(NeedsPerson)?;
        self.odometry.as_deref().map(check_odometry).transpose()?;
        let stop = stop_on_signal()?;
        let net = self.engine.start()?;
        let quarry =
            store::resolve(&net, self.target.as_deref().context("--target is missing")?).map_err(NeedsPerson)?;
        let mut outlets = self.outlets.open(&net, &stop)?;
        let devices = self.rig.open(self.engine.board())?;
        let (camera, policy) = (devices.camera.name(), self.engine.policy(&net));
        log::info!("looking for {} through {camera}, on the {}", quarry.target.name, net.describe());
        let mut perception = Perception::new(net, quarry, devices.rig, policy)?;
        self.outlets.begin(&mut outlets, &perception, &camera)?;
        let mut robot = Robot::start(devices, stop, self.duration)?;
        if let Some(pipe) = &self.odometry {
            robot.follow_odometry(pipe)?;
        }
        let tracked = self.track(&mut robot, &mut perception, &mut outlets);
        let snapshot = outlets.close(tracked, || robot.finish())?;
        if let Some(path) = &self.snapshot {
            output::save_picture(&snapshot.draw().context("no frame came, so there is no snapshot")?, path)?;
            log::info!("saved {}", path.display());
        }
        Ok(())
    }

    fn check_snapshot(&self) -> Result<()> {
        let Some(path) = &self.snapshot else { return Ok(()) };
        let others = [&self.engine.model, &self.outlets.log].into_iter().flatten();
        Inputs::from_iter(self.rig.inputs()?.into_iter().chain(others.cloned())).check_output(path)
    }

    fn track(&self, robot: &mut Robot, perception: &mut Perception, outlets: &mut Outlets) -> Result<Snapshot> {
        let (mut snapshot, mut frames, mut tracked) = (Snapshot::default(), 0u64, 0u64);
        let (mut last, clock) = (Line::BEFORE_ANY_FRAME, robot.clock());
        loop {
            let mut told = None;
            let next = robot.next_sight_or(|| {
                outlets.camera_away();
                told.get_or_insert_with(|| {
                    self.print(last.without_frames(clock.now()), &mut last, &perception.target().name)
                });
            })?;
            told.transpose()?;
            let Some((frame, sight)) = next else { break };
            if let Some(Command::Target(quarry)) = outlets.command() {
                log::info!("looking for {}", quarry.target.name);
                perception.restart(*quarry)?;
                last.state = State::Searching;
            }
            let moment =
                Arc::new(perception.step(frame, sight, |sight, decision| robot.aim(decision.aim, sight.time))?);
            outlets.show(&moment);
            self.print(Line::new(&moment), &mut last, &moment.target)?;
            frames += 1;
            tracked += u64::from(moment.is_tracking());
            if self.snapshot.is_some() {
                snapshot.offer(moment);
            }
        }
        let seconds = robot.clock().now().0;
        ensure!(frames > 0 || robot.is_stopped() || seconds < SILENCE, "the camera gave no frame in {seconds:.0} s");
        log::info!(
            "{frames} frames in {seconds:.1} s ({:.1} a second), {tracked} of them tracking",
            frames as f64 / seconds
        );
        Ok(snapshot)
    }

    fn print(&self, line: Line, last: &mut Line, target: &str) -> Result<()> {
        let is_news = std::mem::replace(last, line).state != line.state;
        match (self.json, is_news) {
            (true, _) => output::json_line(&line),
            (false, true) => output::line(line.news(target)),
            (false, false) => Ok(()),
        }
    }
}
