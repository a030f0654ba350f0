//! The main job: finds the target and keeps looking at it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fovea_edge::gaze::{Decision, Sight, State, Tracker};
use fovea_edge::geometry::Pose;
use fovea_edge::net::Target;
use fovea_edge::robot::Robot;
use serde::Serialize;

use super::engine::Engine;
use super::output::{self, rounded};
use super::rig::RigFlags;
use super::snapshot::Snapshot;
use super::{stop_on_signal, values};

#[derive(Args)]
pub struct Track {
    /// What to find and follow: animal, person, dog, an ImageNet label or a WordNet name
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
    engine: Engine,
}

#[derive(Serialize)]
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
}

impl Line {
    fn new(frame: u64, sight: &Sight, decision: &Decision) -> Self {
        Self {
            frame,
            t: rounded(sight.time.0, 4),
            state: decision.state,
            x: rounded(decision.at.x, 1),
            y: rounded(decision.at.y, 1),
            probability: rounded(decision.probability, 4),
            pan: rounded(sight.head.pose.pan, 2),
            tilt: rounded(sight.head.pose.tilt, 2),
            bearing: Pose::new(rounded(decision.bearing.pan, 2), rounded(decision.bearing.tilt, 2)),
        }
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
        let stop = stop_on_signal()?;
        let net = self.engine.start()?;
        let target = Target::resolve(self.target.as_deref().context("--target is missing")?, net.metadata())?;
        let devices = self.rig.open()?;
        let mut tracker = Tracker::new(net.clone(), target, devices.rig, &self.engine.policy(&net))?;
        log::info!(
            "looking for {} through {}, on the {}",
            tracker.target().name,
            devices.camera.name(),
            net.describe()
        );
        let mut robot = Robot::start(devices, stop, self.duration)?;
        if let Some(pipe) = &self.odometry {
            robot.follow_odometry(pipe)?;
        }
        let mut snapshot = Snapshot::default();
        self.track(&mut robot, &mut tracker, &mut snapshot)?;
        robot.finish()?;
        if let Some(path) = &self.snapshot {
            let picture = snapshot.draw(&tracker.target().name).context("no frame came, so there is no snapshot")?;
            output::save_picture(&picture, path)?;
            log::info!("saved {}", path.display());
        }
        Ok(())
    }

    fn track(&self, robot: &mut Robot, tracker: &mut Tracker, snapshot: &mut Snapshot) -> Result<()> {
        let (mut state, mut frames, mut tracked) = (State::Searching, 0u64, 0u64);
        while let Some((frame, sight)) = robot.next_sight()? {
            let decision = tracker.step(&sight)?;
            robot.aim(decision.aim);
            let line = Line::new(frame, &sight, &decision);
            if self.json {
                output::json_line(&line)?;
            } else if decision.state != state {
                output::line(line.news(&tracker.target().name))?;
            }
            state = decision.state;
            frames += 1;
            tracked += u64::from(state == State::Tracking);
            if self.snapshot.is_some() {
                snapshot.offer(sight, decision);
            }
        }
        let seconds = robot.clock().now().0;
        log::info!(
            "{frames} frames in {seconds:.1} s ({:.1} a second), {tracked} of them tracking",
            frames as f64 / seconds
        );
        Ok(())
    }
}
