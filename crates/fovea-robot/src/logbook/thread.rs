//! The log's thread: encodes, writes, commits and rotates.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, Sender, TryRecvError};
use fovea_core::geometry::Time;
use fovea_track::ignore::IgnoreList;
use fovea_track::teach::Lesson;
use nalgebra::Rotation3;
use prost::Message;

use super::ending::Ending;
use super::foxglove::{self, FrameTransform, Timestamp};
use super::messages::{Pixels, Step, Trial, Verdict};
use super::part::{Part, numbered};
use super::space::{DiskSpace, Room};
use super::writer::create_new;
use super::{Header, Topic};
use crate::robot::Moment;

/// The longest that a record waits for its commit. The rest of a second is left for the disk.
const COMMIT_PERIOD: Duration = Duration::from_millis(400);

/// The most bytes that wait for a commit.
const COMMIT_BYTES: u64 = 8 << 20;

/// The thread sleeps this long between batches, so that the loop need not wake it for every frame.
const BATCH_PERIOD: Duration = Duration::from_millis(50);

/// A frame that waits to be written. Others may keep its moment for longer.
pub(super) struct Queued(pub Arc<Moment>);

pub(super) enum Job {
    Step {
        step: Box<Step>,
        camera: Rotation3<f64>,
        lesson: Option<Arc<Lesson>>,
        ignored: Arc<IgnoreList>,
        frame: Option<Arc<Queued>>,
        exact: bool,
    },
    Trial(Trial),
    Verdict(Verdict),
    /// It is answered once all the jobs before it are on the disk.
    Commit(Sender<()>),
}

/// What has gone wrong for good, in words.
#[derive(Default)]
pub(super) struct Trouble {
    pub stopped: OnceLock<String>,
    pub no_frames: OnceLock<String>,
}

fn announce(slot: &OnceLock<String>, trouble: String) {
    log::warn!("{trouble}");
    slot.set(trouble).ok();
}

/// Measures the disk that holds a file.
pub(super) type MeasureDisk = Box<dyn Fn(&Path) -> DiskSpace + Send>;

pub(super) struct LogThread {
    pub first: PathBuf,
    pub header: Header,
    pub part_bytes: u64,
    pub trouble: Arc<Trouble>,
    pub measure_disk: MeasureDisk,
    pub jobs: Receiver<Job>,
    /// Cuts the sleep between batches short.
    pub wake: Receiver<()>,
    /// Of the latest record. `None` before the first.
    pub time: Option<Time>,
}

/// How things stood after the latest commit.
struct Committed {
    at: Instant,
    bytes: u64,
    space: DiskSpace,
}

impl LogThread {
    /// Writes until the jobs end, or the disk fails or is nearly full.
    pub fn run(mut self, file: std::io::Result<File>) -> Result<()> {
        let is_ours = file.is_ok();
        if let Err(error) = file.map_err(Into::into).and_then(|file| self.write_all(file)) {
            let (path, cause) = (self.first.display(), error.root_cause());
            let trouble = format!("the log {path} has stopped, and the robot goes on without it: {cause}");
            announce(&self.trouble.stopped, trouble);
        }
        // A run that never saw a frame leaves nothing to stand in the next one's way.
        if is_ours && self.time.is_none() {
            std::fs::remove_file(&self.first)?;
        }
        Ok(())
    }

    fn write_all(&mut self, file: File) -> Result<()> {
        let mut part = Part::start(file, &self.header)?;
        let mut committed = self.commit(&mut part)?;
        loop {
            if self.jobs.is_empty() {
                self.wake.recv_timeout(BATCH_PERIOD).ok();
            }
            match self.jobs.try_recv() {
                Ok(Job::Commit(done)) => {
                    committed = self.commit(&mut part)?;
                    done.send(()).ok();
                }
                Ok(mut job) => {
                    if !self.fit(&mut job, committed.space, part.bytes - committed.bytes) {
                        part.finish(Some(Ending::DiskFull))?;
                        bail!("its disk is nearly full");
                    }
                    if part.bytes >= self.part_bytes {
                        part.finish(Some(Ending::Continued))?;
                        part = self.next_part()?;
                        committed = self.commit(&mut part)?;
                    }
                    self.write(&mut part, job)?;
                }
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return part.finish(None),
            }
            if committed.at.elapsed() >= COMMIT_PERIOD || part.bytes - committed.bytes >= COMMIT_BYTES {
                committed = self.commit(&mut part)?;
            }
        }
    }

    fn commit(&self, part: &mut Part) -> Result<Committed> {
        part.commit()?;
        Ok(Committed { at: Instant::now(), bytes: part.bytes, space: (self.measure_disk)(&self.first) })
    }

    /// Takes the job's frame away if the disk has no room for it. Returns whether it has room for the rest.
    fn fit(&self, job: &mut Job, space: DiskSpace, uncommitted: u64) -> bool {
        if let Job::Step { frame, exact, .. } = job
            && let Some(Queued(moment)) = frame.as_deref()
        {
            let pixels = if *exact { moment.sight.picture.bytes().len() as u64 } else { 0 };
            if space.room_after(uncommitted + pixels) != Room::Everything && self.trouble.no_frames.get().is_none() {
                let path = self.first.display();
                let trouble =
                    format!("the disk is nearly full, so the log {path} keeps no more frames but the trials'");
                announce(&self.trouble.no_frames, trouble);
            }
            frame.take_if(|_| self.trouble.no_frames.get().is_some());
        }
        space.room_after(uncommitted) != Room::Nothing
    }

    /// Takes the first number whose name is free.
    fn next_part(&mut self) -> Result<Part> {
        self.header.part += 1;
        for number in self.header.part..u32::MAX {
            match create_new(&numbered(&self.first, number)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                file => return Part::start(file?, &self.header),
            }
        }
        bail!("no name is left for its next file")
    }

    fn write(&mut self, part: &mut Part, job: Job) -> Result<()> {
        if let Job::Step { step, .. } = &job {
            self.time = Some(Time(step.time));
        }
        let stamp = self.header.stamp(*self.time.get_or_insert_default());
        if let Job::Step { lesson, ignored, .. } = &job {
            lesson.iter().try_for_each(|lesson| part.write_lesson(lesson, stamp))?;
            part.write_ignored(ignored, stamp)?;
        }
        let mut write = |topic, message: Vec<u8>| part.write(topic, stamp, &message);
        match job {
            Job::Step { step, camera, frame, exact, .. } => {
                if let Some(Queued(moment)) = frame.as_deref() {
                    let (image, annotations) = foxglove::preview(moment, Timestamp::from_nanos(stamp))?;
                    write(Topic::Image, image.encode_to_vec())?;
                    write(Topic::Annotations, annotations.encode_to_vec())?;
                    if exact {
                        write(Topic::Pixels, Pixels::from(&moment.sight.picture).encode_to_vec())?;
                    }
                }
                write(Topic::Transform, FrameTransform::new(camera, Timestamp::from_nanos(stamp)).encode_to_vec())?;
                write(Topic::Step, step.encode_to_vec())
            }
            Job::Trial(trial) => write(Topic::Trial, trial.encode_to_vec()),
            Job::Verdict(verdict) => write(Topic::Verdict, verdict.encode_to_vec()),
            Job::Commit(_) => Ok(()),
        }
    }
}
