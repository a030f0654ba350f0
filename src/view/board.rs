//! The latest of everything that there is to show.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use image::RgbImage;
use serde::Serialize;

use crate::overlay;
use crate::robot::{Moment, lock};
use crate::trial::{Phase, Tally};

/// The frames over which the frame rate is averaged.
const RATE_MEMORY: u32 = 30;

/// Where a series of trials stands.
#[derive(Clone, Debug, Serialize)]
pub struct Prompt {
    pub number: u32,
    pub of: u32,
    pub phase: Phase,
    pub tally: Tally,
    /// The frame to be judged. It is shown in place of the camera's.
    #[serde(skip)]
    pub still: Option<Arc<RgbImage>>,
}

/// Clones share one board. No one holds its lock for longer than a copy of a few handles takes.
#[derive(Clone, Default)]
pub struct Board(Arc<Mutex<Shown>>);

#[derive(Clone, Default)]
pub(super) struct Shown {
    pub moment: Option<Arc<Moment>>,
    pub arrived: Option<Instant>,
    /// The mean seconds between frames.
    pub period: Option<f64>,
    gaps: u32,
    pub prompt: Option<Prompt>,
    pub trouble: Option<String>,
}

impl Board {
    pub fn show(&self, moment: &Arc<Moment>, trouble: Option<&str>) {
        let (now, mut shown) = (Instant::now(), lock(&self.0));
        if let Some(gap) = shown.arrived.replace(now).map(|last| (now - last).as_secs_f64()) {
            shown.gaps = (shown.gaps + 1).min(RATE_MEMORY);
            shown.period = Some(shown.period.map_or(gap, |period| period + (gap - period) / f64::from(shown.gaps)));
        }
        (shown.moment, shown.trouble) = (Some(Arc::clone(moment)), trouble.map(str::to_owned));
    }

    pub fn prompt(&self, prompt: Prompt) {
        lock(&self.0).prompt = Some(prompt);
    }

    pub(super) fn shown(&self) -> Shown {
        lock(&self.0).clone()
    }
}

impl Shown {
    fn still(&self) -> Option<(u32, &RgbImage)> {
        self.prompt.as_ref().and_then(|prompt| Some((prompt.number, prompt.still.as_deref()?)))
    }

    /// Changes whenever the picture does. `None` before the first frame.
    pub fn picture_name(&self) -> Option<String> {
        let still = self.still().map(|(number, _)| format!("trial-{number}"));
        still.or_else(|| Some(format!("frame-{}", self.moment.as_ref()?.frame)))
    }

    /// The frame that the picture shows, unless it is a trial's.
    pub fn live(&self) -> Option<&Arc<Moment>> {
        self.moment.as_ref().filter(|_| self.still().is_none())
    }

    pub fn picture(&self) -> Option<RgbImage> {
        self.still().map(|(_, still)| still.clone()).or_else(|| self.moment.as_deref().map(overlay::annotated))
    }
}
