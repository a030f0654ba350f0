//! Writes one of a run's files.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use fovea_track::ignore::IgnoreList;
use fovea_track::teach::Lesson;
use mcap::records::MessageHeader;
use mcap::write::NoSeek;
use prost::Message;

use super::crash_safe::CrashSafeFile;
use super::ending::Ending;
use super::{Header, Topic, messages};

/// Both `.proto` files, compiled.
const SCHEMAS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schemas.pb"));

pub(super) struct Part {
    writer: mcap::Writer<NoSeek<CrashSafeFile>>,
    channels: BTreeMap<Topic, u16>,
    lesson: Option<Arc<Lesson>>,
    ignored: Option<Arc<IgnoreList>>,
    /// The bytes of its messages. Lessons and ignore lists do not count, or a large one would fill each new file at once.
    pub bytes: u64,
}

/// `run.mcap` goes on in `run.2.mcap`.
pub(super) fn numbered(first: &Path, number: u32) -> PathBuf {
    let extension = first.extension().unwrap_or("mcap".as_ref()).to_string_lossy();
    first.with_extension(format!("{number}.{extension}"))
}

impl Part {
    pub fn start(file: File, header: &Header) -> Result<Self> {
        let options = mcap::WriteOptions::new().library(format!("fovea-edge {}", header.version)).disable_seeking(true);
        let mut writer = options.create(NoSeek::new(CrashSafeFile::new(file)))?;
        writer.write_metadata(&header.record()?)?;
        writer.flush()?;
        Ok(Self { writer, channels: BTreeMap::new(), lesson: None, ignored: None, bytes: 0 })
    }

    pub fn write(&mut self, topic: Topic, stamp: u64, message: &[u8]) -> Result<()> {
        self.bytes += message.len() as u64;
        self.append(topic, stamp, message)
    }

    /// Writes nothing if it is this file's latest lesson already.
    pub fn write_lesson(&mut self, lesson: &Arc<Lesson>, stamp: u64) -> Result<()> {
        if self.lesson.replace(Arc::clone(lesson)).is_some_and(|latest| Arc::ptr_eq(&latest, lesson)) {
            return Ok(());
        }
        self.append(Topic::Lesson, stamp, &messages::Lesson { json: lesson.to_json()? }.encode_to_vec())
    }

    /// Likewise, or if it is this file's first and is empty.
    pub fn write_ignored(&mut self, list: &Arc<IgnoreList>, stamp: u64) -> Result<()> {
        if self.ignored.replace(Arc::clone(list)).map_or(list.entries().is_empty(), |latest| Arc::ptr_eq(&latest, list))
        {
            return Ok(());
        }
        self.append(Topic::Ignored, stamp, &messages::Ignored { json: list.to_json()? }.encode_to_vec())
    }

    fn append(&mut self, topic: Topic, stamp: u64, message: &[u8]) -> Result<()> {
        if !self.channels.contains_key(&topic) {
            let schema = self.writer.add_schema(topic.schema(), "protobuf", SCHEMAS)?;
            self.channels.insert(topic, self.writer.add_channel(schema, topic.name(), "protobuf", &BTreeMap::new())?);
        }
        let header =
            MessageHeader { channel_id: self.channels[&topic], sequence: 0, log_time: stamp, publish_time: stamp };
        Ok(self.writer.write_to_known_channel(&header, message)?)
    }

    /// Returns once all that was written is on the disk.
    pub fn commit(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }

    /// Adds the index. A file that ends with the run needs no `ending`.
    pub fn finish(mut self, ending: Option<Ending>) -> Result<()> {
        ending.iter().try_for_each(|ending| self.writer.write_metadata(&ending.record()))?;
        self.commit()?;
        Ok(self.writer.finish().map(drop)?)
    }
}
