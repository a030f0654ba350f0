//! The loop's end of the log. It queues, and a thread of its own encodes and writes.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use fovea_core::geometry::Time;

use super::Header;
use super::messages::{Step, Trial, Verdict};
use super::space::DiskSpace;
use super::thread::{Job, LogThread, MeasureDisk, Queued, Trouble};
use crate::robot::{Moment, Worker};
use crate::run::{Event, Sink};

/// The steps that may wait for a stalled disk: a minute's worth at 60 frames a second.
const BACKLOG: usize = 4096;

/// The bytes of frames that may wait among them.
const FRAME_BACKLOG: usize = 64 << 20;

/// The longest that a trial or a verdict holds the loop up.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(5);

/// Which frames a log keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Frames {
    /// Previews, so many a second.
    Rate(f64),
    /// Each frame's preview, and its exact bytes.
    All,
}

impl FromStr for Frames {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text.trim().to_lowercase().as_str(), text.trim().parse()) {
            ("all", _) => Self::All,
            ("none", _) => Self::Rate(0.0),
            (_, Ok(rate @ 0.0..=1000.0)) => Self::Rate(rate),
            _ => bail!("it must be all, none, or frames a second up to 1000"),
        })
    }
}

#[derive(Clone, Debug)]
pub struct LogSettings {
    /// A new file, or a folder in which to make one.
    pub path: PathBuf,
    pub frames: Frames,
    /// The run goes on in a new file after so many bytes.
    pub part_bytes: u64,
}

impl LogSettings {
    /// Fails if [`LogWriter::create`] would, and leaves nothing behind. A full disk stops only the log, not the run.
    pub fn check(&self) -> Result<()> {
        let path = if self.is_folder() { self.path.join("….mcap") } else { self.path.clone() };
        if path.symlink_metadata().is_ok() {
            return Err(exists(&path));
        }
        let is_full = |error: &anyhow::Error| {
            let kind = error.root_cause().downcast_ref().map(std::io::Error::kind);
            matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        };
        fovea_io::file::check_writable(&path).or_else(|error| if is_full(&error) { Ok(()) } else { Err(error) })
    }

    fn is_folder(&self) -> bool {
        self.path.is_dir() || self.path.to_string_lossy().ends_with(std::path::is_separator)
    }
}

fn exists(log: &Path) -> anyhow::Error {
    anyhow!("the log {} exists, and is never overwritten; name a new file, or a folder", log.display())
}

/// A log that is being written. No fault of the disk is an error here: the log stops, and says so.
pub struct LogWriter {
    // Dropped before the worker, whose thread ends when the queue does.
    jobs: Sender<Job>,
    wake: Sender<()>,
    _thread: Worker,
    path: PathBuf,
    trouble: Arc<Trouble>,
    pub(super) commit_timeout: Duration,
    /// The answer to a commit that took too long, and the warning that stands until it comes.
    overdue: Option<(Receiver<()>, String)>,
    frames: Frames,
    next_frame: Time,
    /// The frames that were queued. Each is alive until it has been written.
    waiting: Vec<Weak<Queued>>,
    steps: u64,
    has_dropped: bool,
}

impl LogWriter {
    /// Fails if the file exists.
    pub fn create(settings: &LogSettings, header: Header) -> Result<Self> {
        Self::create_on(Box::new(DiskSpace::at), settings, header)
    }

    pub(super) fn create_on(measure_disk: MeasureDisk, settings: &LogSettings, header: Header) -> Result<Self> {
        let path = match &settings.path {
            folder if settings.is_folder() => {
                folder.join(format!("{}-{}.mcap", header.date().replace(':', ""), &header.run[1..5]))
            }
            file => file.clone(),
        };
        let file = match create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(exists(&path));
            }
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => Err(error),
            other => Ok(other.with_context(|| format!("cannot create the log {}", path.display()))?),
        };
        // Steps keep to BACKLOG themselves, so that there is always room for a trial.
        let ((jobs, queue), (wake, woken)) = (crossbeam_channel::unbounded(), crossbeam_channel::bounded(1));
        let trouble = Arc::<Trouble>::default();
        let thread = LogThread {
            first: path.clone(),
            header,
            part_bytes: settings.part_bytes,
            trouble: Arc::clone(&trouble),
            measure_disk,
            jobs: queue,
            wake: woken,
            time: None,
        };
        Ok(Self {
            jobs,
            wake,
            _thread: Worker::spawn("log", move |_| thread.run(file))?,
            path,
            trouble,
            commit_timeout: COMMIT_TIMEOUT,
            overdue: None,
            frames: settings.frames,
            next_frame: Time(0.0),
            waiting: Vec::new(),
            steps: 0,
            has_dropped: false,
        })
    }

    /// Of the first file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the log is failing to keep, if anything, and why.
    pub fn trouble(&self) -> Option<&str> {
        let overdue = || self.overdue.as_ref().filter(|(done, _)| done.is_empty()).map(|(_, warning)| warning);
        self.trouble.stopped.get().or_else(overdue).or(self.trouble.no_frames.get()).map(String::as_str)
    }

    /// A live frame never waits for the disk: it is left out instead. A recording's frame waits, and none is lost.
    pub fn step(&mut self, moment: &Arc<Moment>) {
        let is_live = moment.response.delay.is_some();
        let frame = (self.is_due(moment.sight.time) && self.wait_for(Self::has_room_for_frame, is_live))
            .then(|| Arc::new(Queued(Arc::clone(moment))));
        self.waiting.extend(frame.as_ref().map(Arc::downgrade));
        let (step, camera) = (Box::new(Step::new(self.steps, moment)), moment.view.orientation);
        self.steps += 1;
        let job = Job::Step {
            step,
            camera,
            lesson: moment.lesson.clone(),
            ignored: Arc::clone(&moment.ignored),
            frame,
            exact: self.frames == Frames::All,
        };
        if self.wait_for(|writer| writer.jobs.len() < BACKLOG, is_live) {
            self.jobs.send(job).ok();
        }
    }

    /// Returns once the trial and its final frame are on the disk, or else warns, after at most five seconds.
    pub fn trial(&mut self, trial: &Trial) {
        self.commit(Job::Trial(trial.clone()), &format!("trial {}", trial.number));
    }

    /// Waits as [`Self::trial`] does.
    pub fn verdict(&mut self, verdict: &Verdict) {
        self.commit(Job::Verdict(verdict.clone()), &format!("the verdict on trial {}", verdict.trial));
    }

    fn commit(&mut self, job: Job, what: &str) {
        let (answer, done) = crossbeam_channel::bounded(1);
        self.jobs.send(job).ok();
        self.jobs.send(Job::Commit(answer)).ok();
        self.wake.try_send(()).ok();
        match done.recv_timeout(self.commit_timeout) {
            Ok(()) => self.overdue = None,
            Err(RecvTimeoutError::Disconnected) => log::warn!("{what} is not saved, since the log has stopped"),
            Err(RecvTimeoutError::Timeout) => {
                let warning =
                    format!("{what} is not saved yet, since the log's disk is not keeping up; keep the power on");
                log::warn!("{warning}");
                self.overdue = Some((done, warning));
            }
        }
    }

    fn is_due(&mut self, time: Time) -> bool {
        let Frames::Rate(rate) = self.frames else { return true };
        let is_due = rate > 0.0 && time >= self.next_frame;
        if is_due {
            // The margin keeps a frame that is stamped just before its slot from waiting for the next frame.
            self.next_frame = Time((((time.0 * rate) + 0.01).floor() + 0.99) / rate);
        }
        is_due
    }

    fn has_room_for_frame(&mut self) -> bool {
        let bytes = |frame: &Weak<Queued>| frame.upgrade().map_or(0, |queued| queued.0.sight.picture.bytes().len());
        self.waiting.retain(|frame| frame.strong_count() > 0);
        self.jobs.is_empty() || self.waiting.iter().map(bytes).sum::<usize>() < FRAME_BACKLOG
    }

    /// Returns whether there is room in the end.
    fn wait_for(&mut self, has_room: fn(&mut Self) -> bool, is_live: bool) -> bool {
        while !has_room(self) {
            if self.trouble.stopped.get().is_some() {
                return false;
            }
            if is_live {
                if !std::mem::replace(&mut self.has_dropped, true) {
                    log::warn!("the disk is too slow for the log, so frames are left out of it; lower --log-frames");
                }
                return false;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        true
    }
}

impl Sink for LogWriter {
    fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Frame(moment) => self.step(moment),
            Event::TrialEnded(trial) => self.trial(trial),
            Event::Verdict(verdict) => self.verdict(verdict),
            _ => {}
        }
        Ok(())
    }

    fn warning(&self) -> Option<&str> {
        self.trouble()
    }
}

/// Makes missing folders too, and puts the file's name on the disk.
pub(super) fn create_new(path: &Path) -> std::io::Result<File> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    if !folder.exists() {
        std::fs::create_dir_all(folder)?;
    }
    let file = File::create_new(&path)?;
    // Not every system can sync a folder.
    File::open(folder).and_then(|folder| folder.sync_all()).ok();
    Ok(file)
}
