//! The messages of `foxglove.proto`, which Foxglove's panels draw.

use anyhow::Result;
use nalgebra::{Matrix3, Rotation3, UnitQuaternion};
use prost::Message;

use crate::geometry::Pixel;
use crate::overlay;
use crate::robot::Moment;

const BASE_FRAME: &str = "base_link";
const CAMERA_FRAME: &str = "camera_optical";

/// Kinds of [`PointsAnnotation`].
const POINTS: i32 = 1;
const LINE_STRIP: i32 = 3;

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Timestamp {
    #[prost(uint64, tag = 1)]
    seconds: u64,
    #[prost(uint32, tag = 2)]
    nanos: u32,
}

impl Timestamp {
    pub fn from_nanos(nanos: u64) -> Self {
        let since_1970 = std::time::Duration::from_nanos(nanos);
        Self { seconds: since_1970.as_secs(), nanos: since_1970.subsec_nanos() }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct CompressedImage {
    #[prost(message, required, tag = 1)]
    timestamp: Timestamp,
    #[prost(bytes = "vec", tag = 2)]
    pub data: Vec<u8>,
    #[prost(string, tag = 3)]
    format: String,
    #[prost(string, tag = 4)]
    frame_id: String,
}

/// `Point2`, `Vector3`, `Quaternion` and `Color` are each their first few of these.
#[derive(Clone, Copy, PartialEq, Message)]
struct Numbers(
    #[prost(double, tag = 1)] f64,
    #[prost(double, tag = 2)] f64,
    #[prost(double, tag = 3)] f64,
    #[prost(double, tag = 4)] f64,
);

#[derive(Clone, PartialEq, Message)]
struct PointsAnnotation {
    #[prost(message, required, tag = 1)]
    timestamp: Timestamp,
    #[prost(int32, tag = 2)]
    kind: i32,
    #[prost(message, repeated, tag = 3)]
    points: Vec<Numbers>,
    #[prost(message, required, tag = 4)]
    outline_color: Numbers,
    #[prost(double, tag = 7)]
    thickness: f64,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImageAnnotations {
    #[prost(message, repeated, tag = 2)]
    points: Vec<PointsAnnotation>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FrameTransform {
    #[prost(message, required, tag = 1)]
    timestamp: Timestamp,
    #[prost(string, tag = 2)]
    parent_frame_id: String,
    #[prost(string, tag = 3)]
    child_frame_id: String,
    #[prost(message, required, tag = 4)]
    translation: Numbers,
    #[prost(message, required, tag = 5)]
    rotation: Numbers,
}

impl FrameTransform {
    /// Takes the camera's turn from the gaze's axes (right, down, ahead) to a robot's (ahead, left, up).
    pub fn new(camera: Rotation3<f64>, timestamp: Timestamp) -> Self {
        let to_robot = Rotation3::from_matrix_unchecked(Matrix3::new(0.0, 0.0, 1.0, -1.0, 0.0, 0.0, 0.0, -1.0, 0.0));
        let turn = UnitQuaternion::from_rotation_matrix(&(to_robot * camera));
        Self {
            timestamp,
            parent_frame_id: BASE_FRAME.into(),
            child_frame_id: CAMERA_FRAME.into(),
            translation: Numbers::default(),
            rotation: Numbers(turn.i, turn.j, turn.k, turn.w),
        }
    }
}

/// A frame's preview, and the saccades and the answer in that preview's pixels.
pub fn preview(moment: &Moment, timestamp: Timestamp) -> Result<(CompressedImage, ImageAnnotations)> {
    let image = overlay::preview(&moment.sight.picture);
    let scale = f64::from(image.width()) / f64::from(moment.sight.picture.size().width);
    let point = |at: Pixel| Numbers(f64::from(at.x) * scale, f64::from(at.y) * scale, 0.0, 0.0);
    let mark =
        |kind, points, outline_color, thickness| PointsAnnotation { timestamp, kind, points, outline_color, thickness };
    let (cyan, green, amber) = (Numbers(0.3, 0.9, 1.0, 1.0), Numbers(0.2, 1.0, 0.4, 1.0), Numbers(1.0, 0.8, 0.2, 1.0));
    let fixations: Vec<_> = moment.saccades.iter().map(|fixation| point(fixation.at)).collect();
    let points = vec![
        mark(LINE_STRIP, fixations.clone(), cyan, 1.0),
        mark(POINTS, fixations, cyan, 4.0),
        mark(POINTS, vec![point(moment.decision.at)], if moment.is_tracking() { green } else { amber }, 10.0),
    ];
    let (data, format, frame_id) = (overlay::jpeg(&image)?, "jpeg".into(), CAMERA_FRAME.into());
    Ok((CompressedImage { timestamp, data, format, frame_id }, ImageAnnotations { points }))
}
