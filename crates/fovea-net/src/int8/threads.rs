//! Shares the layers of one glimpse with whichever of rayon's threads are idle.
//!
//! A layer takes about ten microseconds, which is less than waking a thread. So helpers are woken once a glimpse and
//! poll between its layers. The caller does all the work that no helper has taken, and never waits for one to come.
//! Once either is held up by the other, the machine is busy, and the next glimpses go without helpers.

use std::hint::spin_loop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Layers are too small to occupy more.
const MAX_HELPERS: usize = 3;

/// A thread that waits this much longer than the glimpse had taken so far waits for one that is not running.
const PATIENCE: Duration = Duration::from_millis(1);

/// The glimpses that go without helpers after a hold-up: a few seconds of tracking.
const REST: u32 = 100;

/// How many more glimpses are to go without helpers.
#[derive(Default)]
pub(super) struct Rest(AtomicU32);

type Job<'a> = &'a (dyn Fn(usize) + Sync);

struct SharedJob {
    called: Instant,
    /// The shares that nobody has taken: the first in the low half, and their end in the high half.
    untaken: AtomicU64,
    /// Points to a [`Job`], which lives until every share that was taken is finished.
    job: AtomicPtr<()>,
    /// The shares that helpers have finished.
    helped: AtomicU32,
    dismissed: AtomicBool,
    rest: Arc<Rest>,
}

pub(super) struct ThreadTeam {
    /// `None` if there is no other thread.
    shared: Option<Arc<SharedJob>>,
    threads: usize,
}

impl ThreadTeam {
    pub fn gather(rest: &Arc<Rest>) -> Self {
        let resting = rest.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        let helpers = if resting { 0 } else { (rayon::current_num_threads() - 1).min(MAX_HELPERS) };
        let shared = (helpers > 0).then(|| Arc::new(SharedJob::new(Arc::clone(rest))));
        for shared in std::iter::repeat_n(shared.clone(), helpers).flatten() {
            rayon::spawn(move || shared.help());
        }
        Self { shared, threads: helpers + 1 }
    }

    pub fn alone() -> Self {
        Self { shared: None, threads: 1 }
    }

    /// Calls `fill` once for each whole part of `length` items, with the part's index.
    pub fn fill<T: Send>(&mut self, items: &mut [T], length: usize, fill: impl Fn(usize, &mut [T]) + Sync) {
        let Some(shared) = &self.shared else {
            return items.chunks_exact_mut(length).enumerate().for_each(|(index, part)| fill(index, part));
        };
        let (parts, start) = (items.len() / length, AtomicPtr::new(items.as_mut_ptr()));
        let shares = parts.min(self.threads);
        shared.run(shares as u32, &|share| {
            for index in share * parts / shares..(share + 1) * parts / shares {
                let part = start.load(Ordering::Relaxed).wrapping_add(index * length);
                // SAFETY: the job gives out each share once, and no two have a part in common.
                fill(index, unsafe { std::slice::from_raw_parts_mut(part, length) });
            }
        });
    }
}

impl Drop for ThreadTeam {
    fn drop(&mut self) {
        if let Some(shared) = &self.shared {
            shared.dismissed.store(true, Ordering::Relaxed);
        }
    }
}

impl SharedJob {
    fn new(rest: Arc<Rest>) -> Self {
        let (untaken, job, helped, dismissed) = Default::default();
        Self { called: Instant::now(), untaken, job, helped, dismissed, rest }
    }

    /// The caller takes shares from the front and helpers from the back, so each meets in its cache what it wrote last.
    fn run(&self, shares: u32, job: Job) {
        self.job.store((&raw const job).cast_mut().cast(), Ordering::Relaxed);
        self.helped.store(0, Ordering::Relaxed);
        self.untaken.store(u64::from(shares) << 32, Ordering::Release);
        let _closing = Closing { shared: self, shares };
        while let Some((first, _)) = self.take(|untaken| untaken + 1) {
            job(first as usize);
        }
    }

    /// Removes one of the untaken shares, and gives their first and their end from before.
    fn take(&self, remove: impl Fn(u64) -> u64) -> Option<(u32, u32)> {
        let halves = |untaken: u64| (untaken as u32, (untaken >> 32) as u32);
        let update = |untaken| (halves(untaken).0 < halves(untaken).1).then(|| remove(untaken));
        self.untaken.fetch_update(Ordering::Acquire, Ordering::Relaxed, update).ok().map(halves)
    }

    /// A panic here aborts the process, as rayon's `spawn` does, so the caller is never left waiting.
    fn help(&self) {
        let mut idle_since = None;
        while !self.dismissed.load(Ordering::Relaxed) {
            if let Some((_, end)) = self.take(|untaken| untaken - (1 << 32)) {
                // SAFETY: `run` stored the job before it offered this share, and stays until the share is finished.
                let job = unsafe { *self.job.load(Ordering::Relaxed).cast::<Job>() };
                job(end as usize - 1);
                self.helped.fetch_add(1, Ordering::Release);
                idle_since = None;
            } else if !self.wait(&mut idle_since) {
                return;
            }
        }
    }

    /// Pauses for a moment. False once the wait has become a hold-up.
    fn wait(&self, since: &mut Option<Instant>) -> bool {
        spin_loop();
        let since = *since.get_or_insert_with(Instant::now);
        let patient = since.elapsed() < since - self.called + PATIENCE;
        if !patient {
            self.rest.0.store(REST, Ordering::Relaxed);
        }
        patient
    }
}

/// Waits for the shares that helpers have taken, even if the caller's own share panics.
struct Closing<'a> {
    shared: &'a SharedJob,
    shares: u32,
}

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        let end = (self.shared.untaken.swap(0, Ordering::Relaxed) >> 32) as u32;
        let mut waiting_since = None;
        while self.shared.helped.load(Ordering::Acquire) < self.shares - end {
            if !self.shared.wait(&mut waiting_since) {
                std::thread::yield_now();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    fn on_threads(threads: usize, work: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work);
    }

    #[test]
    fn each_part_is_filled_once_before_the_next_job() {
        on_threads(4, || {
            for parts in 0..200 {
                let (mut team, mut items) = (ThreadTeam::gather(&Arc::default()), vec![0; 3 * parts]);
                for round in 1..20 {
                    team.fill(&mut items, 3, |index, part| part.iter_mut().for_each(|item| *item += index));
                    assert!(items.iter().enumerate().all(|(place, &item)| item == round * (place / 3)));
                }
            }
        });
    }

    #[test]
    fn the_caller_waits_for_a_share_that_a_helper_has_taken() {
        let (shared, both_running, finished) =
            (SharedJob::new(Arc::default()), Barrier::new(2), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !shared.dismissed.load(Ordering::Relaxed) {
                    shared.help();
                }
            });
            shared.run(2, &|index| {
                both_running.wait();
                if index == 1 {
                    std::thread::sleep(10 * PATIENCE);
                    finished.store(true, Ordering::Relaxed);
                }
            });
            let waited = finished.load(Ordering::Relaxed);
            shared.dismissed.store(true, Ordering::Relaxed);
            assert!(waited);
        });
    }

    #[test]
    fn helpers_come_back_after_a_rest() {
        let rest = Arc::new(Rest(2.into()));
        on_threads(2, || {
            assert_eq!([(); 3].map(|()| ThreadTeam::gather(&rest).shared.is_some()), [false, false, true])
        });
    }
}
