//! Paints layers over each other, and keeps account of what they hide.

use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::retina::{DEVIATION, Fixation, MEAN};
use fovea_net::matcher::THING;
use image::imageops;
use ndarray::{Array2, Array3, Axis, Zip};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::layer::{Layer, Wave, normal};
use super::scene::{CAST, Stock};

/// The visible share from which one of the cast is an object to be boxed.
const OUTLINED: f32 = 0.55;
/// A layer is first sampled this much finer than the scene, and with this margin, so that it can be bent.
const FINER: f32 = 1.5;
const MARGIN: usize = 16;

/// The side that layers are sampled with, for scenes of `side`.
pub fn sampled_side(side: usize) -> usize {
    ((FINER * (side + MARGIN) as f32) as usize).next_multiple_of(16)
}

pub struct Scene {
    /// As the net takes it.
    pub crop: Array3<f32>,
    /// Those of the cast who are in it.
    pub placed: [Option<Placed>; CAST],
    pub objects: Objects,
}

pub struct Objects {
    /// In samples.
    pub boxes: Vec<Bounds>,
    /// For each sample, the share that is known to show no other object.
    pub known: Array2<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub individual: usize,
    /// In samples, with what is hidden.
    pub bounds: Bounds,
    /// The share of it that shows.
    pub visible: f32,
    /// Whether its box is known, and not a guess.
    pub is_boxed: bool,
    /// Whether it is near enough to teach where objects end, as with the portraits of individuals.
    pub is_outlined: bool,
}

pub struct Canvas {
    /// As (row, column, channel), in 0..1.
    colours: Array3<f32>,
    pub placed: [Option<Placed>; CAST],
    /// For each of the cast, the share of each sample that later layers have left of it.
    uncovered: [Array2<f32>; CAST],
    pub objects: Objects,
    pub is_painted: bool,
}

impl Canvas {
    pub fn new(side: usize) -> Self {
        let uncovered = [(); CAST].map(|()| Array2::ones((side, side)));
        Self {
            colours: Array3::zeros((side, side, 3)),
            placed: [None; CAST],
            uncovered,
            objects: Objects { boxes: Vec::new(), known: Array2::zeros((side, side)) },
            is_painted: false,
        }
    }

    pub fn beside_one(&self, random: &mut StdRng) -> Option<Pixel> {
        let bounds = Vec::from_iter(self.placed.iter().flatten()).choose(random)?.bounds;
        let (x, y) = (normal(0.8 * bounds.width().min(THING), random), normal(0.3 * THING, random));
        Some(Pixel::new(bounds.centre().x + x, bounds.centre().y + y))
    }

    pub fn paint(&mut self, stock: &Stock, layer: &Layer, random: &mut StdRng) {
        self.is_painted = true;
        let ((picture, alpha), side, sampled) =
            (&stock.pictures[&layer.photo], stock.side, stock.sampler.retina().rings);
        let (half, middle) = (side as f32 / 2.0, sampled as f32 / 2.0);
        let fixation = Fixation { at: layer.in_photo(half, half), radius: middle / FINER, warp: layer.map };
        let (fine, photo) = (stock.sampler.sample(picture, fixation), picture.size().bounds());
        let shifts = layer.bends.map(|waves| waves.map(|wave| Vec::from_iter((0..side).map(|at| wave.at(at as f32)))));
        let shade = [(); 2]
            .map(|()| Wave::new(0.07, random))
            .map(|wave| Vec::from_iter((0..side).map(|at| wave.at(at as f32))));
        let (gain, lift) = (normal(0.15, random), normal(0.03, random));
        let gains = [(); 3].map(|()| (gain + normal(0.035, random)).exp());
        let smear = random.random_bool(0.2).then(|| [normal(1.3, random), normal(0.7, random)]);
        let taps = smear
            .map_or_else(|| vec![[0.0; 2]], |smear| [-1.5, -0.5, 0.5, 1.5].map(|by| smear.map(|it| by * it)).into());
        let (is_square, softness) = (random.random_bool(0.6), random.random_range(0.05..0.25));
        for (row, column) in ndarray::indices((side, side)) {
            let [x, y] = [(column, &shifts[0]), (row, &shifts[1])]
                .map(|(at, [across, down])| at as f32 + 0.5 + across[column] + down[row]);
            let (place, centre) = (layer.in_photo(x, y), layer.source.centre());
            let cover = layer.reach.map_or(1.0, |reach| {
                if let Some(alpha) = alpha {
                    return imageops::interpolate_bilinear(alpha, place.x - 0.5, place.y - 0.5)
                        .map_or(0.0, |it| f32::from(it[0]) / 255.0);
                }
                let (u, v) = (
                    2.0 * (place.x - centre.x) / layer.source.width(),
                    2.0 * (place.y - centre.y) / layer.source.height(),
                );
                let radius = if is_square { (u.powi(4) + v.powi(4)).sqrt() } else { u * u + v * v }.sqrt();
                ((reach - radius) / softness + 0.5).clamp(0.0, 1.0)
            });
            if cover == 0.0 || !photo.contains(place) {
                continue;
            }
            let mut sums = [0.0; 3];
            for [dx, dy] in &taps {
                let read = interpolate(&fine, (x + dx - half) * FINER + middle, (y + dy - half) * FINER + middle);
                sums = [0, 1, 2].map(|channel| sums[channel] + read[channel] / taps.len() as f32);
            }
            for channel in 0..3 {
                let light = gains[channel] * (1.0 + shade[0][column] + shade[1][row]);
                let (colour, level) =
                    (&mut self.colours[[row, column, channel]], sums[channel] * DEVIATION[channel] + MEAN[channel]);
                *colour += cover * (level * light + lift - *colour);
            }
            for (uncovered, _) in self.uncovered.iter_mut().zip(&self.placed).filter(|(_, placed)| placed.is_some()) {
                uncovered[[row, column]] *= 1.0 - cover;
            }
            self.objects.known[[row, column]] *= 1.0 - cover;
        }
    }

    pub fn finish(mut self, saturation: f32, contrast: f32, random: &mut StdRng) -> Scene {
        for (placed, uncovered) in self.placed.iter_mut().zip(&self.uncovered) {
            let Some(Placed { bounds, visible, is_outlined, .. }) = placed else { continue };
            let core = Bounds::around(bounds.centre(), 0.8 * bounds.width(), 0.9 * bounds.height());
            let inside = uncovered
                .indexed_iter()
                .filter(|((row, column), _)| core.contains(Pixel::new(*column as f32 + 0.5, *row as f32 + 0.5)));
            *visible = (inside.map(|(_, share)| share).sum::<f32>() / core.area()).min(1.0);
            if *visible > OUTLINED && *is_outlined {
                self.objects.boxes.push(*bounds);
                let inside = |(row, column): (usize, usize)| bounds.contains(Pixel::new(column as f32, row as f32));
                self.objects
                    .known
                    .indexed_iter_mut()
                    .filter(|(sample, _)| inside(*sample))
                    .for_each(|(_, it)| *it = 1.0);
            }
        }
        let noise = 0.08 * contrast * random.random::<f32>().powi(3);
        Zip::from(self.colours.lanes_mut(Axis(2))).for_each(|mut colour| {
            let (grey, grain) =
                (0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2], noise * random.random_range(-1.0..1.0));
            for channel in 0..3 {
                let level = contrast * (grey + saturation * (colour[channel] - grey)) + grain;
                colour[channel] = (level.clamp(0.0, 1.0) - MEAN[channel]) / DEVIATION[channel];
            }
        });
        Scene { crop: self.colours.permuted_axes([2, 0, 1]), placed: self.placed, objects: self.objects }
    }
}

/// Reads a glimpse between its samples, whose first has its middle at (0.5, 0.5).
fn interpolate(glimpse: &Array3<f32>, x: f32, y: f32) -> [f32; 3] {
    let [x, y] = [x, y].map(|along| (along - 0.5).clamp(0.0, glimpse.dim().1 as f32 - 1.001));
    let (left, top) = (x as usize, y as usize);
    let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
    [0, 1, 2].map(|channel| {
        let across =
            |row: usize| mix(glimpse[[channel, row, left]], glimpse[[channel, row, left + 1]], x - left as f32);
        mix(across(top), across(top + 1), y - top as f32)
    })
}
