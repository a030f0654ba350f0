//! The main job: finds the target and keeps looking at it.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::Bounds;
use fovea_io::file::Inputs;
use fovea_io::video;
use fovea_robot::export::{AnnotatedVideo, MotFile};
use fovea_robot::robot::{Perception, Robot, check_odometry};
use fovea_robot::store;
use fovea_track::gaze::{Choice, Patrol};
use fovea_track::search::Policy;
use fovea_track::target::Target;

use super::engine::{Engine, ThresholdFlag};
use super::framing::FramingFlags;
use super::lines::Lines;
use super::output;
use super::rig::RigFlags;
use super::sinks::{SinkFlags, announce};
use super::snapshot::Snapshot;
use super::{end_on_signal, values};

#[derive(Args)]
pub struct Track {
    /// What to find and follow: animal, person, dog, an ImageNet label, a WordNet name or a name from `teach`
    #[arg(long, value_name = "NAME", required_unless_present_any = ["follow", "view"])]
    target: Option<String>,
    /// Follow whatever is in this box of the first frame, in pixels from the top left. It needs no --target
    #[arg(long, value_name = "L,T,R,B", value_parser = values::bounds, allow_hyphen_values = true)]
    follow: Option<Bounds>,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// How often a head with nothing to follow sweeps its reach: the seconds of rest between sweeps, always or never
    #[arg(long, value_name = "SECONDS|always|never", default_value_t)]
    patrol: Patrol,
    /// Stop after this long [default: at Ctrl-C, or when the frames end]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    duration: Option<f64>,
    /// Print a line of JSON for each frame
    #[arg(long)]
    json: bool,
    /// At the end, save a picture of the run's key frames
    #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
    snapshot: Option<PathBuf>,
    /// Write the frames as a video, with the tracks' boxes drawn
    #[arg(long, value_name = "FILE.mp4", value_parser = output::video_path)]
    annotate: Option<PathBuf>,
    /// Write the tracks in MOTChallenge's format
    #[arg(long, value_name = "FILE.txt")]
    tracks: Option<PathBuf>,
    /// A named pipe on which the robot writes its base's orientation: a line of YAW [PITCH [ROLL]] in degrees
    #[arg(long, value_name = "PIPE")]
    odometry: Option<PathBuf>,
    /// Exit with status 78, not 1, after a fault that needs a person, so that a service manager does not try again
    #[arg(long)]
    pub service: bool,
    #[command(flatten)]
    framing: FramingFlags,
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    sinks: SinkFlags,
    #[command(flatten)]
    engine: Engine,
}

impl Track {
    pub fn run(self) -> Result<()> {
        self.check_outputs().map_err(NeedsPerson)?;
        let framing = self.framing.over(self.rig.framing()?);
        self.odometry.as_deref().map(check_odometry).transpose()?;
        let commander = end_on_signal()?;
        let net = self.engine.start()?;
        let resolved =
            self.target.as_deref().map(|name| store::resolve(&net, name)).transpose().map_err(NeedsPerson)?;
        let sinks = self.sinks.open(&net, &commander)?;
        let (devices, source) = self.rig.open(self.engine.board())?;
        let (camera, policy) =
            (devices.camera.name(), Policy { patrol: self.patrol, ..self.threshold.over(self.engine.policy(&net)) });
        let sought = resolved.as_ref().map_or("your choice", |resolved| &resolved.target.name);
        log::info!("looking for {sought} through {camera}, on the {}", net.describe());
        let (links, resolved) = (sinks.links(), resolved.unwrap_or_else(|| Target::none().into()));
        let mut perception = Perception::new(net, resolved, devices.rig, policy)?.with_framing(framing)?;
        self.follow.into_iter().for_each(|bounds| perception.choose(Choice::Box(bounds)));
        let tracks = self.tracks.as_deref().map(MotFile::create).transpose()?;
        let video = self.annotate.as_deref().map(AnnotatedVideo::start).transpose()?;
        let mut run = sinks.into_run(perception, &camera, &source)?;
        run.add_sink(Lines::new(self.json));
        tracks.into_iter().for_each(|tracks| run.add_sink(tracks));
        video.into_iter().for_each(|video| run.add_sink(video));
        self.snapshot.iter().for_each(|path| run.add_sink(Snapshot::new(path)));
        announce(&links)?;
        let mut robot = Robot::start(devices, commander.stop().clone(), self.duration)?;
        if let Some(pipe) = &self.odometry {
            robot.follow_odometry(pipe)?;
        }
        run.track(robot)
    }

    /// None may replace an input, or another of them.
    fn check_outputs(&self) -> Result<()> {
        let outputs: Vec<_> = [&self.snapshot, &self.annotate, &self.tracks].into_iter().flatten().collect();
        for (index, output) in outputs.iter().enumerate() {
            let others = self.engine.inputs().chain(&self.sinks.log).chain(outputs[..index].iter().copied());
            Inputs::from_iter(self.rig.inputs()?.into_iter().chain(others.cloned())).check_output(output)?;
        }
        self.annotate.iter().try_for_each(|_| video::check_installed())
    }
}
