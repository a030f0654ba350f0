//! Whether a video file is as long as its container says. ffmpeg reads most up to a cut, and says nothing.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

const TS_SYNC: u8 = 0x47;
/// The length of a transport stream's packets, and where each has its sync byte: plain, and in a camcorder's M2TS.
const TS_PACKETS: [(u64, u64); 2] = [(188, 0), (192, 4)];
const FLV_TAG_HEADER: u64 = 11;

/// False also for a container that states no length.
pub(super) fn is_cut_short(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let file = Container { length: file.metadata()?.len(), file };
    Ok(match &file.bytes(0) {
        Some([b'R', b'I', b'F', b'F']) => file.is_cut_avi(),
        Some([b'F', b'L', b'V', _]) => !file.ends_with_flv_tag().unwrap_or(false),
        Some([0x1A, 0x45, 0xDF, 0xA3]) => file.matroska_end().is_some_and(|end| end > file.length),
        _ => TS_PACKETS.into_iter().any(|(packet, sync)| file.is_cut_ts(packet, sync)),
    })
}

struct Container {
    file: File,
    length: u64,
}

impl Container {
    fn bytes<const N: usize>(&self, at: u64) -> Option<[u8; N]> {
        let (mut file, mut bytes) = (&self.file, [0; N]);
        file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(&mut bytes)).ok().map(|()| bytes)
    }

    /// A large AVI is a row of RIFF chunks. One that was written to a pipe has no length in its only one.
    fn is_cut_avi(&self) -> bool {
        let mut end = 0;
        while self.bytes(end) == Some(*b"RIFF") {
            match self.bytes(end + 4).map(u32::from_le_bytes) {
                Some(0 | u32::MAX) => return false,
                Some(length) => end += 8 + u64::from(length),
                None => return true,
            }
        }
        end > self.length
    }

    fn is_cut_ts(&self, packet: u64, sync: u64) -> bool {
        (0..4).all(|index| self.bytes(index * packet + sync) == Some([TS_SYNC])) && !self.length.is_multiple_of(packet)
    }

    /// Each tag starts with its data's length, and is followed by its whole length.
    fn ends_with_flv_tag(&self) -> Option<bool> {
        let whole = u64::from(u32::from_be_bytes(self.bytes(self.length - 4)?));
        let data = u32::from_be_bytes(self.bytes(self.length.checked_sub(4 + whole)?)?) & 0xFF_FFFF;
        Some(u64::from(data) + FLV_TAG_HEADER == whole)
    }

    /// The end of the second element, which holds everything but the header.
    fn matroska_end(&self) -> Option<u64> {
        let element_end = |start: u64| {
            // After an id of four bytes, the length's leading zeros count its further bytes. All ones is unknown.
            let field = u64::from_be_bytes(self.bytes(start + 4)?);
            let width = Some(field.leading_zeros() + 1).filter(|&width| width <= 8)?;
            let unknown = (1 << (7 * width)) - 1;
            let length = (field >> (64 - 8 * width)) & unknown;
            (length != unknown).then_some(start + 4 + u64::from(width) + length)
        };
        element_end(element_end(0)?)
    }
}
