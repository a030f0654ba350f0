//! Measurements of a model against labelled photos.

mod rate;

pub use self::rate::Rate;
