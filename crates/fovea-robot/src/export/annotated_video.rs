//! The run's frames with their boxes drawn, as a video.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, Sender, TrySendError};
use fovea_io::video::VideoWriter;

use crate::overlay;
use crate::robot::Moment;
use crate::run::{Event, RunState, Sink};

/// The frames that may wait to be drawn. The first so many give the video its frame rate.
const QUEUE: usize = 16;
const RATES: (f64, f64) = (0.1, 240.0);

/// Where frames are missing, the one before is shown for at most so many seconds.
const LONGEST_GAP: f64 = 3.0;

/// A recording waits for it. A live camera's frames are left out if it falls behind.
pub struct AnnotatedVideo {
    path: PathBuf,
    /// Until the run ends.
    thread: Option<(Queue, JoinHandle<Result<()>>)>,
}

type Queue = Sender<Arc<Moment>>;

impl AnnotatedVideo {
    pub fn start(path: &Path) -> Result<Self> {
        let ((queue, moments), output) = (crossbeam_channel::bounded(QUEUE), path.to_owned());
        let thread = thread::Builder::new().name("video".into()).spawn(move || write(&output, &moments))?;
        Ok(Self { path: path.to_owned(), thread: Some((queue, thread)) })
    }

    /// Whether the thread is still there.
    fn send(&self, moment: &Arc<Moment>) -> bool {
        self.thread.as_ref().is_some_and(|(queue, _)| match moment.response.delay {
            Some(_) => !matches!(queue.try_send(Arc::clone(moment)), Err(TrySendError::Disconnected(_))),
            None => queue.send(Arc::clone(moment)).is_ok(),
        })
    }

    fn finish(&mut self) -> Result<()> {
        let Some((queue, thread)) = self.thread.take() else { return Ok(()) };
        drop(queue);
        let written = thread.join().unwrap_or_else(|_| Err(anyhow!("drawing failed")));
        written.with_context(|| format!("cannot write the video {}", self.path.display()))
    }
}

impl Sink for AnnotatedVideo {
    fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Frame(moment) if !self.send(moment) => self.finish(),
            Event::State(RunState::Ended | RunState::Failed { .. }) => self.finish(),
            _ => Ok(()),
        }
    }
}

fn write(path: &Path, moments: &Receiver<Arc<Moment>>) -> Result<()> {
    let early: Vec<_> = moments.iter().take(QUEUE).collect();
    let (Some(first), Some(last)) = (early.first(), early.last()) else { return Ok(()) };
    let (mut start, seconds) = (first.sight.time, last.sight.time - first.sight.time);
    let fps = if seconds > 0.0 { ((early.len() - 1) as f64 / seconds).clamp(RATES.0, RATES.1) } else { 30.0 };
    let mut video = VideoWriter::create(path, first.sight.picture.size(), fps)?;
    let (mut written, mut shown) = (0.0, None);
    let drawn = early.into_iter().chain(moments).try_for_each(|moment| {
        let behind = (moment.sight.time - start) * fps - written;
        let repeats = (behind - 0.5).clamp(0.0, LONGEST_GAP * fps).floor();
        start = start + (behind / fps - LONGEST_GAP).max(0.0);
        shown.iter().cycle().take(repeats as usize).try_for_each(|before| video.write(before))?;
        written += repeats + 1.0;
        video.write(shown.insert(overlay::annotate(&moment, moment.sight.picture.to_rgb())))
    });
    video.finish().and(drawn)
}
