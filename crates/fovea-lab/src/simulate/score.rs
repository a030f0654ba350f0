//! Many trials' outcomes, added up.

use std::fmt;

use fovea_core::geometry::Time;
use fovea_robot::sim::FRAME_PERIOD;
use serde::Serialize;

use super::Outcome;
use crate::statistics::{Mean, Rate, Table};

/// A target counts as acquired if it is tracked by then.
const PROMPT: Time = Time(2.0);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Score {
    /// Over the photos with a target: the share of settled frames in which the axis was on one.
    pub axis_on_target: Mean,
    /// The same over those in which it was acquired within 2 s.
    pub axis_on_acquired_target: Mean,
    /// The same for a head that never moves.
    pub always_the_centre: Rate,
    pub acquired_within_2_s: Rate,
    pub seconds_to_acquire: Mean,
    /// The photos with no target, the time spent before them, and the locks in that time.
    pub empty_scenes: usize,
    pub empty_minutes: f64,
    pub false_locks: usize,
    pub glimpses_a_frame: Mean,
}

impl Score {
    pub fn add(&mut self, outcome: &Outcome, has_target: bool) {
        self.glimpses_a_frame.record(outcome.glimpses as f64 / outcome.frames.max(1) as f64);
        if !has_target {
            self.empty_scenes += 1;
            self.empty_minutes += outcome.frames as f64 * FRAME_PERIOD / 60.0;
            self.false_locks += outcome.false_locks;
            return;
        }
        outcome.on_target.value().into_iter().for_each(|share| self.axis_on_target.record(share));
        self.always_the_centre.record(outcome.centre_on_target);
        let is_prompt = outcome.acquired.is_some_and(|time| time <= PROMPT);
        self.acquired_within_2_s.record(is_prompt);
        outcome
            .on_target
            .value()
            .into_iter()
            .filter(|_| is_prompt)
            .for_each(|share| self.axis_on_acquired_target.record(share));
        outcome.acquired.into_iter().for_each(|Time(seconds)| self.seconds_to_acquire.record(seconds));
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::default();
        if self.always_the_centre.trials > 0 {
            table.row("axis on the target, once settled", [&self.axis_on_target]);
            table.row("  always the centre", [self.always_the_centre]);
            table.row("acquired within 2 s", [self.acquired_within_2_s]);
            table.row("  axis on those", [&self.axis_on_acquired_target]);
            table.row("seconds to acquire", [&self.seconds_to_acquire]);
        }
        if self.empty_scenes > 0 {
            let Self { false_locks, empty_minutes, empty_scenes, .. } = self;
            table.row(
                "false locks",
                [format!("{false_locks} in {empty_minutes:.1} minutes, over {empty_scenes} scenes")],
            );
        }
        table.row("glimpses a frame", [&self.glimpses_a_frame]);
        table.fmt(f)
    }
}
