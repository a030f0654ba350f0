//! The messages of `foxglove.proto`, which Foxglove's panels draw.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use nalgebra::{Matrix3, Rotation3, UnitQuaternion};

use super::schemas::foxglove::points_annotation::Type::{self, LineStrip, Points};
use super::schemas::foxglove::{Color, ImageAnnotations, Point2, PointsAnnotation, Quaternion, Vector3};
pub use super::schemas::foxglove::{CompressedImage, FrameTransform};
pub use super::schemas::google::protobuf::Timestamp;
use crate::overlay;
use crate::robot::Moment;

const BASE_FRAME: &str = "base_link";
const CAMERA_FRAME: &str = "camera_optical";

impl Timestamp {
    pub fn from_nanos(nanos: u64) -> Self {
        let since_1970 = std::time::Duration::from_nanos(nanos);
        Self { seconds: since_1970.as_secs() as i64, nanos: since_1970.subsec_nanos() as i32 }
    }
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
            translation: Vector3::default(),
            rotation: Quaternion { x: turn.i, y: turn.j, z: turn.k, w: turn.w },
        }
    }
}

/// A frame's preview, and the saccades, the answer and the tracks in that preview's pixels.
pub fn preview(moment: &Moment, timestamp: Timestamp) -> Result<(CompressedImage, ImageAnnotations)> {
    let image = overlay::preview(&moment.sight.picture);
    let scale = f64::from(image.width()) / f64::from(moment.sight.picture.size().width);
    let point = |at: Pixel| Point2 { x: f64::from(at.x) * scale, y: f64::from(at.y) * scale };
    let mark = |kind: Type, points, [r, g, b]: [f64; 3], thickness| PointsAnnotation {
        timestamp,
        r#type: kind.into(),
        points,
        outline_color: Color { r, g, b, a: 1.0 },
        thickness,
        ..PointsAnnotation::default()
    };
    let (cyan, green, amber) = ([0.3, 0.9, 1.0], [0.2, 1.0, 0.4], [1.0, 0.8, 0.2]);
    let fixations: Vec<_> = moment.saccades.iter().map(|fixation| point(fixation.at)).collect();
    let mut points = vec![
        mark(LineStrip, fixations.clone(), cyan, 1.0),
        mark(Points, fixations, cyan, 4.0),
        mark(Points, vec![point(moment.decision.at)], if moment.decision.is_seen() { green } else { amber }, 10.0),
    ];
    points.extend(moment.decision.tracks.iter().map(|track| {
        let Bounds { left, top, right, bottom } = track.bounds;
        let corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
        mark(
            LineStrip,
            corners.map(|(x, y)| point(Pixel { x, y })).into(),
            if track.is_seen() { green } else { amber },
            2.0,
        )
    }));
    let (data, format, frame_id) = (overlay::jpeg(&image)?, "jpeg".into(), CAMERA_FRAME.into());
    Ok((CompressedImage { timestamp, data, format, frame_id }, ImageAnnotations { points }))
}
