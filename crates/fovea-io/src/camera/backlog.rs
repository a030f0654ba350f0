//! Notices a decoder that has fallen behind its network stream.
//!
//! One that keeps up empties its sockets again and again. The stream's own times would not tell: MJPEG has none, and
//! many cameras' run slow. It needs Linux's `/proc`, and elsewhere notices nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

/// Between looks while all is well, and while data waits.
const SELDOM: Duration = Duration::from_secs(1);
const OFTEN: Duration = Duration::from_millis(50);
/// This many looks in a row, which take two seconds, outlast a key frame and the burst that follows a network's stall.
const LOOKS: u32 = 40;

pub(super) struct Backlog(Arc<AtomicBool>);

impl Backlog {
    /// Watches from a thread of its own, which ends soon after this is dropped.
    pub fn watch(process: u32) -> io::Result<Self> {
        let lasting = Arc::new(AtomicBool::new(false));
        let watched = Arc::downgrade(&lasting);
        thread::Builder::new().name("camera backlog".into()).spawn(move || {
            let mut looks = 0;
            loop {
                thread::sleep(if looks == 0 { SELDOM } else { OFTEN });
                let Some(lasting) = watched.upgrade() else { return };
                looks = if has_unread_data(process) { looks + 1 } else { 0 };
                lasting.store(looks >= LOOKS, Ordering::Relaxed);
            }
        })?;
        Ok(Self(lasting))
    }

    pub fn is_lasting(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

fn has_unread_data(process: u32) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    let inode = |descriptor: fs::DirEntry| {
        let target = fs::read_link(descriptor.path()).ok()?;
        Some(target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned())
    };
    let sockets: Vec<_> = descriptors.filter_map(inode).collect();
    // The fifth column is `unsent:unread` in hexadecimal, and the tenth is the socket's inode.
    let is_unread = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, _, queues, _, _, _, _, inode, ..] => {
            sockets.iter().any(|own| own == inode) && !queues.ends_with(":00000000")
        }
        _ => false,
    };
    let table = |name| fs::read_to_string(format!("/proc/{process}/net/{name}")).unwrap_or_default();
    ["tcp", "udp", "tcp6", "udp6"].into_iter().any(|name| table(name).lines().any(is_unread))
}
