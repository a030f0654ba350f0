//! How much of a disk the log leaves to everything else.

use std::path::Path;

/// The log keeps no frames once less than this share of the disk is free, or these bytes if they are fewer.
const RESERVE_SHARE: f64 = 0.05;
const MAX_RESERVE: u64 = 500_000_000;

/// A disk's bytes. The default, for a disk that does not say, has room for anything.
#[derive(Clone, Copy, Default)]
pub(super) struct DiskSpace {
    pub free: u64,
    pub total: u64,
}

/// What the log may still write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Room {
    Everything,
    NoFrames,
    Nothing,
}

impl DiskSpace {
    pub fn at(file: &Path) -> Self {
        // The folder is asked, since the user may move a run's first files away.
        let disk = std::path::absolute(file).and_then(|file| fs4::statvfs(file.parent().unwrap_or(&file)));
        disk.map(|disk| Self { free: disk.available_space(), total: disk.total_space() }).unwrap_or_default()
    }

    /// Steps, trials and verdicts are small, so they may have half of the reserve.
    pub fn room_after(self, bytes: u64) -> Room {
        let reserve = MAX_RESERVE.min((self.total as f64 * RESERVE_SHARE) as u64);
        match self.free.saturating_sub(bytes) {
            left if left >= reserve => Room::Everything,
            left if left >= reserve / 2 => Room::NoFrames,
            _ => Room::Nothing,
        }
    }
}
