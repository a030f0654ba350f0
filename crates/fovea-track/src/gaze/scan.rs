//! Where the head looks while it has no target.

use fovea_core::geometry::{Pose, Reach, Time};

use super::acquisition::Progress;
use super::observation::Observation;
use super::{Direction, Patrol, Rig};

/// Frames that search each stop of the scan before the head moves on.
const FRAMES_A_STOP: usize = 16;

/// The same for a stop that faces a doubtful candidate, which may yet turn or come closer.
const FRAMES_A_DOUBT: usize = 90;

/// Seconds for which a stop is awaited. A head that cannot reach it must not end the scan.
const PATIENCE: f64 = 4.0;

/// The share of the field of view from one stop to the next.
const STRIDE: f64 = 0.7;

/// Takes the head from stop to stop, as each is searched.
#[derive(Clone, Debug)]
pub(super) struct Scanner {
    /// Where the head should be, and since when.
    pub pose: Pose,
    since: Time,
    /// Frames that have searched this stop since the head came.
    searched: usize,
    /// Whether it faces a doubtful candidate, rather than being part of the scan.
    faces_doubt: bool,
    /// The best doubtful candidate of this stop, with its margin.
    doubt: Option<(Direction, f32)>,
    /// Planned when the head first moves on.
    scan: Option<Scan>,
    /// Since when it has been at rest, if it is.
    resting: Option<Time>,
}

impl Scanner {
    /// Looks first from `pose`, and for long if something `is_expected` there.
    pub fn new(pose: Pose, is_expected: bool, now: Time) -> Self {
        Self { pose, since: now, searched: 0, faces_doubt: is_expected, doubt: None, scan: None, resting: None }
    }

    /// Once this stop is searched, turns the head to its doubtful candidate, or else to the next stop or home.
    pub fn step(&mut self, frame: &Observation, progress: &Progress, is_busy: bool, rig: &Rig, patrol: Patrol) {
        let (now, field) = (frame.sight.time, frame.view.lens.field());
        self.doubt = self.doubt.into_iter().chain(progress.doubt).max_by(|a, b| a.1.total_cmp(&b.1));
        let is_on_its_way =
            (frame.sight.head.pose - self.pose).magnitude() > field[1] / 10.0 && now - self.since < PATIENCE;
        self.searched = if is_on_its_way { 0 } else { self.searched + usize::from(progress.explored) };
        if self.searched < if self.faces_doubt { FRAMES_A_DOUBT } else { FRAMES_A_STOP } || is_busy {
            return;
        }
        // A rock that is always in doubt must not keep a resting head busy.
        let doubt = self.doubt.take().filter(|_| !self.faces_doubt && self.resting.is_none());
        let is_rested = |since: Time| matches!(patrol, Patrol::Every(seconds) if now - since >= seconds);
        if self.resting.take_if(|since| is_rested(*since)).is_none() && self.resting.is_some() {
            return;
        }
        self.pose = match doubt {
            Some((direction, _)) => rig.reach().nearest(frame.bearing(direction)),
            None => self.next_stop(field, rig, patrol).unwrap_or_else(|| {
                (self.scan, self.resting) = (None, Some(now));
                rig.reach().nearest(Pose::HOME)
            }),
        };
        (self.since, self.searched, self.faces_doubt) = (now, 0, doubt.is_some());
    }

    /// `None` once it is time to rest.
    fn next_stop(&mut self, field: [f64; 2], rig: &Rig, patrol: Patrol) -> Option<Pose> {
        // However the camera is rolled, it sees at least its shorter side along both axes.
        let is_level = rig.mount.roll.to_radians().sin().abs() < 0.3;
        let field = if is_level { field } else { [field[0].min(field[1]); 2] };
        let scan = self.scan.get_or_insert_with(|| Scan::new(rig.reach(), field, self.pose));
        match patrol {
            Patrol::Always => Some(scan.advance()),
            Patrol::Every(_) => (scan.visited < scan.stops()).then(|| scan.advance()),
            Patrol::Never => None,
        }
    }
}

/// The stops that cover a head's reach, visited row by row.
#[derive(Clone, Debug)]
struct Scan {
    reach: Reach,
    /// Stops along pan and along tilt.
    counts: [usize; 2],
    first: usize,
    visited: usize,
}

impl Scan {
    /// Starts with the stop nearest to `from`. `field` is the view's width and height in degrees.
    pub fn new(reach: Reach, field: [f64; 2], from: Pose) -> Self {
        let span = reach.max - reach.min;
        let count = |span: f64, field: f64| (span / (STRIDE * field)).ceil() as usize + 1;
        let mut scan =
            Self { reach, counts: [count(span.pan, field[0]), count(span.tilt, field[1])], first: 0, visited: 0 };
        let distance = |stop: &usize| (scan.stop(*stop) - from).magnitude();
        scan.first = (0..scan.stops()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
        scan
    }

    /// On to the last stop, then back from the one before the first to the very first, and then to and fro.
    pub fn advance(&mut self) -> Pose {
        let (stops, turn) = (self.stops(), self.visited);
        self.visited += 1;
        if turn < stops {
            return self.stop(if self.first + turn < stops { self.first + turn } else { stops - 1 - turn });
        }
        let round_trip = (2 * stops - 2).max(1);
        let index = (turn - stops + if self.first == 0 { stops } else { 1 }) % round_trip;
        self.stop(if index < stops { index } else { round_trip - index })
    }

    fn stops(&self) -> usize {
        self.counts[0] * self.counts[1]
    }

    fn stop(&self, index: usize) -> Pose {
        let ([columns, rows], Reach { min, max }) = (self.counts, self.reach);
        let (row, step) = (index / columns, index % columns);
        let column = if row % 2 == 0 { step } else { columns - 1 - step };
        let along = |from: f64, to: f64, step: usize, count: usize| {
            from + (to - from) * step as f64 / (count - 1).max(1) as f64
        };
        Pose::new(along(min.pan, max.pan, column, columns), along(min.tilt, max.tilt, row, rows))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pose_in_reach_comes_into_view_in_one_sweep() {
        let reach = Reach { min: Pose::new(-170.0, -30.0), max: Pose::new(170.0, 90.0) };
        let mut scan = Scan::new(reach, [62.0, 37.0], Pose::new(10.0, 5.0));
        let stops: Vec<_> = (0..scan.stops()).map(|_| scan.advance()).collect();
        assert!(stops.iter().all(|&stop| reach.contains(stop)));
        for (pan, tilt) in (-170..=170).step_by(10).flat_map(|pan| (-30..=90).step_by(10).map(move |tilt| (pan, tilt)))
        {
            let shows =
                |stop: &Pose| (stop.pan - f64::from(pan)).abs() < 25.0 && (stop.tilt - f64::from(tilt)).abs() < 15.0;
            assert!(stops.iter().any(shows), "{pan} {tilt}");
        }
    }

    #[test]
    fn a_fixed_camera_stays_at_home() {
        let mut scan = Scan::new(Reach::FIXED, [62.0, 48.0], Pose::HOME);
        assert_eq!([scan.advance(), scan.advance()], [Pose::HOME; 2]);
    }
}
