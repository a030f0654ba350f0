//! Writes an MP4 video that phones and browsers play, through ffmpeg.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Size;
use image::RgbImage;
use image::imageops::{self, FilterType};

use crate::file::Draft;

const MISSING: &str = "writing a video needs ffmpeg; on Debian or Ubuntu: sudo apt install ffmpeg";

/// The video has its name only once it is finished.
pub struct VideoWriter {
    ffmpeg: Child,
    draft: Draft,
    size: Size,
}

/// Fails if no video could be written on this machine.
pub fn check_installed() -> Result<()> {
    Command::new("ffmpeg").arg("-version").output().map(drop).context(MISSING)
}

impl VideoWriter {
    pub fn create(path: &Path, size: Size, fps: f64) -> Result<Self> {
        let (draft, mut output) = (Draft::new(path)?, OsString::from("file:"));
        output.push(draft.path());
        let mut command = Command::new("ffmpeg");
        command.args(["-hide_banner", "-loglevel", "error", "-xerror", "-f", "rawvideo", "-pix_fmt", "rgb24"]);
        command.args(["-s", &size.to_string(), "-r", &format!("{fps:.3}"), "-i", "-"]);
        // 4:2:0 needs even sides.
        command.args(["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-preset", "veryfast"]);
        command.args(["-movflags", "+faststart", "-f", "mp4", "-y"]).arg(output);
        // Ctrl-C must not reach it before the last frames do. It ends when its input does.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let ffmpeg = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        Ok(Self { ffmpeg: ffmpeg.context(MISSING)?, draft, size })
    }

    /// A frame of another size is stretched. After a failure, [`Self::finish`] has the cause.
    pub fn write(&mut self, frame: &RgbImage) -> Result<()> {
        let Size { width, height } = self.size;
        let stretched = (frame.dimensions() != (width, height))
            .then(|| imageops::resize(frame, width, height, FilterType::Triangle));
        Ok(self.ffmpeg.stdin.as_mut().context("ffmpeg has no input")?.write_all(stretched.as_ref().unwrap_or(frame))?)
    }

    pub fn finish(self) -> Result<()> {
        let ended = self.ffmpeg.wait_with_output()?;
        let messages = String::from_utf8_lossy(&ended.stderr);
        ensure!(ended.status.success(), "ffmpeg: {}", messages.lines().next().unwrap_or("it ended without a message"));
        self.draft.commit()
    }
}
