//! A folder of frames, in natural order.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fovea_core::geometry::Time;

use super::{Camera, CameraSettings, Captured, Frame, Next};
use crate::photo;

struct Folder {
    name: PathBuf,
    frames: Vec<PathBuf>,
    played: usize,
    fps: f64,
}

pub(super) fn open(folder: &Path, settings: &CameraSettings) -> Result<Box<dyn Camera>> {
    let frames = photo::list(folder)?;
    ensure!(!frames.is_empty(), "the folder holds no pictures; name the one that holds the frames themselves");
    Ok(Box::new(Folder { name: folder.to_owned(), frames, played: 0, fps: settings.wanted_fps() }))
}

/// A photo, as a recording of one frame.
pub(super) fn of_one(photo: PathBuf, settings: &CameraSettings) -> Box<dyn Camera> {
    Box::new(Folder { name: photo.clone(), frames: vec![photo], played: 0, fps: settings.wanted_fps() })
}

impl Camera for Folder {
    fn next_frame(&mut self) -> Result<Next> {
        let Some(path) = self.frames.get(self.played) else { return Ok(Next::End) };
        let captured = Captured::Recorded(Time(self.played as f64 / self.fps));
        self.played += 1;
        Ok(Next::Frame(Frame { picture: photo::open(path)?, captured }))
    }

    fn is_live(&self) -> bool {
        false
    }

    fn name(&self) -> String {
        self.name.display().to_string()
    }
}
