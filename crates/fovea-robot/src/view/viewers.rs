//! The pages that are open, so that each can be told that the run has ended before the server goes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::robot::lock;

/// A page that has not asked for the state for so long has gone.
const SILENCE: Duration = Duration::from_secs(3);

const MAX_VIEWERS: usize = 32;
const POLL: Duration = Duration::from_millis(20);

/// When each last asked, by the number that it chose for itself.
#[derive(Default)]
pub(super) struct Viewers(Mutex<HashMap<u32, Instant>>);

impl Viewers {
    pub fn note(&self, viewer: u32, knows_of_end: bool) {
        let mut viewers = lock(&self.0);
        viewers.retain(|&other, asked| other != viewer && asked.elapsed() < SILENCE);
        if !knows_of_end && viewers.len() < MAX_VIEWERS {
            viewers.insert(viewer, Instant::now());
        }
    }

    /// Returns at once if no page is open, and after [`SILENCE`] at the latest.
    pub fn wait_until_all_know_of_end(&self) {
        let began = Instant::now();
        while began.elapsed() < SILENCE && lock(&self.0).values().any(|asked| asked.elapsed() < SILENCE) {
            std::thread::sleep(POLL);
        }
    }
}
