//! Trials on a real camera, judged by a person.

use anyhow::Result;
use fovea_core::geometry::Time;
use fovea_robot::robot::{Polled, Response, Robot};
use fovea_track::gaze::Aim;

use super::keys::Keyboard;
use super::{Action, Environment, Judgement, Phase, Series};

/// How the tester's actions can come. With neither way, trials start by themselves and are all left for later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TesterInputs {
    pub keys: bool,
    pub view: bool,
}

pub struct Field {
    robot: Robot,
    inputs: TesterInputs,
    keyboard: Option<Keyboard>,
}

impl Field {
    pub fn new(robot: Robot, inputs: TesterInputs) -> Result<Self> {
        Ok(Self { robot, inputs, keyboard: inputs.keys.then(|| Keyboard::start(inputs.view)).transpose()? })
    }

    /// Parks the head, and says if that failed.
    pub fn finish(self) -> Result<()> {
        self.robot.finish()
    }
}

impl Environment for Field {
    fn poll_sight(&mut self) -> Result<Polled> {
        self.robot.poll_sight()
    }

    fn aim(&mut self, aim: Aim, captured: Time) -> Response {
        self.robot.aim(aim, captured)
    }

    fn is_live(&self) -> bool {
        self.robot.is_live()
    }

    fn action(&mut self, series: &Series) -> Option<Action> {
        if self.inputs != TesterInputs::default() {
            return self.keyboard.as_mut()?.action(series);
        }
        match series.phase() {
            Phase::Ready => Some(Action::Start { trial: series.number(), empty: false }),
            Phase::Judging => Some(Action::Judge(Judgement::none(series.number()))),
            Phase::Homing | Phase::Running => None,
        }
    }
}
