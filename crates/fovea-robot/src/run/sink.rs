//! Where a run's news goes: the log, MQTT, the live view, a display, the terminal, or a program's own code.

use std::sync::Arc;

use anyhow::Result;
use fovea_core::geometry::Time;
use serde::Serialize;

use super::Progress;
use crate::logbook::messages::{Trial, Verdict};
use crate::robot::Moment;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The tracker has decided on a frame, and the head has its aim.
    Frame(&'a Arc<Moment>),
    /// A live camera is silent, so nothing is tracked. It comes several times a second, with the present time.
    CameraAway(Time),
    /// The loop wants no frame for now, so the lack of one is no fault.
    Paused,
    /// Every sink's [`Sink::warning`], whenever one changes.
    Warnings(&'a [String]),
    State(&'a RunState),
    TrialEnded(&'a Trial),
    Verdict(&'a Verdict),
    Series(&'a Progress),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum RunState {
    #[default]
    Running,
    /// The loop has ended, and the head is being parked.
    Ending,
    Ended,
    Failed {
        error: String,
    },
}

pub trait Sink {
    /// It is called on the loop's thread, so leave slow work to another. An error ends the run.
    fn take(&mut self, event: Event) -> Result<()>;

    /// What this sink is failing to do, for the others to show.
    fn warning(&self) -> Option<&str> {
        None
    }
}

impl<F: FnMut(Event) -> Result<()>> Sink for F {
    fn take(&mut self, event: Event) -> Result<()> {
        self(event)
    }
}
