//! Sinks that write a run's tracks for other programs, and for people to watch.

mod annotated_video;
mod mot;

pub use self::annotated_video::AnnotatedVideo;
pub use self::mot::MotFile;
