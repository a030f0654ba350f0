//! Answers what is at a fixation, where targets lie in its glimpse, what a candidate is, and where one individual has gone.

mod answer;
#[cfg_attr(not(feature = "cuda"), path = "without_cuda.rs")]
mod cuda;
#[cfg_attr(not(feature = "tract"), path = "without_tract.rs")]
mod fp32;
mod int8;
pub mod matcher;
mod model;
mod onnx;
mod program;
mod runner;
#[cfg(all(test, feature = "builtin-model", feature = "tract"))]
mod tests;
pub mod verifier;

use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use ndarray::ArrayView3;

pub use self::answer::{Answer, Output, Wanted};
pub use self::int8::Kernel;
use self::matcher::{Matcher, MatcherModel};
pub use self::model::{Metadata, Model, ScoreCalibration, probability};
use self::runner::Runner;
use self::verifier::{Verifier, VerifierModel};

/// The samples along each side of a ResNet's coarsest cell. A retina is a whole number of them.
const COARSEST_CELL: usize = 32;

/// What runs the net.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The fastest that works here.
    #[default]
    Auto,
    /// The processor, in 8-bit integers.
    Cpu,
    /// The processor, in 32-bit floats: the slow reference.
    Fp32,
    /// An NVIDIA GPU, in 16-bit floats.
    Cuda,
}

/// A model, a matcher and a verifier on a device. Any number of threads may look through it at once.
pub struct Net {
    model: Model,
    runner: Runner,
    /// The built-in ones are loaded when they are first wanted.
    matcher: OnceLock<Matcher>,
    verifier: OnceLock<Verifier>,
}

impl Net {
    pub fn new(model: Model, device: Device) -> Result<Self> {
        let runner = Runner::new(model.source.clone(), device, model.metadata().smallest_retina())?;
        Ok(Self::on(model, runner))
    }

    fn on(model: Model, runner: Runner) -> Self {
        Self { model, runner, matcher: OnceLock::new(), verifier: OnceLock::new() }
    }

    /// As [`Device::Cpu`], on a given instruction set. All of them give the same answers.
    pub fn with_kernel(model: Model, kernel: Kernel) -> Result<Self> {
        Runner::with_kernel(model.source.clone(), kernel).map(|runner| Self::on(model, runner))
    }

    /// The same net, with another matcher than the built-in one.
    pub fn with_matcher(self, matcher: MatcherModel) -> Result<Self> {
        Ok(Self { matcher: Matcher::new(matcher, self.runner.device())?.into(), ..self })
    }

    /// What follows an individual from frame to frame.
    pub fn matcher(&self) -> Result<&Matcher> {
        get_or_make(&self.matcher, || Matcher::new(MatcherModel::builtin()?, self.runner.device()))
    }

    /// The same net, with another verifier than the built-in one.
    pub fn with_verifier(self, verifier: VerifierModel) -> Result<Self> {
        Ok(Self { verifier: Verifier::new(verifier, self.runner.device())?.into(), ..self })
    }

    /// What judges the things that the search proposes.
    pub fn verifier(&self) -> Result<&Verifier> {
        get_or_make(&self.verifier, || Verifier::new(VerifierModel::builtin()?, self.runner.device()))
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn metadata(&self) -> &Metadata {
        self.model.metadata()
    }

    /// The back end, in words.
    pub fn describe(&self) -> String {
        self.runner.describe()
    }

    /// Does now the set-up that the first look through `retina` would wait for.
    pub fn prepare(&self, retina: Retina) -> Result<()> {
        self.check_retina(retina)?;
        self.runner.prepare(retina).map(drop)
    }

    /// Samples a glimpse at each fixation and answers it. The work is shared among rayon's threads.
    pub fn look(
        &self,
        picture: &Picture,
        retina: Retina,
        fixations: &[Fixation],
        wanted: Wanted,
    ) -> Result<Vec<Answer>> {
        self.check_retina(retina)?;
        self.check_wanted(wanted)?;
        let answers = self.runner.look(picture, retina, fixations, wanted)?;
        answers.iter().try_for_each(|answer| self.check_channels(answer))?;
        Ok(answers)
    }

    /// [`Self::look`], at one fixation.
    pub fn glance(&self, picture: &Picture, retina: Retina, fixation: Fixation, wanted: Wanted) -> Result<Answer> {
        self.look(picture, retina, &[fixation], wanted)?.pop().context("the net gave no answer")
    }

    /// Answers a glimpse that is already sampled, as (channel, ring, wedge). It runs on the processor, on this thread.
    pub fn infer(&self, retina: Retina, glimpse: ArrayView3<f32>, wanted: Wanted) -> Result<Answer> {
        ensure!(glimpse.dim() == retina.shape(), "the glimpse is {:?}, not {:?}", glimpse.dim(), retina.shape());
        self.check_retina(retina)?;
        self.check_wanted(wanted)?;
        let answer = self.runner.infer(glimpse, wanted)?;
        self.check_channels(&answer)?;
        Ok(answer)
    }

    fn check_wanted(&self, wanted: Wanted) -> Result<()> {
        for output in wanted.outputs() {
            ensure!(self.model.has(output), "this model has no {}: it is a plain classifier", output.name());
        }
        Ok(())
    }

    /// Callers index an answer by the metadata's names.
    fn check_channels(&self, answer: &Answer) -> Result<()> {
        let Metadata { maps, classes, .. } = self.metadata();
        let counts = [(answer.maps.dim().0, maps), (answer.logits.len(), classes), (answer.classes.dim().0, classes)];
        for (channels, names) in counts {
            let named = names.len();
            ensure!(channels == 0 || channels == named, "the model gives {channels} channels but names {named}");
        }
        Ok(())
    }

    fn check_retina(&self, Retina { rings, wedges, grid, .. }: Retina) -> Result<()> {
        ensure!(
            rings.is_multiple_of(COARSEST_CELL) && wedges.is_multiple_of(COARSEST_CELL),
            "the net needs rings and wedges in multiples of {COARSEST_CELL}, not {rings}x{wedges}"
        );
        let alike = |own: &Retina| own.grid.is_cartesian() == grid.is_cartesian();
        ensure!(self.metadata().retinas.iter().any(alike), "this model was not made for a {grid:?} retina");
        Ok(())
    }
}

fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
