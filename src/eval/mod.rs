//! Measurements of a model against labelled photos: ours, and those of two papers.

pub mod attacks;
pub mod classify;
mod figures;
mod heat;
mod label;
mod margins;
mod mean;
pub(crate) mod plot;
pub mod pointing;
mod rate;
mod rebuild;
mod report;
mod staging;
mod survey;
mod table;
pub mod teaching;
pub mod tracking;
pub mod translation;

use anyhow::Result;

pub use self::figures::{Figure, figures, save_figures};
pub use self::label::{class_label, focus};
pub use self::mean::Mean;
pub use self::rate::Rate;
pub use self::rebuild::rebuild;
pub use self::report::{Report, Results};
pub use self::staging::Staging;
pub use self::survey::{Coverage, Survey};
pub use self::table::Table;
use crate::picture::Picture;
use crate::search::Located;
use crate::target::Target;

/// A way to find a target.
pub type Search<'a> = &'a (dyn Fn(&Picture, &Target) -> Result<Located> + Sync);
