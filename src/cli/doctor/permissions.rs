//! Checks that this user may open the devices that a camera or a head would use.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fovea_io::board::Board;

use super::Finding;

const PLUGGED_IN: [&str; 3] = ["/dev/video", "/dev/ttyUSB", "/dev/ttyACM"];

pub(super) fn check(board: Option<&Board>) -> Finding {
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten().map(|entry| entry.path());
    let plugged_in = devices.filter(|path| PLUGGED_IN.iter().any(|start| path.to_string_lossy().starts_with(start)));
    let header = board.into_iter().flat_map(|board| [board.i2c.clone(), board.uart.clone()]);
    let groups = fs::read_to_string("/etc/group").unwrap_or_default();
    let with_group = |path: PathBuf| Some((group_name(&groups, path.metadata().ok()?.gid()), path));
    judge(plugged_in.chain(header).filter(|path| !may_use(path)).filter_map(with_group).collect())
}

/// Asks without opening, since opening a serial port can reset what is on it.
fn may_use(device: &Path) -> bool {
    let Ok(path) = CString::new(device.as_os_str().as_bytes()) else { return false };
    // SAFETY: the path ends in a zero and outlives the call.
    unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) == 0 }
}

fn group_name(etc_group: &str, id: u32) -> String {
    let id = id.to_string();
    let line = etc_group.lines().find(|line| line.split(':').nth(2) == Some(&id));
    line.and_then(|line| line.split(':').next()).unwrap_or(&id).to_owned()
}

/// Takes each denied device with its group.
fn judge(denied: BTreeSet<(String, PathBuf)>) -> Finding {
    if denied.is_empty() {
        return Finding::ok("no camera, serial port or header bus is closed to this user");
    }
    let devices: Vec<_> = denied.iter().map(|(_, path)| path.display().to_string()).collect();
    let mut groups: Vec<_> = denied.iter().map(|(group, _)| group.as_str()).collect();
    groups.dedup();
    let fix = if groups.iter().any(|group| matches!(*group, "root" | "tty")) {
        "install the udev rules that come with the .deb, and turn off any login console on the serial port".to_owned()
    } else {
        format!("run `sudo usermod -aG {} $USER`, then log in again", groups.join(","))
    };
    Finding::warning(format!("this user cannot open {}; {fix}", devices.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denied_device_names_the_group_to_join_unless_it_is_root() {
        let groups = "root:x:0:\ndialout:x:20:\nvideo:x:44:pi\n";
        let fix = |denied: &[(u32, &str)]| {
            judge(denied.iter().map(|&(id, path)| (group_name(groups, id), path.into())).collect()).message
        };
        assert!(fix(&[(44, "/dev/video0"), (20, "/dev/ttyUSB0"), (44, "/dev/video1")]).contains("-aG dialout,video $"));
        assert!(fix(&[(0, "/dev/i2c-1")]).contains("cannot open /dev/i2c-1; install the udev rules"));
    }
}
