//! Records a whole look, from the sampler to the answers, as one CUDA graph.

use std::ops::Range;

use anyhow::{Context, Result};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaFunction, CudaGraph, CudaSlice, DeviceRepr, PushKernelArg};
use fovea_core::retina::{self, Retina};
use ndarray::Array3;

use super::Gpu;
use super::kernels::{Blocks, Layer, OCTET, Sampling, TILES, Tile};
use super::memory::{Places, address, halves};
use crate::program::{GLIMPSE, Operation, Shape, Step, Value};
use crate::{Answer, Output, Wanted};

/// All that a graph depends on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Request {
    pub retina: Retina,
    pub glimpses: usize,
    pub wanted: Wanted,
    /// One kernel for every convolution, rather than the best for each.
    pub tile: Option<Tile>,
}

/// Where a request's values and answers lie.
pub(super) struct Plan {
    pub request: Request,
    shapes: Vec<Shape>,
    last_uses: Vec<Option<Value>>,
    places: Places,
    /// Each output's floats in the buffer of answers.
    outputs: Vec<(Output, Value, Range<usize>)>,
}

pub(super) struct Pass {
    pub plan: Plan,
    pub graph: CudaGraph,
    /// The graph reads it.
    _table: CudaSlice<f32>,
}

// SAFETY: CUDA lets any thread use a graph, one at a time, and the GPU's mutex sees to that.
unsafe impl Send for Pass {}

impl Plan {
    pub fn new(gpu: &Gpu, request: Request) -> Result<Self> {
        let (program, wanted) = (&gpu.program, request.wanted);
        let (shapes, last_uses) = (program.shapes(request.retina.shape())?, program.last_uses(wanted.outputs()));
        let (mut outputs, mut start) = (Vec::new(), 0);
        for output in wanted.outputs() {
            let value = program.output(output).context("the model lacks an output")?;
            let end = start + request.glimpses * shapes[value].channels * shapes[value].cells();
            outputs.push((output, value, start..end));
            start = end;
        }
        Ok(Self { request, places: Places::new(program, &shapes, &last_uses), shapes, last_uses, outputs })
    }

    pub fn value_halves(&self) -> usize {
        self.request.glimpses * self.places.length
    }

    pub fn answer_floats(&self) -> usize {
        self.outputs.last().map_or(0, |(.., floats)| floats.end)
    }

    pub fn answers(&self, floats: &[f32]) -> Result<Vec<Answer>> {
        let mut answers = vec![Answer::default(); self.request.glimpses];
        for (output, value, range) in &self.outputs {
            let each = floats[range.clone()].chunks(range.len() / answers.len());
            for (answer, floats) in answers.iter_mut().zip(each) {
                answer.set(*output, Array3::from_shape_vec(self.shapes[*value].dim(), floats.to_vec())?)?;
            }
        }
        Ok(answers)
    }
}

/// The addresses that a graph is recorded with.
pub(super) struct Addresses {
    pub scene: u64,
    pub values: u64,
    pub answers: u64,
}

impl Pass {
    /// The buffers at `addresses` must be as long as the plan says, and outlive the pass.
    pub fn record(gpu: &Gpu, plan: Plan, addresses: Addresses) -> Result<Self> {
        let table = gpu.stream.clone_htod(&retina::cuda::table(plan.request.retina))?;
        gpu.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let launched = Recorder { gpu, plan: &plan, addresses }.launch_all(address(&table));
        let graph = gpu.stream.end_capture(CUgraphInstantiate_flags(0));
        launched?;
        Ok(Self { plan, graph: graph?.context("CUDA recorded no graph")?, _table: table })
    }
}

struct Recorder<'a> {
    gpu: &'a Gpu,
    plan: &'a Plan,
    addresses: Addresses,
}

impl Recorder<'_> {
    fn launch_all(&self, table: u64) -> Result<()> {
        let (glimpses, [_, rings, wedges]) = (self.plan.request.glimpses, self.shape(GLIMPSE));
        let (scene, output) = (self.addresses.scene, self.place(GLIMPSE));
        let sampling = Sampling { scene, table, output, glimpses: glimpses as i32, rings, wedges };
        self.launch("sample", self.octets(GLIMPSE), &sampling)?;
        for (value, step) in self.gpu.program.numbered().filter(|&(value, _)| self.plan.last_uses[value].is_some()) {
            self.step(step, value)?;
        }
        for (_, value, floats) in &self.plan.outputs {
            let output = self.addresses.answers + (floats.start * size_of::<f32>()) as u64;
            self.launch("answer", Blocks::for_threads(floats.len()), &Layer { output, ..self.layer(*value, *value) })?;
        }
        Ok(())
    }

    fn step(&self, step: &Step, value: Value) -> Result<()> {
        let layer = self.layer(step.input, value);
        let conv = match step.operation {
            Operation::MaxPool => return self.launch("max_pool", self.octets(value), &layer),
            Operation::Shuffle => return self.launch("shuffle", self.octets(value), &layer),
            Operation::Mean => return self.launch("mean", self.octets(value), &layer),
            Operation::Conv(conv) => conv,
        };
        let weights = &self.gpu.weights[conv.filter];
        let layer = Layer {
            residual: conv.residual.map_or(0, |residual| self.place(residual)),
            weights: address(&weights.kernel),
            bias: address(&weights.bias),
            side: self.gpu.program.filters[conv.filter].side as i32,
            stride: conv.stride as i32,
            relu: conv.relu.into(),
            ..layer
        };
        let blocks = |tile: Tile| tile.blocks(self.plan.request.glimpses, self.plan.shapes[value]);
        // Larger tiles read less memory, but too few of them leave multiprocessors idle.
        let busy = |&tile: &Tile| blocks(tile).0 * blocks(tile).1 >= self.gpu.multiprocessors;
        let tile = self.plan.request.tile.or(TILES.into_iter().find(busy)).unwrap_or(TILES[TILES.len() - 1]);
        self.launch(tile.kernel, blocks(tile), &layer)
    }

    fn layer(&self, from: Value, to: Value) -> Layer {
        Layer {
            input: self.place(from),
            output: self.place(to),
            from: self.shape(from),
            to: self.shape(to),
            glimpses: self.plan.request.glimpses as i32,
            wraps: self.gpu.program.wraps.into(),
            ..Layer::default()
        }
    }

    fn shape(&self, value: Value) -> [i32; 3] {
        <[usize; 3]>::from(self.plan.shapes[value].dim()).map(|length| length as i32)
    }

    fn place(&self, value: Value) -> u64 {
        self.addresses.values + (self.plan.request.glimpses * self.plan.places.starts[value] * size_of::<u16>()) as u64
    }

    /// A thread for each octet of a value.
    fn octets(&self, value: Value) -> Blocks {
        Blocks::for_threads(self.plan.request.glimpses * halves(self.plan.shapes[value]) / OCTET)
    }

    fn launch(&self, kernel: &str, blocks: Blocks, argument: &impl DeviceRepr) -> Result<()> {
        let function: &CudaFunction = &self.gpu.functions[kernel];
        // SAFETY: each kernel takes this one argument, whose addresses have room for its shapes.
        unsafe { self.gpu.stream.launch_builder(function).arg(argument).launch(blocks.config()) }?;
        Ok(())
    }
}
