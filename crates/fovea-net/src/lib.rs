//! Answers what is at a fixation, and where targets lie in its glimpse.

mod answer;
#[cfg_attr(not(feature = "cuda"), path = "without_cuda.rs")]
mod cuda;
#[cfg_attr(not(feature = "tract"), path = "without_tract.rs")]
mod fp32;
mod int8;
mod model;
mod onnx;
mod program;
#[cfg(all(test, feature = "builtin-model", feature = "tract"))]
mod tests;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina, Sampler};
use ndarray::ArrayView3;
use rayon::prelude::*;

pub use self::answer::{Answer, Output, Wanted};
pub use self::int8::Kernel;
use self::int8::Threads;
pub use self::model::{Metadata, Model, ScoreCalibration, probability};
use self::program::{Program, Shape};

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

/// A model on a device. Any number of threads may look through it at once.
pub struct Net {
    model: Model,
    /// What runs on the processor.
    backend: Backend,
    /// Takes over every look.
    gpu: Option<cuda::Gpu>,
    retinas_ready: Mutex<Vec<Arc<PreparedRetina>>>,
}

enum Backend {
    Int8(Arc<int8::Engine>),
    Fp32,
}

/// All that is made once for a retina.
struct PreparedRetina {
    sampler: Sampler,
    plan: Plan,
}

enum Plan {
    Int8(Arc<int8::Engine>, Vec<Shape>),
    Fp32(fp32::Plan),
}

impl Net {
    pub fn new(model: Model, device: Device) -> Result<Self> {
        match device {
            Device::Auto => Self::fastest(model),
            Device::Cpu => Self::with_kernel(model, Kernel::fastest()),
            Device::Fp32 => fp32::check_built().map(|()| Self::on(model, Backend::Fp32)),
            Device::Cuda => {
                let net = Self::new(model, Device::Cpu)?;
                Ok(Self { gpu: Some(net.checked_gpu().context("cannot use the GPU")?), ..net })
            }
        }
    }

    fn fastest(model: Model) -> Result<Self> {
        let mut net = match Program::lower(&model.graph) {
            Ok(program) => Self::on_int8(model, program, Kernel::fastest())?,
            Err(error) => {
                fp32::check_built().with_context(|| format!("the fast path does not know this model's {error:#}"))?;
                log::warn!("this model runs slowly, in fp32, since the fast path does not know its {error:#}");
                return Self::new(model, Device::Fp32);
            }
        };
        if cuda::has_driver() {
            net.gpu = net.checked_gpu().inspect_err(|error| log::info!("the GPU is not used: {error:#}")).ok();
        }
        Ok(net)
    }

    fn checked_gpu(&self) -> Result<cuda::Gpu> {
        let (Backend::Int8(engine), [.., retina]) = (&self.backend, &self.metadata().retinas[..]) else {
            bail!("this model's graph needs `--device fp32`");
        };
        let gpu = cuda::Gpu::new(engine.program().clone())?;
        cuda::check(&gpu, engine, *retina).with_context(|| format!("{} fails the start-up check", gpu.name()))?;
        Ok(gpu)
    }

    /// As [`Device::Cpu`], on a given instruction set. All of them give the same answers.
    pub fn with_kernel(model: Model, kernel: Kernel) -> Result<Self> {
        let program = Program::lower(&model.graph).context("this model's graph needs `--device fp32`")?;
        Self::on_int8(model, program, kernel)
    }

    fn on_int8(model: Model, program: Program, kernel: Kernel) -> Result<Self> {
        Ok(Self::on(model, Backend::Int8(Arc::new(int8::Engine::new(program, kernel)?))))
    }

    fn on(model: Model, backend: Backend) -> Self {
        Self { model, backend, gpu: None, retinas_ready: Mutex::default() }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn metadata(&self) -> &Metadata {
        self.model.metadata()
    }

    /// The back end, in words.
    pub fn describe(&self) -> String {
        match (&self.gpu, &self.backend) {
            (Some(gpu), _) => format!("GPU, fp16 ({})", gpu.name()),
            (None, Backend::Int8(engine)) => format!("CPU, int8 ({})", engine.kernel().name()),
            (None, Backend::Fp32) => "CPU, fp32 (tract)".into(),
        }
    }

    /// Does now the set-up that the first look through `retina` would wait for.
    pub fn prepare(&self, retina: Retina) -> Result<()> {
        self.prepared(retina).map(drop)
    }

    /// Samples a glimpse at each fixation and answers it. The work is shared among rayon's threads.
    pub fn look(
        &self,
        picture: &Picture,
        retina: Retina,
        fixations: &[Fixation],
        wanted: Wanted,
    ) -> Result<Vec<Answer>> {
        let prepared = self.prepared(retina)?;
        self.check_wanted(wanted)?;
        if let Some(gpu) = &self.gpu {
            let answers = gpu.look(picture, retina, fixations, wanted);
            let answers = answers.context("the GPU failed; `--device cpu` does without it")?;
            answers.iter().try_for_each(|answer| self.check_channels(answer))?;
            return Ok(answers);
        }
        let threads = rayon::current_num_threads();
        let sharing = if fixations.len() < threads { Threads::Idle } else { Threads::Caller };
        let look = |&fixation: &Fixation| {
            self.answer(&prepared, prepared.sampler.sample(picture, fixation).view(), wanted, sharing)
        };
        if threads == 1 { fixations.iter().map(look).collect() } else { fixations.par_iter().map(look).collect() }
    }

    /// [`Self::look`], at one fixation.
    pub fn glance(&self, picture: &Picture, retina: Retina, fixation: Fixation, wanted: Wanted) -> Result<Answer> {
        self.look(picture, retina, &[fixation], wanted)?.pop().context("the net gave no answer")
    }

    /// Answers a glimpse that is already sampled, as (channel, ring, wedge). It runs on the processor, on this thread.
    pub fn infer(&self, retina: Retina, glimpse: ArrayView3<f32>, wanted: Wanted) -> Result<Answer> {
        ensure!(glimpse.dim() == retina.shape(), "the glimpse is {:?}, not {:?}", glimpse.dim(), retina.shape());
        ensure!(answer::all_finite(glimpse), "the glimpse has values that are not numbers");
        self.check_wanted(wanted)?;
        self.answer(&*self.prepared(retina)?, glimpse, wanted, Threads::Caller)
    }

    fn answer(
        &self,
        prepared: &PreparedRetina,
        glimpse: ArrayView3<f32>,
        wanted: Wanted,
        threads: Threads,
    ) -> Result<Answer> {
        let glimpse = glimpse.as_standard_layout();
        let values = glimpse.as_slice().context("the glimpse is not contiguous")?;
        let answer = match &prepared.plan {
            Plan::Int8(engine, shapes) => engine.infer(shapes, values, wanted, threads)?,
            Plan::Fp32(plan) => plan.infer(values, wanted)?,
        };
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

    fn prepared(&self, retina: Retina) -> Result<Arc<PreparedRetina>> {
        let mut retinas_ready = self.retinas_ready.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(prepared) = retinas_ready.iter().find(|prepared| prepared.sampler.retina() == retina) {
            return Ok(Arc::clone(prepared));
        }
        self.check_retina(retina)?;
        let sampler = Sampler::new(retina)?;
        let plan = match &self.backend {
            Backend::Int8(engine) => Plan::Int8(Arc::clone(engine), engine.program().shapes(retina)?),
            Backend::Fp32 => Plan::Fp32(fp32::Plan::new(&self.model, retina).context("tract cannot run the model")?),
        };
        let prepared = Arc::new(PreparedRetina { sampler, plan });
        retinas_ready.push(Arc::clone(&prepared));
        Ok(prepared)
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
