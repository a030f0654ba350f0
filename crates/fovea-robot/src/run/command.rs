//! What anyone may ask of a run: a page, a signal or a program.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use fovea_track::gaze::{Choice, Direction};
use fovea_track::ignore::IgnoreList;
use fovea_track::teach::ResolvedTarget;

use super::Action;
use crate::robot::Stop;

/// The commands that may wait for the loop.
const QUEUE: usize = 16;

/// How long a tester's action waits for the loop, which answers once the log has it on the disk.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub enum Command {
    /// Holds the head where it is.
    Stop,
    /// Frees the head. It names the stop that it answers, by [`Stop::braked_by`], so that it never undoes a later one.
    Resume(u64),
    /// Ends the run. The head is parked, unless it is stopped.
    End,
    /// Looks for another target from the next frame on.
    Target(Box<ResolvedTarget>),
    /// Follows this from the next frame on, whatever the target.
    Choose(Choice),
    /// Likewise, whatever is in a direction that is fixed to the base.
    Point(Direction),
    /// Ignores what this list has for the target, and its zones, from the next frame on.
    Ignore(IgnoreList),
    Trial(Action),
}

/// A command that the loop carries out.
pub(super) enum Queued {
    Target(Box<ResolvedTarget>),
    Choose(Choice),
    Point(Direction),
    Ignore(IgnoreList),
    /// With a way to say why it was refused.
    Trial(Action, Sender<Result<()>>),
}

/// Sends commands to one run, from any thread.
#[derive(Clone)]
pub struct Commander {
    stop: Stop,
    queue: (Sender<Queued>, Receiver<Queued>),
}

impl Default for Commander {
    fn default() -> Self {
        Self { stop: Stop::default(), queue: crossbeam_channel::bounded(QUEUE) }
    }
}

impl Commander {
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// Stopping, resuming and ending act on the head at once, whatever the loop is doing. A trial's action waits for
    /// the loop's answer.
    pub fn send(&self, command: Command) -> Result<()> {
        match command {
            Command::Stop => self.stop.brake(),
            Command::Resume(stop) => ensure!(
                self.stop.release(stop) || !self.stop.is_braked(),
                "Stop has been pressed again since, so the head stays stopped"
            ),
            Command::End => self.stop.ask(),
            Command::Target(resolved) => self.enqueue(Queued::Target(resolved))?,
            Command::Choose(choice) => self.enqueue(Queued::Choose(choice))?,
            Command::Point(direction) => self.enqueue(Queued::Point(direction))?,
            Command::Ignore(list) => self.enqueue(Queued::Ignore(list))?,
            Command::Trial(action) => {
                let (reply, answer) = crossbeam_channel::bounded(1);
                self.enqueue(Queued::Trial(action, reply))?;
                match answer.recv_timeout(PATIENCE) {
                    Ok(answer) => answer?,
                    Err(RecvTimeoutError::Timeout) => bail!("the robot has not confirmed it yet; watch the tally"),
                    Err(RecvTimeoutError::Disconnected) => bail!("the series has ended"),
                }
            }
        }
        Ok(())
    }

    fn enqueue(&self, command: Queued) -> Result<()> {
        ensure!(!self.stop.is_asked(), "the run has ended");
        self.queue.0.try_send(command).ok().context("the robot is busy; try again")
    }

    pub(super) fn next(&self) -> Option<Queued> {
        self.queue.1.try_recv().ok()
    }

    /// Refuses later commands, and tells each sender whose command came too late.
    pub(super) fn close(&self) {
        self.stop.ask();
        self.queue.1.try_iter().for_each(drop);
    }
}
