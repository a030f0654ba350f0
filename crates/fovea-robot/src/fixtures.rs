//! Made-up runs, for tests.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use fovea_core::geometry::{Bounds, MotorAngles, Pixel, Pose, Size, Time};
use fovea_core::picture::{Encoding, Format, Layout, Picture};
use fovea_core::retina::{Fixation, Retina};
use fovea_robot::logbook::{Frames, Header, LogSettings, LogWriter};
use fovea_robot::robot::{Moment, Response};
use fovea_robot::sim::Setup;
use fovea_track::gaze::{
    Aim, AngularSize, Decision, Distortion, Framing, Motion, Odometry, Patrol, Sight, Sighted, State, Track, Verifying,
};

pub fn header() -> Header {
    let mut rig = Setup::default().rig;
    rig.lens.distortion = Distortion::Equidistant { k: [0.1 + 0.2, -1e-17, 1.0 / 3.0, 0.0] };
    rig.lens.centre = Pixel::new(320.1, 239.7);
    Header {
        run: "r0123456789ab".into(),
        part: 1,
        started: UNIX_EPOCH + Duration::new(1_800_000_000, 123),
        name: "<b>meadow</b>".into(),
        note: "=1+1".into(),
        version: "0.1.0".into(),
        model_sha256: "0".repeat(64),
        matcher_sha256: "1".repeat(64),
        verifier_sha256: "2".repeat(64),
        threshold: Some(0.7),
        patrol: Patrol::Every(0.1 + 0.2),
        device: "CPU, int8".into(),
        camera: "/dev/video0".into(),
        rig,
        framing: Framing { aim: Some(0.3), dead_band: None, gentle: true },
        search_retina: Retina::NARROW,
    }
}

/// A made-up frame of a run at 30 a second, whose numbers have all their digits.
pub fn moment(frame: u64, state: State) -> Moment {
    let layout = Layout::strided(Format::ALL[frame as usize % 6], Size::new(33, 21), 104);
    let layout = layout.with_encoding(Encoding { bt709: true, full_range: frame.is_multiple_of(2) });
    let bytes: Vec<_> = (0..layout.bytes() as u64).map(|at| (at * (frame + 3)) as u8).collect();
    let (time, pose) = (Time(frame as f64 / 30.0), Pose::new((frame as f64).sin() / 9.0, 0.1 / 3.0));
    let odometry = frame.is_multiple_of(3).then_some(Odometry { yaw: 0.1 + 0.2, pitch: -2.0, roll: 1e-300 });
    let head = Motion { pose, rate: (pose * 0.7).per(1.0) };
    let (at, aim) = (Pixel::new(10.1, 7.3), Aim::resting(pose, time));
    let fixations = vec![Fixation::new(at, 9.0)];
    let track = (state == State::Tracking).then_some(Track {
        id: 1,
        bounds: Bounds::around(at, 8.1, 5.3),
        sighted: Sighted::Seen,
        is_target: true,
        bearing: pose,
        size: AngularSize { width: 15.1, height: 9.9 },
        velocity: head.rate,
    });
    Moment {
        frame,
        view: header().rig.view(layout.size, pose),
        sight: Sight { picture: Picture::new(layout, bytes).unwrap(), time, head, odometry },
        target: "dog".into(),
        lesson: None,
        ignored: Default::default(),
        choice: None,
        is_first: frame == 0,
        decision: Decision {
            state,
            at,
            probability: 0.3,
            bearing: pose,
            aim,
            followed: track.map(|track| track.id),
            chosen: false,
            tracks: track.into_iter().collect(),
            fixations,
            crops: Vec::new(),
            likelihood: None,
            held: false,
            verifying: Verifying::Nothing,
        },
        saccades: Vec::new(),
        glimpse: None,
        deciding: 0.004,
        response: Response { follows: true, command: Some(MotorAngles::from_nominal(pose)), delay: None },
    }
}

pub fn create(path: &Path, frames: Frames, part_bytes: u64) -> LogWriter {
    LogWriter::create(&LogSettings { path: path.to_owned(), frames, part_bytes }, header()).unwrap()
}
