//! Stands in for `cuda/` in a build without the feature `cuda`.

use anyhow::{Result, bail};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};

use super::int8::Engine;
use super::program::Program;
use super::{Answer, Wanted};

pub(super) fn has_driver() -> bool {
    false
}

pub(super) fn check(gpu: &Gpu, _: &Engine, _: Retina) -> Result<()> {
    match *gpu {}
}

pub(super) enum Gpu {}

impl Gpu {
    pub fn new(_: Program) -> Result<Self> {
        bail!("this build lacks the feature `cuda`")
    }

    pub fn name(&self) -> &str {
        match *self {}
    }

    pub fn look(&self, _: &Picture, _: Retina, _: &[Fixation], _: Wanted) -> Result<Vec<Answer>> {
        match *self {}
    }
}
