//! Y4M from a pipe, which may carry a live camera or a clip.
//!
//! A live camera can start with a burst, but then slows to its own rate. A clip comes as fast as it is read, to its
//! end. So the first frames are held until one or the other shows.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::feed::{Delivery, Feed};
use super::{Camera, Captured, Frame, Next, WAIT, y4m};

/// The rate is judged over this long.
const WINDOW: Duration = Duration::from_millis(500);
/// A clip comes at this many times its stated rate, or more.
const CLIP_SPEED: f64 = 2.5;
/// A script that pipes a camera may state any rate, so a lower one than this is not believed.
const USUAL_FPS: f64 = 30.0;
/// No live camera's burst is longer than this many seconds of frames, and no more than these bytes are held.
const MAX_BURST: f64 = 10.0;
const MAX_HELD_BYTES: usize = 512 << 20;

/// Opening a named pipe blocks until it has a writer, so the feed's thread does it.
pub(super) fn open_named(path: PathBuf) -> Result<Box<dyn Camera>> {
    open(path.display().to_string(), || File::open(path))
}

pub(super) fn open_stdin() -> Result<Box<dyn Camera>> {
    ensure!(!io::stdin().is_terminal(), "nothing is piped in; {}", y4m::HOW_TO_MAKE);
    open("standard input".into(), || Ok(io::stdin().lock()))
}

pub(super) fn open<Stream: Read>(
    name: String,
    stream: impl FnOnce() -> io::Result<Stream> + Send + 'static,
) -> Result<Box<dyn Camera>> {
    let feed = Feed::spawn(name, Delivery::Recorded, |inlet| y4m::pump(stream()?, inlet))?;
    Ok(Box::new(Pipe { feed, kind: None, held: VecDeque::new(), window: None, ending: None }))
}

struct Pipe {
    feed: Feed,
    /// `None` until it shows.
    kind: Option<Delivery>,
    held: VecDeque<Frame>,
    /// When the present window began, and how many frames were held then.
    window: Option<(Instant, usize)>,
    /// How the feed ended while frames were held.
    ending: Option<Result<Next>>,
}

impl Pipe {
    /// Holds one more frame, if one comes, and says what the pipe carries once that shows.
    fn probe(&mut self) -> Option<Delivery> {
        match self.feed.next_frame() {
            Ok(Next::Frame(frame)) => self.held.push_back(frame),
            Ok(Next::Waiting) => {}
            ending => {
                self.ending = Some(ending);
                return Some(Delivery::Recorded);
            }
        }
        let (count, newest) = (self.held.len(), self.held.back()?);
        let fps = match newest.captured {
            Captured::Recorded(place) if count > 1 => USUAL_FPS.max((count - 1) as f64 / place.0),
            _ => USUAL_FPS,
        };
        if count as f64 > MAX_BURST * fps || count * newest.picture.bytes().len() > MAX_HELD_BYTES {
            return Some(Delivery::Recorded);
        }
        let (began, before) = *self.window.get_or_insert((Instant::now(), count));
        if began.elapsed() < WINDOW {
            return None;
        }
        self.window = None;
        (((count - before) as f64) < CLIP_SPEED * fps * WINDOW.as_secs_f64()).then_some(Delivery::Live)
    }
}

impl Camera for Pipe {
    fn next_frame(&mut self) -> Result<Next> {
        let asked = Instant::now();
        while self.kind.is_none() {
            if asked.elapsed() >= WAIT {
                return Ok(Next::Waiting);
            }
            self.kind = self.probe();
            if self.kind == Some(Delivery::Live) {
                self.feed.make_live();
                self.held.drain(..self.held.len() - 1);
            }
        }
        let mut next = match self.held.pop_front() {
            Some(frame) => Next::Frame(frame),
            None => self.ending.take().unwrap_or_else(|| self.feed.next_frame())?,
        };
        // The last frame that was held, and any that was on its way then, were not stamped on arrival.
        if let Next::Frame(Frame { captured: captured @ Captured::Recorded(_), .. }) = &mut next
            && self.is_live()
        {
            *captured = Captured::Live(Instant::now());
        }
        Ok(next)
    }

    fn is_live(&self) -> bool {
        self.kind != Some(Delivery::Recorded)
    }

    fn name(&self) -> String {
        self.feed.name()
    }

    fn recycle(&mut self, spent: Frame) {
        self.feed.recycle(spent);
    }
}
