//! A frame's tracks as JSON, alike on standard output, over MQTT and in the view.

use fovea_core::geometry::{AngularRate, Bounds, Pose};
use fovea_track::gaze::{AngularSize, Sighted, Track};
use serde::Serialize;

use crate::robot::Moment;

/// Drops the digits that mean nothing.
pub fn rounded(value: impl Into<f64>, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    // Adding zero turns -0 into 0.
    (value.into() * scale).round() / scale + 0.0
}

/// Left, top, right and bottom.
pub fn rounded_box(bounds: Bounds) -> [f64; 4] {
    <[f32; 4]>::from(bounds).map(|side| rounded(side, 1))
}

pub fn rounded_pose(Pose { pan, tilt }: Pose) -> Pose {
    Pose::new(rounded(pan, 2), rounded(tilt, 2))
}

/// The default is that of no track: it has every key.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TrackReport {
    pub id: Option<u32>,
    #[serde(rename = "box")]
    bounds: Option<[f64; 4]>,
    seen: bool,
    unsure: bool,
    label: Option<String>,
    size: Option<AngularSize>,
    velocity: Option<AngularRate>,
}

/// The followed track, and all of them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tracks {
    #[serde(flatten)]
    pub followed: TrackReport,
    pub chosen: bool,
    tracks: Vec<Listed>,
}

#[derive(Clone, Debug, Serialize)]
struct Listed {
    #[serde(flatten)]
    track: TrackReport,
    bearing: Pose,
}

impl Tracks {
    pub fn new(Moment { decision, target, .. }: &Moment) -> Self {
        let report = |track @ &Track { size, velocity, .. }: &Track| TrackReport {
            id: Some(track.id),
            bounds: Some(rounded_box(track.bounds)),
            seen: track.is_seen(),
            unsure: track.sighted == Sighted::Unsure,
            label: track.is_target.then(|| target.clone()),
            size: Some(AngularSize { width: rounded(size.width, 2), height: rounded(size.height, 2) }),
            velocity: Some(AngularRate::new(rounded(velocity.pan, 1), rounded(velocity.tilt, 1))),
        };
        let listed = |track: &Track| Listed { track: report(track), bearing: rounded_pose(track.bearing) };
        let followed = decision.track().map(report).unwrap_or_default();
        Self { followed, chosen: decision.chosen, tracks: decision.tracks.iter().map(listed).collect() }
    }
}
