//! A part of a camera's surroundings in which no target is looked for.

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Pixel, Pose};
use serde::{Deserialize, Serialize};

use crate::gaze::{Direction, View};

/// The least width and height, in the picture's long sides.
const SMALLEST: f32 = 0.01;

/// It is fixed to the head's base, so it holds however the head turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    /// The camera's source, without a password.
    pub camera: String,
    /// The poses that face its corners, clockwise. Great circles join them.
    pub corners: [Pose; 4],
}

impl Zone {
    /// What a box of one frame shows.
    pub fn new(camera: &str, view: &View, bounds: Bounds) -> Result<Self> {
        let bounds @ Bounds { left, top, right, bottom } = bounds.within(view.lens.size.bounds());
        let least = SMALLEST * view.lens.size.long_side();
        ensure!(
            bounds.width() >= least && bounds.height() >= least,
            "that zone is too small; drag from corner to corner"
        );
        let corners = [(left, top), (right, top), (right, bottom), (left, bottom)];
        let zone =
            Self { camera: camera.into(), corners: corners.map(|(x, y)| view.direction(Pixel { x, y }).bearing()) };
        ensure!(
            zone.contains(view.direction(bounds.centre())),
            "that zone is too wide for this lens; draw it in parts"
        );
        Ok(zone)
    }

    fn sides(&self) -> impl Iterator<Item = [Direction; 2]> {
        (0..4).map(|corner| [corner, (corner + 1) % 4].map(|corner| self.corners[corner].into()))
    }

    pub fn contains(&self, Direction(ray): Direction) -> bool {
        self.sides().all(|[Direction(from), Direction(to)]| from.cross(&to).dot(&ray) > 0.0)
    }

    /// The pose that faces its middle.
    pub fn middle(&self) -> Pose {
        Direction(self.sides().map(|[Direction(corner), _]| corner).sum()).bearing()
    }
}

#[cfg(test)]
mod tests {
    use fovea_core::geometry::Size;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::gaze::{Lens, orientation};

    #[test]
    fn a_zone_holds_just_what_its_box_showed_at_any_pose_and_roll() {
        let (mut random, lens) = (StdRng::seed_from_u64(0), Lens::pinhole(Size::new(640, 480), 100.0));
        for _ in 0..50 {
            let pose = Pose::new(random.random_range(-200.0..200.0), random.random_range(-89.0..89.0));
            let view = View { lens, orientation: orientation(pose, random.random_range(-180.0..180.0)) };
            let [left, top] = [500.0, 400.0].map(|most| random.random_range(0.0..most));
            let bounds = Bounds { left, top, right: left + 140.0, bottom: top + 80.0 };
            let zone = Zone::new("", &view, bounds).unwrap();
            for _ in 0..50 {
                let at = Pixel::new(left + random.random_range(-50.0..190.0), top + random.random_range(-50.0..130.0));
                let direction = view.direction(at);
                assert_eq!(zone.contains(direction), bounds.contains(at), "{pose:?} {at:?}");
                assert!(!zone.contains(Direction(-direction.0)));
            }
        }
    }
}
