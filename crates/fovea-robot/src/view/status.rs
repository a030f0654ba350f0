//! The latest of everything that there is to show, and what is wrong with the robot.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::run::{Event, Progress, RunState};
use image::RgbImage;

use crate::overlay;
use crate::robot::{Moment, Warning, lock};

/// The frames over which the frame rate is averaged.
const RATE_MEMORY: u32 = 30;

/// A camera that has given no frame for so long has stalled.
const STALL: Duration = Duration::from_secs(2);

/// Clones share one status. No one holds its lock for longer than a copy of a few handles takes.
#[derive(Clone, Default)]
pub(super) struct SharedStatus(Arc<Mutex<Status>>);

#[derive(Clone)]
pub(super) struct Status {
    pub run: RunState,
    pub moment: Option<Arc<Moment>>,
    pub series: Option<Progress>,
    /// Since when the loop has been waiting for its next frame.
    waiting_since: Instant,
    /// The mean seconds between frames, and over how many gaps.
    period: f64,
    gaps: u32,
    warnings: Vec<String>,
}

impl Default for Status {
    fn default() -> Self {
        Self {
            run: RunState::Running,
            moment: None,
            series: None,
            waiting_since: Instant::now(),
            period: 0.0,
            gaps: 0,
            warnings: Vec::new(),
        }
    }
}

impl SharedStatus {
    pub fn update(&self, event: Event) {
        let (now, mut status) = (Instant::now(), lock(&self.0));
        match event {
            Event::Frame(moment) => {
                let gap = now - std::mem::replace(&mut status.waiting_since, now);
                if status.moment.replace(Arc::clone(moment)).is_some() && gap < STALL {
                    status.gaps = (status.gaps + 1).min(RATE_MEMORY);
                    status.period += (gap.as_secs_f64() - status.period) / f64::from(status.gaps);
                }
            }
            Event::Paused => (status.waiting_since, status.gaps) = (now, 0),
            Event::Warnings(warnings) => status.warnings = warnings.into(),
            Event::Series(progress) => status.series = Some(progress.clone()),
            Event::State(state) => status.run = state.clone(),
            Event::CameraAway(_) | Event::TrialEnded(_) | Event::Verdict(_) => {}
        }
    }

    pub(super) fn get(&self) -> Status {
        lock(&self.0).clone()
    }
}

impl Status {
    pub fn is_stalled(&self) -> bool {
        self.waiting_since.elapsed() >= STALL
    }

    pub fn frame_rate(&self) -> Option<f64> {
        (self.gaps > 0 && !self.is_stalled()).then(|| self.period.recip())
    }

    /// Why the running robot cannot track.
    fn fault(&self) -> Option<Warning> {
        if self.is_stalled() { Some(Warning::NoFrames) } else { self.moment.as_ref()?.warning() }
    }

    /// All that a watcher must be told for as long as it lasts. The gravest comes first.
    pub fn warnings(&self) -> Vec<String> {
        let gravest = match &self.run {
            RunState::Running => self.fault().map(|fault| fault.to_string()),
            RunState::Ending | RunState::Ended => None,
            RunState::Failed { error } => Some(error.clone()),
        };
        gravest.into_iter().chain(self.warnings.iter().cloned()).collect()
    }

    /// What to say in place of the tracker's last decision, when that is not what the robot is doing.
    pub fn headline(&self) -> Option<&'static str> {
        match self.run {
            RunState::Running => self.fault().map(|fault| match fault {
                Warning::NoFrames => "No picture",
                Warning::HeadHeld => "Head held",
            }),
            RunState::Ending => Some("Ending"),
            RunState::Ended if self.series.is_some() => Some("Series ended"),
            RunState::Ended => Some("Run ended"),
            RunState::Failed { .. } => Some("Run failed"),
        }
    }

    fn final_frame(&self) -> Option<(u32, &RgbImage)> {
        self.series.as_ref().and_then(|series| Some((series.number, series.final_frame.as_deref()?)))
    }

    /// Changes whenever the picture does. `None` before the first frame.
    pub fn picture_name(&self) -> Option<String> {
        let fault = self.headline().map(|headline| format!("-{}", headline.replace(' ', "-"))).unwrap_or_default();
        let trial = self.final_frame().map(|(number, _)| format!("trial-{number}"));
        trial.or_else(|| Some(format!("frame-{}{fault}", self.moment.as_ref()?.frame)))
    }

    /// The frame that the picture shows, unless it is a trial's.
    pub fn shown_moment(&self) -> Option<&Arc<Moment>> {
        self.moment.as_ref().filter(|_| self.final_frame().is_none())
    }

    pub fn picture(&self) -> Option<RgbImage> {
        match (self.final_frame(), self.headline()) {
            (Some((_, frame)), _) => Some(frame.clone()),
            (None, Some(headline)) => Some(overlay::dimmed(&self.moment.as_ref()?.sight.picture, headline)),
            (None, None) => self.moment.as_deref().map(overlay::annotated),
        }
    }
}

#[cfg(test)]
mod tests {
    use fovea_track::gaze::State;

    use super::*;
    use crate::fixtures::moment;

    #[test]
    fn no_picture_shows_a_lock_after_a_stall_a_hold_or_the_end() {
        let shared = SharedStatus::default();
        shared.update(Event::Frame(&Arc::new(moment(0, State::Tracking))));
        let has_green = |status: &Status| status.picture().unwrap().pixels().any(|pixel| pixel.0 == [60, 255, 90]);
        // In the future, so that a slow machine sees no stall.
        let live = Status { waiting_since: Instant::now() + 100 * STALL, ..shared.get() };
        assert!(has_green(&Status { warnings: vec!["the disk is full".into()], ..live.clone() }));
        let mut held = moment(0, State::Tracking);
        held.decision.held = true;
        let held = Status { moment: Some(Arc::new(held)), ..live.clone() };
        for (status, headline) in [
            (Status { waiting_since: Instant::now() - STALL, ..live.clone() }, "No picture"),
            (held.clone(), "Head held"),
            (Status { run: RunState::Ended, ..held }, "Run ended"),
        ] {
            assert_eq!((status.headline(), has_green(&status)), (Some(headline), false));
            assert_ne!(status.picture_name(), live.picture_name(), "it must be drawn again");
        }
    }
}
