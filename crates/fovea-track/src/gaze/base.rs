//! How the robot's base has turned under the head, from odometry or else from the scene's shift.

use std::sync::Arc;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Pose, Time};
use nalgebra::{Rotation3, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use super::flow::Thumbnail;
use super::wiring::Wiring;
use super::{Direction, Sight, View, orientation};

/// A shift below this share of the picture's width is noise. Adding it up would turn a base that stands still.
const STILL: f32 = 0.002;

/// Seconds over which the shaking is averaged.
const SHAKE_MEMORY: f64 = 0.3;

/// The base's orientation from any fixed start, in degrees. It has the signs of a head's pan and tilt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Odometry {
    pub yaw: f64,
    pub pitch: f64,
    /// Clockwise as seen from behind.
    pub roll: f64,
}

impl Odometry {
    /// Takes directions fixed to the base to directions fixed to the world.
    pub fn rotation(self) -> Rotation3<f64> {
        orientation(Pose::new(self.yaw, self.pitch), self.roll)
    }
}

/// The camera's turn from one frame to the next: as the head was told to make it, and as the scene shows it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub asked: Pose,
    pub seen: Pose,
    pub seconds: f64,
}

#[derive(Clone, Debug)]
pub struct BaseMotion {
    /// Takes directions fixed to the base to directions fixed to the scene.
    orientation: Rotation3<f64>,
    /// The turn between the last two frames.
    turn: Rotation3<f64>,
    /// The mean square of the changes in that turn, in degrees.
    shake: f64,
    wiring: Wiring,
    last: Option<Earlier>,
    /// If the last frame matched the one before: that one, the pixels between them, and their turn.
    matched: Option<(Arc<Thumbnail>, Vector2<f32>, Turn)>,
}

#[derive(Clone, Debug)]
struct Earlier {
    thumbnail: Arc<Thumbnail>,
    view: View,
    time: Time,
    odometry: Option<Odometry>,
}

impl BaseMotion {
    pub fn new(calibrated: bool) -> Self {
        let still = Rotation3::identity();
        Self { orientation: still, turn: still, shake: 0.0, wiring: Wiring::new(calibrated), last: None, matched: None }
    }

    /// Takes in a frame, and returns its view with directions fixed to the scene. Fails if the head is miswired.
    pub fn steady(&mut self, sight: &Sight, view: View) -> Result<View> {
        let thumbnail = Arc::new(Thumbnail::new(&sight.picture));
        let now = Earlier { thumbnail, view, time: sight.time, odometry: sight.odometry };
        self.matched = None;
        if let Some(earlier) = self.last.take().filter(|earlier| now.time > earlier.time) {
            let turn = self.measure(&earlier, &now)?;
            let change = (turn * Vector3::z() - self.turn * Vector3::z()).norm().to_degrees();
            self.shake += (change * change - self.shake) * ((now.time - earlier.time) / SHAKE_MEMORY).min(1.0);
            (self.turn, self.orientation) = (turn, self.orientation * turn);
            self.orientation.renormalize();
        }
        self.last = Some(now);
        Ok(View { orientation: self.orientation * view.orientation, ..view })
    }

    /// The degrees by which vibration scatters a bearing.
    pub fn shake(&self) -> f64 {
        self.shake.sqrt() / 2.0
    }

    /// Of the last frame.
    pub(super) fn thumbnail(&self) -> Option<&Arc<Thumbnail>> {
        self.last.as_ref().map(|last| &last.thumbnail)
    }

    /// `None` if the last two frames do not match.
    pub(super) fn turn(&self) -> Option<Turn> {
        self.matched.as_ref().map(|&(.., turn)| turn)
    }

    /// Whether [`Self::turn`] was measured on a scene, rather than on a caption or on the lens's shading.
    pub fn sees_detail(&self) -> bool {
        let pair = self.thumbnail().zip(self.matched.as_ref());
        pair.is_some_and(|(now, (earlier, shift, _))| now.shares_detail(earlier, *shift))
    }

    /// Keeps the present move from counting for or against the head's wiring.
    pub fn forget_move(&mut self) {
        self.wiring.forget_move();
    }

    fn measure(&mut self, earlier: &Earlier, now: &Earlier) -> Result<Rotation3<f64>> {
        let fed = earlier.odometry.zip(now.odometry).map(|(from, to)| from.rotation().inverse() * to.rotation());
        let (centre, still) = (now.view.lens.centre, Rotation3::identity());
        let ahead = earlier.view.direction(centre);
        // How the scene shifts if the base makes a given turn.
        let shift_for = |turn: Rotation3<f64>| {
            let place = now.view.pixel(ahead.turned(turn.inverse())).unwrap_or(centre);
            Vector2::new(place.x - centre.x, place.y - centre.y)
        };
        let commanded = shift_for(fed.unwrap_or(still));
        let guesses = [shift_for(fed.unwrap_or(self.turn)), commanded, Vector2::zeros(), -commanded];
        let Some(shift) = now.thumbnail.shift_since(&earlier.thumbnail, &guesses) else {
            return Ok(fed.unwrap_or(still));
        };
        let direction = |shift: Vector2<f32>| now.view.direction(Pixel::new(centre.x + shift.x, centre.y + shift.y));
        let axis = now.view.direction(centre).bearing();
        let turn = |moved: Direction| axis - moved.bearing_near(axis);
        let by_base = turn(direction(commanded)) - turn(ahead);
        let (asked, seen, seconds) = (turn(ahead), turn(direction(shift)), now.time - earlier.time);
        self.matched = Some((Arc::clone(&earlier.thumbnail), shift, Turn { asked, seen, seconds }));
        self.wiring.observe(asked, seen, by_base, seconds)?;
        let noticeable = (shift - commanded).norm() > STILL * now.view.lens.size.width as f32;
        let seen = Rotation3::rotation_between(&direction(shift).0, &ahead.0).filter(|_| noticeable);
        Ok(fed.or(seen).unwrap_or(still))
    }
}
