//! What the main job prints: a line of JSON for each frame, or a line when the target is found or lost.

use anyhow::Result;
use fovea_core::geometry::{Pose, Time};
use fovea_robot::robot::{Moment, Warning};
use fovea_robot::run::{Event, Sink};
use fovea_track::gaze::State;
use serde::Serialize;

use super::output::{self, rounded};

pub struct Lines {
    json: bool,
    last: Line,
    target: String,
}

impl Lines {
    pub fn new(json: bool) -> Self {
        Self { json, last: Line::BEFORE_ANY_FRAME, target: String::new() }
    }
}

impl Sink for Lines {
    fn take(&mut self, event: Event) -> Result<()> {
        let line = match event {
            Event::Frame(moment) => {
                if moment.is_first {
                    (self.last.state, self.target) = (State::Searching, moment.target.clone());
                }
                Line::new(moment)
            }
            Event::CameraAway(now) if self.last.warning != Some(Warning::NoFrames.name()) => {
                self.last.without_frames(now)
            }
            _ => return Ok(()),
        };
        let is_news = std::mem::replace(&mut self.last, line).state != line.state;
        match (self.json, is_news) {
            (true, _) => output::json_line(&line),
            (false, true) => output::line(line.news(&self.target)),
            (false, false) => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Serialize)]
struct Line {
    frame: u64,
    t: f64,
    state: State,
    x: f64,
    y: f64,
    probability: f64,
    /// The head's, when the frame was captured.
    pan: f64,
    tilt: f64,
    /// The pose that would centre (x, y).
    bearing: Pose,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

impl Line {
    const BEFORE_ANY_FRAME: Self = Self {
        frame: 0,
        t: 0.0,
        state: State::Searching,
        x: 0.0,
        y: 0.0,
        probability: 0.0,
        pan: 0.0,
        tilt: 0.0,
        bearing: Pose::HOME,
        warning: None,
    };

    fn new(moment @ Moment { frame, sight, decision, .. }: &Moment) -> Self {
        Self {
            frame: *frame,
            t: rounded(sight.time.0, 4),
            state: decision.state,
            x: rounded(decision.at.x, 1),
            y: rounded(decision.at.y, 1),
            probability: rounded(decision.probability, 4),
            pan: rounded(sight.head.pose.pan, 2),
            tilt: rounded(sight.head.pose.tilt, 2),
            bearing: Pose::new(rounded(decision.bearing.pan, 2), rounded(decision.bearing.tilt, 2)),
            warning: moment.warning().map(Warning::name),
        }
    }

    /// What follows this line when no frame does. It keeps every key, so that no reader trips over it.
    fn without_frames(self, now: Time) -> Self {
        let warning = Some(Warning::NoFrames.name());
        Self { t: rounded(now.0, 4), state: State::Searching, probability: 0.0, warning, ..self }
    }

    /// For the frame in which the state changed.
    fn news(&self, target: &str) -> String {
        let Self { t, x, y, bearing: Pose { pan, tilt }, .. } = self;
        match self.state {
            State::Tracking => format!("{t:.2} s: found {target} at ({x:.0}, {y:.0}): pan {pan:.1}, tilt {tilt:.1}"),
            State::Searching => format!("{t:.2} s: lost {target}"),
        }
    }
}
