//! Stands in for `fp32.rs` in a build without the feature `tract`.

use anyhow::{Result, bail};

use super::program::Shape;
use super::runner::Source;
use super::{Answer, Wanted};

const ABSENT: &str = "this build has no fp32 engine; build it with the feature `tract`, as `make build` does";

pub(super) fn check_built() -> Result<()> {
    bail!(ABSENT)
}

pub(super) enum Plan {}

impl Plan {
    pub fn new(_: &Source, _: Shape) -> Result<Self> {
        bail!(ABSENT)
    }

    pub fn infer(&self, _: &[f32], _: Wanted) -> Result<Answer> {
        match *self {}
    }
}
