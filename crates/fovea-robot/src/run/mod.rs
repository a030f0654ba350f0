//! The one run loop: frames go through the tracker, aims to the head, events to the sinks, and commands come back.

mod command;
mod sink;
mod task;
#[cfg(test)]
mod tests;
mod trial;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fovea_track::gaze::Sight;

use self::command::Queued;
pub use self::command::{Command, Commander};
pub use self::sink::{Event, RunState, Sink};
use self::task::Tracking;
pub use self::task::{Next, Task};
pub use self::trial::{Action, Judgement, Phase, Plan, Progress};
use crate::robot::{Perception, Platform, Polled, Response, Verdicts};

/// Between turns of the loop, while its task wants no frame.
const PAUSE: Duration = Duration::from_millis(10);

/// A tracker, with those who watch it and those who command it.
pub struct Run<'a> {
    perception: Perception,
    commander: Commander,
    sinks: Vec<Box<dyn Sink + 'a>>,
    warnings: Vec<String>,
}

impl<'a> Run<'a> {
    /// Start the robot with [`Commander::stop`], so that a stop reaches its head at once.
    pub fn new(perception: Perception, commander: Commander) -> Self {
        Self { perception, commander, sinks: Vec::new(), warnings: Vec::new() }
    }

    /// Sinks get each event in the order in which they were added, so add a log before those who announce.
    pub fn add_sink(&mut self, sink: impl Sink + 'a) {
        self.sinks.push(Box::new(sink));
    }

    /// Tracks until the run is ended or the frames end, and then parks the head.
    pub fn track(self, platform: impl Platform) -> Result<()> {
        self.perform(platform, &mut Tracking::new())
    }

    /// As [`Self::track`], under a `task`. After a failure, the platform is dropped.
    pub fn perform<P: Platform>(mut self, mut platform: P, task: &mut impl Task<P>) -> Result<()> {
        let looped = self.turn_until_end(&mut platform, task);
        let finished = task.finish(&mut self, looped.is_ok());
        self.commander.close();
        let ending = self.publish(Event::State(&RunState::Ending));
        let ended = looped.and(finished).and(ending).and_then(|()| platform.finish());
        let state =
            ended.as_ref().map_or_else(|error| RunState::Failed { error: format!("{error:#}") }, |()| RunState::Ended);
        let told = self.publish(Event::State(&state));
        ended.and(told)
    }

    pub fn commander(&self) -> &Commander {
        &self.commander
    }

    /// The tracker begins afresh with the next frame.
    pub fn restart(&mut self) -> Result<()> {
        self.perception.restart(self.perception.resolved_target())
    }

    /// Every sink gets it, even if an earlier one fails.
    pub fn publish(&mut self, event: Event) -> Result<()> {
        let sent = self.send(event);
        let warnings: Vec<_> = self.sinks.iter().filter_map(|sink| sink.warning().map(str::to_owned)).collect();
        if warnings == self.warnings {
            return sent;
        }
        let told = self.send(Event::Warnings(&warnings));
        self.warnings = warnings;
        sent.and(told)
    }

    fn send(&mut self, event: Event) -> Result<()> {
        let results: Vec<_> = self.sinks.iter_mut().map(|sink| sink.take(event)).collect();
        results.into_iter().collect()
    }

    /// It turns whether or not frames come, so that no command waits for the camera.
    fn turn_until_end<P: Platform>(&mut self, platform: &mut P, task: &mut impl Task<P>) -> Result<()> {
        while !self.commander.stop().is_asked() {
            match task.turn(platform, self)? {
                Next::Frame => match platform.poll_sight()? {
                    Polled::Sight(frame, sight) => {
                        self.obey(task)?;
                        self.step(platform, task, frame, sight)?;
                        continue;
                    }
                    Polled::Waiting => {}
                    Polled::Away(now) => {
                        self.publish(Event::CameraAway(now))?;
                        task.camera_away(self)?;
                    }
                    Polled::Ended => break,
                },
                Next::Pause => {
                    self.publish(Event::Paused)?;
                    std::thread::sleep(PAUSE);
                }
                Next::Again => {}
                Next::End => break,
            }
            self.obey(task)?;
        }
        Ok(())
    }

    fn obey<P>(&mut self, task: &mut impl Task<P>) -> Result<()> {
        while let Some(command) = self.commander.next() {
            match command {
                Queued::Target(resolved) => {
                    log::info!("looking for {}", resolved.target.name);
                    task.interrupt("the target was changed", self)?;
                    self.perception.restart(*resolved)?;
                }
                Queued::Ignore(list) => self.perception.ignore(&list),
                Queued::Choose(choice) => self.perception.choose(choice),
                Queued::Point(direction) => self.perception.point(direction),
                // The sender may have given up.
                Queued::Trial(action, reply) => _ = reply.send(task.act(action, self)?),
            }
        }
        Ok(())
    }

    fn step<P: Platform>(
        &mut self,
        platform: &mut P,
        task: &mut impl Task<P>,
        frame: u64,
        sight: Sight<'static>,
    ) -> Result<()> {
        self.perception.verdicts = if platform.is_live() { Verdicts::WhenReady } else { Verdicts::Awaited };
        let moment = Arc::new(self.perception.step(frame, sight, |sight, decision| match task.aim(sight) {
            Some(aim) => Response { follows: false, ..platform.aim(aim, sight.time) },
            None => platform.aim(decision.aim, sight.time),
        })?);
        self.publish(Event::Frame(&moment))?;
        task.frame(&moment, self)
    }
}
