use fovea_core::retina::Retina;
use ndarray::Array3;
use proptest::prelude::*;

use super::*;
use crate::Output;
use crate::program::Filter;
use crate::program::reference::{Problem, cases};

fn maps(Problem { program, shapes, glimpse }: &Problem, kernel: Kernel) -> Array3<f32> {
    let engine = Engine::new(program.clone(), kernel).unwrap();
    // The second run meets tensors that the first has left full.
    engine.infer(shapes, (glimpse * -3.0).as_slice().unwrap(), Wanted::MAPS, Threads::Caller).unwrap();
    engine.infer(shapes, glimpse.as_slice().unwrap(), Wanted::MAPS, Threads::Idle).unwrap().maps
}

fn check(problem: &Problem, tolerance: f32) {
    let expected = maps(problem, Kernel::Scalar);
    let error = problem.error(&expected);
    assert!(error < tolerance, "the error is {error}");
    for kernel in Kernel::available() {
        assert!(maps(problem, kernel) == expected, "{kernel:?} differs from the scalar kernel");
    }
}

/// Two convolutions whose weights all equal `weight`, on a glimpse of one value.
fn uniform(weight: f32, value: f32) -> Problem {
    let filters = vec![Filter::from_fn(64, 3, 7, || 0.5), Filter::from_fn(16, 64, 3, || weight)];
    let conv = |filter| Conv { filter, stride: 1, residual: None, relu: false };
    let steps = [0, 1].map(|input| Step { input, operation: Operation::Conv(conv(input)) }).into();
    let program = Program { steps, filters, outputs: vec![(Output::Maps, 2)], wraps: true };
    let retina = Retina { rings: 12, wedges: 8, ..Retina::TINY };
    Problem {
        shapes: program.shapes(retina.shape()).unwrap(),
        program,
        glimpse: Array3::from_elem(retina.shape(), value),
    }
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn every_kernel_equals_the_scalar_one_which_is_close_to_floats(problem in Problem::any()) {
        check(&problem, 0.06);
    }
}

#[test]
fn the_largest_products_do_not_overflow() {
    for (weight, value) in [(1.0, 2.0), (-1.0, 2.0), (1.0, -2.0), (0.0, 2.0), (1.0, 0.0)] {
        check(&uniform(weight, value), 0.03);
    }
}

#[test]
fn weights_that_are_not_numbers_are_refused() {
    for weight in [f32::NAN, f32::INFINITY] {
        let mut program = uniform(weight, 1.0).program;
        program.filters[1].bias.fill(0.0);
        assert!(Engine::new(program, Kernel::fastest()).err().unwrap().to_string().contains("not numbers"));
    }
}
