//! These need NVRTC, and all but the first a GPU or the emulator in `tests/cuda`: see `make gpu-check`.

use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::{Format, Layout};
use fovea_core::retina::{Grid, Sampler};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::check::difference;
use super::*;
use crate::program::reference::{Problem, cases};
use crate::program::{Conv, Filter, GLIMPSE, Operation, Step};
use crate::{Device, Kernel, Model, Net, Output, int8};

fn noise(format: Format, size: Size, random: &mut StdRng) -> Picture<'static> {
    let layout = Layout::strided(format, size, 3 * size.width as usize + 5);
    Picture::new(layout, (0..layout.bytes()).map(|_| random.random()).collect::<Vec<u8>>()).unwrap()
}

/// A program whose maps are its glimpse.
fn identity() -> Program {
    let mut weights = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0].into_iter();
    let filters = vec![Filter::from_fn(3, 3, 1, || weights.next().unwrap_or(0.0))];
    let operation = Operation::Conv(Conv { filter: 0, stride: 1, residual: None, relu: false });
    Program { steps: vec![Step { input: GLIMPSE, operation }], filters, outputs: vec![(Output::Maps, 1)], wraps: true }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_kernels_compile_for_each_jetpacks_boards() {
    let major = std::env::var("NVRTC_MAJOR").map_or(12, |major| major.parse().unwrap());
    let nvrtc = Nvrtc::load(major).unwrap();
    // CUDA 13 drops Xavier, and adds Thor.
    for capability in [if major < 13 { (7, 2) } else { (11, 0) }, (8, 7)] {
        assert!(kernels::compile(&nvrtc, capability).unwrap().starts_with(b"\x7FELF"));
    }
    let error = nvrtc.compile(c"no such type;", &[]).unwrap_err().to_string();
    assert!(error.contains("fovea.cu(1): error"), "{error}");
}

#[test]
#[ignore = "needs a GPU or its emulator"]
fn gpu_samples_as_the_processor_does() {
    let (gpu, mut random) = (Gpu::new(identity()).unwrap(), StdRng::seed_from_u64(1));
    for format in Format::ALL {
        for grid in [Grid::Smooth, Grid::Paper, Grid::Cartesian, Grid::Square] {
            let retina = Retina { rings: 32, wedges: 32, octaves: 4.0, grid };
            let picture =
                noise(format, Size::new(random.random_range(1..300), random.random_range(1..300)), &mut random);
            let mut fixations = vec![Fixation::new(Pixel::new(f32::NAN, 1e30), f32::INFINITY)];
            for _ in 0..2 {
                let [x, y, radius] = [-20.0..200.0, -20.0..200.0, 1.0..60.0].map(|range| random.random_range(range));
                fixations.push(Fixation { warp: [[0.8, -0.6], [0.9, 1.2]], ..Fixation::new(Pixel::new(x, y), radius) });
            }
            for fixations in [&fixations[..], &fixations[..1], &fixations[2..]] {
                // The rows that are not uploaded keep another picture's pixels.
                let other = noise(format, picture.size(), &mut random);
                gpu.look(&other, retina, &[Fixation::new(Pixel::default(), 999.0)], Wanted::MAPS).unwrap();
                let answers = gpu.look(&picture, retina, fixations, Wanted::MAPS).unwrap();
                for (answer, &fixation) in answers.iter().zip(fixations) {
                    let error = (Sampler::new(retina).unwrap().sample(&picture, fixation) - &answer.maps).abs();
                    assert!(error.iter().all(|&error| error < 0.003), "{format:?} {grid:?} {fixation:?}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU or its emulator"]
fn gpu_runs_any_program_with_every_tile() {
    let picture = noise(Format::Rgb, Size::new(90, 70), &mut StdRng::seed_from_u64(2));
    let fixations = [20.0, 45.0, 70.0].map(|x| Fixation::new(Pixel::new(x, 30.0), 25.0));
    proptest::proptest!(cases(6), |(mut problem in Problem::any())| {
        let [rings, wedges] = [problem.shapes[GLIMPSE].rings, problem.shapes[GLIMPSE].wedges.next_multiple_of(16)];
        let retina = Retina { rings, wedges, ..Retina::TINY };
        problem.shapes = problem.program.shapes(retina.shape()).unwrap();
        let gpu = Gpu::new(problem.program.clone()).unwrap();
        for tile in TILES {
            let request = Request { retina, glimpses: 2, wanted: Wanted::MAPS, tile: Some(tile) };
            let answers = gpu.run(&picture, &fixations, request).unwrap();
            assert_eq!(answers.len(), fixations.len());
            for (answer, fixation) in answers.iter().zip(fixations) {
                problem.glimpse = Sampler::new(retina).unwrap().sample(&picture, fixation);
                assert!(problem.error(&answer.maps) < 0.003, "{tile:?}");
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU or its emulator"]
fn gpu_answers_as_fp32_does() {
    let [gpu, exact] = [Device::Auto, Device::Fp32].map(|device| Net::new(Model::builtin().unwrap(), device).unwrap());
    assert!(gpu.describe().starts_with("GPU"), "{:#}", gpu.runner.checked_gpu(Retina::TINY).err().unwrap());
    let picture = Picture::try_from(retina::to_rgb(crate::tests::waves(Retina::PAPER).view())).unwrap();
    let fixations = [70.0, 150.0].map(|x| Fixation::new(Pixel::new(x, 100.0), 90.0));
    for (retina, fixations) in [(Retina::TINY, &fixations[..]), (Retina::WIDE, &fixations[..1])] {
        let [found, expected] = [&gpu, &exact].map(|net| net.look(&picture, retina, fixations, Wanted::ALL).unwrap());
        for (found, expected) in found.iter().zip(&expected) {
            assert!(difference(found, expected) < 0.005, "{}", difference(found, expected));
        }
    }
}

#[test]
#[ignore = "needs a GPU or its emulator"]
fn gpu_matches_as_fp32_does() {
    let [(found, ..), (expected, ..)] = [Device::Cuda, Device::Fp32].map(crate::matcher::tests::follow);
    assert!(found.bounds.overlap(expected.bounds) > 0.9 && (found.probability - expected.probability).abs() < 0.1);
}

#[test]
#[ignore = "needs a GPU or its emulator"]
fn gpu_that_answers_wrongly_fails_the_check() {
    let mut program = identity();
    program.outputs = vec![(Output::Maps, 1), (Output::Logits, 2)];
    program.steps.push(Step { input: 1, operation: Operation::Mean });
    let processor = int8::Engine::new(program.clone(), Kernel::fastest()).unwrap();
    check(&Gpu::new(program.clone()).unwrap(), &processor, Retina::TINY).unwrap();
    program.filters[0].bias[1] = 0.5;
    let refusal = check(&Gpu::new(program).unwrap(), &processor, Retina::TINY).unwrap_err();
    assert!(refusal.to_string().contains("differs from the processor's"));
}
