//! One graph on one device.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina, Sampler};
use ndarray::ArrayView3;
use prost::bytes::Bytes;
use rayon::prelude::*;

use crate::int8::{self, Kernel, Threads};
use crate::program::{Program, Shape};
use crate::{Answer, Device, Wanted, answer, cuda, fp32, onnx};

/// What follows from one of the inputs of an ONNX file.
#[derive(Clone)]
pub(super) struct Source {
    pub file: Bytes,
    pub graph: onnx::Graph,
}

pub(super) struct Runner {
    source: Source,
    /// What runs on the processor. Without it, tract does.
    int8: Option<int8::Engine>,
    /// Takes over every look.
    gpu: Option<cuda::Gpu>,
    samplers: Cache<Retina, Sampler>,
    plans: Cache<Shape, Plan>,
}

/// All that is made once for a shape of input.
enum Plan {
    Int8(Vec<Shape>),
    Fp32(fp32::Plan),
}

struct Cache<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K: PartialEq, V> Cache<K, V> {
    fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = entries.iter().find(|(own, _)| *own == key) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        entries.push((key, Arc::clone(&value)));
        Ok(value)
    }
}

impl Runner {
    /// A GPU is checked with a glimpse through `retina`.
    pub fn new(source: Source, device: Device, retina: Retina) -> Result<Self> {
        match device {
            Device::Auto => Self::fastest(source, retina),
            Device::Cpu => Self::with_kernel(source, Kernel::fastest()),
            Device::Fp32 => fp32::check_built().map(|()| Self::on(source, None)),
            Device::Cuda => {
                let runner = Self::new(source, Device::Cpu, retina)?;
                Ok(Self { gpu: Some(runner.checked_gpu(retina).context("cannot use the GPU")?), ..runner })
            }
        }
    }

    fn fastest(source: Source, retina: Retina) -> Result<Self> {
        let mut runner = match Program::lower(&source.graph) {
            Ok(program) => Self::on(source, Some(int8::Engine::new(program, Kernel::fastest())?)),
            Err(error) => {
                fp32::check_built().with_context(|| format!("the fast path does not know this model's {error:#}"))?;
                log::warn!("this model runs slowly, in fp32, since the fast path does not know its {error:#}");
                return Self::new(source, Device::Fp32, retina);
            }
        };
        if cuda::has_driver() {
            let gpu = runner.checked_gpu(retina);
            runner.gpu = gpu.inspect_err(|error| log::info!("the GPU is not used: {error:#}")).ok();
        }
        Ok(runner)
    }

    pub fn checked_gpu(&self, retina: Retina) -> Result<cuda::Gpu> {
        let Some(engine) = &self.int8 else { bail!("this model's graph needs `--device fp32`") };
        let gpu = cuda::Gpu::new(engine.program().clone())?;
        cuda::check(&gpu, engine, retina).with_context(|| format!("{} fails the start-up check", gpu.name()))?;
        Ok(gpu)
    }

    pub fn with_kernel(source: Source, kernel: Kernel) -> Result<Self> {
        let program = Program::lower(&source.graph).context("this model's graph needs `--device fp32`")?;
        Ok(Self::on(source, Some(int8::Engine::new(program, kernel)?)))
    }

    fn on(source: Source, int8: Option<int8::Engine>) -> Self {
        Self { source, int8, gpu: None, samplers: Cache(Mutex::default()), plans: Cache(Mutex::default()) }
    }

    /// Never [`Device::Auto`].
    pub fn device(&self) -> Device {
        match (&self.gpu, &self.int8) {
            (Some(_), _) => Device::Cuda,
            (None, Some(_)) => Device::Cpu,
            (None, None) => Device::Fp32,
        }
    }

    pub fn describe(&self) -> String {
        match (&self.gpu, &self.int8) {
            (Some(gpu), _) => format!("GPU, fp16 ({})", gpu.name()),
            (None, Some(engine)) => format!("CPU, int8 ({})", engine.kernel().name()),
            (None, None) => "CPU, fp32 (tract)".into(),
        }
    }

    /// Does the set-up for a retina, if it has not been done.
    pub fn prepare(&self, retina: Retina) -> Result<Arc<Sampler>> {
        let sampler = self.samplers.get(retina, || Sampler::new(retina))?;
        self.plan(retina.shape().into())?;
        Ok(sampler)
    }

    /// Samples a glimpse at each fixation and answers it. The work is shared among rayon's threads.
    pub fn look(
        &self,
        picture: &Picture,
        retina: Retina,
        fixations: &[Fixation],
        wanted: Wanted,
    ) -> Result<Vec<Answer>> {
        let sampler = self.prepare(retina)?;
        if let Some(gpu) = &self.gpu {
            let answers = gpu.look(picture, retina, fixations, wanted);
            return answers.context("the GPU failed; `--device cpu` does without it");
        }
        let threads = rayon::current_num_threads();
        let sharing = if fixations.len() < threads { Threads::Idle } else { Threads::Caller };
        let look = |&fixation: &Fixation| self.answer(sampler.sample(picture, fixation).view(), wanted, sharing);
        if threads == 1 { fixations.iter().map(look).collect() } else { fixations.par_iter().map(look).collect() }
    }

    /// Answers an input of (channel, row, column), on the processor and on this thread.
    pub fn infer(&self, input: ArrayView3<f32>, wanted: Wanted) -> Result<Answer> {
        ensure!(answer::all_finite(input), "the glimpse has values that are not numbers");
        self.answer(input, wanted, Threads::Caller)
    }

    fn answer(&self, input: ArrayView3<f32>, wanted: Wanted, threads: Threads) -> Result<Answer> {
        let (plan, input) = (self.plan(input.dim().into())?, input.as_standard_layout());
        let values = input.as_slice().context("the glimpse is not contiguous")?;
        match &*plan {
            Plan::Int8(shapes) => {
                self.int8.as_ref().context("there is no engine")?.infer(shapes, values, wanted, threads)
            }
            Plan::Fp32(plan) => plan.infer(values, wanted),
        }
    }

    fn plan(&self, input: Shape) -> Result<Arc<Plan>> {
        self.plans.get(input, || match &self.int8 {
            Some(engine) => engine.program().shapes(input).map(Plan::Int8),
            None => fp32::Plan::new(&self.source, input).map(Plan::Fp32).context("tract cannot run the model"),
        })
    }
}
