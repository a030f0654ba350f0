//! A video or a folder of frames, with the boxes of one thing or of many.

mod benchmark;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::{Bounds, Time};
use fovea_core::picture::Picture;
use fovea_io::camera::{self, CameraSettings, Captured, Frame, Next};
use fovea_io::{photo, text};

use super::files;

const VIDEOS: [&str; 8] = ["mp4", "avi", "mkv", "mov", "webm", "m4v", "mpg", "y4m"];

/// Where a benchmark's folder has its truth, and its frames.
const TRUTHS: [&str; 3] = ["groundtruth_rect.txt", "groundtruth.txt", "gt/gt.txt"];
const FRAMES: [&str; 3] = ["img", "img1", "color"];

/// The one clip of OTB whose truth does not begin with its first frame, and the frame with which it does.
const LATE_START: (&str, usize) = ("David", 299);

/// MOT20's longest truth has 30 MB.
const MAX_TRUTH_MIB: u64 = 256;

/// Of frames that say nothing of theirs.
const FRAME_RATE: f64 = 30.0;

/// One thing in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Labelled {
    pub id: i64,
    pub bounds: Bounds,
    /// If not, finding it is neither right nor wrong.
    pub counts: bool,
}

/// By frame, from 0.
type Truth = BTreeMap<usize, Vec<Labelled>>;

#[derive(Debug)]
pub struct Clip {
    footage: Footage,
    truth: Truth,
    /// Whether its truth has every thing of a kind, and not one individual.
    pub is_crowd: bool,
}

#[derive(Debug)]
enum Footage {
    Video(PathBuf),
    /// With their frame rate.
    Photos(Vec<PathBuf>, f64),
}

type Frames<'a> = Box<dyn Iterator<Item = Result<(Picture<'static>, Time)>> + 'a>;

impl Clip {
    /// `path` is the truth, or the video or the folder that it goes with.
    pub fn open(path: &Path) -> Result<Self> {
        let truth = truth_of(path).with_context(|| format!("cannot open the clip {}", path.display()))?;
        Self::read(&truth).with_context(|| format!("cannot read {}", truth.display()))
    }

    /// Whether it is meant as a clip, and not as a set of photos.
    pub fn is_at(path: &Path) -> bool {
        truth_of(path).is_ok_and(|truth| files::extension(&truth) == "csv" || Footage::beside(&truth).is_ok())
    }

    fn read(path: &Path) -> Result<Self> {
        let (text, mut footage) = (text::read(path, MAX_TRUTH_MIB)?, Footage::beside(path)?);
        let is_table = text.to_lowercase().contains("xmin") || files::extension(path) == "csv";
        let is_crowd = !is_table && benchmark::is_mot(&text);
        let one = |(frame, bounds)| (frame, vec![Labelled { id: 1, bounds, counts: true }]);
        let truth: Truth = if is_crowd {
            benchmark::mot(&text)?
        } else if is_table {
            footage.number(table::rows(&text)?, &path.with_extension(""))?.into_iter().map(one).collect()
        } else {
            let is_otb = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("groundtruth_rect"));
            let boxes = benchmark::single(&text, is_otb.into())?;
            if let Footage::Photos(photos, _) = &mut footage {
                let is_late = path.parent().is_some_and(|folder| folder.ends_with(LATE_START.0));
                photos.drain(..if is_late && photos.len() == LATE_START.1 + boxes.len() { LATE_START.1 } else { 0 });
                photos.truncate(boxes.len());
            }
            boxes.into_iter().enumerate().filter_map(|(frame, bounds)| Some(one((frame, bounds?)))).collect()
        };
        ensure!(!truth.is_empty(), "it has no box");
        Ok(Self { footage, truth, is_crowd })
    }

    /// Each frame with its time and its truth, from the first that has a box to the last. A frame that the truth has
    /// and the footage lacks is an error.
    pub fn frames(&self) -> Result<impl Iterator<Item = Result<(Picture<'static>, Time, &[Labelled])>>> {
        let mut numbers = self.truth.keys().copied();
        let first = numbers.next().context("it has no box")?;
        let (last, mut frames) = (numbers.next_back().unwrap_or(first), self.footage.frames()?);
        let start = if self.is_crowd { 0 } else { first };
        let each = (0..=last).map(move |number| {
            let ended = || format!("the truth has {} frames, but the footage ends after {number}", last + 1);
            let (picture, time) = frames.next().with_context(ended)??;
            Ok((number, (picture, time, self.truth.get(&number).map_or(&[][..], Vec::as_slice))))
        });
        Ok(each.filter_map(move |frame| frame.map(|(number, frame)| (number >= start).then_some(frame)).transpose()))
    }
}

fn truth_of(path: &Path) -> Result<PathBuf> {
    let kind = path.metadata()?;
    let named = |extension: &str| Some(path.with_added_extension(extension)).filter(|path| path.is_file());
    if kind.is_dir() {
        let inside = TRUTHS.iter().find_map(|name| files::existing(path, name));
        let none =
            || format!("it holds no {}, and no .csv or .txt has its name; give the truth's path", TRUTHS.join(" or "));
        inside.or_else(|| named("csv")).or_else(|| named("txt")).with_context(none)
    } else if VIDEOS.contains(&files::extension(path).as_str()) {
        files::beside(path, &["csv", "txt"]).context("no .csv or .txt beside it has its name; give the truth's path")
    } else {
        Ok(path.to_owned())
    }
}

impl Footage {
    /// What has the truth's own name, or else what the benchmark's folder holds.
    fn beside(truth: &Path) -> Result<Self> {
        if let Some(video) = files::beside(truth, &VIDEOS).filter(|_| !truth.with_extension("").is_dir()) {
            return Ok(Self::Video(video));
        }
        let (truth, name) = (std::path::absolute(truth)?, truth.file_stem().unwrap_or_default().to_string_lossy());
        let folder = truth.ancestors().nth(if name == "gt" { 2 } else { 1 }).context("it is in no folder")?;
        let is_benchmarks = name == "gt" || name.starts_with("groundtruth");
        let inner = FRAMES.iter().find_map(|name| files::existing(folder, name)).unwrap_or_else(|| folder.to_owned());
        let frames = Some(truth.with_extension("")).filter(|own| own.is_dir()).or(is_benchmarks.then_some(inner));
        let Some(frames) = frames else { bail!("no video or folder of frames beside it has its name") };
        // MOTChallenge's description of a sequence, and VOT's.
        let description = ["seqinfo.ini", "sequence"].iter().find_map(|name| files::text(&folder.join(name)).ok());
        let rate = |line: &str| line.strip_prefix("frameRate=").or(line.strip_prefix("fps="))?.trim().parse().ok();
        let rate =
            description.and_then(|text| text.lines().find_map(rate)).filter(|rate| (0.1..=1000.0).contains(rate));
        Ok(Self::Photos(photo::list(&frames)?, rate.unwrap_or(FRAME_RATE)))
    }

    /// A table has either the numbers of frames, or the names of those in `folder` that are to be played.
    fn number(&mut self, rows: Vec<(String, Bounds)>, folder: &Path) -> Result<Vec<(usize, Bounds)>> {
        let numbered = |(frame, bounds): &(String, Bounds)| {
            Ok((frame.parse().ok().with_context(|| format!("the frame {frame:?} is not a number from 0"))?, *bounds))
        };
        match (rows.iter().map(numbered).collect(), self) {
            (Err(_), Self::Photos(photos, _)) => {
                *photos = rows.iter().map(|(name, _)| folder.join(name)).collect();
                Ok(rows.into_iter().map(|(_, bounds)| bounds).enumerate().collect())
            }
            (numbered, _) => numbered,
        }
    }

    fn frames(&self) -> Result<Frames<'_>> {
        let video = match self {
            Self::Video(video) => video,
            Self::Photos(photos, rate) => {
                let open = move |(index, path): (usize, &PathBuf)| Ok((photo::open(path)?, Time(index as f64 / rate)));
                return Ok(Box::new(photos.iter().enumerate().map(open)));
            }
        };
        let source = Some(video.to_str().context("the video's name is not UTF-8")?.to_owned());
        let mut camera = camera::open(&CameraSettings { source, ..CameraSettings::default() })?;
        let mut next = move || loop {
            match camera.next_frame()? {
                Next::Frame(Frame { picture, captured: Captured::Recorded(time) }) => return Ok(Some((picture, time))),
                Next::Frame(_) => bail!("{} is live, and not a recording", camera.name()),
                Next::Waiting => {}
                Next::End => return Ok(None),
            }
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
