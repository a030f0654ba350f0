//! One picture that tells how a run went: its first frame, the first lock, the first saccade's end and its last frame.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fovea_robot::overlay::annotated;
use fovea_robot::robot::Moment;
use fovea_robot::run::{Event, RunState, Sink};
use image::{RgbImage, imageops};

use super::output;

const GUTTER: u32 = 4;

/// Seconds after a lock by which the head has turned to the target.
const SETTLED: f64 = 0.7;

/// It is saved when the run has ended well.
pub struct Snapshot<'a> {
    path: &'a Path,
    moments: Vec<Arc<Moment>>,
    last: Option<Arc<Moment>>,
}

impl Sink for Snapshot<'_> {
    fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Frame(moment) => self.offer(Arc::clone(moment)),
            Event::State(RunState::Ended) => {
                output::save_picture(&self.draw().context("no frame came, so there is no snapshot")?, self.path)?;
                log::info!("saved {}", self.path.display());
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Snapshot<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, moments: Vec::new(), last: None }
    }

    fn offer(&mut self, moment: Arc<Moment>) {
        let is_next = match &self.moments[..] {
            [] => true,
            [_] => moment.is_tracking(),
            [_, lock] => moment.sight.time - lock.sight.time >= SETTLED,
            _ => false,
        };
        self.last = Some(moment);
        self.moments.extend(self.last.take_if(|_| is_next));
    }

    /// The moments, two to a row. `None` if there was no frame.
    fn draw(&self) -> Option<RgbImage> {
        let panels: Vec<_> = self.moments.iter().chain(&self.last).map(|moment| annotated(moment)).collect();
        let (across, down) = panels.first().map(|panel| (panel.width() + GUTTER, panel.height() + GUTTER))?;
        let count = panels.len() as u32;
        let mut sheet = RgbImage::new(across * count.min(2) - GUTTER, down * count.div_ceil(2) - GUTTER);
        for (index, panel) in (0..).zip(&panels) {
            imageops::replace(&mut sheet, panel, (index % 2 * across).into(), (index / 2 * down).into());
        }
        Some(sheet)
    }
}
