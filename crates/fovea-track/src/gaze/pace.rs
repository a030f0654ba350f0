//! How often the search takes a step: at every frame of a new view, and seldom in a quiet one or beside a pursuit.

use fovea_core::geometry::{Pose, Time};

/// While a track is followed, the seconds from one step to the next: after a find, and at most.
const BESIDE_PURSUIT: (f64, f64) = (0.01, 0.45);

/// At most, where several tracks come and go, and so more are likely.
const IN_COMPANY: f64 = 0.08;

/// Seconds for which the number of tracks must hold before that haste ends.
const BUSTLE: f64 = 1.0;

/// How much each step that finds nothing lengthens them.
const SLOWING: f64 = 1.5;

/// A view is quiet after so many steps, and then gets one in so many seconds.
const QUIET: (usize, f64) = (100, 0.2);

/// The degrees by which the head must turn for a view to be new.
const NEW_VIEW: f64 = 5.0;

/// Seconds after which the belief is out of date.
const STALE: f64 = 0.15;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    last: Time,
    pause: f64,
    /// How many tracks there are, and since when.
    company: (usize, Time),
    /// Where the head has been, and for how many steps.
    view: (Pose, usize),
    is_following: bool,
}

impl Pace {
    /// Takes in how things stand in a frame.
    pub fn note(&mut self, now: Time, pose: Pose, tracks: usize, is_following: bool) {
        if tracks != self.company.0 || (pose - self.view.0).magnitude() > NEW_VIEW {
            self.view = (pose, 0);
        }
        if tracks != self.company.0 {
            self.company = (tracks, now);
        }
        self.is_following = is_following;
    }

    fn pause(&self) -> Option<f64> {
        if self.is_following { Some(self.pause) } else { (self.view.1 >= QUIET.0).then_some(QUIET.1) }
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.pause().is_none_or(|pause| now - self.last >= pause)
    }

    /// Whether it has rested for so long that things are no longer where they were believed to be.
    pub fn has_rested(&self, now: Time) -> bool {
        self.pause().is_some() && now - self.last > STALE
    }

    pub fn stepped(&mut self, now: Time) {
        let longest = if self.company.0 > 1 && now - self.company.1 < BUSTLE { IN_COMPANY } else { BESIDE_PURSUIT.1 };
        (self.last, self.pause) = (now, (self.pause * SLOWING).clamp(BESIDE_PURSUIT.0, longest));
        self.view.1 += 1;
    }

    /// There may be more.
    pub fn found(&mut self) {
        self.pause = BESIDE_PURSUIT.0;
    }
}
