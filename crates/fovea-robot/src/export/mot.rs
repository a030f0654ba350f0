//! The tracks, in MOTChallenge's format.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fovea_io::file::Draft;

use crate::robot::Moment;
use crate::run::{Event, RunState, Sink};

/// A row for each track in each frame that sees it. Frames and pixels count from 1, as the format has it.
pub struct MotFile {
    path: PathBuf,
    /// Until the run ends.
    open: Option<(BufWriter<File>, Draft)>,
    /// The ids of a tracker that began afresh go on from those of the last: the highest before it, and so far.
    ids: (u32, u32),
    has_frames: bool,
}

impl MotFile {
    pub fn create(path: &Path) -> Result<Self> {
        let open = Draft::new(path).and_then(|draft| Ok((BufWriter::new(draft.open()?), draft)));
        let open = Some(open.with_context(|| format!("cannot write {}", path.display()))?);
        Ok(Self { path: path.to_owned(), open, ids: (0, 0), has_frames: false })
    }

    fn write(&mut self, Moment { frame, decision, is_first, .. }: &Moment) -> Result<()> {
        let Some((file, _)) = &mut self.open else { return Ok(()) };
        (self.has_frames, self.ids.0) = (true, if *is_first { self.ids.1 } else { self.ids.0 });
        for track in decision.tracks.iter().filter(|track| track.is_seen()) {
            let (frame, id, bounds) = (frame + 1, self.ids.0 + track.id, track.bounds);
            let (left, top, width, height) = (bounds.left + 1.0, bounds.top + 1.0, bounds.width(), bounds.height());
            writeln!(file, "{frame},{id},{left:.2},{top:.2},{width:.2},{height:.2},1,-1,-1,-1")?;
            self.ids.1 = self.ids.1.max(id);
        }
        Ok(())
    }

    /// A run that saw nothing leaves an earlier file as it was.
    fn finish(&mut self) -> Result<()> {
        let Some((mut file, draft)) = self.open.take().filter(|_| self.has_frames) else { return Ok(()) };
        file.flush()?;
        draft.commit()
    }
}

impl Sink for MotFile {
    fn take(&mut self, event: Event) -> Result<()> {
        let taken = match event {
            Event::Frame(moment) => self.write(moment),
            Event::State(RunState::Ended | RunState::Failed { .. }) => self.finish(),
            _ => Ok(()),
        };
        taken.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
