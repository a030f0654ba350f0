//! A tester's calls, typed on standard input.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::Result;
use crossbeam_channel::{Receiver, TryRecvError};

use super::{Call, Judgement, Outcome, Phase, Series};

const MAX_LINE: u64 = 4096;

pub(super) struct Keys {
    lines: Receiver<String>,
    is_terminal: bool,
    /// The trial and the phase that the last question was about.
    asked: Option<(u32, Phase)>,
}

impl Keys {
    pub fn start() -> Result<Self> {
        let (sender, lines) = crossbeam_channel::bounded(0);
        // Never joined: it waits for a key.
        std::thread::Builder::new().name("keys".into()).spawn(move || {
            let (mut input, mut line) = (std::io::stdin().lock(), Vec::new());
            while input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|bytes| bytes > 0)
                && sender.send(String::from_utf8_lossy(&line).into_owned()).is_ok()
            {
                line.clear();
            }
        })?;
        Ok(Self { lines, is_terminal: std::io::stdin().is_terminal(), asked: None })
    }

    /// Never waits. A script's lines keep until they are asked for, but a key that is pressed too soon is dropped.
    pub fn call(&mut self, series: &Series) -> Result<Call, TryRecvError> {
        let (number, phase) = (series.number(), series.phase());
        if !series.is_waiting() {
            if self.is_terminal {
                self.lines.try_iter().for_each(drop);
            }
            return Err(TryRecvError::Empty);
        }
        if self.asked.replace((number, phase)) != Some((number, phase)) {
            log::info!("trial {number}: {}", question(phase));
        }
        let call = parse(&self.lines.try_recv()?, number, phase);
        self.asked.take_if(|_| call.is_none());
        call.ok_or(TryRecvError::Empty)
    }
}

fn question(phase: Phase) -> &'static str {
    match phase {
        Phase::Judging => "is it on the target? y, n, l (later) or v (void), then any note, then Enter",
        _ => "Enter starts with a target; e Enter with none; q Enter ends",
    }
}

fn parse(line: &str, trial: u32, phase: Phase) -> Option<Call> {
    let line = line.trim_start_matches('\u{FEFF}').trim();
    let (key, note) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let judge = |outcome| Call::Judge(Judgement { trial, outcome, note: note.into(), ..Judgement::default() });
    match (key.to_lowercase().as_str(), phase) {
        ("q" | "quit", _) => Some(Call::Quit),
        ("", Phase::Ready) => Some(Call::Start { empty: false }),
        ("e" | "empty", Phase::Ready) => Some(Call::Start { empty: true }),
        ("l" | "later", Phase::Judging) => Some(judge(None)),
        (key, Phase::Judging) => Outcome::named(key).map(|outcome| judge(Some(outcome))),
        _ => None,
    }
}
