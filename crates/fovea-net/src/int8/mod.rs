//! The processor's fast back end: convolutions in 8-bit integers, and floats between them.
//!
//! Each value is rounded to the range that it has in this glimpse, so a model needs no calibration. All sums are
//! exact, so every instruction set and any number of threads give the same bits.

mod conv;
mod filter;
mod kernel;
mod layers;
mod linear;
mod tensor;
#[cfg(test)]
mod tests;
mod threads;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use self::conv::Convolution;
use self::filter::Packed;
pub use self::kernel::Kernel;
use self::layers::Strip;
pub(crate) use self::linear::Linear;
pub use self::linear::RoundedWeights;
use self::tensor::{Border, Floats, Layout, Levels, Scale, Span};
use self::threads::{Rest, ThreadTeam};
pub(crate) use self::{filter::ROUNDER, tensor::larger};
use super::program::{Conv, GLIMPSE, Operation, Program, Shape, Step, Value};
use super::{Answer, Wanted};

/// Rounding fewer values than this takes less time than telling another core about them.
const LEAST_SHARED: usize = 10_000;

/// Who works on one glimpse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Threads {
    Caller,
    /// The caller, and those of rayon's threads that have nothing else to do.
    Idle,
}

/// A program with its weights packed. It serves every retina.
pub(super) struct Engine {
    program: Program,
    kernel: Kernel,
    filters: Vec<Packed>,
    /// For each value that convolutions read, the border that the widest of them needs.
    borders: Vec<Option<Border>>,
    /// One for each glimpse that has been in flight at once.
    spares: Mutex<Vec<Spares>>,
    rest: Arc<Rest>,
}

/// Tensors that are free for reuse. The last was used last, so it is the likeliest to be in cache.
#[derive(Default)]
struct Spares {
    floats: Vec<Floats>,
    levels: Vec<Levels>,
}

/// A value, while later steps need it.
#[derive(Default)]
struct Live {
    floats: Option<Floats>,
    levels: Option<Levels>,
}

impl Spares {
    fn reclaim(&mut self, live: &mut Live) {
        self.floats.extend(live.floats.take());
        self.levels.extend(live.levels.take());
    }
}

impl Engine {
    pub fn new(program: Program, kernel: Kernel) -> Result<Self> {
        kernel.check()?;
        let filters = program.filters.par_iter().map(|filter| Packed::new(filter, kernel)).collect::<Result<_>>()?;
        let mut borders = vec![None; program.steps.len() + 1];
        for step in &program.steps {
            if let Operation::Conv(conv) = step.operation {
                let border = borders[step.input].get_or_insert(Border { cells: 0, wraps: program.wraps });
                border.cells = border.cells.max(program.filters[conv.filter].side / 2);
            }
        }
        Ok(Self { program, kernel, filters, borders, spares: Mutex::default(), rest: Arc::default() })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// `shapes` are the program's for the glimpse's retina.
    pub fn infer(&self, shapes: &[Shape], glimpse: &[f32], wanted: Wanted, threads: Threads) -> Result<Answer> {
        let lock = || self.spares.lock().unwrap_or_else(PoisonError::into_inner);
        let team = if threads == Threads::Idle { ThreadTeam::gather(&self.rest) } else { ThreadTeam::alone() };
        let (values, spares) = (shapes.iter().map(|_| Live::default()).collect(), lock().pop().unwrap_or_default());
        let (mut values, mut spares) = Run { engine: self, shapes, team, values, spares }.all(glimpse, wanted);
        let mut answer = Answer::default();
        for output in wanted.outputs() {
            if let Some(floats) = self.program.output(output).and_then(|value| values[value].floats.as_ref()) {
                answer.set(output, floats.to_array())?;
            }
        }
        values.iter_mut().for_each(|live| spares.reclaim(live));
        lock().push(spares);
        Ok(answer)
    }
}

/// One glimpse on its way through the layers.
struct Run<'a> {
    engine: &'a Engine,
    shapes: &'a [Shape],
    team: ThreadTeam,
    values: Vec<Live>,
    spares: Spares,
}

impl Run<'_> {
    /// Leaves the wanted outputs live.
    fn all(mut self, glimpse: &[f32], wanted: Wanted) -> (Vec<Live>, Spares) {
        let (Engine { program, kernel, .. }, span) = (self.engine, Span::default());
        let last_uses = program.last_uses(wanted.outputs());
        kernel.vectorised(
            #[inline(always)]
            || span.include(glimpse),
        );
        self.round(GLIMPSE, span, Source::Glimpse(glimpse));
        for (value, step) in program.numbered().filter(|&(value, _)| last_uses[value].is_some()) {
            let (floats, span) = self.step(step, value);
            for read in step.reads().filter(|&read| last_uses[read] == Some(value)) {
                self.spares.reclaim(&mut self.values[read]);
            }
            self.round(value, span, Source::Floats(&floats));
            self.values[value].floats = Some(floats);
        }
        (self.values, self.spares)
    }

    /// The step's output, and its span if a convolution reads it.
    fn step(&mut self, step: &Step, value: Value) -> (Floats, Span) {
        const ORDERED: &str = "a value lives from its step to its last use";
        let (Engine { program, kernel, filters, borders, .. }, values) = (self.engine, &self.values);
        let (shape, span, mut output) =
            (self.shapes[value], Span::default(), self.spares.floats.pop().unwrap_or_default());
        let floats = |value: Value| values[value].floats.as_ref().expect(ORDERED);
        self.team.fill(output.reshape(shape), shape.wedges, |index, out| {
            let strip = Strip { block: index / shape.rings, ring: index % shape.rings };
            kernel.vectorised(
                #[inline(always)]
                || {
                    match step.operation {
                        Operation::Conv(Conv { filter, stride, residual, relu }) => {
                            let (input, residual) =
                                (values[step.input].levels.as_ref().expect(ORDERED), residual.map(floats));
                            kernel.convolve(
                                &Convolution { input, filter: &filters[filter], stride, residual, relu },
                                strip,
                                out,
                            );
                        }
                        Operation::MaxPool => layers::max_pool(floats(step.input), program.wraps, strip, out),
                        Operation::Shuffle => layers::shuffle(floats(step.input), strip, out),
                        Operation::Mean => layers::mean(floats(step.input), strip, out),
                    }
                    if borders[value].is_some() {
                        span.include(bytemuck::cast_slice(out));
                    }
                },
            );
        });
        (output, span)
    }

    /// Gives a value its levels, if a convolution reads it.
    fn round(&mut self, value: Value, span: Span, source: Source) {
        let Some(border) = self.engine.borders[value] else { return };
        let (layout, kernel) =
            (Layout { shape: self.shapes[value], border, scale: Scale::covering(span) }, self.engine.kernel);
        let levels = self.values[value].levels.insert(self.spares.levels.pop().unwrap_or_default());
        let rings = levels.reshape(layout);
        let team = if rings.len() < LEAST_SHARED { &mut ThreadTeam::alone() } else { &mut self.team };
        team.fill(rings, layout.ring_bytes(), |ring, out| {
            kernel.vectorised(
                #[inline(always)]
                || match source {
                    Source::Glimpse(glimpse) => layout.round_glimpse(glimpse, ring, out),
                    Source::Floats(floats) => layout.round_floats(floats, ring, out),
                },
            );
        });
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Glimpse(&'a [f32]),
    Floats(&'a Floats),
}
