//! The ffmpeg child that decodes video files and network streams to Y4M.

use std::process::Command;

pub(super) const FFMPEG: &str = "ffmpeg";

/// The installed ffmpeg. JetPack 4 has 3.4, and its options have changed since.
#[derive(Clone, Copy)]
pub(super) struct Ffmpeg {
    /// libavformat's major version, which a build from git has too.
    libavformat: u32,
}

impl Ffmpeg {
    /// One that is missing is reported when it is started.
    pub fn installed() -> Self {
        let versions = Command::new(FFMPEG).arg("-version").output().map(|output| output.stdout).unwrap_or_default();
        let major = |line: &str| line.strip_prefix("libavformat")?.split('.').next()?.trim().parse().ok();
        Self { libavformat: String::from_utf8_lossy(&versions).lines().find_map(major).unwrap_or(u32::MAX) }
    }

    /// From ffmpeg 5.
    pub fn playlists_take_options(self) -> bool {
        self.libavformat >= 59
    }

    /// Pipes out each frame of the first video stream that passes `filter`, once. ffmpeg turns it upright by itself.
    pub fn to_y4m(self, add_input: impl FnOnce(&mut Command) -> &mut Command, filter: &str) -> Command {
        // ffmpeg 5.0 has only the old name, and 9 only the new.
        let frame_rate_mode = if self.libavformat >= 60 { "-fps_mode" } else { "-vsync" };
        let mut command = Command::new(FFMPEG);
        command.env("AV_LOG_FORCE_NOCOLOR", "1").args(["-nostdin", "-hide_banner", "-loglevel", "repeat+error"]);
        add_input(&mut command).args(["-map", "0:V:0", "-vf", filter, frame_rate_mode, "passthrough"]);
        command.args(["-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"]);
        command
    }
}
