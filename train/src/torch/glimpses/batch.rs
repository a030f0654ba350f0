//! Makes a batch of sampled glimpses: labels their cells, varies their colours, and mixes them.

use std::f64::consts::{LN_2, TAU};

use fovea_core::retina::{Fixation, Retina};
use ndarray::Array3;
use tch::{Kind, Tensor};

use super::view::{UPRIGHT, View};
use crate::torch::labels::{EMBEDDING, MAPS};
use crate::torch::machine::Machine;
use crate::torch::tensors::{denormalise, normalise, tensor};

/// The samples along each side of a cell.
const CELL: i64 = 8;
/// `grid_sampler`'s codes.
const BILINEAR: i64 = 0;
const BORDER: i64 = 1;

pub(super) struct Drawn {
    pub index: usize,
    pub view: View,
    pub glimpse: Array3<f32>,
    pub upright: Option<Array3<f32>>,
    pub labels: Tensor,
}

/// Axes are (glimpse, channel, ring, wedge) unless they are named.
pub struct Batch {
    pub glimpses: Tensor,
    /// What the teacher sees, for the first third.
    pub upright: Tensor,
    /// For each cell, whether any of each map's target is in it.
    pub maps: Tensor,
    pub embedding: Tensor,
    /// 1 for each glimpse, or 0 where blending has spoilt its cells' labels.
    pub plain: Tensor,
    pub(super) photos: Vec<usize>,
    /// (glimpse, ring, wedge, xy): each cell's middle, where its photo spans -1 to 1.
    pub(super) cells: Tensor,
    /// The share of each cell that its photo covers.
    pub(super) cover: Tensor,
}

/// (glimpse, row, column, xy): where `offsets`, in radii, fall in each photo, which spans -1 to 1.
fn places(drawn: &[Drawn], fixation: fn(&View) -> Fixation, offsets: &Tensor) -> Tensor {
    let affine = |Drawn { view, .. }: &Drawn| {
        let Fixation { at, radius, warp: [across, down] } = fixation(view);
        let row = |[x, y]: [f32; 2], at: f32, side: u32| {
            [x * radius, y * radius, at - side as f32 / 2.0].map(|term| 2.0 * term / side as f32)
        };
        [row(across, at.x, view.size.width), row(down, at.y, view.size.height)]
    };
    let affines: Vec<_> = drawn.iter().flat_map(affine).flatten().collect();
    let affines = Tensor::from_slice(&affines).view([-1, 1, 1, 2, 3]).to(offsets.device());
    affines.select(4, 0) * offsets.narrow(2, 0, 1)
        + affines.select(4, 1) * offsets.narrow(2, 1, 1)
        + affines.select(4, 2)
}

/// The middles of `count` even steps from 0 to 1.
fn steps(count: i64, machine: Machine) -> Tensor {
    (Tensor::arange(count, machine.floats()) + 0.5) / count
}

/// (ring, wedge, xy): one point for each square of `samples` × `samples` of the retina's.
fn polar(retina: Retina, samples: i64, machine: Machine) -> Tensor {
    let radii = (steps(retina.rings as i64 / samples, machine) * (-LN_2 * f64::from(retina.octaves))).exp();
    let angles = steps(retina.wedges as i64 / samples, machine) * TAU;
    radii.view([-1, 1, 1]) * Tensor::stack(&[angles.cos(), angles.sin()], 1)
}

fn square(machine: Machine) -> Tensor {
    let side = steps(UPRIGHT as i64, machine) * 2.0 - 1.0;
    Tensor::stack(&Tensor::meshgrid_indexing(&[&side, &side], "xy"), 2)
}

fn inside(places: &Tensor) -> Tensor {
    places.abs().amax([3], false).le(1.0).unsqueeze(1).to_kind(Kind::Float)
}

fn average(values: &Tensor, side: i64) -> Tensor {
    values.avg_pool2d([side; 2], [side; 2], [0; 2], false, true, None)
}

/// Values from 0 to 1, as (glimpse, channel, 1, 1).
fn uniform(glimpses: i64, channels: i64, machine: Machine) -> Tensor {
    Tensor::rand([glimpses, channels, 1, 1], machine.floats())
}

/// Varies saturation, contrast, brightness, white balance and noise; gently in the part that the teacher judges.
fn recolour(glimpses: &Tensor, machine: Machine) -> Tensor {
    let count = glimpses.size()[0];
    let strength = Tensor::ones([count, 1, 1, 1], machine.floats());
    let _ = strength.narrow(0, 0, count / 3).fill_(0.3);
    let vary = |most: f64, channels: i64| ((uniform(count, channels, machine) * 2.0 - 1.0) * most * &strength).exp();
    let rgb = denormalise(glimpses);
    let coloured = uniform(count, 1, machine).gt_tensor(&(&strength * 0.1));
    let rgb = rgb.mean_dim(1, true, None).lerp_tensor(&rgb, &(vary(0.5, 1) * coloured));
    let rgb = ((rgb - 0.45) * vary(0.35, 1) + 0.45) * (vary(0.4, 1) * vary(0.12, 3));
    let noise = rgb.randn_like() * (uniform(count, 1, machine).pow_tensor_scalar(3) * 0.05 * strength);
    normalise(&(rgb + noise).clamp(0.0, 1.0))
}

impl Batch {
    pub(super) fn new(drawn: &[Drawn], retina: Retina, machine: Machine) -> Self {
        let stack = |tensors: Vec<Tensor>| Tensor::stack(&tensors, 0).to(machine.device).to_kind(Kind::Float);
        let samples = |glimpse: &Array3<f32>| tensor(glimpse.view().into_dyn());
        let grid = |samples: i64| places(drawn, |view| view.fixation, &polar(retina, samples, machine));
        let labels = stack(drawn.iter().map(|drawn| drawn.labels.shallow_clone()).collect());
        let read =
            |labels: Tensor, places: Tensor| labels.grid_sampler(&places, BILINEAR, BORDER, false) * inside(&places);
        let cover = inside(&grid(1));
        let taught = inside(&places(&drawn[..drawn.len() / 3], |view| view.square, &square(machine)));
        let mut batch = Self {
            glimpses: recolour(&stack(drawn.iter().map(|drawn| samples(&drawn.glimpse)).collect()), machine) * &cover,
            upright: stack(drawn.iter().filter_map(|drawn| drawn.upright.as_ref().map(samples)).collect()) * taught,
            maps: read(labels.narrow(1, 0, MAPS), grid(CELL / 4)).max_pool2d_default(4),
            embedding: average(&read(labels.narrow(1, MAPS, EMBEDDING), grid(CELL / 2)), 2),
            plain: Tensor::ones([drawn.len() as i64, 1, 1, 1], machine.floats()),
            photos: drawn.iter().map(|drawn| drawn.index).collect(),
            cells: grid(CELL),
            cover: average(&cover, CELL),
        };
        batch.surround(&cover, machine);
        batch.blend(machine);
        batch
    }

    /// What lies beyond a shrunk photo is mostly one of the scenes' glimpses.
    fn surround(&mut self, sample_cover: &Tensor, machine: Machine) {
        let third = self.upright.size()[0];
        let filled = uniform(third, 1, machine).lt(0.85);
        for (values, cover) in
            [(&self.glimpses, sample_cover), (&self.maps, &self.cover), (&self.embedding, &self.cover)]
        {
            let mut shrunk = values.narrow(0, 2 * third, third);
            shrunk += (1.0 - cover.narrow(0, 2 * third, third)) * &filled * values.narrow(0, third, third);
        }
        self.maps = self.maps.clamp_max(1.0);
    }

    /// Blends half of the teacher's views with their neighbours, and the net's glimpses of them alike.
    fn blend(&mut self, machine: Machine) {
        let third = self.upright.size()[0];
        let share = uniform(third, 1, machine) * 0.5 * uniform(third, 1, machine).lt(0.5);
        for mut views in [self.glimpses.narrow(0, 0, third), self.upright.shallow_clone()] {
            let _ = views.lerp_tensor_(&views.roll([1], [0]), &share);
        }
        self.plain.narrow(0, 0, third).copy_(&share.lt(0.1));
    }
}

#[cfg(test)]
mod tests {
    use fovea_core::picture::Picture;
    use fovea_core::retina::Sampler;
    use image::{Rgb, RgbImage};

    use super::super::view::{Part, TEACHER};
    use super::*;
    use crate::torch::machine;
    use crate::torch::tests::CPU;

    /// The photo's red is its x and its green its y, so each sample says where the robot's retina took it.
    #[test]
    fn labels_are_read_where_the_retina_samples() {
        let picture = Picture::try_from(RgbImage::from_fn(256, 128, |x, y| Rgb([x as u8, 2 * y as u8, 0]))).unwrap();
        let labels = Tensor::zeros([2, 32, 32], CPU.floats());
        for seed in 0..20 {
            let view =
                View::random(Part::What, picture.size(), &labels, [0.5; 2], &mut machine::random(seed, 0)).unwrap();
            let glimpse = view.glimpse(&Sampler::new(Retina::WIDE).unwrap(), &picture);
            let upright = view.upright(&Sampler::new(TEACHER).unwrap(), &picture);
            let drawn = [Drawn { index: 0, view, glimpse: glimpse.clone(), upright: None, labels: Tensor::new() }];
            let grids = [
                places(&drawn, |view| view.fixation, &polar(Retina::WIDE, 1, CPU)),
                places(&drawn, |view| view.square, &square(CPU)),
            ];
            for (samples, places) in [glimpse, upright].iter().zip(grids) {
                let seen = denormalise(&tensor(samples.view().into_dyn())).narrow(0, 0, 2) * 2.0 - 1.0;
                let error = (seen - places.permute([0, 3, 1, 2])).abs() * inside(&(&places * 1.15));
                assert!(error.max().double_value(&[]) < 0.025, "seed {seed}");
            }
        }
    }
}
