//! What the text after `--camera` means.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, iter};

use anyhow::{Context, Result, bail, ensure};

use super::{device, y4m};

const KINDS: &str = "a device such as /dev/video0, csi:0, an rtsp:// address, a video file, a folder of frames, \
                     or - for Y4M on standard input";

/// Some cameras take the password as a parameter with one of these names.
const PASSWORD_KEYS: [&str; 5] = ["password=", "passwd=", "pass=", "pwd=", "token="];

#[derive(Debug, PartialEq)]
pub(super) enum Source {
    Device(PathBuf),
    Csi(u8),
    Rtsp(Url),
    Video(PathBuf),
    Y4m(PathBuf),
    /// A named pipe of live Y4M.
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
            (_, Some((scheme, sensor))) if scheme.eq_ignore_ascii_case("csi") => {
                sensor.parse().map(Self::Csi).ok().with_context(|| format!("{text} needs a number, as in csi:0"))
            }
            (_, Some((scheme, rest))) if rest.starts_with("//") => Url::new(scheme, rest).map(Self::Rtsp),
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
        let is_photo = image::ImageFormat::from_path(&path).is_ok_and(|format| format != image::ImageFormat::Gif);
        Ok(match start == y4m::SIGNATURE {
            true => Self::Y4m(path),
            false if is_photo => Self::Photo(path),
            false => Self::Video(path),
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Csi(sensor) => write!(f, "csi:{sensor}"),
            Self::Rtsp(url) => url.fmt(f),
            Self::Stdin => f.write_str("on standard input"),
            Self::Device(path)
            | Self::Video(path)
            | Self::Y4m(path)
            | Self::Pipe(path)
            | Self::Folder(path)
            | Self::Photo(path) => path.display().fmt(f),
        }
    }
}

/// An RTSP address. It prints without its password.
#[derive(Clone, PartialEq)]
pub(super) struct Url(String);

impl Url {
    fn new(scheme: &str, rest: &str) -> Result<Self> {
        let scheme = scheme.to_ascii_lowercase();
        let url = Self(format!("{scheme}:{}", rest.trim_end()));
        ensure!(matches!(&*scheme, "rtsp" | "rtsps"), "the camera {url} is not one that can be read; give {KINDS}");
        ensure!(!url.0.contains(char::is_control), "the camera's address holds a line break or a control character");
        Ok(url)
    }

    /// The address to connect to. A `/`, `?`, `#` or `@` typed in the password is escaped, for otherwise the start of
    /// the password would be taken for a host and a port.
    pub fn with_password(&self) -> String {
        let mut url = self.0.clone();
        if let Some(span) = login_password(&url) {
            let escape = |c: char| if "/?#@ ".contains(c) { format!("%{:02X}", c as u8) } else { c.to_string() };
            url.replace_range(span.clone(), &self.0[span].chars().map(escape).collect::<String>());
        }
        url
    }

    /// Takes this address's passwords out of another program's message.
    pub fn censor(&self, message: &str) -> String {
        let sent = self.with_password();
        let message = message.replace(&sent, &self.to_string());
        password_spans(&sent).fold(message, |message, span| message.replace(&sent[span], "***"))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_password(&self.0))
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A camera's source with `***` for any password, fit for a message or a log.
pub fn without_password(source: &str) -> String {
    let spans: Vec<_> = password_spans(source).collect();
    let mut shown = String::new();
    for (index, character) in source.char_indices() {
        if !spans.iter().any(|span| span.contains(&index)) {
            shown.push(character);
        } else if !shown.ends_with("***") {
            shown.push_str("***");
        }
    }
    shown
}

fn password_spans(url: &str) -> impl Iterator<Item = Range<usize>> {
    let lower = url.to_ascii_lowercase();
    let parameters = PASSWORD_KEYS.into_iter().filter_map(move |key| {
        let start = lower.find(key)? + key.len();
        Some(start..url[start..].find('&').map_or(url.len(), |length| start + length))
    });
    iter::chain(login_password(url), parameters).filter(|span| !span.is_empty())
}

/// The password in `scheme://user:password@host`. It ends at the last `@`, since people type it unescaped.
fn login_password(url: &str) -> Option<Range<usize>> {
    let user = url.find("//").map_or(0, |slashes| slashes + 2);
    let (start, end) = (user + url[user..].find(':')? + 1, url.rfind('@')?);
    let password = url.get(start..end)?;
    // In `host:554/live?user=a@b`, what follows the colon is a port and a path.
    let is_port =
        password.split_once('/').is_some_and(|(port, path)| port.parse::<u16>().is_ok() && path.contains('='));
    (!is_port).then_some(start..end)
}
