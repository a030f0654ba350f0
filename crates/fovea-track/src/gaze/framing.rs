//! Where on a thing the camera's axis goes, and how briskly.

use anyhow::{Result, ensure};
use fovea_core::geometry::{AngularRate, Bounds, Dynamics, MotorAngles, Pixel, Pose};
use serde::{Deserialize, Serialize};

use super::{Aim, Motion, MotorMotion, View};

/// A person's head and shoulders are this many of the box's widths below its top, within these shares of its height.
const SHOULDERS: (f32, [f32; 2]) = (0.5, [0.2, 0.35]);

/// The aim on a person whose box the picture's top cuts off.
const HEAD_OUT_OF_VIEW: f32 = 0.1;

/// The most that a gentle head does.
const GENTLE: Dynamics = Dynamics { delay: 0.0, speed: 30.0, acceleration: 60.0 };

/// The longest step of a gentle move, in seconds.
const LONGEST_STEP: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Framing {
    /// Where to aim on a box, from its top at 0 to its bottom at 1. By default at a person's head and shoulders, and at
    /// the middle of anything else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aim: Option<f32>,
    /// The degrees that a still target may be off the axis before the head moves. By default it suits the target's size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dead_band: Option<f64>,
    /// For a camera that people watch: the head starts and stops softly, goes slowly, and has a wider dead band.
    pub gentle: bool,
}

impl Framing {
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.aim.is_none_or(|aim| (0.0..=1.0).contains(&aim)),
            "the aim is from 0, a box's top, to 1, its bottom"
        );
        ensure!(
            self.dead_band.is_none_or(|band| (0.0..=45.0).contains(&band)),
            "the dead band is from 0 to 45 degrees"
        );
        Ok(())
    }

    /// The place in a box to aim at. Its top is the side that is up in the world, however the camera is rolled.
    pub(super) fn place(&self, bounds: Bounds, is_person: bool, view: &View) -> Pixel {
        let down = view.orientation.inverse_transform_vector(&nalgebra::Vector3::y());
        let (centre, is_level) = (bounds.centre(), down.y.abs() >= down.x.abs());
        let (width, height) =
            if is_level { (bounds.width(), bounds.height()) } else { (bounds.height(), bounds.width()) };
        let at = |share: f32| {
            let [x, y] = if is_level { [0.0, down.y.signum()] } else { [down.x.signum(), 0.0] };
            Pixel::new(centre.x + x as f32 * (share - 0.5) * height, centre.y + y as f32 * (share - 0.5) * height)
        };
        let shoulders = match view.lens.size.bounds().contains(at(-0.01)) {
            true => (SHOULDERS.0 * width / height).clamp(SHOULDERS.1[0], SHOULDERS.1[1]),
            false => HEAD_OUT_OF_VIEW,
        };
        at(self.aim.unwrap_or(if is_person { shoulders } else { 0.5 }))
    }

    /// In degrees, for a target whose shorter side spans `size` in a view whose shorter side spans `field`.
    pub(super) fn dead_band(&self, size: f64, field: f64) -> f64 {
        let usual = (0.12 * size).clamp(0.008 * field, 0.06 * field);
        self.dead_band.unwrap_or(if self.gentle { usual.max(0.1 * field) } else { usual })
    }
}

/// The aim that comes after `last`, on a gentle way to `goal`.
pub(super) fn ease(last: Aim, goal: Aim) -> Aim {
    let seconds = (goal.at - last.at).min(LONGEST_STEP);
    if seconds <= 0.0 {
        return last;
    }
    let motors = |Motion { pose, rate }| MotorMotion {
        angles: MotorAngles::from_nominal(pose),
        rate: MotorAngles::from_nominal(AngularRate::over(rate, 1.0)).per(1.0),
    };
    let MotorMotion { angles, rate } = motors(last.motion).chase(motors(goal.motion), seconds, &GENTLE);
    Aim {
        motion: Motion { pose: angles.nominal_pose(), rate: Pose::per(rate.over(1.0).nominal_pose(), 1.0) },
        at: goal.at,
    }
}

#[cfg(test)]
mod tests {
    use fovea_core::geometry::Size;

    use super::*;
    use crate::gaze::{Lens, orientation};

    #[test]
    fn a_person_is_framed_by_the_head_and_shoulders_however_the_camera_is_rolled() {
        let (standing, lying) = (Bounds::from([10.0, 10.0, 50.0, 130.0]), Bounds::from([10.0, 10.0, 130.0, 50.0]));
        for (roll, bounds, is_person, (x, y)) in [
            (0.0, standing, false, (30.0, 70.0)),
            (0.0, standing, true, (30.0, 34.0)),
            (180.0, standing, true, (30.0, 106.0)),
            (90.0, lying, true, (34.0, 30.0)),
            (0.0, lying, true, (70.0, 24.0)),
            (0.0, Bounds { top: 0.0, ..standing }, true, (30.0, 13.0)),
        ] {
            let view =
                View { lens: Lens::pinhole(Size::new(640, 480), 62.0), orientation: orientation(Pose::HOME, roll) };
            let place = Framing::default().place(bounds, is_person, &view);
            assert!(place.distance(Pixel { x, y }) < 0.01, "{roll}: {place:?}");
        }
    }
}
