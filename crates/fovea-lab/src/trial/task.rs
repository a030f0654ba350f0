//! A series of trials as the run loop's task.

use std::sync::Arc;

use anyhow::{Result, ensure};
use fovea_robot::robot::{Moment, Platform};
use fovea_robot::run::{self, Next, Run, Task};
use fovea_track::gaze::{Aim, Sight};

use super::{Action, Event, Judgement, Phase, Record, Series};

/// Whoever starts and judges the trials on a platform `P`, beside those who do so by commands.
pub trait Tester<P> {
    /// Never waits.
    fn action(&mut self, platform: &mut P, series: &Series) -> Option<Action>;
}

/// Starts each trial at once, with a target, and leaves its verdict for later.
pub struct Unattended;

impl<P> Tester<P> for Unattended {
    fn action(&mut self, _: &mut P, series: &Series) -> Option<Action> {
        match series.phase() {
            Phase::Ready => Some(Action::Start { trial: series.number(), empty: false }),
            Phase::Judging => Some(Action::Judge(Judgement::none(series.number()))),
            Phase::Homing | Phase::Running => None,
        }
    }
}

pub struct Trials<'a, P> {
    pub series: Series,
    /// `None` leaves everything to commands.
    pub tester: Option<Box<dyn Tester<P> + 'a>>,
    /// Gets each trial once it is closed, and the sinks have it.
    pub announce: &'a dyn Fn(&Record) -> Result<()>,
}

impl<P> Trials<'_, P> {
    /// Gives the log all that has happened, and only then tells anyone of it.
    pub fn publish(&mut self, run: &mut Run) -> Result<()> {
        let mut closed = Vec::new();
        for event in self.series.events() {
            match event {
                Event::Began => run.restart()?,
                Event::Ended(trial) => run.publish(run::Event::TrialEnded(&trial))?,
                Event::Judged(verdict) => run.publish(run::Event::Verdict(&verdict))?,
                Event::Closed(record) => closed.push(record),
            }
        }
        run.publish(run::Event::Series(&self.series.progress()))?;
        closed.iter().try_for_each(self.announce)
    }
}

impl<P: Platform> Task<P> for Trials<'_, P> {
    fn turn(&mut self, platform: &mut P, run: &mut Run) -> Result<Next> {
        let is_braked = run.commander().stop().is_braked();
        if is_braked {
            self.interrupt("the head was stopped", run)?;
        }
        if self.series.is_complete() {
            return Ok(Next::End);
        }
        let tester = self.tester.as_mut().filter(|_| !is_braked || self.series.phase() == Phase::Judging);
        if let Some(action) = tester.and_then(|tester| tester.action(platform, &self.series)) {
            self.act(action, run)?.unwrap_or_else(|refusal| log::warn!("{refusal}"));
            return Ok(Next::Again);
        }
        Ok(if self.series.is_waiting() && !platform.is_live() { Next::Pause } else { Next::Frame })
    }

    fn aim(&self, sight: &Sight) -> Option<Aim> {
        self.series.aim(sight)
    }

    fn frame(&mut self, moment: &Arc<Moment>, run: &mut Run) -> Result<()> {
        self.series.step(moment)?;
        self.publish(run)
    }

    fn camera_away(&mut self, run: &mut Run) -> Result<()> {
        self.series.camera_away()?;
        self.publish(run)
    }

    fn interrupt(&mut self, reason: &str, run: &mut Run) -> Result<()> {
        self.series.interrupt(reason)?;
        self.publish(run)
    }

    fn act(&mut self, action: Action, run: &mut Run) -> Result<Result<()>> {
        let applied = self.series.apply(action);
        self.publish(run).map(|()| applied)
    }

    fn finish(&mut self, run: &mut Run, _: bool) -> Result<()> {
        self.series.finish()?;
        self.publish(run)?;
        ensure!(self.series.number() > 1, "no trial was run: start one with a key or on --view, or give --unattended");
        Ok(())
    }
}
