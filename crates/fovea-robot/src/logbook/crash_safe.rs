//! A growing MCAP file that is valid at every instant, so that any reader opens it after a crash.
//!
//! It always ends in a trailer: the records that close a file which has no index. Each commit writes a new trailer first,
//! then the new records, and last of all covers the old trailer, where readers stopped until then.

use std::fs::File;
use std::io::{Result, Seek, SeekFrom, Write};

use mcap::records::op;

pub(super) struct CrashSafeFile {
    file: File,
    /// Where the trailer starts.
    committed: u64,
    pending: Vec<u8>,
}

/// A data end record and a footer, with zeros for "no checksum" and "no summary", and the closing magic.
fn trailer() -> Vec<u8> {
    let zeros = |opcode: u8, length: u64| [&[opcode][..], &length.to_le_bytes(), &vec![0; length as usize]].concat();
    [zeros(op::DATA_END, 4), zeros(op::FOOTER, 20), mcap::MAGIC.to_vec()].concat()
}

impl CrashSafeFile {
    pub fn new(file: File) -> Self {
        Self { file, committed: 0, pending: Vec::new() }
    }

    /// If it fails, as on a full disk, the file is left as it was after the last commit.
    fn commit(&mut self, ending: &[u8]) -> Result<()> {
        let (start, old_trailer) = (self.committed, trailer().len());
        let (cover, rest) = self.pending.split_at(old_trailer.min(self.pending.len()));
        let end = start + self.pending.len() as u64;
        let written = [(end, ending), (start + cover.len() as u64, rest), (start, cover)]
            .into_iter()
            .try_for_each(|(at, bytes)| self.file.seek(SeekFrom::Start(at)).and_then(|_| self.file.write_all(bytes)));
        if written.is_err() {
            self.file.set_len(if start == 0 { 0 } else { start + old_trailer as u64 })?;
            return written;
        }
        self.committed = end;
        self.pending.clear();
        self.file.sync_data()
    }
}

impl Write for CrashSafeFile {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.pending.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    /// Commits what was written, which must end where a record does. A file's real ending needs no trailer.
    fn flush(&mut self) -> Result<()> {
        match &self.pending[..] {
            [] => Ok(()),
            bytes if bytes.ends_with(mcap::MAGIC) => self.commit(&[]),
            _ => self.commit(&trailer()),
        }
    }
}
