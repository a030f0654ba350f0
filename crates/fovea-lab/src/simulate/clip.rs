//! The closed loop before a clip that plays on a wall.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Bounds, Pixel, Pose, Time};
use fovea_robot::sim::{ClosedLoop, FRAME_PERIOD, Poster, Setup, World};
use fovea_track::gaze::{Direction, Framing};
use serde::Serialize;

use crate::dataset::Clip;
use crate::eval::tracking::Tracking;
use crate::statistics::Rate;

/// Over every frame that has a box, those of the first saccade too.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ClipOutcome {
    /// The frames in which the camera's true axis was inside the box.
    pub axis_on_target: Rate,
    /// The same for a head that never moves.
    pub always_the_centre: Rate,
}

/// The clip hangs straight ahead, `width` degrees wide, and plays in its own time.
pub fn before_clip(
    tracking: &Tracking,
    clip: &Clip,
    setup: Setup,
    framing: Framing,
    width: f64,
) -> Result<ClipOutcome> {
    ensure!(!clip.is_crowd, "it has many things' boxes, and a head follows one; `eval tracking` scores it");
    let (rig, mut frames) = (setup.calibrated(), clip.frames()?.peekable());
    let (picture, start, mut truth) = frames.next().context("it has no frame")??;
    let poster = Poster::new(&picture, width);
    let Bounds { left, top, right, bottom } = truth.first().context("its first frame has no box")?.bounds;
    let view = rig.view(rig.lens.size, Pose::HOME);
    let corners = [(left, top), (right, top), (left, bottom), (right, bottom)];
    let first =
        Bounds::enclosing(corners.iter().filter_map(|&(x, y)| view.pixel(poster.direction(Pixel { x, y }, start))));
    let mut closed = ClosedLoop::new(World::new(setup, vec![poster]), rig);
    let mut tracker = tracking.tracker(&closed.sight()?.picture, Some(first), rig)?.with_framing(framing)?;
    let mut outcome = ClipOutcome::default();
    while frames.peek().is_some() {
        let due = start + closed.world.now().0 + FRAME_PERIOD / 2.0;
        while let Some(frame) = frames.next_if(|frame| frame.as_ref().map_or(true, |(_, time, _)| *time <= due)) {
            let (picture, _, boxes) = frame?;
            (closed.world.posters[0], truth) = (Poster::new(&picture, width), boxes);
        }
        if let Some(thing) = truth.first() {
            let shows = |direction: Direction| {
                closed.world.posters[0].place(direction, Time(0.0)).is_some_and(|at| thing.bounds.contains(at))
            };
            outcome.axis_on_target.record(shows(closed.world.axis()));
            outcome.always_the_centre.record(shows(Pose::HOME.into()));
        }
        closed.step(&mut tracker)?;
    }
    Ok(outcome)
}
