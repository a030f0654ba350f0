//! What the page asks for, as commands to the run.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use fovea_track::gaze::{Choice, Track};
use fovea_track::target::Target;
use fovea_track::teach::{ResolvedTarget, Role};
use serde::Deserialize;
use serde_json::{Value, json};

use super::SharedStatus;
use super::teaching::{Tap, TapTeaching};
use crate::overlay::{jpeg, jpeg_url, preview};
use crate::run::{Action, Command, Commander};
use crate::store::Store;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageRequest {
    Stop,
    /// With the number of the Stop that it answers.
    Resume(u64),
    /// Likewise.
    Quit(u64),
    Target(String),
    /// Follow what was tapped, with no name; and let go of it.
    Follow(Tap),
    Release,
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
    /// Ignore the track that was followed in this frame; what is between two corners; and no longer this number.
    Ignore(u64),
    Zone([Tap; 2]),
    Heed(u32),
    Trial(Action),
}

/// Carries out the page's requests.
pub(super) struct Controls {
    pub status: SharedStatus,
    pub teaching: TapTeaching,
    pub commander: Commander,
    /// The source whose zones these are, once the camera is open.
    pub camera: OnceLock<String>,
}

impl Controls {
    /// A page that is left over from another run can only stop the head.
    pub fn handle(&self, body: &[u8], is_of_this_run: bool) -> Result<Value> {
        match serde_json::from_slice(body).context("that is no command")? {
            PageRequest::Stop => self.commander.send(Command::Stop)?,
            _ if !is_of_this_run => bail!("that was meant for an earlier run"),
            PageRequest::Resume(stop) => self.commander.send(Command::Resume(stop))?,
            PageRequest::Quit(stop) => {
                ensure!(
                    self.commander.stop().braked_by() == Some(stop),
                    "the head has been freed or stopped again since"
                );
                self.commander.send(Command::End)?;
            }
            PageRequest::Target(name) => {
                ensure!(!self.is_target_fixed(), "the simulator's ground truth is for one target, so that one stays");
                self.look_for(self.teaching.resolve(&name)?)?;
            }
            PageRequest::Follow(tap) => self.follow(&tap)?,
            PageRequest::Release => self.commander.send(Command::Choose(Choice::Release))?,
            PageRequest::Hold(tap) => {
                return Ok(json!(jpeg_url(&jpeg(&preview(&self.teaching.hold(&tap)?.sight.picture))?)));
            }
            PageRequest::Measure(tap) => return Ok(json!(self.teaching.measure(&tap)?)),
            PageRequest::Ignore(frame) => return self.ignore_followed(frame),
            PageRequest::Zone(corners) => return self.ignore_zone(&corners),
            PageRequest::Heed(number) => return self.stop_ignoring(number),
            PageRequest::Teach { tap, name, role: Role::Counter } if Store::user()?.is_built_in(&name.parse()?) => {
                return self.ignore_thing(&name, &*self.teaching.hold(&tap)?, self.teaching.subject(&tap)?);
            }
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
                let none = earlier_target.is_empty().then(|| Ok(Target::none().into()));
                self.look_for(none.unwrap_or_else(|| self.teaching.resolve(&earlier_target)).context(news.clone())?)?;
                return Ok(json!({ "news": news }));
            }
            PageRequest::Trial(action) => self.act(action)?,
        }
        Ok(json!({}))
    }

    /// The tapped picture is a moment old, so a track is named by its id, and anything else by its direction.
    fn follow(&self, tap: &Tap) -> Result<()> {
        ensure!(self.status.get().series.is_none(), "in a trial the robot finds its target by itself");
        let moment = self.teaching.hold(tap)?;
        let at = tap.place(moment.sight.picture.size());
        ensure!(moment.sight.picture.size().bounds().contains(at), "that place is outside the picture");
        self.commander.send(match Track::at(&moment.decision.tracks, at) {
            Some(track) => Command::Choose(Choice::Track(track.id)),
            None => Command::Point(moment.view.direction(at)),
        })
    }

    fn is_target_fixed(&self) -> bool {
        self.status.get().series.is_some_and(|series| series.plan.is_simulated)
    }

    fn look_for(&self, resolved: ResolvedTarget) -> Result<()> {
        if self.is_target_fixed() { Ok(()) } else { self.commander.send(Command::Target(Box::new(resolved))) }
    }

    fn act(&self, action: Action) -> Result<()> {
        let status = self.status.get();
        ensure!(status.series.as_ref().is_some_and(|series| series.plan.is_attended), "this run takes no tester");
        if matches!(action, Action::Start { .. }) {
            ensure!(!self.commander.stop().is_braked(), "the head is stopped");
            ensure!(!status.is_stalled(), "the camera gives no picture");
        }
        self.commander.send(Command::Trial(action))
    }
}
