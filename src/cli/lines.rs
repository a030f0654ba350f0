//! What the main job prints: a line of JSON for each frame, or a line when the target is found or lost.

use anyhow::Result;
use fovea_core::geometry::{Pose, Time};
use fovea_robot::report::{Tracks, rounded_pose};
use fovea_robot::robot::{Moment, Warning};
use fovea_robot::run::{Event, Sink};
use fovea_track::gaze::State;
use serde::Serialize;

use super::output::{self, rounded};

pub struct Lines {
    json: bool,
    last: Line,
    /// What the last line was about, in words.
    subject: String,
}

impl Lines {
    pub fn new(json: bool) -> Self {
        Self { json, last: Line::before_any_frame(), subject: String::new() }
    }
}

impl Sink for Lines {
    fn take(&mut self, event: Event) -> Result<()> {
        let (line, subject) = match event {
            Event::Frame(moment) => {
                self.last.tracks.followed.id.take_if(|_| moment.is_first);
                (Line::new(moment), moment.subject())
            }
            Event::CameraAway(now) if self.last.warning != Some(Warning::NoFrames.name()) => {
                (self.last.clone().without_frames(now), "")
            }
            _ => return Ok(()),
        };
        let (last, earlier) =
            (std::mem::replace(&mut self.last, line), std::mem::replace(&mut self.subject, subject.into()));
        let (ids, Line { t, x, y, bearing: Pose { pan, tilt }, .. }) =
            ([&last, &self.last].map(|it| it.tracks.followed.id), &self.last);
        if self.json {
            return output::json_line(&self.last);
        }
        if ids[0] != ids[1] && ids[0].is_some() {
            output::line(format_args!(
                "{t:.2} s: {} {earlier}",
                if self.last.tracks.chosen && ids[1].is_some() { "left" } else { "lost" }
            ))?;
        }
        match ids[1].filter(|_| ids[0] != ids[1]) {
            Some(id) => output::line(format_args!(
                "{t:.2} s: found {subject} at ({x:.0}, {y:.0}): pan {pan:.1}, tilt {tilt:.1}, track {id}"
            )),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Serialize)]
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
    target: Option<String>,
    #[serde(flatten)]
    tracks: Tracks,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

impl Line {
    fn before_any_frame() -> Self {
        Self {
            frame: 0,
            t: 0.0,
            state: State::Searching,
            x: 0.0,
            y: 0.0,
            probability: 0.0,
            pan: 0.0,
            tilt: 0.0,
            bearing: Pose::HOME,
            target: None,
            tracks: Tracks::default(),
            warning: None,
        }
    }

    fn new(moment @ Moment { frame, sight, decision, target, .. }: &Moment) -> Self {
        Self {
            frame: *frame,
            t: rounded(sight.time.0, 4),
            state: decision.state,
            x: rounded(decision.at.x, 1),
            y: rounded(decision.at.y, 1),
            probability: rounded(decision.probability, 4),
            pan: rounded(sight.head.pose.pan, 2),
            tilt: rounded(sight.head.pose.tilt, 2),
            bearing: rounded_pose(decision.bearing),
            target: Some(target.clone()).filter(|target| !target.is_empty()),
            tracks: Tracks::new(moment),
            warning: moment.warning().map(Warning::name),
        }
    }

    /// What follows this line when no frame does. It keeps every key, so that no reader trips over it.
    fn without_frames(self, now: Time) -> Self {
        let warning = Some(Warning::NoFrames.name());
        Self {
            t: rounded(now.0, 4),
            state: State::Searching,
            probability: 0.0,
            tracks: Tracks::default(),
            warning,
            ..self
        }
    }
}
