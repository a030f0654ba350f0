//! Asks threads to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};

/// A request to stop, shared by all of its clones.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn ask(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_asked(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A thread that is stopped and waited for when this is dropped.
pub(super) struct Worker {
    stop: Stop,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Worker {
    pub fn spawn(name: &str, work: impl FnOnce(Stop) -> Result<()> + Send + 'static) -> Result<Self> {
        let stop = Stop::default();
        let (builder, its_stop) = (std::thread::Builder::new().name(name.to_owned()), stop.clone());
        let thread = builder.spawn(|| work(its_stop)).with_context(|| format!("cannot start the {name} thread"))?;
        Ok(Self { stop, thread: Some(thread) })
    }

    /// Stops the thread, and returns how it ended.
    pub fn finish(&mut self) -> Result<()> {
        self.stop.ask();
        self.thread.take().map_or(Ok(()), |thread| thread.join().map_err(|_| anyhow!("a thread crashed"))?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            log::warn!("{error:#}");
        }
    }
}
