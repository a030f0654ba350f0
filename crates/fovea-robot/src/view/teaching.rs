//! Teaches from taps on the page, and learns taught targets, away from the loop.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Pixel, Size};
use fovea_net::Net;
use fovea_track::teach::{Example, Lesson, Name, ResolvedTarget, Role, Subject};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Deserialize;

use crate::robot::{Moment, lock};
use crate::store::{Added, Store};

/// Frames are kept for a tap that is on its way: some seconds' worth of the page's pictures, or fewer if they are large.
const SHOWN_FRAMES: usize = 32;
const SHOWN_BYTES: usize = 64 << 20;

/// The tapped frames that can wait for a name at once, as with several viewers.
const TAPPED_FRAMES: usize = 4;

/// The requests that may wait for the teaching thread.
const QUEUE: usize = 8;

/// The latest examples that can be undone, as with several viewers.
const UNDOABLE: usize = 8;

/// A place in one of the page's pictures.
#[derive(Deserialize)]
pub(super) struct Tap {
    frame: u64,
    /// As shares of the picture's width and height.
    at: [f32; 2],
    /// As a share of its width. `None` asks for an estimate.
    radius: Option<f32>,
}

impl Tap {
    pub fn place(&self, Size { width, height }: Size) -> Pixel {
        Pixel::new(self.at[0] * width as f32, self.at[1] * height as f32)
    }
}

pub(super) struct TapTeaching {
    net: Arc<Net>,
    /// One thread of its own, so that the loop's glimpses never queue behind its work.
    thread: ThreadPool,
    /// Each request in the queue holds a clone.
    ticket: Arc<()>,
    frames: Mutex<Frames>,
    /// The newest come first.
    undoable: Mutex<VecDeque<Taught>>,
}

/// An example that a tap added.
struct Taught {
    number: u32,
    name: Name,
    example: Example,
    /// What the robot was looking for when it was tapped.
    earlier_target: String,
}

/// The oldest come first.
#[derive(Default)]
struct Frames {
    shown: VecDeque<Arc<Moment>>,
    tapped: VecDeque<Arc<Moment>>,
}

impl TapTeaching {
    pub fn new(net: Arc<Net>) -> Result<Self> {
        let thread = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "teaching".into()).build()?;
        Ok(Self { net, thread, ticket: Arc::default(), frames: Mutex::default(), undoable: Mutex::default() })
    }

    /// Takes note of a frame that the page is about to show.
    pub fn show(&self, moment: &Arc<Moment>) {
        lock(&self.frames).show(moment);
    }

    /// Keeps the tapped frame for as long as the user needs to name the object.
    pub fn hold(&self, tap: &Tap) -> Result<Arc<Moment>> {
        self.hold_frame(tap.frame)
    }

    pub fn hold_frame(&self, frame: u64) -> Result<Arc<Moment>> {
        lock(&self.frames).hold(frame).context("the robot no longer has that picture; tap again")
    }

    /// The radius that teaching would take, as a share of the picture's width. Fails on a blank patch.
    pub fn measure(&self, tap: &Tap) -> Result<f32> {
        Ok(self.take(tap, Role::Target)?.1)
    }

    /// Also returns the number by which to undo it, unless the lesson had that example already.
    pub fn teach(&self, tap: &Tap, name: &Name, role: Role) -> Result<(Lesson, Option<u32>)> {
        let ((example, _), earlier_target) = (self.take(tap, role)?, self.hold(tap)?.target.clone());
        self.work(|net| example.rehearse(net, name))?;
        let Added { lesson, new } = Store::user()?.add(name, vec![example.clone()])?;
        if new == 0 {
            return Ok((lesson, None));
        }
        let (number, mut undoable) = (rand::random(), lock(&self.undoable));
        undoable.truncate(UNDOABLE - 1);
        undoable.push_front(Taught { number, name: lesson.name.clone(), example, earlier_target });
        Ok((lesson, Some(number)))
    }

    /// Takes an example out of the store again. Returns what came of that, and the target from before it.
    pub fn undo(&self, number: u32) -> Result<(String, String)> {
        let (store, undoable) = (Store::user()?, lock(&self.undoable));
        let taught = undoable.iter().find(|taught| taught.number == number);
        let Taught { name, example, earlier_target, .. } =
            taught.context("it is too late for that; use `fovea-edge targets remove`")?;
        let examples = store.find(name)?.map(Lesson::into_examples).unwrap_or_default();
        let index = examples.iter().position(|other| other == example).context("that example is gone already")?;
        let news = if examples.len() == 1 {
            store.remove(name)?;
            format!("{name} is no longer taught")
        } else {
            store.remove_examples(name, &[index + 1])?;
            format!("{name} is back to {}", store.get(name)?.count())
        };
        Ok((news, earlier_target.clone()))
    }

    pub fn learn(&self, lesson: Lesson) -> Result<ResolvedTarget> {
        let ResolvedTarget { target, lesson } = self.work(|net| ResolvedTarget::learn(net, lesson))?;
        Ok(ResolvedTarget { target: target.ignoring(&crate::store::ignored()?), lesson })
    }

    pub fn resolve(&self, name: &str) -> Result<ResolvedTarget> {
        self.work(|net| crate::store::resolve(net, name))
    }

    /// The example, and its radius as a share of the picture's width.
    fn take(&self, tap: &Tap, role: Role) -> Result<(Example, f32)> {
        let picture = &self.hold(tap)?.sight.picture;
        let subject = self.subject(tap)?;
        Ok((Example::cut(picture, subject, role)?, subject.radius / picture.size().width as f32))
    }

    pub fn subject(&self, tap: &Tap) -> Result<Subject> {
        let picture = &self.hold(tap)?.sight.picture;
        let radius = tap.radius.map(|share| share * picture.size().width as f32);
        self.work(|net| Subject::find(net, picture, Some(tap.place(picture.size())), radius))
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
    use fovea_track::gaze::State;

    use super::*;
    use crate::fixtures::moment;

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
