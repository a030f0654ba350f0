//! The log's thread: encodes, writes, commits and rotates.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, TryRecvError};
use nalgebra::Rotation3;
use prost::Message;

use super::foxglove::{self, FrameTransform, Timestamp};
use super::messages::{Pixels, Step, Trial, Verdict};
use super::part::{Part, numbered};
use super::writer::create_new;
use super::{Header, Topic};
use crate::geometry::Time;
use crate::robot::Moment;
use crate::teach::Lesson;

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
        frame: Option<Arc<Queued>>,
        exact: bool,
    },
    Trial(Trial),
    Verdict(Verdict),
}

pub(super) struct Scribe {
    first: PathBuf,
    header: Header,
    part_bytes: u64,
    trouble: Arc<OnceLock<String>>,
    /// Of the latest step. `None` before the first.
    time: Option<Time>,
}

impl Scribe {
    pub fn new(first: PathBuf, header: Header, part_bytes: u64, trouble: Arc<OnceLock<String>>) -> Self {
        Self { first, header, part_bytes, trouble, time: None }
    }

    /// Writes until the queue ends or the disk fails.
    pub fn run(mut self, file: std::io::Result<File>, queue: Receiver<Job>) -> Result<()> {
        let is_ours = file.is_ok();
        if let Err(error) = file.map_err(Into::into).and_then(|file| self.write_all(file, &queue)) {
            let (path, cause) = (self.first.display(), error.root_cause());
            let trouble = format!("the log {path} has stopped, and the robot goes on without it: {cause}");
            log::warn!("{}", self.trouble.get_or_init(|| trouble));
        }
        // A run that never saw a frame leaves nothing to stand in the next one's way.
        if is_ours && self.time.is_none() {
            std::fs::remove_file(&self.first)?;
        }
        Ok(())
    }

    fn write_all(&mut self, file: File, queue: &Receiver<Job>) -> Result<()> {
        let (mut part, mut committed) = (Part::start(file, &self.header)?, (Instant::now(), 0));
        loop {
            if queue.is_empty() {
                std::thread::sleep(BATCH_PERIOD);
            }
            match queue.try_recv() {
                Ok(job) => {
                    if part.bytes >= self.part_bytes {
                        part.finish()?;
                        (part, committed.1) = (self.next_part()?, 0);
                    }
                    self.write(&mut part, job)?;
                }
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return part.finish(),
            }
            if committed.0.elapsed() >= COMMIT_PERIOD || part.bytes - committed.1 >= COMMIT_BYTES {
                part.commit()?;
                committed = (Instant::now(), part.bytes);
            }
        }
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
        let stamp = self.header.stamp(self.time.unwrap_or_default());
        if let Job::Step { lesson: Some(lesson), .. } = &job {
            part.write_lesson(lesson, stamp)?;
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
        }
    }
}
