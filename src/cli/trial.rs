//! `trial`: numbered trials, judged by a tester or by ground truth.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_edge::dataset::Dataset;
use fovea_edge::gaze::Rig;
use fovea_edge::net::Net;
use fovea_edge::robot::{Perception, Response, Robot, Stop};
use fovea_edge::teach::{self, Quarry};
use fovea_edge::trial::{Call, Event, Field, Phase, Series, Simulated, Tester, Venue};
use fovea_edge::view::{Order, Prompt};

use super::engine::Engine;
use super::outlets::{OutletFlags, Outlets};
use super::rig::RigFlags;
use super::values::within;
use super::{output, stop_on_signal};

/// Between looks for a call, while no frames go by.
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
        let quarry = teach::resolve(&net, &self.target)?;
        let dataset = self.simulate.as_deref().map(|path| Dataset::open(path, None)).transpose()?;
        let mut simulated = match &dataset {
            Some(dataset) => Simulated::over(dataset, quarry.target.clone()),
            None if self.rig.demo => Simulated::demo(&quarry.target)?,
            None => return self.in_the_field(net, quarry, stop),
        };
        let outlets = self.outlets.open(&net, &stop)?;
        self.session(net, quarry, simulated.rig(), "the simulator", stop, outlets)?.run(&mut simulated)
    }

    fn in_the_field(&self, net: Arc<Net>, quarry: Quarry, stop: Stop) -> Result<()> {
        let present = Tester { keys: self.rig.source()?.as_deref() != Some("-"), view: self.outlets.view.is_some() };
        let tester = if self.unattended { Tester::default() } else { present };
        ensure!(
            self.unattended || tester.keys || tester.view,
            "frames take up standard input; add --view or --unattended"
        );
        let outlets = self.outlets.open(&net, &stop)?;
        let devices = self.rig.open(self.engine.board())?;
        let mut session = self.session(net, quarry, devices.rig, &devices.camera.name(), stop.clone(), outlets)?;
        let mut field = Field::new(Robot::start(devices, stop, None)?, tester)?;
        session.run(&mut field)?;
        field.finish()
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
        Ok(Session { flags: self, stop, series: Series::new(&rig, self.timeout), perception, outlets })
    }
}

impl Session<'_> {
    fn run(&mut self, venue: &mut dyn Venue) -> Result<()> {
        let ended = self.run_trials(venue);
        self.series.finish()?;
        self.pass_on_events()?;
        ended?;
        ensure!(self.series.number() > 1, "no trial was run: start one with a key or on --view, or give --unattended");
        if self.flags.json { Ok(()) } else { output::line(self.series.tally()) }
    }

    fn run_trials(&mut self, venue: &mut dyn Venue) -> Result<()> {
        while self.series.number() <= self.flags.trials && !self.stop.is_asked() {
            let pressed = self.take_order()?;
            if self.stop.is_braked() {
                self.series.interrupt("the head was stopped")?;
            }
            let may_call = !self.stop.is_braked() || self.series.phase() == Phase::Judging;
            match may_call.then(|| venue.call(&self.series, pressed)).flatten() {
                Some(Call::Quit) => break,
                Some(call) => self.series.answer(call),
                None => {}
            }
            self.pass_on_events()?;
            if self.series.is_waiting() && !venue.is_live() {
                std::thread::sleep(POLL);
            } else if !self.step(venue)? {
                break;
            }
        }
        Ok(())
    }

    /// Changes the target if the view asks for that, and returns any call that it makes.
    fn take_order(&mut self) -> Result<Option<Call>> {
        match self.outlets.order() {
            Some(Order::Trial(call)) => return Ok(Some(call)),
            Some(Order::Target(_)) if self.flags.rig.demo || self.flags.simulate.is_some() => {
                log::warn!("the simulator's ground truth is for {}, so the target stays", self.flags.target);
            }
            Some(Order::Target(quarry)) => {
                self.series.interrupt("the target was changed")?;
                self.perception.restart(*quarry)?;
            }
            None => {}
        }
        Ok(None)
    }

    /// Returns whether there was a frame.
    fn step(&mut self, venue: &mut dyn Venue) -> Result<bool> {
        let Some((frame, sight)) = venue.next_sight(&mut || self.outlets.camera_away())? else { return Ok(false) };
        let series = &self.series;
        let moment = Arc::new(self.perception.step(frame, sight, |sight, decision| {
            let response = venue.aim(series.aim(sight, decision), sight.time);
            Response { follows: response.follows && series.phase() == Phase::Running, ..response }
        })?);
        self.outlets.show(&moment);
        self.series.step(&moment)?;
        self.pass_on_events().map(|()| true)
    }

    fn pass_on_events(&mut self) -> Result<()> {
        for event in self.series.events() {
            match event {
                Event::Began => self.perception.restart(self.perception.quarry())?,
                Event::Ended(trial) => self.outlets.logbook.iter_mut().for_each(|logbook| logbook.trial(&trial)),
                Event::Judged(verdict) => self.outlets.logbook.iter_mut().for_each(|logbook| logbook.verdict(&verdict)),
                Event::Closed(record) if self.flags.json => output::json_line(&record)?,
                Event::Closed(record) => output::line(record)?,
            }
        }
        let (series, of) = (&self.series, self.flags.trials);
        let (number, tally) = (series.number().min(of), series.tally());
        self.outlets.board.prompt(Prompt { number, of, phase: series.phase(), tally, still: series.still() });
        Ok(())
    }
}
