//! `simulate`: closed-loop trials against ground truth.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_core::geometry::Time;
use fovea_lab::dataset::{Dataset, Sample};
use fovea_lab::eval::{Coverage, Survey};
use fovea_lab::simulate::{PHOTO_WIDTH, Scene, Score, Trial};
use fovea_robot::sim::{Base, Setup};
use fovea_robot::store;
use fovea_track::gaze::Lens;
use serde::Serialize;

use super::engine::{Engine, TuneFlags};
use super::output;
use super::values::{self, within};

/// Pointing is scored from this time on, and the base starts to move a second before.
const SETTLED: Time = Time(2.0);

#[derive(Args)]
pub struct Simulate {
    /// Photos with boxes, in VOC, COCO or YOLO layout. Those without the target count false locks
    dataset: PathBuf,
    #[arg(long, value_name = "NAME")]
    target: String,
    /// A part of the data set, such as a list in VOC's ImageSets/Main
    #[arg(long, value_name = "NAME")]
    set: Option<String>,
    /// Only the first so many photos
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// The length of each trial. Pointing is scored from 2 s on
    #[arg(long, value_name = "SECONDS", default_value_t = 3.0, value_parser = within(2.1..=3600.0))]
    duration: f64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tune: TuneFlags,
    #[command(flatten)]
    rig: SimulatedRig,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Args)]
#[command(next_help_heading = "Simulated rig")]
struct SimulatedRig {
    /// How wide each photo hangs
    #[arg(long, value_name = "DEGREES", default_value_t = PHOTO_WIDTH, value_parser = values::fov)]
    width: f64,
    /// The camera's horizontal field of view
    #[arg(long, value_name = "DEGREES", default_value_t = Lens::USUAL_FOV, value_parser = values::fov)]
    fov: f64,
    /// The head's top speed, in degrees a second
    #[arg(long, default_value_t = Setup::default().rig.dynamics.speed, value_parser = within(1.0..=2000.0))]
    speed: f64,
    /// From a command to the first frame that shows it
    #[arg(long, value_name = "SECONDS", default_value_t = Setup::default().rig.dynamics.delay)]
    #[arg(value_parser = within(0.0..=2.0))]
    delay: f64,
    /// The base turns to the right at so many degrees a second, from 1 s on
    #[arg(long, value_name = "RATE", default_value_t = 0.0, value_parser = within(-360.0..=360.0))]
    #[arg(allow_negative_numbers = true)]
    yaw: f64,
    /// The base shakes by so much, from 1 s on
    #[arg(long, value_name = "DEGREES", default_value_t = 0.0, value_parser = within(0.0..=10.0))]
    vibration: f64,
    /// For the camera's noise
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl SimulatedRig {
    fn setup(&self) -> Setup {
        let base = Base { yaw_rate: self.yaw, vibration: self.vibration, from: SETTLED + -1.0 };
        let mut setup = Setup { base, seed: self.seed, ..Setup::default() };
        setup.rig.lens = Lens::pinhole(setup.rig.lens.size, self.fov);
        (setup.rig.dynamics.speed, setup.rig.dynamics.delay) = (self.speed, self.delay);
        setup
    }
}

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    score: Score,
    #[serde(flatten)]
    coverage: Coverage,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let net = self.engine.start()?;
        let target = store::resolve(&net, &self.target)?.target;
        let dataset = Dataset::open(&self.dataset, self.set.as_deref())?;
        let (setup, policy) = (self.rig.setup(), self.tune.over(self.engine.policy(&net))?);
        let trial = Trial { setup, policy, seconds: self.duration, settled: SETTLED };
        let run = |sample: &Sample, photo| {
            let scene = Scene::of(sample, &photo, &target, self.rig.width)?;
            let outcome = trial.run(&net, &target, &scene)?;
            log::debug!("{}: {outcome:?}", sample.photo.display());
            Ok((outcome, !scene.boxes.is_empty()))
        };
        let mut score = Score::default();
        let coverage = Survey { dataset: &dataset, limit: self.limit }.run(run, |(outcome, has_target)| {
            score.add(&outcome, has_target);
            Ok(())
        })?;
        if self.json {
            return output::json_line(&Summary { score, coverage });
        }
        output::line(format_args!("{score}{} photos measured, {} faulty", coverage.measured, coverage.faulty))
    }
}
