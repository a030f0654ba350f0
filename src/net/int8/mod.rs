//! The processor's fast back end: convolutions in 8-bit integers, and floats between them.
//!
//! Each value is rounded to the range that it has in this glimpse, so a model needs no calibration. All sums are
//! exact, so every instruction set and any number of threads give the same bits.

mod conv;
mod filter;
mod kernel;
mod layers;
mod tensor;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use self::conv::Convolution;
use self::filter::Packed;
pub use self::kernel::Kernel;
use self::layers::Strip;
use self::tensor::{Block, Border, Floats, Layout, Levels, Scale, Span};
use super::program::{GLIMPSE, Operation, Program, Shape, Step, Value};
use super::{Answer, Wanted};

/// Rounding fewer values than this takes less time than sharing them among threads.
const SHARED_ROUNDING: usize = 20_000;

/// A program with its weights packed. It serves every retina.
pub(super) struct Engine {
    program: Program,
    kernel: Kernel,
    filters: Vec<Packed>,
    /// For each value that convolutions read, the border that the widest of them needs.
    borders: Vec<Option<Border>>,
    /// One for each glimpse that has been in flight at once.
    spares: Mutex<Vec<Spares>>,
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
        Ok(Self { program, kernel, filters, borders, spares: Mutex::default() })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// `shapes` are the program's for the glimpse's retina. Each layer is shared among rayon's idle threads.
    pub fn infer(&self, shapes: &[Shape], glimpse: &[f32], wanted: Wanted) -> Result<Answer> {
        let lock = || self.spares.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spares = lock().pop().unwrap_or_default();
        let mut values = self.run(shapes, glimpse, wanted, &mut spares);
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

    fn run(&self, shapes: &[Shape], glimpse: &[f32], wanted: Wanted, spares: &mut Spares) -> Vec<Live> {
        let last_uses = self.program.last_uses(wanted.outputs());
        let mut values: Vec<_> = shapes.iter().map(|_| Live::default()).collect();
        let span = self.kernel.vectorised(
            #[inline(always)]
            || Span::of(glimpse),
        );
        values[GLIMPSE].levels = self.round(
            (GLIMPSE, shapes[GLIMPSE], span),
            spares,
            #[inline(always)]
            |layout, ring, out| layout.round_glimpse(glimpse, ring, out),
        );
        for (value, step) in self.program.numbered().filter(|&(value, _)| last_uses[value].is_some()) {
            let mut floats = spares.floats.pop().unwrap_or_default();
            let span = self.step(step, &values, (value, shapes[value]), &mut floats);
            for read in step.reads().filter(|&read| last_uses[read] == Some(value)) {
                spares.reclaim(&mut values[read]);
            }
            let levels = self.round(
                (value, shapes[value], span),
                spares,
                #[inline(always)]
                |layout, ring, out| layout.round_floats(&floats, ring, out),
            );
            values[value] = Live { floats: Some(floats), levels };
        }
        values
    }

    /// Fills `out`, and gives its span if a convolution reads it.
    fn step(&self, step: &Step, values: &[Live], (value, shape): (Value, Shape), out: &mut Floats) -> Span {
        const ORDERED: &str = "a value lives from its step to its last use";
        let floats = |value: Value| values[value].floats.as_ref().expect(ORDERED);
        let fill = |(index, out): (usize, &mut [Block])| {
            let strip = Strip { block: index / shape.rings, ring: index % shape.rings };
            if let Operation::Conv(conv) = step.operation {
                let (input, filter) = (values[step.input].levels.as_ref().expect(ORDERED), &self.filters[conv.filter]);
                let (stride, residual, relu) = (conv.stride, conv.residual.map(floats), conv.relu);
                self.kernel.convolve(&Convolution { input, filter, stride, residual, relu }, strip, out);
            }
            self.kernel.vectorised(
                #[inline(always)]
                || {
                    match step.operation {
                        Operation::Conv(_) => {}
                        Operation::MaxPool => layers::max_pool(floats(step.input), self.program.wraps, strip, out),
                        Operation::Shuffle => layers::shuffle(floats(step.input), strip, out),
                        Operation::Mean => layers::mean(floats(step.input), strip, out),
                    }
                    if self.borders[value].is_some() { Span::of(bytemuck::cast_slice(out)) } else { Span::default() }
                },
            )
        };
        let blocks = out.reshape(shape);
        if shares() {
            blocks.par_chunks_mut(shape.wedges).enumerate().map(fill).reduce(Span::default, Span::join)
        } else {
            blocks.chunks_mut(shape.wedges).enumerate().map(fill).fold(Span::default(), Span::join)
        }
    }

    /// A value's levels, if a convolution reads it. `round` fills one ring.
    fn round(
        &self,
        (value, shape, span): (Value, Shape, Span),
        spares: &mut Spares,
        round: impl Fn(Layout, usize, &mut [u8]) + Sync,
    ) -> Option<Levels> {
        let layout = Layout { shape, border: self.borders[value]?, scale: Scale::covering(span) };
        let fill = |(ring, out): (usize, &mut [u8])| {
            self.kernel.vectorised(
                #[inline(always)]
                || round(layout, ring, out),
            );
        };
        let mut levels = spares.levels.pop().unwrap_or_default();
        let rings = levels.reshape(layout);
        if shares() && rings.len() >= SHARED_ROUNDING {
            rings.par_chunks_mut(layout.ring_bytes()).enumerate().for_each(fill);
        } else {
            rings.chunks_mut(layout.ring_bytes()).enumerate().for_each(fill);
        }
        Some(levels)
    }
}

/// Whether this is one of several threads of a pool. From outside it, each layer would wait for a thread to wake.
fn shares() -> bool {
    rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1
}
