//! Reads text as people save it, with a bound on its size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

/// A file's text, saved as UTF-8, as UTF-16 with its mark, or in a code page such as Windows-1252. A file of over
/// `max_mib` MiB is refused.
pub fn read(path: &Path, max_mib: u64) -> Result<String> {
    read_from(File::open(path)?, max_mib)
}

/// As [`read`], from a stream.
pub fn read_from(source: impl Read, max_mib: u64) -> Result<String> {
    let (mut bytes, max_bytes) = (Vec::new(), max_mib << 20);
    source.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, "it is larger than {max_mib} MiB");
    let text = auto_encoder::auto_encode_bytes(&bytes);
    ensure!(!text.contains('\0'), "it is not text; save it as UTF-8");
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_alike_however_windows_saves_it() {
        let text = "1;miss;derrière l’arbre\r\n";
        let marked = format!("\u{FEFF}{text}");
        let wide = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
        let (little, big) = (wide(u16::to_le_bytes), wide(u16::to_be_bytes));
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big, b"1;miss;derri\xE8re l\x92arbre\r\n"] {
            assert_eq!(read_from(bytes, 1).unwrap(), text);
        }
    }

    #[test]
    fn what_is_no_text_or_has_no_end_is_refused() {
        assert!(read_from(&b"PK\x03\x04\x14\0"[..], 1).unwrap_err().to_string().contains("not text"));
        assert!(read_from(std::io::repeat(b'a'), 1).unwrap_err().to_string().contains("larger than 1 MiB"));
    }
}
