//! What a few leaps show of a head's top speed.

use fovea_core::geometry::{MotorAngles, Time};

use super::routine::Move;

/// The stretch of a leap that is timed, as shares of its length.
const TIMED: [f64; 2] = [0.25, 0.75];
/// A leap at this many degrees a second is over too soon to show how much faster the head could go.
const FAST: f64 = 180.0;

/// The speed that the slower motor was seen to keep up; or `usual`, where the leaps do not speak against it.
pub fn top_speed(usual: f64, leaps: &[Move], seen: &[(Time, MotorAngles)]) -> f64 {
    let of_axis = |axis: fn(MotorAngles) -> f64| {
        // Too few frames can only make a leap look slower, so the fastest is the truest.
        let shown = leaps.iter().filter_map(|leap| mid_speed(leap, axis, seen)).reduce(f64::max);
        shown.map_or(usual, |shown| if shown >= FAST { shown.max(usual) } else { shown })
    };
    of_axis(|pose| pose.pan).min(of_axis(|pose| pose.tilt))
}

/// Degrees a second over the middle of a leap.
fn mid_speed(leap: &Move, axis: fn(MotorAngles) -> f64, seen: &[(Time, MotorAngles)]) -> Option<f64> {
    let length = axis(leap.to - leap.from);
    let crossing = |share: f64| {
        seen.array_windows().find_map(|&[(start, from), (end, to)]| {
            let [before, after] = [from, to].map(|pose| axis(pose - leap.from) / length);
            let crosses = end > leap.start && before < share && share <= after;
            crosses.then(|| start + (end - start) * (share - before) / (after - before))
        })
    };
    let seconds = crossing(TIMED[1])? - crossing(TIMED[0])?;
    (seconds > 0.0).then(|| length.abs() * (TIMED[1] - TIMED[0]) / seconds)
}
