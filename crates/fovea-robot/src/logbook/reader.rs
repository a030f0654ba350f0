//! Reads a run back from all of its files, a record at a time.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fovea_core::picture::Picture;
use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use prost::Message;

use super::ending::Ending;
use super::foxglove::CompressedImage;
use super::messages::{Ignored, Lesson, Pixels, Step, Trial, Verdict};
use super::{Header, Topic, header};

/// The largest record or chunk. An 8K frame in RGB has 100 MB.
const MAX_RECORD: usize = 512 << 20;

const NOT_OURS: &str = "it is not a log of fovea-edge, or was cut off before its first second";

pub enum Entry {
    /// With its frame, if the log kept it.
    Step(Box<Step>, Option<Frame>),
    Trial(Trial),
    Verdict(Verdict),
    Lesson(Lesson),
    Ignored(Ignored),
}

/// A frame's message, which is decoded only on request.
pub enum Frame {
    Exact(Vec<u8>),
    Preview(Vec<u8>),
}

impl Frame {
    pub fn decode(&self) -> Result<Picture<'static>> {
        match self {
            Self::Exact(message) => Pixels::decode(&message[..])?.try_into(),
            Self::Preview(message) => {
                image::load_from_memory(&CompressedImage::decode(&message[..])?.data)?.into_rgb8().try_into()
            }
        }
    }
}

/// One run.
pub struct Log {
    pub header: Header,
    /// By their number.
    parts: BTreeMap<u32, PathBuf>,
}

impl Log {
    /// Opens the run that a file belongs to, with the other files of that run that lie beside it.
    pub fn open(path: &Path) -> Result<Self> {
        let header = read_header(path).with_context(|| format!("cannot read the log {}", path.display()))?;
        let family = |path: &Path| path.file_prefix().map(ToOwned::to_owned);
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let siblings = names.map(|name| path.with_file_name(name)).filter(|other| family(other) == family(path));
        let part = |path: PathBuf| Some((read_header(&path).ok().filter(|its| its.run == header.run)?.part, path));
        let parts = siblings.filter_map(part).chain([(header.part, path.to_owned())]).collect();
        Ok(Self { header, parts })
    }

    /// The runs that the files belong to, each of them once.
    pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut logs = Vec::<Self>::new();
        for path in paths {
            if logs.iter().any(|log| log.files().any(|part| part == path)) {
                continue;
            }
            let log = Self::open(path)?;
            match logs.iter_mut().find(|earlier| earlier.header.run == log.header.run) {
                Some(earlier) => {
                    log::info!(
                        "{} is of the same run as {}, which counts once",
                        path.display(),
                        earlier.path().display()
                    );
                    for (number, part) in log.parts {
                        earlier.parts.entry(number).or_insert(part);
                    }
                }
                None => logs.push(log),
            }
        }
        Ok(logs)
    }

    /// Of the first file.
    pub fn path(&self) -> &Path {
        self.files().next().expect("a log has a file")
    }

    /// In order.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.parts.values().map(PathBuf::as_path)
    }

    /// Hands over every entry in order, and returns what is wrong with the files, in words.
    ///
    /// A file is read as far as it is whole. Only `take`'s errors, and a file that will not open, are errors.
    pub fn read(&self, take: &mut dyn FnMut(Entry) -> Result<()>) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        let absent = self.parts.keys().last().map_or(0, |&last| (last as usize).saturating_sub(self.parts.len()));
        if absent > 0 {
            faults.push(format!("{absent} of the run's files could not be found"));
        }
        for path in self.files() {
            let mut records = Records::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            let (mut decoder, name) = (Decoder::default(), path.file_name().unwrap_or_default().display());
            loop {
                match records.next(&mut |record| decoder.take(record)) {
                    Ok(Some(entry)) => entry.map_or(Ok(()), &mut *take)?,
                    Ok(None) if decoder.is_closed => break,
                    Ok(None) => {
                        break faults.push(format!("{name} was never closed: the run or its disk stopped there"));
                    }
                    Err(error) => {
                        break faults.push(format!("{name} is read only up to where it is damaged: {error:#}"));
                    }
                }
            }
            match decoder.ending {
                Some(Ending::Continued) if self.files().last() == Some(path) => {
                    faults.push(format!("the run went on after {name}, but its later files could not be found"));
                }
                Some(Ending::DiskFull) => {
                    faults.push(format!("the run went on after {name}, with no room on its disk"))
                }
                Some(Ending::Continued) | None => {}
            }
        }
        Ok(faults)
    }
}

fn read_header(path: &Path) -> Result<Header> {
    let mut records = Records::open(path)?;
    let mut fields = |record: Record| match record {
        Record::Metadata(record) if record.name == header::RECORD => Ok(Some(record.metadata)),
        Record::Message { .. } => bail!("no header comes before its messages"),
        _ => Ok(None),
    };
    loop {
        match records.next(&mut fields) {
            Ok(Some(Some(fields))) => return Header::from_fields(fields),
            Ok(Some(None)) => {}
            Ok(None) => bail!(NOT_OURS),
            Err(error) => return Err(error.context(NOT_OURS)),
        }
    }
}

struct Records {
    file: BufReader<File>,
    reader: LinearReader,
}

impl Records {
    fn open(path: &Path) -> Result<Self> {
        // Asked before opening, since opening a pipe would wait for its writer.
        let file = path.metadata()?;
        ensure!(file.is_file(), "it is not a file");
        let limit = usize::try_from(file.len()).map_or(MAX_RECORD, |length| length.min(MAX_RECORD));
        let options = LinearReaderOptions::default().with_prevalidate_chunk_crcs(true).with_record_length_limit(limit);
        Ok(Self { file: BufReader::new(File::open(path)?), reader: LinearReader::new_with_options(options) })
    }

    /// What `look` makes of the next record. `None` at the file's end.
    fn next<T>(&mut self, look: &mut dyn FnMut(Record) -> Result<T>) -> Result<Option<T>> {
        loop {
            match self.reader.next_event() {
                None => return Ok(None),
                Some(Ok(LinearReadEvent::ReadRequest(bytes))) => {
                    let read = self.file.read(self.reader.insert(bytes))?;
                    self.reader.notify_read(read);
                }
                Some(Ok(LinearReadEvent::Record { opcode, data })) => {
                    return look(mcap::parse_record(opcode, data)?).map(Some);
                }
                Some(Err(McapError::UnsupportedCompression(kind))) => {
                    bail!("another program compressed it with {kind}; rewrite it with no compression")
                }
                Some(Err(error)) => return Err(error.into()),
            }
        }
    }
}

/// Makes entries of one file's records. It passes over the topics that it does not know.
#[derive(Default)]
struct Decoder {
    topics: BTreeMap<u16, Topic>,
    /// It belongs to the next step.
    frame: Option<Frame>,
    ending: Option<Ending>,
    is_closed: bool,
}

impl Decoder {
    fn take(&mut self, record: Record) -> Result<Option<Entry>> {
        match record {
            Record::Channel(channel) => {
                let topic = Topic::ALL.into_iter().find(|topic| topic.name() == channel.topic);
                self.topics.extend(topic.map(|topic| (channel.id, topic)));
            }
            Record::Message { header, data } => match self.topics.get(&header.channel_id) {
                Some(Topic::Image) => self.frame = Some(Frame::Preview(data.into_owned())),
                Some(Topic::Pixels) => self.frame = Some(Frame::Exact(data.into_owned())),
                Some(Topic::Step) => return Ok(Some(Entry::Step(Message::decode(&*data)?, self.frame.take()))),
                Some(Topic::Trial) => return Ok(Some(Entry::Trial(Message::decode(&*data)?))),
                Some(Topic::Verdict) => return Ok(Some(Entry::Verdict(Message::decode(&*data)?))),
                Some(Topic::Lesson) => return Ok(Some(Entry::Lesson(Message::decode(&*data)?))),
                Some(Topic::Ignored) => return Ok(Some(Entry::Ignored(Message::decode(&*data)?))),
                Some(Topic::Annotations | Topic::Transform) | None => {}
            },
            Record::Metadata(record) => self.ending = Ending::from_record(&record).or(self.ending),
            Record::Footer(footer) => self.is_closed = footer.summary_start != 0,
            _ => {}
        }
        Ok(None)
    }
}
