//! Measurements of a model against labelled photos: ours, and those of two papers.

pub mod attacks;
pub mod classify;
mod figures;
mod heat;
mod label;
mod margins;
pub(crate) mod plot;
pub mod pointing;
mod rebuild;
mod report;
mod staging;
mod survey;
pub mod teaching;
pub mod tracking;
pub mod translation;

use anyhow::Result;
use fovea_core::picture::Picture;
use fovea_track::search::Located;
use fovea_track::target::Target;

pub use self::figures::{Figure, figures, save_figures};
pub use self::label::{class_label, focus};
pub use self::rebuild::rebuild;
pub use self::report::{Report, Results};
pub use self::staging::Staging;
pub use self::survey::{Coverage, Survey};

/// A way to find a target.
pub type Search<'a> = &'a (dyn Fn(&Picture, &Target) -> Result<Located> + Sync);
