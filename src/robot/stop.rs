//! Asks threads to end, and the head to stand still.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};

/// The two ways to stop, shared by all of its clones: ending the run, and braking the head.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    asked: Arc<AtomicBool>,
    braked: Arc<AtomicBool>,
}

impl Stop {
    pub fn ask(&self) {
        self.asked.store(true, Ordering::Relaxed);
    }

    pub fn is_asked(&self) -> bool {
        self.asked.load(Ordering::Relaxed)
    }

    /// From its next command on, a braked head is held where it is. It is not parked at the end, either.
    pub fn set_brake(&self, braked: bool) {
        self.braked.store(braked, Ordering::Relaxed);
    }

    pub fn is_braked(&self) -> bool {
        self.braked.load(Ordering::Relaxed)
    }
}

/// Locks state that stays valid even if a thread panics while it holds it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread that is stopped and waited for when this is dropped.
pub(crate) struct Worker {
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
