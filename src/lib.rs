//! Finds a target with a log-polar retina and keeps a pan-tilt camera looking at it.
//!
//! With `default-features = false` this is the tracker and its model alone: give frames to a [`gaze::Tracker`]. The
//! feature `robot` adds cameras, photos, heads, stored settings and targets, and the run loop.

/// Angles, places and times, each with a type of its own.
pub mod geometry {
    pub use fovea_core::geometry::{
        AngularRate, Backlash, Bounds, Limits, MotorAngles, Pixel, Pose, Reach, Scale, Size, Time,
    };
}

/// A frame's bytes, which are read in place.
pub mod picture {
    pub use fovea_core::picture::{Encoding, Format, Layout, Picture, Plane};
}

/// Where a glimpse is taken, and with which rings and wedges.
pub mod retina {
    pub use fovea_core::retina::{Fixation, Grid, Retina};
}

/// The model, what runs it, and what it can look for.
pub mod net {
    pub use fovea_net::matcher::{Crop, MatcherModel};
    pub use fovea_net::verifier::VerifierModel;
    pub use fovea_net::{Answer, Device, Metadata, Model, Net, ScoreCalibration, Wanted};
    pub use fovea_track::target::Target;
}

/// Finds a target in one picture.
pub mod search {
    pub use fovea_track::search::{Located, Object, Policy, Tuning, locate, objects};
}

/// Finds a target in a stream of frames, and says where to look.
pub mod gaze {
    pub use fovea_track::gaze::{
        Aim, AngularSize, Choice, Decision, Distortion, Dynamics, Framing, Lens, Motion, Mount, Odometry, Patrol, Rig,
        Sight, Sighted, State, Track, Tracker, Verifying,
    };
    pub use fovea_track::verify::{Question, Verdict};
}

/// Targets of the user's own, and what a target is to ignore.
pub mod teach {
    #[cfg(feature = "robot")]
    pub use fovea_robot::store::{Added, Store, resolve};
    pub use fovea_track::ignore::{IgnoreList, Ignored, Thing, Zone};
    pub use fovea_track::teach::{Example, Lesson, Name, ResolvedTarget, Role, Subject};
}

/// Cameras, network streams, video files and folders of frames.
#[cfg(feature = "robot")]
pub mod camera {
    pub use fovea_io::board::CsiProgram;
    pub use fovea_io::camera::{Camera, CameraSettings, Captured, Frame, Next, PixelFormat, open};
}

/// Reads photos.
#[cfg(feature = "robot")]
pub mod photo {
    pub use fovea_io::photo::open;
}

/// The heads that are built in, and the trait for one of your own. [`head::Head`] enforces the limits on any of them.
#[cfg(feature = "robot")]
pub mod head {
    pub use fovea_io::head::{
        Alarm, Description, Driver, Grid, Head, HeadAddress, HeadSettings, Heard, Speed, Whereabouts,
    };
}

/// What `calibrate` stored.
#[cfg(feature = "robot")]
pub mod settings {
    pub use fovea_robot::connect::Overrides;
    pub use fovea_robot::settings::{Calibration, Settings};
}

/// A camera and a head that run on threads of their own, and the loop that the command line runs them in.
#[cfg(feature = "robot")]
pub mod robot {
    pub use fovea_robot::robot::{Devices, Moment, Motors, Perception, Response, Robot, Stop, Warning};
    pub use fovea_robot::run::{Command, Commander, Event, Run, RunState, Sink};
}

/// Compiles the manual's snippets.
#[cfg(all(doctest, feature = "robot"))]
#[doc = include_str!("../docs/library.md")]
struct Manual;
