//! `trial`: numbered trials, judged by a tester or by ground truth.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_lab::dataset::Dataset;
use fovea_lab::trial::{Keyboard, Plan, Record, Series, SimulatedTester, Tester, Trials, Unattended};
use fovea_robot::robot::{Perception, Platform, Robot};
use fovea_robot::sim::{ClosedLoop, Setup, World};
use fovea_robot::store;
use fovea_track::gaze::Patrol;
use fovea_track::search::Policy;

use super::engine::{Engine, ThresholdFlag};
use super::rig::{RigFlags, SIMULATOR};
use super::sinks::{SinkFlags, Sinks, announce};
use super::values::within;
use super::{end_on_signal, output};

#[derive(Args)]
#[command(after_help = "With no --log, the log is a new file in the current folder. With --demo, ground truth judges.")]
pub struct Trial {
    /// What to find
    #[arg(long, value_name = "NAME", default_value = "animal")]
    target: String,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// How many trials to run
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// How long a trial may search. One with no target lasts this long
    #[arg(long, value_name = "SECONDS", default_value_t = 10.0, value_parser = within(0.1..=86_400.0))]
    timeout: f64,
    /// Start each trial at once, with a target, and leave its verdict for later
    #[arg(long, conflicts_with_all = ["demo", "simulate"])]
    unattended: bool,
    /// Run in the simulator, before these photos with boxes: VOC, COCO or YOLO
    #[arg(long, value_name = "DATASET", conflicts_with_all = ["demo", "camera", "HeadFlags", "fov", "calibration", "config"])]
    simulate: Option<PathBuf>,
    /// Print a line of JSON for each trial
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    sinks: SinkFlags,
    #[command(flatten)]
    engine: Engine,
}

impl Trial {
    pub fn run(mut self) -> Result<()> {
        self.sinks.log.get_or_insert_with(|| ".".into());
        let commander = end_on_signal()?;
        let net = self.engine.start()?;
        let resolved = store::resolve(&net, &self.target)?;
        let policy = Policy { patrol: Patrol::Always, ..self.threshold.over(self.engine.policy(&net)) };
        if self.is_simulated() {
            let dataset = self.simulate.as_deref().map(|path| Dataset::open(path, None)).transpose()?;
            let tester = match &dataset {
                Some(dataset) => SimulatedTester::over(dataset, resolved.target.clone()),
                None => SimulatedTester::demo(&resolved.target)?,
            };
            let (sinks, setup) = (self.sinks.open(&net, &commander)?, Setup::default());
            let start = || Ok(ClosedLoop::new(World::new(setup, Vec::new()), setup.rig));
            let perception = Perception::new(net, resolved, setup.rig, policy)?;
            return self.run_series(sinks, perception, [SIMULATOR; 2], Some(Box::new(tester)), start);
        }
        let tester = self.tester()?;
        let sinks = self.sinks.open(&net, &commander)?;
        let (devices, source) = self.rig.open(self.engine.board())?;
        let (perception, camera) = (
            Perception::new(net, resolved, devices.rig, policy)?.with_framing(self.rig.framing()?)?,
            devices.camera.name(),
        );
        self.run_series(sinks, perception, [&camera, &source], tester, || {
            Robot::start(devices, commander.stop().clone(), None)
        })
    }

    fn is_simulated(&self) -> bool {
        self.rig.demo || self.simulate.is_some()
    }

    fn tester(&self) -> Result<Option<Box<dyn Tester<Robot>>>> {
        let has_view = self.sinks.view.is_some();
        if self.unattended {
            Ok(Some(Box::new(Unattended)))
        } else if self.rig.source()?.as_deref() == Some("-") {
            ensure!(has_view, "frames take up standard input; add --view or --unattended");
            Ok(None)
        } else {
            Ok(Some(Box::new(Keyboard::start(has_view)?)))
        }
    }

    fn run_series<'a, P: Platform>(
        &self,
        sinks: Sinks,
        perception: Perception,
        [camera, source]: [&str; 2],
        tester: Option<Box<dyn Tester<P> + 'a>>,
        start: impl FnOnce() -> Result<P>,
    ) -> Result<()> {
        let (is_simulated, links) = (self.is_simulated(), sinks.links());
        let is_attended = !is_simulated && !self.unattended;
        let plan = Plan { trials: self.trials, timeout: self.timeout, is_attended, is_simulated };
        let print = |record: &Record| if self.json { output::json_line(record) } else { output::line(record) };
        let mut trials = Trials {
            series: Series::new(&perception.rig(), plan),
            tester: tester.map(|tester| tester as _),
            announce: &print,
        };
        let mut run = sinks.into_run(perception, camera, source)?;
        trials.publish(&mut run)?;
        announce(&links)?;
        run.perform(start()?, &mut trials)?;
        if self.json { Ok(()) } else { output::line(trials.series.tally()) }
    }
}
