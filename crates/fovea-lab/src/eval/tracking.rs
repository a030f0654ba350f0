//! Follows a target through a clip with a fixed camera, and counts the frames in which it is held.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Bounds, Pixel, Size, Time};
use fovea_core::picture::Picture;
use fovea_io::photo;
use fovea_net::Net;
use fovea_track::gaze::{Motion, Sight, State, Tracker};
use fovea_track::target::Target;
use fovea_track::teach::{self, Example, Role};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::Serialize;

use crate::statistics::Rate;

/// A drifting crop's share of each side.
const CROP: f32 = 0.7;

/// The share of its speed that the crop keeps from frame to frame, and its random gain as a share of the long side.
const INERTIA: f32 = 0.8;
const JOLT: f32 = 0.01;

const FRAME_RATE: f64 = 30.0;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Scores {
    /// Frames in the tracking state with the answer inside the box. Those before the lock count as misses.
    pub tracked: Rate,
    pub always_the_centre: Rate,
}

/// Learns a target as a tap on the middle of a frame's box would teach it.
pub fn teach(net: &Net, (frame, bounds): &(PathBuf, Bounds)) -> Result<Target> {
    let example = Example::take(net, &photo::open(frame)?, Some(bounds.centre()), None, Role::Target);
    teach::learn(net, "target", &[example.with_context(|| format!("cannot teach from {}", frame.display()))?])
}

/// With a `drift` seed, the tracker sees only a crop that wanders about the frames.
pub fn run(tracker: &mut Tracker, clip: &[(PathBuf, Bounds)], drift: Option<u64>, scores: &mut Scores) -> Result<()> {
    let mut crop = drift.map(Crop::new);
    for (index, (path, bounds)) in clip.iter().enumerate() {
        let whole = photo::open(path)?;
        let (picture, corner) = match &mut crop {
            Some(crop) => crop.next(&whole)?,
            None => (whole, Pixel::default()),
        };
        let is_inside = |at: Pixel| bounds.contains(Pixel::new(corner.x + at.x, corner.y + at.y));
        scores.always_the_centre.record(is_inside(picture.size().centre()));
        let sight = Sight { picture, time: Time(index as f64 / FRAME_RATE), head: Motion::default(), odometry: None };
        let decision = tracker.step(&sight)?;
        scores.tracked.record(decision.state == State::Tracking && is_inside(decision.at));
    }
    Ok(())
}

struct Crop {
    random: StdRng,
    /// Across and down: how far through its range it is, and its speed in pixels a frame.
    axes: [(f32, f32); 2],
}

impl Crop {
    fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        Self { axes: [(); 2].map(|()| (random.random(), 0.0)), random }
    }

    /// The cropped picture, and its top left corner in the whole one.
    fn next(&mut self, whole: &Picture) -> Result<(Picture<'static>, Pixel)> {
        let size @ Size { width, height } = whole.size();
        ensure!(size.short_side() >= 8.0, "a {size} frame is too small to crop");
        let sides = [width, height].map(|side| (CROP * side as f32) as u32);
        let slack = [(width - sides[0]) as f32, (height - sides[1]) as f32];
        for ((share, speed), slack) in self.axes.iter_mut().zip(slack) {
            *speed = INERTIA * *speed + JOLT * size.long_side() * self.random.sample::<f32, _>(StandardNormal);
            *share += *speed / slack;
            if !(0.0..=1.0).contains(share) {
                (*share, *speed) = (share.clamp(0.0, 1.0), -*speed);
            }
        }
        let [left, top] = [0, 1].map(|axis| (self.axes[axis].0 * slack[axis]) as u32);
        let crop = whole.part_to_rgb(left, top, Size::new(sides[0], sides[1]));
        Ok((crop.try_into()?, Pixel::new(left as f32, top as f32)))
    }
}
