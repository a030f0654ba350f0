//! A program that goes on while a test talks to it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crossbeam_channel::Receiver;
use serde_json::Value;

/// After this long with no line, a test fails rather than hangs.
const PATIENCE: Duration = Duration::from_secs(120);

/// It is killed when dropped.
pub struct Running {
    pub child: Child,
    pub out: Lines,
    pub messages: Lines,
}

pub struct Lines(Receiver<String>);

impl Lines {
    fn of(stream: impl Read + Send + 'static) -> Self {
        let (sender, lines) = crossbeam_channel::unbounded();
        std::thread::spawn(move || {
            BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(lines)
    }

    /// The rest of the next line that holds `words`.
    #[track_caller]
    pub fn after(&self, words: &str) -> String {
        let deadline = std::time::Instant::now() + PATIENCE;
        let mut lines = std::iter::from_fn(|| self.0.recv_deadline(deadline).ok());
        let found = lines.find_map(|line| Some(line.split_once(words)?.1.to_owned()));
        found.unwrap_or_else(|| panic!("no line came with {words:?}"))
    }

    pub fn json(&self) -> impl Iterator<Item = Value> {
        std::iter::from_fn(|| self.0.recv_timeout(PATIENCE).ok()).map(|line| line.parse().unwrap())
    }

    /// Whether one of the lines that have come so far holds `words`. It takes them up to that one.
    pub fn has(&self, words: &str) -> bool {
        self.0.try_iter().any(|line| line.contains(words))
    }

    /// Passes over the lines that have come so far.
    pub fn skip(&self) {
        self.0.try_iter().for_each(drop);
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { out: Lines::of(child.stdout.take().unwrap()), messages: Lines::of(child.stderr.take().unwrap()), child }
    }

    /// The binary in its demo, with a line of JSON for each frame.
    pub fn demo(flags: &[&str]) -> Self {
        Self::start(super::command().args("--target animal --demo --json --duration 120".split(' ')).args(flags))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
