//! `trial`: numbered trials, judged by a tester or by ground truth.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_lab::dataset::Dataset;
use fovea_lab::trial::{Action, Environment, Event, Field, Phase, Plan, Series, Simulated, TesterInputs};
use fovea_net::Net;
use fovea_robot::robot::{Perception, Polled, Response, Robot, Stop};
use fovea_robot::store;
use fovea_robot::view::Command;
use fovea_track::gaze::{Rig, Sight};
use fovea_track::teach::Quarry;

use super::engine::Engine;
use super::outlets::{OutletFlags, Outlets};
use super::rig::RigFlags;
use super::values::within;
use super::{output, stop_on_signal};

/// Between looks for an action, while no frames go by.
const POLL: Duration = Duration::from_millis(10);

#[derive(Args)]
#[command(after_help = "With no --log, the log is a new file in the current folder. With --demo, ground truth judges.")]
pub struct Trial {
    /// What to find
    #[arg(long, value_name = "NAME", default_value = "animal")]
    target: String,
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
    outlets: OutletFlags,
    #[command(flatten)]
    engine: Engine,
}

/// A series under way.
struct Session<'a> {
    flags: &'a Trial,
    stop: Stop,
    series: Series,
    perception: Perception,
    outlets: Outlets,
}

impl Trial {
    pub fn run(mut self) -> Result<()> {
        self.outlets.log.get_or_insert_with(|| ".".into());
        let stop = stop_on_signal()?;
        let net = self.engine.start()?;
        let quarry = store::resolve(&net, &self.target)?;
        let dataset = self.simulate.as_deref().map(|path| Dataset::open(path, None)).transpose()?;
        let simulated = match &dataset {
            Some(dataset) => Simulated::over(dataset, quarry.target.clone()),
            None if self.rig.demo => Simulated::demo(&quarry.target)?,
            None => return self.in_the_field(net, quarry, stop),
        };
        let outlets = self.outlets.open(&net, &stop)?;
        self.session(net, quarry, simulated.rig(), "the simulator", stop, outlets)?.run(simulated, |_| Ok(()))
    }

    fn in_the_field(&self, net: Arc<Net>, quarry: Quarry, stop: Stop) -> Result<()> {
        let present =
            TesterInputs { keys: self.rig.source()?.as_deref() != Some("-"), view: self.outlets.view.is_some() };
        let inputs = if self.unattended { TesterInputs::default() } else { present };
        ensure!(
            self.unattended || inputs.keys || inputs.view,
            "frames take up standard input; add --view or --unattended"
        );
        let outlets = self.outlets.open(&net, &stop)?;
        let devices = self.rig.open(self.engine.board())?;
        let session = self.session(net, quarry, devices.rig, &devices.camera.name(), stop.clone(), outlets)?;
        session.run(Field::new(Robot::start(devices, stop, None)?, inputs)?, Field::finish)
    }

    fn session(
        &self,
        net: Arc<Net>,
        quarry: Quarry,
        rig: Rig,
        camera: &str,
        stop: Stop,
        mut outlets: Outlets,
    ) -> Result<Session<'_>> {
        let policy = self.engine.policy(&net);
        let perception = Perception::new(net, quarry, rig, policy)?;
        self.outlets.begin(&mut outlets, &perception, camera)?;
        let is_simulated = self.rig.demo || self.simulate.is_some();
        let is_attended = !is_simulated && !self.unattended;
        let series = Series::new(&rig, Plan { trials: self.trials, timeout: self.timeout, is_attended, is_simulated });
        outlets.show_series(series.progress());
        Ok(Session { flags: self, stop, series, perception, outlets })
    }
}

impl Session<'_> {
    fn run<E: Environment>(mut self, mut environment: E, park: impl FnOnce(E) -> Result<()>) -> Result<()> {
        let ran = self.run_trials(&mut environment);
        let closed = self.series.finish().and_then(|()| self.publish());
        let ended = ran.and(closed).and_then(|()| self.print_tally());
        self.outlets.close(ended, || park(environment))
    }

    fn print_tally(&self) -> Result<()> {
        ensure!(self.series.number() > 1, "no trial was run: start one with a key or on --view, or give --unattended");
        if self.flags.json { Ok(()) } else { output::line(self.series.tally()) }
    }

    /// It turns whether or not frames come, so that no verdict waits for the camera.
    fn run_trials(&mut self, environment: &mut dyn Environment) -> Result<()> {
        while !self.series.is_complete() && !self.stop.is_asked() {
            if self.stop.is_braked() {
                self.series.interrupt("the head was stopped")?;
                self.publish()?;
            }
            if let Some(command) = self.outlets.command() {
                self.obey(command)?;
            } else if (!self.stop.is_braked() || self.series.phase() == Phase::Judging)
                && let Some(action) = environment.action(&self.series)
            {
                self.act(action)?.unwrap_or_else(|refusal| log::warn!("{refusal}"));
            } else if self.series.is_waiting() && !environment.is_live() {
                self.outlets.status.note_pause();
                std::thread::sleep(POLL);
            } else {
                match environment.poll_sight()? {
                    Polled::Sight(frame, sight) => self.step(environment, frame, sight)?,
                    Polled::Waiting => {}
                    Polled::Away => self.camera_away()?,
                    Polled::Ended => break,
                }
            }
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Trial(action, reply) => reply.send(self.act(action)?),
            Command::Target(quarry) => {
                self.series.interrupt("the target was changed")?;
                self.perception.restart(*quarry)?;
                self.publish()?;
            }
        }
        Ok(())
    }

    /// The inner error is a refusal, which is for the tester. The series goes on.
    fn act(&mut self, action: Action) -> Result<Result<()>> {
        let applied = self.series.apply(action);
        self.publish().map(|()| applied)
    }

    fn step(&mut self, environment: &mut dyn Environment, frame: u64, sight: Sight<'static>) -> Result<()> {
        let series = &self.series;
        let moment = Arc::new(self.perception.step(frame, sight, |sight, decision| {
            let response = environment.aim(series.aim(sight, decision), sight.time);
            Response { follows: response.follows && series.phase() == Phase::Running, ..response }
        })?);
        self.outlets.show(&moment);
        self.series.step(&moment)?;
        self.publish()
    }

    fn camera_away(&mut self) -> Result<()> {
        self.outlets.camera_away();
        self.series.camera_away()?;
        self.publish()
    }

    /// Puts all that has happened in the log, and only then tells anyone of it.
    fn publish(&mut self) -> Result<()> {
        let mut closed = Vec::new();
        for event in self.series.events() {
            match event {
                Event::Began => self.perception.restart(self.perception.quarry())?,
                Event::Ended(trial) => self.outlets.logbook.iter_mut().for_each(|logbook| logbook.trial(&trial)),
                Event::Judged(verdict) => self.outlets.logbook.iter_mut().for_each(|logbook| logbook.verdict(&verdict)),
                Event::Closed(record) => closed.push(record),
            }
        }
        self.outlets.show_series(self.series.progress());
        closed
            .iter()
            .try_for_each(|record| if self.flags.json { output::json_line(record) } else { output::line(record) })
    }
}
