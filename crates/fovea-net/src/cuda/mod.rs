//! The GPU's back end: the sampler and the net in 16-bit floats, compiled on the board by NVRTC.
//!
//! A look uploads the rows of the picture that it can reach, launches one graph, and downloads the answers.

mod check;
mod kernels;
mod memory;
mod nvrtc;
mod pass;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, sys};
use cudarc::nvrtc::Ptx;
use fovea_core::picture::Picture;
use fovea_core::retina::{self, Fixation, Retina};

pub(super) use self::check::check;
use self::kernels::TILES;
use self::memory::{Weights, address, halves, reserve};
use self::nvrtc::Nvrtc;
use self::pass::{Addresses, Pass, Plan, Request};
use super::program::Program;
use super::{Answer, Wanted};

/// CUDA 11.4, as in JetPack 5. Older drivers lack functions that cudarc would panic over.
const OLDEST_DRIVER: i32 = 11_040;

/// Volta, the first with tensor cores.
const OLDEST_GPU: (i32, i32) = (7, 0);

const MAX_BATCH: usize = 128;

/// A batch is split so that no value has more 16-bit floats than this, which also keeps indices within 32 bits.
const MAX_HALVES: usize = 1 << 26;

/// The recorded graphs that are kept.
const MAX_PASSES: usize = 64;

/// Whether NVIDIA's driver is installed.
pub(super) fn has_driver() -> bool {
    // SAFETY: loading NVIDIA's library has no other effect.
    unsafe { sys::is_culib_present() }
}

pub(super) struct Gpu {
    name: String,
    multiprocessors: usize,
    program: Program,
    session: Mutex<Session>,
    weights: Vec<Weights>,
    functions: HashMap<&'static str, CudaFunction>,
    stream: Arc<CudaStream>,
}

/// What looks take turns with. The graphs hold the addresses of `scene`, `values` and `answers`.
struct Session {
    passes: Vec<Pass>,
    pixels: CudaSlice<u8>,
    scene: CudaSlice<u8>,
    values: CudaSlice<u16>,
    answers: CudaSlice<f32>,
}

impl Gpu {
    /// Takes the first GPU. Trust it only after [`check`].
    pub fn new(program: Program) -> Result<Self> {
        let version = driver_version()?;
        let context = context()?;
        let (name, capability) = (context.name()?, context.compute_capability()?);
        ensure!(capability >= OLDEST_GPU, "{name} has no tensor cores");
        // The model and the matcher share one compilation.
        static CODE: OnceLock<Vec<u8>> = OnceLock::new();
        let code =
            CODE.get().cloned().map_or_else(|| kernels::compile(&Nvrtc::load(version / 1000)?, capability), Ok)?;
        CODE.get_or_init(|| code.clone());
        let module = context.load_module(Ptx::from_binary(code));
        let module = module.context("the driver refuses NVRTC's code; install both from one CUDA release")?;
        let names =
            ["sample", "max_pool", "shuffle", "mean", "answer"].into_iter().chain(TILES.map(|tile| tile.kernel));
        let functions = names.map(|name| Ok((name, module.load_function(name)?))).collect::<Result<_>>()?;
        let stream = context.new_stream()?;
        let weights = program.filters.iter().map(|filter| Weights::upload(filter, &stream)).collect::<Result<_>>()?;
        let session = Mutex::new(Session {
            passes: Vec::new(),
            pixels: stream.clone_htod(&[0])?,
            scene: stream.clone_htod(&[0; retina::cuda::scene_bytes(MAX_BATCH)])?,
            values: stream.clone_htod(&[0])?,
            answers: stream.clone_htod(&[0.0])?,
        });
        let multiprocessors = context.attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(Self { name, multiprocessors: multiprocessors as usize, program, session, weights, functions, stream })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn look(
        &self,
        picture: &Picture,
        retina: Retina,
        fixations: &[Fixation],
        wanted: Wanted,
    ) -> Result<Vec<Answer>> {
        let largest = self.program.shapes(retina.shape())?.into_iter().map(halves).fold(1, usize::max);
        let glimpses = (MAX_HALVES / largest).clamp(1, MAX_BATCH);
        self.run(picture, fixations, Request { retina, glimpses, wanted, tile: None })
    }

    /// Answers the fixations in batches of up to `request.glimpses`.
    fn run(&self, picture: &Picture, fixations: &[Fixation], request: Request) -> Result<Vec<Answer>> {
        let session = &mut *self.session.lock().unwrap_or_else(PoisonError::into_inner);
        reserve(&mut session.pixels, picture.bytes().len())?;
        for band in retina::cuda::bands(picture, request.retina.grid, fixations) {
            self.stream.memcpy_htod(&picture.bytes()[band.clone()], &mut session.pixels.slice_mut(band))?;
        }
        let mut answers = Vec::with_capacity(fixations.len());
        for batch in fixations.chunks(request.glimpses) {
            let index = session.pass(self, Request { glimpses: batch.len(), ..request })?;
            let Pass { plan, graph, .. } = &session.passes[index];
            let scene = retina::cuda::scene(picture.layout(), address(&session.pixels), request.retina.grid, batch);
            self.stream.memcpy_htod(&scene, &mut session.scene)?;
            graph.launch()?;
            let mut floats = vec![0.0; plan.answer_floats()];
            self.stream.memcpy_dtoh(&session.answers.slice(..floats.len()), &mut floats)?;
            self.stream.synchronize()?;
            answers.extend(plan.answers(&floats)?);
        }
        Ok(answers)
    }
}

impl Session {
    /// The index of a request's pass, which is recorded if need be.
    fn pass(&mut self, gpu: &Gpu, request: Request) -> Result<usize> {
        if let Some(index) = self.passes.iter().position(|pass| pass.plan.request == request) {
            return Ok(index);
        }
        let plan = Plan::new(gpu, request)?;
        let fits = plan.value_halves() <= self.values.len() && plan.answer_floats() <= self.answers.len();
        if !fits || self.passes.len() == MAX_PASSES {
            self.passes.clear();
        }
        reserve(&mut self.values, plan.value_halves())?;
        reserve(&mut self.answers, plan.answer_floats())?;
        let (scene, values, answers) = (address(&self.scene), address(&self.values), address(&self.answers));
        self.passes.push(Pass::record(gpu, plan, Addresses { scene, values, answers })?);
        Ok(self.passes.len() - 1)
    }
}

/// 12060 is CUDA 12.6.
fn driver_version() -> Result<i32> {
    ensure!(has_driver(), "NVIDIA's driver (libcuda) is not installed");
    let mut version = 0;
    // SAFETY: it writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    ensure!(
        version >= OLDEST_DRIVER,
        "the driver has CUDA {}.{}, and 11.4 is needed",
        version / 1000,
        version % 1000 / 10
    );
    Ok(version)
}

fn context() -> Result<Arc<CudaContext>> {
    let context =
        CudaContext::new(0).context("the driver opens no GPU; on a Jetson, join the groups video and render")?;
    // SAFETY: all work goes through one stream, which orders it.
    unsafe { context.disable_event_tracking() };
    Ok(context)
}
