//! What the page asks for, and what of that is passed on to the loop.

use std::time::Duration;

use crate::run::Action;
use anyhow::{Context, Result, bail, ensure};
use crossbeam_channel::{RecvTimeoutError, Sender};
use fovea_track::teach::{Quarry, Role};
use serde::Deserialize;
use serde_json::{Value, json};

use super::SharedStatus;
use super::teaching::{Tap, TapTeaching};
use crate::overlay::{jpeg, jpeg_url, preview};
use crate::robot::Stop;

/// How long a tester's action waits for the loop, which answers once the log has it on the disk.
const PATIENCE: Duration = Duration::from_secs(20);

const STOPPED_AGAIN: &str = "Stop has been pressed again since, so the head stays stopped";

/// What a viewer asks of the loop. Stopping needs no command: it acts on the head directly.
#[derive(Debug)]
pub enum Command {
    Target(Box<Quarry>),
    Trial(Action, Reply),
}

/// Tells the viewer whether its command was carried out, or why not.
#[derive(Debug)]
pub struct Reply(Sender<Result<()>>);

impl Reply {
    pub fn send(self, result: Result<()>) {
        // The viewer may have given up.
        self.0.send(result).ok();
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageRequest {
    Stop,
    /// With the number of the Stop that it answers.
    Resume(u64),
    /// Likewise.
    Quit(u64),
    Target(String),
    /// Keep the tapped frame, and send it without the overlay.
    Hold(Tap),
    /// Say what radius would be taken.
    Measure(Tap),
    Teach {
        tap: Tap,
        name: String,
        role: Role,
    },
    /// With the number that teaching gave.
    Undo(u32),
    Trial(Action),
}

/// Carries out the page's requests.
pub(super) struct Controls {
    pub status: SharedStatus,
    pub stop: Stop,
    pub teaching: TapTeaching,
    pub commands: Sender<Command>,
}

impl Controls {
    /// A page that is left over from another run can only stop the head.
    pub fn handle(&self, body: &[u8], is_of_this_run: bool) -> Result<Value> {
        match serde_json::from_slice(body).context("that is no command")? {
            PageRequest::Stop => self.stop.brake(),
            _ if !is_of_this_run => bail!("that was meant for an earlier run"),
            PageRequest::Resume(stop) => {
                ensure!(self.stop.release(stop) || !self.stop.is_braked(), STOPPED_AGAIN);
            }
            PageRequest::Quit(stop) => {
                ensure!(self.stop.braked_by() == Some(stop), "the head has been freed or stopped again since");
                self.stop.ask();
            }
            PageRequest::Target(name) => {
                ensure!(!self.is_target_fixed(), "the simulator's ground truth is for one target, so that one stays");
                self.look_for(self.teaching.resolve(&name)?)?;
            }
            PageRequest::Hold(tap) => {
                return Ok(json!(jpeg_url(&jpeg(&preview(&self.teaching.hold(&tap)?.sight.picture))?)));
            }
            PageRequest::Measure(tap) => return Ok(json!(self.teaching.measure(&tap)?)),
            PageRequest::Teach { tap, name, role } => {
                let (lesson, undo) = self.teaching.teach(&tap, &name.parse()?, role)?;
                let news = format!("{} now has {}", lesson.name, lesson.count());
                log::info!("{news}");
                self.look_for(self.teaching.learn(lesson)?)?;
                return Ok(json!({ "news": news, "undo": undo }));
            }
            PageRequest::Undo(number) => {
                let (news, earlier_target) = self.teaching.undo(number)?;
                log::info!("{news}");
                self.look_for(self.teaching.resolve(&earlier_target).context(news.clone())?)?;
                return Ok(json!({ "news": news }));
            }
            PageRequest::Trial(action) => self.act(action)?,
        }
        Ok(json!({}))
    }

    fn is_target_fixed(&self) -> bool {
        self.status.get().series.is_some_and(|series| series.plan.is_simulated)
    }

    fn look_for(&self, quarry: Quarry) -> Result<()> {
        if self.is_target_fixed() { Ok(()) } else { self.send(Command::Target(Box::new(quarry))) }
    }

    fn act(&self, action: Action) -> Result<()> {
        let status = self.status.get();
        ensure!(status.series.as_ref().is_some_and(|series| series.plan.is_attended), "this run takes no tester");
        if matches!(action, Action::Start { .. }) {
            ensure!(!self.stop.is_braked(), "the head is stopped");
            ensure!(!status.is_stalled(), "the camera gives no picture");
        }
        let (reply, result) = crossbeam_channel::bounded(1);
        self.send(Command::Trial(action, Reply(reply)))?;
        match result.recv_timeout(PATIENCE) {
            Ok(result) => result,
            Err(RecvTimeoutError::Timeout) => bail!("the robot has not confirmed it yet; watch the tally"),
            Err(RecvTimeoutError::Disconnected) => bail!("the series has ended"),
        }
    }

    fn send(&self, command: Command) -> Result<()> {
        ensure!(!self.stop.is_asked() && self.status.get().is_running(), "the run has ended");
        self.commands.try_send(command).ok().context("the robot is busy; try again")
    }
}
