//! Asks threads to end, and the head to stand still.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};

/// The two ways to stop, shared by all of its clones: ending the run, and braking the head.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    asked: Arc<AtomicBool>,
    /// Odd while the head is braked. It only grows, so each braking has a number of its own.
    brake: Arc<AtomicU64>,
}

impl Stop {
    pub fn ask(&self) {
        self.asked.store(true, Ordering::Relaxed);
    }

    pub fn is_asked(&self) -> bool {
        self.asked.load(Ordering::Relaxed)
    }

    /// From its next command on, a braked head is held where it is. It is not parked at the end, either.
    pub fn brake(&self) {
        self.brake.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| Some((count + 1) | 1)).ok();
    }

    /// The number of the latest braking, while it holds.
    pub fn braked_by(&self) -> Option<u64> {
        Some(self.brake.load(Ordering::Relaxed)).filter(|count| count % 2 == 1)
    }

    pub fn is_braked(&self) -> bool {
        self.braked_by().is_some()
    }

    /// Frees the head only if `braking` is the latest, so that a late release never undoes a newer one.
    #[must_use]
    pub fn release(&self, braking: u64) -> bool {
        let free = |count| (count == braking && count % 2 == 1).then_some(count + 1);
        self.brake.fetch_update(Ordering::Relaxed, Ordering::Relaxed, free).is_ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_undoes_only_the_braking_that_it_names() {
        let stop = Stop::default();
        let brake = || {
            stop.brake();
            stop.braked_by().unwrap()
        };
        let (first, second) = (brake(), brake());
        assert!(!stop.release(first) && stop.is_braked());
        assert!(stop.release(second) && !stop.is_braked());
        assert!((0..10).all(|guess| !stop.release(guess)) && !stop.is_braked());
        brake();
        assert!(!stop.release(first) && !stop.release(second) && stop.is_braked());
    }
}
