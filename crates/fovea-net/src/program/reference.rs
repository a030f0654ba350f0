//! For tests: a program run one number at a time in floats, and small programs to run.

use fovea_core::retina::Retina;
use half::f16;
use ndarray::{Array3, Axis};
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Conv, Filter, GLIMPSE, Operation, Program, Shape, Step};
use crate::Output;

/// A program with every kind of step, whose last value is its `maps`, and a glimpse for it.
#[derive(Debug)]
pub(crate) struct Problem {
    pub program: Program,
    pub shapes: Vec<Shape>,
    pub glimpse: Array3<f32>,
}

impl Filter {
    pub(crate) fn from_fn(outputs: usize, inputs: usize, side: usize, mut weight: impl FnMut() -> f32) -> Self {
        let kernel = (0..outputs * inputs * side * side).flat_map(|_| f16::from_f32(weight()).to_le_bytes()).collect();
        Self { outputs, inputs, side, kernel, bias: (0..outputs).map(|_| weight()).collect() }
    }
}

impl Problem {
    pub fn any() -> impl Strategy<Value = Self> {
        let sides = [prop::sample::select(&[1, 3, 5, 7]), prop::sample::select(&[1, 3])];
        let size = (1..4usize, 1..14usize);
        (size, [1..100usize, 1..40], sides, any::<[bool; 3]>(), any::<u64>())
            .prop_map(|(size, widths, sides, flags, seed)| Self::new(size, widths, sides, flags, seed))
    }

    fn new(size: (usize, usize), widths: [usize; 2], sides: [usize; 2], flags: [bool; 3], seed: u64) -> Self {
        let ([wide, narrow], [wraps, relu, pooled]) = (widths, flags);
        let mut random = StdRng::seed_from_u64(seed);
        let filters = [(wide, 3, sides[0]), (4 * narrow, wide, sides[1]), (narrow, wide, 3), (21, narrow, 1)];
        let filters = filters.map(|(outputs, inputs, side)| {
            let spread = (3.0 / (inputs * side * side) as f32).sqrt();
            Filter::from_fn(outputs, inputs, side, || random.random_range(-spread..spread))
        });
        let conv = |filter, stride, residual, relu| Operation::Conv(Conv { filter, stride, residual, relu });
        let mut steps = vec![
            (GLIMPSE, conv(0, 1, None, relu)),
            (1, Operation::MaxPool),
            (2, conv(1, 2, None, false)),
            (3, Operation::Shuffle),
            (2, conv(2, 1, Some(4), relu)),
        ];
        steps.extend(pooled.then_some((5, Operation::Mean)));
        steps.push((steps.len(), conv(3, 1, None, false)));
        let outputs = vec![(Output::Maps, steps.len())];
        let steps = steps.into_iter().map(|(input, operation)| Step { input, operation }).collect();
        let program = Program { steps, filters: filters.into(), outputs, wraps };
        let retina = Retina { rings: 4 * size.0, wedges: 4 * size.1, ..Retina::TINY };
        let glimpse = Array3::from_shape_simple_fn(retina.shape(), || random.random_range(-2.0..2.5));
        Self { shapes: program.shapes(retina.shape()).unwrap(), program, glimpse }
    }

    /// The largest error of `maps`, as a share of the largest number that the last step reads or writes.
    pub fn error(&self, maps: &Array3<f32>) -> f32 {
        let mut values = vec![self.glimpse.clone()];
        for (value, step) in self.program.numbered() {
            values.push(Array3::from_shape_fn(self.shapes[value].dim(), |at| self.number(step, &values, at)));
        }
        let largest = |array: &Array3<f32>| array.fold(1e-6, |largest, value| value.abs().max(largest));
        let [.., input, expected] = &values[..] else { unreachable!() };
        assert!(maps.dim() == expected.dim() && maps.iter().all(|value| value.is_finite()));
        largest(&(maps - expected)) / largest(input).max(largest(expected))
    }

    fn number(&self, step: &Step, values: &[Array3<f32>], (channel, ring, wedge): (usize, usize, usize)) -> f32 {
        let input = &values[step.input];
        let (_, rings, wedges) = input.dim();
        let window = |channel: usize, side: usize, stride: usize| {
            (0..side * side).map(move |tap| {
                let ring = (ring * stride + tap / side).checked_sub(side / 2).filter(|&ring| ring < rings)?;
                let wedge = (wedge * stride + tap % side) as isize - side as isize / 2;
                let wedge = if self.program.wraps { wedge.rem_euclid(wedges as isize) } else { wedge };
                input.get([channel, ring, usize::try_from(wedge).ok()?]).copied()
            })
        };
        match step.operation {
            Operation::MaxPool => window(channel, 3, 2).flatten().fold(f32::MIN, f32::max),
            Operation::Shuffle => input[[4 * channel + 2 * (ring % 2) + wedge % 2, ring / 2, wedge / 2]],
            Operation::Mean => input.index_axis(Axis(0), channel).mean().unwrap(),
            Operation::Conv(Conv { filter, stride, residual, relu }) => {
                let Filter { inputs, side, ref kernel, ref bias, .. } = self.program.filters[filter];
                let weights = kernel.as_chunks().0[channel * inputs * side * side..].iter();
                let products = (0..inputs).flat_map(|input| window(input, side, stride)).zip(weights);
                let sum: f32 = products.map(|(x, &w)| x.unwrap_or(0.0) * f16::from_le_bytes(w).to_f32()).sum();
                let sum = sum + bias[channel] + residual.map_or(0.0, |value| values[value][[channel, ring, wedge]]);
                if relu { sum.max(0.0) } else { sum }
            }
        }
    }
}

/// Seeded, and short enough for an emulator.
pub(crate) fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}
