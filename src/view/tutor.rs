//! Teaches from taps on the page, and learns taught targets, away from the loop.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Deserialize;

use crate::geometry::{Pixel, Size};
use crate::net::Net;
use crate::robot::{Moment, lock};
use crate::teach::{self, Added, Example, Lesson, Name, Quarry, Role, Store, Subject};

/// Frames are kept for a tap that is on its way: some seconds' worth of the page's pictures, or fewer if they are large.
const SHOWN_FRAMES: usize = 32;
const SHOWN_BYTES: usize = 64 << 20;

/// The tapped frames that can wait for a name at once, as with several viewers.
const TAPPED_FRAMES: usize = 4;

/// The requests that may wait for the tutor's thread.
const QUEUE: usize = 8;

/// A place in one of the page's pictures.
#[derive(Deserialize)]
pub(super) struct Tap {
    frame: u64,
    /// As shares of the picture's width and height.
    at: [f32; 2],
    /// As a share of its width. `None` asks for an estimate.
    radius: Option<f32>,
}

pub(super) struct Tutor {
    net: Arc<Net>,
    /// One thread of its own, so that the loop's glimpses never queue behind its work.
    thread: ThreadPool,
    /// Each request in the queue holds a clone.
    ticket: Arc<()>,
    frames: Mutex<Frames>,
}

/// The oldest come first.
#[derive(Default)]
struct Frames {
    shown: VecDeque<Arc<Moment>>,
    tapped: VecDeque<Arc<Moment>>,
}

impl Tutor {
    pub fn new(net: Arc<Net>) -> Result<Self> {
        let thread = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "tutor".into()).build()?;
        Ok(Self { net, thread, ticket: Arc::default(), frames: Mutex::default() })
    }

    /// Takes note of a frame that the page is about to show.
    pub fn show(&self, moment: &Arc<Moment>) {
        lock(&self.frames).show(moment);
    }

    /// Keeps the tapped frame for as long as the user needs to name the object.
    pub fn hold(&self, tap: &Tap) -> Result<Arc<Moment>> {
        lock(&self.frames).hold(tap.frame).context("the robot no longer has that picture; cancel, and tap again")
    }

    /// The radius that teaching would take, as a share of the picture's width. Fails on a blank patch.
    pub fn measure(&self, tap: &Tap) -> Result<f32> {
        Ok(self.take(tap, Role::Target)?.1)
    }

    pub fn teach(&self, tap: &Tap, name: &Name, role: Role) -> Result<Added> {
        let (example, _) = self.take(tap, role)?;
        self.work(|net| example.rehearse(net, name))?;
        Store::user()?.add(name, vec![example])
    }

    pub fn learn(&self, lesson: Lesson) -> Result<Quarry> {
        self.work(|net| Quarry::learn(net, lesson))
    }

    pub fn resolve(&self, name: &str) -> Result<Quarry> {
        self.work(|net| teach::resolve(net, name))
    }

    /// The example, and its radius as a share of the picture's width.
    fn take(&self, tap: &Tap, role: Role) -> Result<(Example, f32)> {
        let picture = &self.hold(tap)?.sight.picture;
        let Size { width, height } = picture.size();
        let at = Pixel::new(tap.at[0] * width as f32, tap.at[1] * height as f32);
        let radius = tap.radius.map(|share| share * width as f32);
        let subject = self.work(|net| Subject::find(net, picture, Some(at), radius))?;
        Ok((Example::cut(picture, subject, role)?, subject.radius / width as f32))
    }

    fn work<T: Send>(&self, job: impl FnOnce(&Net) -> Result<T> + Send) -> Result<T> {
        let ticket = Arc::clone(&self.ticket);
        ensure!(Arc::strong_count(&ticket) <= QUEUE + 1, "the robot is busy learning; try again");
        self.thread.install(|| job(&self.net))
    }
}

impl Frames {
    fn show(&mut self, moment: &Arc<Moment>) {
        // Two at least: the picture on the screen, and the one that is on its way there.
        let room = (SHOWN_BYTES / moment.sight.picture.bytes().len()).clamp(2, SHOWN_FRAMES);
        push(&mut self.shown, moment, room);
    }

    fn hold(&mut self, frame: u64) -> Option<Arc<Moment>> {
        let moment = self.tapped.iter().chain(&self.shown).find(|moment| moment.frame == frame).cloned()?;
        push(&mut self.tapped, &moment, TAPPED_FRAMES);
        Some(moment)
    }
}

/// Makes it the newest, and drops the oldest for which there is no room.
fn push(frames: &mut VecDeque<Arc<Moment>>, moment: &Arc<Moment>, room: usize) {
    frames.retain(|other| other.frame != moment.frame);
    frames.push_back(Arc::clone(moment));
    frames.drain(..frames.len().saturating_sub(room));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gaze::State;
    use crate::logbook::tests::moment;

    #[test]
    fn a_tapped_frame_outlasts_those_that_were_only_shown() {
        let mut frames = Frames::default();
        for frame in 0..100 {
            frames.show(&Arc::new(moment(frame, State::Searching)));
            if frame == 20 {
                assert_eq!(frames.hold(3).unwrap().frame, 3);
            }
        }
        assert_eq!([3, 4, 99, 100].map(|frame| frames.hold(frame).is_some()), [true, false, true, false]);
        assert_eq!(frames.shown.len(), SHOWN_FRAMES);
    }
}
