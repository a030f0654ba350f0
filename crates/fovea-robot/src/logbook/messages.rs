//! The messages of `fovea_edge.proto`, and their conversions from and to the robot's types.

use anyhow::{Context, Result};
use fovea_core::geometry::{self, Size, Time};
use fovea_core::picture::{Encoding, Format, Layout, Picture, Plane};
use fovea_track::gaze;

use super::Outcome;
pub use super::schemas::fovea_edge::*;
use crate::robot::Moment;

impl Verdict {
    pub fn new(trial: u32, outcome: Outcome, judge: &str, note: &str) -> Self {
        Self { trial, outcome: outcome.name().into(), judge: judge.into(), error: None, note: note.into() }
    }
}

impl From<geometry::Pose> for Pose {
    fn from(geometry::Pose { pan, tilt }: geometry::Pose) -> Self {
        Self { pan, tilt }
    }
}

impl From<Pose> for geometry::Pose {
    fn from(Pose { pan, tilt }: Pose) -> Self {
        Self { pan, tilt }
    }
}

impl Pose {
    pub fn degrees_to(self, other: Self) -> f64 {
        let direction = |pose: Self| gaze::Direction::from(geometry::Pose::from(pose));
        direction(self).degrees_to(direction(other))
    }
}

impl From<gaze::Motion> for Motion {
    fn from(motion: gaze::Motion) -> Self {
        Self { pose: motion.pose.into(), rate: Pose { pan: motion.rate.pan, tilt: motion.rate.tilt } }
    }
}

impl From<&gaze::Track> for Track {
    fn from(track: &gaze::Track) -> Self {
        let geometry::Bounds { left, top, right, bottom } = track.bounds;
        Self {
            id: track.id,
            bounds: Bounds { left, top, right, bottom },
            seen: track.is_seen(),
            unsure: track.sighted == gaze::Sighted::Unsure,
            is_target: track.is_target,
            bearing: track.bearing.into(),
            width: track.size.width,
            height: track.size.height,
            velocity: track.velocity.over(1.0).into(),
        }
    }
}

impl From<&gaze::Decision> for Decision {
    fn from(decision: &gaze::Decision) -> Self {
        let fixations = decision.fixations.iter().map(|it| Fixation { x: it.at.x, y: it.at.y, radius: it.radius });
        let verdict = if let gaze::Verifying::Heard(verdict) = decision.verifying { Some(verdict) } else { None };
        Self {
            tracking: decision.state == gaze::State::Tracking,
            x: decision.at.x,
            y: decision.at.y,
            probability: decision.probability,
            bearing: decision.bearing.into(),
            aim: decision.aim.motion.into(),
            fixations: fixations.collect(),
            held: decision.held,
            followed: decision.followed,
            seen: decision.is_seen(),
            chosen: decision.chosen,
            tracks: decision.tracks.iter().map(Track::from).collect(),
            awaits_verdict: decision.verifying == gaze::Verifying::Awaited,
            verdict: verdict.map(|verdict| verdict.score),
            verdict_ignored: verdict.is_some_and(|verdict| verdict.is_ignored),
        }
    }
}

impl Step {
    pub fn new(index: u64, moment: &Moment) -> Self {
        let Moment { sight, response, .. } = moment;
        Self {
            index,
            frame: moment.frame,
            time: sight.time.0,
            head: sight.head.into(),
            odometry: sight.odometry.map(|gaze::Odometry { yaw, pitch, roll }| Odometry { yaw, pitch, roll }),
            target: moment.target.clone(),
            first: moment.is_first,
            decision: (&moment.decision).into(),
            follows: response.follows,
            command: response.command.map(|geometry::MotorAngles { pan, tilt }| Pose { pan, tilt }),
            deciding: moment.deciding,
            delay: response.delay,
            taught: moment.lesson.is_some(),
            choice: moment.choice.and_then(|choice| serde_json::to_string(&choice).ok()),
        }
    }

    /// What the tracker was shown, given the frame.
    pub fn sight(&self, picture: Picture<'static>) -> gaze::Sight<'static> {
        let head = gaze::Motion {
            pose: self.head.pose.into(),
            rate: geometry::AngularRate::new(self.head.rate.pan, self.head.rate.tilt),
        };
        let odometry = self.odometry.map(|Odometry { yaw, pitch, roll }| gaze::Odometry { yaw, pitch, roll });
        gaze::Sight { picture, time: Time(self.time), head, odometry }
    }
}

fn fourcc(format: Format) -> &'static str {
    match format {
        Format::Yuyv => "YUYV",
        Format::Uyvy => "UYVY",
        Format::Nv12 => "NV12",
        Format::I420 => "YU12",
        Format::Rgb => "RGB3",
        Format::Grey => "GREY",
    }
}

impl From<&Picture<'_>> for Pixels {
    fn from(picture: &Picture) -> Self {
        let Layout { format, size, planes, encoding } = *picture.layout();
        Self {
            format: fourcc(format).into(),
            width: size.width,
            height: size.height,
            offsets: planes.map(|plane| plane.offset as u64).into(),
            strides: planes.map(|plane| plane.stride as u64).into(),
            bt709: encoding.bt709,
            full_range: encoding.full_range,
            data: picture.bytes().into(),
        }
    }
}

impl TryFrom<Pixels> for Picture<'static> {
    type Error = anyhow::Error;

    fn try_from(pixels: Pixels) -> Result<Self> {
        let format = Format::ALL.into_iter().find(|&format| fourcc(format) == pixels.format);
        let format = format.with_context(|| format!("a frame has the unknown format {:?}", pixels.format))?;
        let mut planes = [Plane::default(); 3];
        for (plane, (&offset, &stride)) in planes.iter_mut().zip(pixels.offsets.iter().zip(&pixels.strides)) {
            *plane = Plane { offset: offset.try_into()?, stride: stride.try_into()? };
        }
        let encoding = Encoding { bt709: pixels.bt709, full_range: pixels.full_range };
        Self::new(Layout { format, size: Size::new(pixels.width, pixels.height), planes, encoding }, pixels.data)
    }
}
