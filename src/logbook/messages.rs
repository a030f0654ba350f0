//! The messages of `fovea_edge.proto`, which says what each field means.

use anyhow::{Context, Result};
use prost::Message;

use super::Outcome;
use crate::gaze;
use crate::geometry::{self, Size, Time};
use crate::picture::{Encoding, Format, Layout, Picture, Plane};
use crate::robot::Moment;

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Pose {
    #[prost(double, tag = 1)]
    pub pan: f64,
    #[prost(double, tag = 2)]
    pub tilt: f64,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Motion {
    #[prost(message, required, tag = 1)]
    pub pose: Pose,
    #[prost(message, required, tag = 2)]
    pub rate: Pose,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Odometry {
    #[prost(double, tag = 1)]
    pub yaw: f64,
    #[prost(double, tag = 2)]
    pub pitch: f64,
    #[prost(double, tag = 3)]
    pub roll: f64,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Fixation {
    #[prost(float, tag = 1)]
    pub x: f32,
    #[prost(float, tag = 2)]
    pub y: f32,
    #[prost(float, tag = 3)]
    pub radius: f32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Decision {
    #[prost(bool, tag = 1)]
    pub tracking: bool,
    #[prost(float, tag = 2)]
    pub x: f32,
    #[prost(float, tag = 3)]
    pub y: f32,
    #[prost(float, tag = 4)]
    pub probability: f32,
    #[prost(message, required, tag = 5)]
    pub bearing: Pose,
    #[prost(message, required, tag = 6)]
    pub aim: Motion,
    #[prost(message, repeated, tag = 7)]
    pub fixations: Vec<Fixation>,
    #[prost(bool, tag = 8)]
    pub held: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(uint64, tag = 1)]
    pub index: u64,
    #[prost(uint64, tag = 2)]
    pub frame: u64,
    #[prost(double, tag = 3)]
    pub time: f64,
    #[prost(message, required, tag = 4)]
    pub head: Motion,
    #[prost(message, optional, tag = 5)]
    pub odometry: Option<Odometry>,
    #[prost(string, tag = 6)]
    pub target: String,
    #[prost(bool, tag = 7)]
    pub first: bool,
    #[prost(message, required, tag = 8)]
    pub decision: Decision,
    #[prost(bool, tag = 9)]
    pub follows: bool,
    #[prost(message, optional, tag = 10)]
    pub command: Option<Pose>,
    #[prost(double, tag = 11)]
    pub deciding: f64,
    #[prost(double, optional, tag = 12)]
    pub delay: Option<f64>,
    #[prost(bool, tag = 13)]
    pub taught: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Lesson {
    #[prost(string, tag = 1)]
    pub json: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Pixels {
    #[prost(string, tag = 1)]
    format: String,
    #[prost(uint32, tag = 2)]
    width: u32,
    #[prost(uint32, tag = 3)]
    height: u32,
    #[prost(uint64, repeated, tag = 4)]
    offsets: Vec<u64>,
    #[prost(uint64, repeated, tag = 5)]
    strides: Vec<u64>,
    #[prost(bool, tag = 6)]
    bt709: bool,
    #[prost(bool, tag = 7)]
    full_range: bool,
    #[prost(bytes = "vec", tag = 8)]
    data: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Trial {
    #[prost(uint32, tag = 1)]
    pub number: u32,
    #[prost(string, tag = 2)]
    pub target: String,
    #[prost(bool, tag = 3)]
    pub empty: bool,
    #[prost(double, tag = 4)]
    pub began: f64,
    #[prost(double, tag = 5)]
    pub seconds: f64,
    #[prost(double, optional, tag = 6)]
    pub acquired: Option<f64>,
    #[prost(uint32, tag = 7)]
    pub locks: u32,
    #[prost(bytes = "vec", tag = 8)]
    pub picture: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Verdict {
    #[prost(uint32, tag = 1)]
    pub trial: u32,
    /// The name of a [`Outcome`].
    #[prost(string, tag = 2)]
    pub outcome: String,
    #[prost(string, tag = 3)]
    pub judge: String,
    #[prost(double, optional, tag = 4)]
    pub error: Option<f64>,
    #[prost(string, tag = 5)]
    pub note: String,
}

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
        Self { pose: motion.pose.into(), rate: motion.rate.into() }
    }
}

impl From<&gaze::Decision> for Decision {
    fn from(decision: &gaze::Decision) -> Self {
        let fixations = decision.fixations.iter().map(|it| Fixation { x: it.at.x, y: it.at.y, radius: it.radius });
        Self {
            tracking: decision.state == gaze::State::Tracking,
            x: decision.at.x,
            y: decision.at.y,
            probability: decision.probability,
            bearing: decision.bearing.into(),
            aim: decision.aim.motion.into(),
            fixations: fixations.collect(),
            held: decision.held,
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
            command: response.command.map(Pose::from),
            deciding: moment.deciding,
            delay: response.delay,
            taught: moment.lesson.is_some(),
        }
    }

    /// What the tracker was shown, given the frame.
    pub fn sight(&self, picture: Picture<'static>) -> gaze::Sight<'static> {
        let head = gaze::Motion { pose: self.head.pose.into(), rate: self.head.rate.into() };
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
