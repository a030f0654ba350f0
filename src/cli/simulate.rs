//! `simulate`: closed-loop trials against ground truth.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::Args;
use fovea_core::geometry::Time;
use fovea_lab::dataset::{Clip, Dataset, Sample};
use fovea_lab::eval::tracking::{Cue, Tracking};
use fovea_lab::eval::{Coverage, Survey};
use fovea_lab::simulate::{PHOTO_WIDTH, Scene, Score, Trial, before_clip};
use fovea_lab::statistics::{Mean, Table};
use fovea_net::Net;
use fovea_robot::sim::{Base, Setup};
use fovea_robot::store;
use fovea_track::gaze::{Framing, Lens};
use fovea_track::target::Target;
use serde::Serialize;

use super::engine::{Engine, TuneFlags};
use super::framing::FramingFlags;
use super::output;
use super::values::{self, within};

/// Pointing is scored from this time on, and the base starts to move a second before.
const SETTLED: Time = Time(2.0);

#[derive(Args)]
pub struct Simulate {
    /// Photos with boxes, in VOC, COCO or YOLO layout, of which those without the target count false locks; or clips,
    /// as for `eval tracking`
    #[arg(required = true, value_name = "DATASET|CLIP")]
    scenes: Vec<PathBuf>,
    #[arg(long, value_name = "NAME", required_unless_present = "follow")]
    target: Option<String>,
    /// Follow each clip's first box
    #[arg(long, conflicts_with_all = ["target", "set", "limit", "duration"])]
    follow: bool,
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
    framing: FramingFlags,
    #[command(flatten)]
    rig: SimulatedRig,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Args)]
#[command(next_help_heading = "Simulated rig")]
struct SimulatedRig {
    /// How wide each photo or clip hangs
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
        let target = self.target.as_deref().map(|name| store::resolve(&net, name)).transpose()?.map(|it| it.target);
        match (&self.scenes[..], target) {
            ([photos], Some(target)) if !Clip::is_at(photos) => self.photos(photos, &net, target),
            ([photos], None) if photos.is_dir() && !Clip::is_at(photos) => {
                bail!("--follow needs clips, and {} is none", photos.display())
            }
            (_, target) => self.clips(&net, target.map_or(Cue::Follow, Cue::Target)),
        }
    }

    fn clips(&self, net: &Arc<Net>, cue: Cue) -> Result<()> {
        let clips = self.scenes.iter().map(|path| Clip::open(path)).collect::<Result<Vec<_>>>()?;
        let tracking = Tracking { net, policy: self.tune.over(self.engine.policy(net))?, cue };
        let (mut table, mut means) = (Table::default(), [Mean::default(); 2]);
        table.row("clip", ["axis on the target", "a head that never moves"]);
        for (name, clip) in self.scenes.iter().map(|path| path.display().to_string()).zip(&clips) {
            let outcome =
                before_clip(&tracking, clip, self.rig.setup(), self.framing.over(Framing::default()), self.rig.width);
            let outcome = outcome.with_context(|| format!("cannot simulate {name}"))?;
            let rates = [outcome.axis_on_target, outcome.always_the_centre];
            means.iter_mut().zip(rates).for_each(|(mean, rate)| mean.record(rate.value().unwrap_or(0.0)));
            table.row(&name, rates);
            if self.json {
                output::json_line(&serde_json::json!({ "clip": name, "outcome": outcome }))?;
            }
        }
        table.row("mean of the clips", means.map(|mean| format!("{:.3}", mean.mean)));
        if self.json { Ok(()) } else { output::line(table.to_string().trim_end()) }
    }

    fn photos(&self, path: &Path, net: &Arc<Net>, target: Target) -> Result<()> {
        let dataset = Dataset::open(path, self.set.as_deref())?;
        let (setup, policy) = (self.rig.setup(), self.tune.over(self.engine.policy(net))?);
        let trial = Trial {
            setup,
            policy,
            framing: self.framing.over(Framing::default()),
            seconds: self.duration,
            settled: SETTLED,
        };
        let run = |sample: &Sample, photo| {
            let scene = Scene::of(sample, &photo, &target, self.rig.width)?;
            let outcome = trial.run(net, &target, &scene)?;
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
