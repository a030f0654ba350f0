//! A network camera's address. Cameras take passwords in the login, the path and the query, so only the scheme and the
//! host are ever shown.

use std::ops::Range;
use std::path::Path;
use std::{fmt, iter};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

const HIDDEN: &str = "***";
/// A shorter word of an address is left in another program's message, where it is most likely a chance match.
const MIN_HIDDEN_WORD: usize = 3;
/// The parameters whose values calibrations of format 1 masked in their camera's name.
const FORMAT_1_KEYS: [&str; 5] = ["password=", "passwd=", "pass=", "pwd=", "token="];

/// It prints as its scheme and host.
#[derive(Clone, PartialEq)]
pub(super) struct Url(String);

impl Url {
    pub fn new(scheme: &str, rest: &str) -> Result<Self> {
        let url = Self(format!("{}:{}", scheme.to_ascii_lowercase(), rest.trim_end()));
        ensure!(!url.0.contains(char::is_control), "the camera's address holds a line break or a control character");
        Ok(url)
    }

    pub fn is_rtsp(&self) -> bool {
        self.0.starts_with("rtsp://") || self.0.starts_with("rtsps://")
    }

    pub fn is_http(&self) -> bool {
        self.0.starts_with("http://") || self.0.starts_with("https://")
    }

    /// The address to connect to. A `/`, `?`, `#` or `@` typed in the password is escaped, for otherwise the start of
    /// the password would be taken for a host and a port.
    pub fn with_password(&self) -> String {
        let mut url = self.0.clone();
        if let Some(span) = login_password(&url).filter(|span| url[..span.start].matches('/').count() == 2) {
            let escape = |c: char| if "/?#@".contains(c) { format!("%{:02X}", c as u8) } else { c.to_string() };
            url.replace_range(span.clone(), &self.0[span].chars().map(escape).collect::<String>());
        }
        url.replace(' ', "%20")
    }

    /// Takes out of another program's message every word of this address that is not to be shown.
    pub fn censor(&self, message: &str) -> String {
        let shown = self.to_string();
        let words = |text| str::split(text, |c: char| !c.is_alphanumeric());
        let is_hidden = |word: &str| {
            word.len() >= MIN_HIDDEN_WORD
                && words(&self.0).any(|own| own == word)
                && !words(&shown).any(|open| open == word)
        };
        let censor = |piece: &str| {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            if is_hidden(word) { piece.replacen(word, HIDDEN, 1) } else { piece.to_owned() }
        };
        let tokens = message.split(' ').map(|token| match token.contains("://") {
            true => shown.clone() + &token[token.trim_end_matches([':', ';']).len()..],
            false => token.split_inclusive(|c: char| !c.is_alphanumeric()).map(censor).collect(),
        });
        tokens.collect::<Vec<_>>().join(" ")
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

/// A camera's source, fit for a message or a log: of an address, only the scheme and the host.
pub fn without_password(source: &str) -> String {
    match source.split_once("://") {
        Some((scheme, rest)) if !scheme.contains([':', '=', '@']) => {
            format!("{scheme}://{}", host(rest).unwrap_or(HIDDEN))
        }
        _ if is_mistyped_address(source) => {
            format!("{}{HIDDEN}", source.split_inclusive([':', '=', '?']).next().unwrap_or_default())
        }
        _ => source.to_owned(),
    }
}

/// `None` where an `@` follows the start of a path, so that any part could be a password's.
fn host(after_scheme: &str) -> Option<&str> {
    let (authority, path) = after_scheme.split_at(after_scheme.find(['/', '?', '#']).unwrap_or(after_scheme.len()));
    let with_port = authority.rsplit('@').next()?;
    let end = match with_port.starts_with('[') {
        true => with_port.find(']')? + 1,
        false => with_port.find(|c: char| !(c.is_alphanumeric() || "-._".contains(c))).unwrap_or(with_port.len()),
    };
    (end > 0 && !path.contains('@')).then_some(&with_port[..end])
}

fn is_mistyped_address(source: &str) -> bool {
    let has_login = source.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    (has_login || source.contains('=') || source.contains(":/")) && !Path::new(source).exists()
}

/// Ends the identity of a Raspberry Pi's camera whose lens was calibrated with the sensor's whole field in view.
pub(super) const FULL_FIELD: &str = " full field";

/// What a calibration calls the camera at `source`. It tells one host's streams apart, and holds no password.
///
/// An address gets 16 bits of a hash, which are too few to confirm a guess at a password.
pub fn identity(source: &str) -> String {
    if !source.contains("://") {
        return source.to_owned();
    }
    let hash = Sha256::digest(format_1_identity(source));
    format!("{} stream {:02x}{:02x}", without_password(source), hash[0], hash[1])
}

/// Whether a calibration that calls its camera `name` was made for the one at `source`.
pub fn is_identity_of(name: &str, source: &str) -> bool {
    name.strip_suffix(FULL_FIELD).unwrap_or(name) == source
        || name == identity(source)
        || name == format_1_identity(source)
}

/// The source with `***` for the passwords of the usual kinds. Stored calibrations rely on every detail.
fn format_1_identity(source: &str) -> String {
    let lower = source.to_ascii_lowercase();
    let parameters = FORMAT_1_KEYS.into_iter().filter_map(|key| {
        let start = lower.find(key)? + key.len();
        Some(start..source[start..].find('&').map_or(source.len(), |length| start + length))
    });
    let spans: Vec<_> = iter::chain(login_password(source), parameters).collect();
    let mut masked = String::new();
    for (index, character) in source.char_indices() {
        if !spans.iter().any(|span| span.contains(&index)) {
            masked.push(character);
        } else if !masked.ends_with(HIDDEN) {
            masked.push_str(HIDDEN);
        }
    }
    masked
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
