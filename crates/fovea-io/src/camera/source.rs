//! What the text after `--camera` means.

use std::fmt;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::address::Url;
use super::{animation, device, without_password, y4m};
use crate::photo;

const KINDS: &str = "a device such as /dev/video0, csi:0, an rtsp:// or http:// address, a video file, \
                     a folder of frames, or - for Y4M on standard input";

#[derive(Debug, PartialEq)]
pub(super) enum Source {
    Device(PathBuf),
    Csi(u8),
    Stream(Url),
    Video(PathBuf),
    Animation(PathBuf),
    Y4m(PathBuf),
    /// A named pipe of Y4M.
    Pipe(PathBuf),
    Stdin,
    Folder(PathBuf),
    Photo(PathBuf),
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "the camera's name is empty; give {KINDS}");
        if text == "-" {
            return Ok(Self::Stdin);
        }
        let path = Path::new(text);
        match (fs::metadata(path), text.split_once(':')) {
            (Ok(metadata), _) => Self::on_disk(path.to_owned(), &metadata),
            (_, Some((scheme, sensor))) if scheme.eq_ignore_ascii_case("csi") => sensor
                .parse()
                .map(Self::Csi)
                .ok()
                .with_context(|| format!("{} needs a number, as in csi:0", without_password(text))),
            (_, Some((scheme, rest))) if rest.starts_with("//") => {
                let url = Url::new(scheme, rest)?;
                ensure!(url.is_rtsp() || url.is_http(), "the camera {url} is not one that can be read; give {KINDS}");
                Ok(Self::Stream(url))
            }
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => Ok(Self::Device(device::numbered(text))),
            _ if path.starts_with("/dev") => Ok(Self::Device(path.to_owned())),
            (Err(error), _) if error.kind() == ErrorKind::NotFound => {
                bail!("the camera {} does not exist; give {KINDS}", without_password(text))
            }
            (Err(error), _) => bail!("cannot open the camera {}: {error}", without_password(text)),
        }
    }

    fn on_disk(path: PathBuf, metadata: &fs::Metadata) -> Result<Self> {
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()) {
            return Ok(Self::Pipe(path));
        }
        if !metadata.is_file() {
            return Ok(if metadata.is_dir() { Self::Folder(path) } else { Self::Device(path) });
        }
        let mut start = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(y4m::SIGNATURE.len() as u64).read_to_end(&mut start))
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!start.is_empty(), "the video {} is empty", path.display());
        Ok(match start == y4m::SIGNATURE {
            true => Self::Y4m(path),
            false if animation::is_one(&path) => Self::Animation(path),
            false if photo::is_picture(&path) => Self::Photo(path),
            false => Self::Video(path),
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Csi(sensor) => write!(f, "csi:{sensor}"),
            Self::Stream(url) => url.fmt(f),
            Self::Stdin => f.write_str("on standard input"),
            Self::Device(path)
            | Self::Video(path)
            | Self::Animation(path)
            | Self::Y4m(path)
            | Self::Pipe(path)
            | Self::Folder(path)
            | Self::Photo(path) => path.display().fmt(f),
        }
    }
}
