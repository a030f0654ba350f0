//! A tester's actions, typed on standard input.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::Result;
use crossbeam_channel::{Receiver, TryRecvError};

use super::{Action, Judgement, Outcome, Phase, Series, Tester};

const MAX_LINE: u64 = 4096;

pub struct Keyboard {
    lines: Receiver<String>,
    is_terminal: bool,
    /// Whether the tester can also act through the live view.
    has_view: bool,
    /// The trial and the phase that the last question was about.
    asked: Option<(u32, Phase)>,
}

impl Keyboard {
    pub fn start(has_view: bool) -> Result<Self> {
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
        Ok(Self { lines, is_terminal: std::io::stdin().is_terminal(), has_view, asked: None })
    }
}

impl<P> Tester<P> for Keyboard {
    /// A script's lines keep until they are asked for, but a key that is pressed too soon is refused.
    fn action(&mut self, _: &mut P, series: &Series) -> Option<Action> {
        let (number, phase) = (series.number(), series.phase());
        if !series.is_waiting() && !self.is_terminal {
            return None;
        }
        if series.is_waiting() && self.asked.replace((number, phase)) != Some((number, phase)) {
            log::info!("trial {number}: {}", question(series));
        }
        match self.lines.try_recv() {
            Ok(line) => parse(&line, series).or_else(|| {
                log::warn!("{:?} was not taken, since trial {number} {}", line.trim(), expectation(phase));
                self.asked = None;
                None
            }),
            Err(_) if self.has_view => None,
            Err(TryRecvError::Disconnected) => Some(Action::Quit),
            // A program may wait for this trial's result before it writes another line.
            Err(TryRecvError::Empty) if series.is_judging_empty() && !self.is_terminal => {
                Some(Action::Judge(Judgement::none(number)))
            }
            Err(TryRecvError::Empty) => None,
        }
    }
}

fn question(series: &Series) -> &'static str {
    match series.phase() {
        Phase::Judging if series.is_judging_empty() => {
            "was there no target throughout? y, or v (void), then any note, then Enter. Starting the next trial is a yes"
        }
        Phase::Judging => "is it on the target? y, n, l (later) or v (void), then any note, then Enter",
        _ => "Enter starts with a target; e Enter with none; q Enter ends",
    }
}

fn expectation(phase: Phase) -> &'static str {
    match phase {
        Phase::Ready => "is waiting to be started",
        Phase::Homing | Phase::Running => "is under way",
        Phase::Judging => "is waiting for its verdict",
    }
}

fn parse(line: &str, series: &Series) -> Option<Action> {
    let line = line.trim_start_matches('\u{FEFF}').trim();
    let (key, note) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let judge = |outcome| Action::Judge(Judgement { outcome, note: note.into(), ..Judgement::none(series.number()) });
    let start = |empty| series.next_to_start().map(|trial| Action::Start { trial, empty });
    match key.to_lowercase().as_str() {
        "q" | "quit" => Some(Action::Quit),
        "" => start(false),
        "e" | "empty" => start(true),
        _ if series.phase() != Phase::Judging => None,
        "l" | "later" => Some(judge(None)),
        key => match (Outcome::named(key)?, series.is_judging_empty()) {
            (Outcome::Hit, true) => Some(judge(None)),
            (Outcome::Miss, true) => None,
            (outcome, _) => Some(judge(Some(outcome))),
        },
    }
}
