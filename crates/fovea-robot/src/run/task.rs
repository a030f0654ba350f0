//! What a run is for: plain tracking, or something that directs it, such as a series of trials.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use fovea_track::gaze::{Aim, Sight};

use super::{Action, Run};
use crate::robot::Moment;

/// A run this long, in seconds, has failed if it saw nothing.
const SILENCE: f64 = 1.0;

/// What the loop is to do in this turn.
pub enum Next {
    Frame,
    /// Take no frame, and wait a little.
    Pause,
    /// Ask again at once.
    Again,
    End,
}

/// Directs a run on a platform `P`.
pub trait Task<P> {
    fn turn(&mut self, _platform: &mut P, _run: &mut Run) -> Result<Next> {
        Ok(Next::Frame)
    }

    /// Where the head is to go instead of where the tracker would send it.
    fn aim(&self, _sight: &Sight) -> Option<Aim> {
        None
    }

    /// The sinks have had it already.
    fn frame(&mut self, moment: &Arc<Moment>, run: &mut Run) -> Result<()>;

    fn camera_away(&mut self, _run: &mut Run) -> Result<()> {
        Ok(())
    }

    /// What the tracker was doing is about to be cut short.
    fn interrupt(&mut self, _reason: &str, _run: &mut Run) -> Result<()> {
        Ok(())
    }

    /// The inner error is a refusal, which is for the tester. The run goes on.
    fn act(&mut self, _action: Action, _run: &mut Run) -> Result<Result<()>> {
        Ok(Err(anyhow!("this run takes no tester")))
    }

    /// The loop has ended, `well` or by a failure.
    fn finish(&mut self, run: &mut Run, well: bool) -> Result<()>;
}

/// Leaves everything to the tracker, and counts the frames.
pub(super) struct Tracking {
    began: Instant,
    frames: u64,
    tracked: u64,
}

impl Tracking {
    pub fn new() -> Self {
        Self { began: Instant::now(), frames: 0, tracked: 0 }
    }
}

impl<P> Task<P> for Tracking {
    fn frame(&mut self, moment: &Arc<Moment>, _: &mut Run) -> Result<()> {
        self.frames += 1;
        self.tracked += u64::from(moment.is_tracking());
        Ok(())
    }

    fn finish(&mut self, run: &mut Run, well: bool) -> Result<()> {
        let (Self { frames, tracked, .. }, seconds) = (&self, self.began.elapsed().as_secs_f64());
        let was_ended = run.commander().stop().is_asked();
        ensure!(*frames > 0 || was_ended || seconds < SILENCE, "the camera gave no frame in {seconds:.0} s");
        if well {
            let rate = *frames as f64 / seconds;
            log::info!("{frames} frames in {seconds:.1} s ({rate:.1} a second), {tracked} of them tracking");
        }
        Ok(())
    }
}
