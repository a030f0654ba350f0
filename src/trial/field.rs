//! Trials on a real camera, judged by a person.

use anyhow::Result;
use crossbeam_channel::TryRecvError;

use super::keys::Keys;
use super::{Call, Judgement, Phase, Series, Venue};
use crate::gaze::{Aim, Sight};
use crate::geometry::Time;
use crate::robot::{Response, Robot};

/// How the tester's calls can come. With neither way, trials start by themselves and are all left for later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tester {
    pub keys: bool,
    pub view: bool,
}

pub struct Field {
    robot: Robot,
    tester: Tester,
    keys: Option<Keys>,
}

impl Field {
    pub fn new(robot: Robot, tester: Tester) -> Result<Self> {
        Ok(Self { robot, tester, keys: tester.keys.then(Keys::start).transpose()? })
    }

    /// Parks the head, and says if that failed.
    pub fn finish(self) -> Result<()> {
        self.robot.finish()
    }
}

impl Venue for Field {
    fn next_sight(&mut self, while_away: &mut dyn FnMut()) -> Result<Option<(u64, Sight<'static>)>> {
        self.robot.next_sight_or(while_away)
    }

    fn aim(&mut self, aim: Aim, captured: Time) -> Response {
        self.robot.aim(aim, captured)
    }

    fn is_live(&self) -> bool {
        self.robot.is_live()
    }

    fn call(&mut self, series: &Series, pressed: Option<Call>) -> Option<Call> {
        if self.tester == Tester::default() {
            return Some(match series.phase() {
                Phase::Judging => Call::Judge(Judgement { trial: series.number(), ..Judgement::default() }),
                _ => Call::Start { empty: false },
            });
        }
        pressed.or_else(|| match self.keys.as_mut()?.call(series) {
            Err(TryRecvError::Disconnected) if !self.tester.view => Some(Call::Quit),
            typed => typed.ok(),
        })
    }
}
