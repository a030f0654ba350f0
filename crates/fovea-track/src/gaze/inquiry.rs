//! The one question that the verifier has at a time. Its verdict is an input of a later frame.

use anyhow::Result;
use fovea_net::Net;

use super::observation::Observation;
use crate::search::Place;
use crate::verify::{Question, Verdict};

/// What the verifier had for a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verifying {
    #[default]
    Nothing,
    /// It was still at work on a question.
    Awaited,
    Heard(Verdict),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum About {
    /// The candidate with this serial number.
    Candidate(u64),
    Track(u32),
    /// Its verdict is no longer wanted.
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Inquiry {
    /// `None` while no question is open.
    about: Option<About>,
    /// Until someone takes it.
    pub question: Option<Question>,
    verdict: Option<Verdict>,
}

impl Inquiry {
    pub fn is_open(&self) -> bool {
        self.about.is_some()
    }

    /// See [`Judge::question`](crate::verify::Judge::question).
    pub fn ask(&mut self, about: About, place: Place, turn: usize, frame: &Observation) -> Result<()> {
        let question = frame.judge.question(frame.eye.input.net, &frame.sight.picture, place, turn)?;
        *self = Self { about: Some(about), question: Some(question), verdict: None };
        Ok(())
    }

    pub fn disregard(&mut self) {
        self.about = self.about.map(|_| About::Nothing);
    }

    /// It is dropped unless a question was taken and is still open.
    pub fn answer(&mut self, verdict: Verdict) {
        self.verdict = Some(verdict).filter(|_| self.is_open() && self.question.is_none());
    }

    /// Closes the question if it has its verdict. One that nobody took gets it here.
    pub fn hear(&mut self, net: &Net) -> Result<Option<(About, Verdict)>> {
        let verdict = self.question.take().map(|question| question.answer(net)).transpose()?.or(self.verdict.take());
        Ok(verdict.and_then(|verdict| Some((self.about.take()?, verdict))))
    }
}
