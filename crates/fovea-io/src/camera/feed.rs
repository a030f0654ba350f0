//! Frames from a source whose reads can block, fetched on a thread of their own.

use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded};
use fovea_core::geometry::Time;
use fovea_core::picture::Picture;

use super::{Camera, Captured, Frame, Next, WAIT};

const SPARE_BUFFERS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delivery {
    /// The thread reads without pause, and a new frame replaces one that was not taken.
    Live,
    /// The thread waits until each frame is taken.
    Recorded,
}

/// Dropping it does not wait for the thread, which ends when its read does.
pub(super) struct Feed {
    name: String,
    frames: Receiver<Frame>,
    untaken: Arc<OnceLock<Receiver<Frame>>>,
    spares: Sender<Vec<u8>>,
    thread: Option<JoinHandle<Result<()>>>,
}

/// The thread's end of a [`Feed`].
pub(super) struct Inlet {
    frames: Sender<Frame>,
    /// A live feed's own view of the frame that waits.
    untaken: Arc<OnceLock<Receiver<Frame>>>,
    spares: Receiver<Vec<u8>>,
    replaced: Option<Vec<u8>>,
}

impl Feed {
    pub fn spawn(
        name: String,
        delivery: Delivery,
        read: impl FnOnce(Inlet) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let ((sender, frames), (spares, returned)) = (bounded(1), bounded(SPARE_BUFFERS));
        let untaken =
            Arc::new(if delivery == Delivery::Live { OnceLock::from(frames.clone()) } else { OnceLock::new() });
        let inlet = Inlet { frames: sender, untaken: Arc::clone(&untaken), spares: returned, replaced: None };
        let thread = thread::Builder::new().name("camera feed".into()).spawn(move || read(inlet))?;
        Ok(Self { name, frames, untaken, spares, thread: Some(thread) })
    }

    pub fn make_live(&mut self) {
        self.untaken.get_or_init(|| self.frames.clone());
    }

    fn finish(&mut self) -> Result<Next> {
        if let Some(thread) = self.thread.take() {
            let outcome = thread.join().unwrap_or_else(|_| Err(anyhow!("its reader panicked")));
            outcome.with_context(|| format!("cannot read {}", self.name))?;
        }
        Ok(Next::End)
    }
}

impl Camera for Feed {
    fn next_frame(&mut self) -> Result<Next> {
        match self.frames.recv_timeout(WAIT) {
            Ok(frame) => Ok(Next::Frame(frame)),
            Err(RecvTimeoutError::Timeout) => Ok(Next::Waiting),
            Err(RecvTimeoutError::Disconnected) => self.finish(),
        }
    }

    fn is_live(&self) -> bool {
        self.untaken.get().is_some()
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn recycle(&mut self, spent: Frame) {
        self.spares.try_send(spent.picture.into_bytes()).ok();
    }
}

impl Inlet {
    /// Memory for the next frame, of any length. `None` once the feed is dropped.
    pub fn buffer(&mut self) -> Option<Vec<u8>> {
        match self.spares.try_recv() {
            Ok(spare) => Some(spare),
            Err(TryRecvError::Empty) => Some(self.replaced.take().unwrap_or_default()),
            Err(TryRecvError::Disconnected) => None,
        }
    }

    /// Stamps a live picture with its arrival, and a recorded one with its place.
    pub fn send(&mut self, picture: Picture<'static>, arrival: Instant, place: Time) {
        let captured = match self.untaken.get() {
            Some(untaken) => {
                if let Ok(stale) = untaken.try_recv() {
                    self.replaced = Some(stale.picture.into_bytes());
                }
                Captured::Live(arrival)
            }
            None => Captured::Recorded(place),
        };
        self.frames.send(Frame { picture, captured }).ok();
    }
}
