//! Runs scenes through the frozen layers, and draws the questions that are asked of them.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::retina::Sampler;
use fovea_io::photo;
use fovea_net::matcher::{self, CELL, THING};
use fovea_net::{Answer, Net, Wanted};
use image::GrayImage;
use ndarray::{Array3, Axis};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, index};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use tch::Tensor;

use super::canvas::{self, Objects, Placed, Scene};
use super::scene::{CAST, Stock};
use super::things::{Labels, Things};
use crate::torch::machine::{self, Machine};
use crate::torch::tensors::tensor;

/// The visible share from which a thing makes a template, and those between which it comes to count as present.
const PLAIN: f32 = 0.7;
const HIDDEN: (f32, f32) = (0.15, 0.5);
/// The most that a thing which is asked about may be larger or smaller than [`THING`].
const OFF_SCALE: f32 = 1.7;
/// How much less often a question is asked if its thing is absent.
const ABSENT: f32 = 0.3;
/// The deviation of each side of a template's box, as a share of the box: a tracker's boxes are not exact.
const SLIP: f32 = 0.05;

/// How far from a thing's middle its cells still count, as a share of its box and at least in samples.
const SPREAD: (f32, f32) = (0.2, 4.0);
/// An object is to be boxed if it is at most this much larger or smaller than [`THING`], and is not beyond the second.
const OBJECT_SCALES: (f32, f32) = (1.6, 2.3);

/// Pairs of scenes, as the frozen layers see them.
pub struct Round {
    /// For each scene, layers 1 to 3 as (row, column, channel). A pair's scenes are neighbours.
    layers: Vec<[Tensor; 3]>,
    placed: Vec<[Option<Placed>; CAST]>,
    /// Their [`truth`], and the share of each scene for which it is known.
    objects: Vec<(Tensor, f32)>,
    side: usize,
}

/// Boxes are in samples.
pub struct Batch {
    /// Layers 1 to 3, as (scene, channel, row, column).
    pub layers: [Tensor; 3],
    /// Of every member of every scene's cast, as (scene, member, side).
    pub boxes: Tensor,
    /// For each scene, the template that is looked for in it: an index into `boxes` with its first two axes joined.
    pub templates: Tensor,
    /// For each scene, the [`truth`] of that thing.
    pub truth: Tensor,
    /// The half of the scenes whose objects are best known, and the [`truth`] of those.
    pub objects: (Tensor, Tensor),
    /// For the first scenes of the pairs and for the second: each plain member's index, and its individual.
    pub plain: [(Tensor, Tensor); 2],
}

impl Round {
    pub fn new(things: &Things, trunk: &Net, pairs: usize, side: usize, random: &mut StdRng) -> Result<Self> {
        let (subjects, seed) = (things.draw(pairs, random), random.random());
        let photos: BTreeSet<_> = subjects.iter().flat_map(|subject| subject.photos).collect();
        let open = |index: usize| {
            let photo = &things.photos[index];
            let Labels::CutOut(_) = photo.labels else { return Ok((index, (photo::open(&photo.path)?, None))) };
            let cut_out = photo::open_rgba(&photo.path)?;
            let alpha = GrayImage::from_fn(cut_out.width(), cut_out.height(), |x, y| [cut_out[(x, y)][3]].into());
            Ok((index, (image::DynamicImage::from(cut_out).into_rgb8().try_into()?, Some(alpha))))
        };
        let pictures: HashMap<_, _> = photos.into_par_iter().map(open).collect::<Result<_>>()?;
        let sampler = Sampler::new(matcher::retina(canvas::sampled_side(side)))?;
        let stock = Stock { things, subjects: &subjects, pictures: &pictures, sampler: &sampler, side };
        let scenes = (subjects.par_iter().enumerate())
            .flat_map_iter(|(index, &lead)| stock.pair(lead, &mut machine::random(seed, index as u64)));
        let see = |Scene { crop, placed, objects }| {
            let Answer { maps, embedding, classes, .. } =
                trunk.infer(matcher::retina(side), crop.view(), Wanted::ALL)?;
            let layers =
                [maps, embedding, classes].map(|layer| tensor(layer.view().into_dyn()).permute([1, 2, 0]).contiguous());
            Ok((layers, placed, (objects_truth(&objects, side), objects.known.mean().unwrap_or(0.0))))
        };
        let (layers, placed, objects) = scenes.map(see).collect::<Result<Vec<_>>>()?.into_iter().collect();
        Ok(Self { layers, placed, objects, side })
    }

    pub fn batch(&self, pairs: usize, machine: Machine, random: &mut StdRng) -> Batch {
        let pairs = index::sample(random, self.placed.len() / 2, pairs);
        let scenes: Vec<_> = pairs.into_iter().flat_map(|pair| [2 * pair, 2 * pair + 1]).collect();
        let layers = [0, 1, 2].map(|layer| {
            let each: Vec<_> = scenes.iter().map(|&scene| &self.layers[scene][layer]).collect();
            machine.admit(&Tensor::stack(&each, 0).permute([0, 3, 1, 2]))
        });
        let nowhere = Bounds::around(Pixel::default(), THING, THING);
        let (mut boxes, mut templates, mut truths) = (vec![], vec![], vec![]);
        let mut plain = [(vec![], vec![]), (vec![], vec![])];
        for (index, &scene) in scenes.iter().enumerate() {
            for (member, placed) in self.placed[scene].iter().enumerate() {
                boxes.extend(slipped(placed.map_or(nowhere, |placed| placed.bounds), random));
                if let Some(placed) = placed.filter(|placed| self.is_plain(placed)) {
                    plain[index % 2].0.push((CAST * index + member) as i64);
                    plain[index % 2].1.push(placed.individual as i64);
                }
            }
            let answer = |member: usize| self.placed[scene][member].map_or(Some(0.0), |placed| self.presence(&placed));
            let questions: Vec<_> = (0..CAST)
                .filter(|&member| self.placed[scene ^ 1][member].is_some_and(|placed| self.is_plain(&placed)))
                .filter_map(|member| Some((member, answer(member)?)))
                .collect();
            let question = questions.choose_weighted(random, |&(_, presence)| ABSENT.max(presence)).ok().copied();
            // With nothing to ask, the thing of another pair is looked for.
            let other = (index + 2) % scenes.len();
            templates.push(question.map_or(CAST * other, |(member, _)| CAST * (index ^ 1) + member) as i64);
            let asked = question.and_then(|(member, presence)| Some((self.placed[scene][member]?, presence)));
            let mut truth = truth(&Vec::from_iter(asked.map(|(placed, _)| placed.bounds)), self.side);
            let (presence, is_boxed) = asked.map_or((0.0, false), |(placed, presence)| (presence, placed.is_boxed));
            truth.index_axis_mut(Axis(0), MIDDLE).mapv_inplace(|middle| middle * presence);
            truth.index_axis_mut(Axis(0), BOX_WEIGHT).mapv_inplace(|weight| weight * presence * f32::from(is_boxed));
            truths.push(tensor(truth.view().into_dyn()));
        }
        let floats = |values: &[f32]| Tensor::from_slice(values).to(machine.device);
        let indices = |values: &[i64]| Tensor::from_slice(values).to(machine.device);
        let mut boxed: Vec<_> = (0..).zip(scenes.iter().map(|&scene| &self.objects[scene])).collect();
        boxed.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
        let (boxed, objects): (Vec<i64>, Vec<_>) =
            boxed.into_iter().take(scenes.len() / 2).map(|(index, it)| (index, &it.0)).unzip();
        Batch {
            layers,
            boxes: floats(&boxes).view([-1, CAST as i64, 4]),
            templates: indices(&templates),
            truth: Tensor::stack(&truths, 0).to(machine.device),
            objects: (indices(&boxed), Tensor::stack(&objects, 0).to(machine.device)),
            plain: plain.map(|(members, individuals)| (indices(&members), indices(&individuals))),
        }
    }

    fn is_plain(&self, placed: &Placed) -> bool {
        placed.visible >= PLAIN && self.presence(placed).is_some()
    }

    /// `None` for a thing that shows, but cannot be answered for: its middle is outside, or its size is far off.
    fn presence(&self, &Placed { bounds, visible, .. }: &Placed) -> Option<f32> {
        let presence = ((visible - HIDDEN.0) / (HIDDEN.1 - HIDDEN.0)).clamp(0.0, 1.0);
        let crop = Bounds::from([0.0, 0.0, self.side as f32, self.side as f32]);
        let fits = crop.contains(bounds.centre()) && (bounds.area().sqrt() / THING).ln().abs() < OFF_SCALE.ln();
        (fits || presence == 0.0).then_some(presence)
    }
}

fn slipped(bounds: Bounds, random: &mut StdRng) -> [f32; 4] {
    let (sides, lengths) = (<[f32; 4]>::from(bounds), [bounds.width(), bounds.height()]);
    [0, 1, 2, 3].map(|side| sides[side] + SLIP * lengths[side % 2] * random.sample::<f32, _>(StandardNormal))
}

/// The channels of a [`truth`], after the distances to a box's four sides.
pub const MIDDLE: usize = 4;
pub const MIDDLE_WEIGHT: usize = 5;
pub const BOX_WEIGHT: usize = 6;

/// What each cell should answer of the box whose middle it is nearest, as (channel, row, column).
fn truth(boxes: &[Bounds], side: usize) -> Array3<f32> {
    let mut truth = Array3::ones((BOX_WEIGHT + 1, side / CELL, side / CELL));
    let place = |(row, column): (usize, usize)| Pixel::new((CELL * column) as f32 + 0.5, (CELL * row) as f32 + 0.5);
    let distance = |bounds: Bounds, Pixel { x, y }| {
        let [across, down] = [bounds.width(), bounds.height()].map(|length| (SPREAD.0 * length).max(SPREAD.1));
        ((x - bounds.centre().x) / across).powi(2) + ((y - bounds.centre().y) / down).powi(2)
    };
    let cells = || ndarray::indices((side / CELL, side / CELL)).into_iter();
    // The nearest cell gets all of it, so that a probability does not depend on where the middle falls among the cells.
    let nearest = |&bounds: &Bounds| cells().map(|cell| distance(bounds, place(cell))).fold(f32::MAX, f32::min);
    let nearest: Vec<_> = boxes.iter().map(nearest).collect();
    for cell @ (row, column) in cells() {
        let at @ Pixel { x, y } = place(cell);
        let shares = boxes
            .iter()
            .zip(&nearest)
            .map(|(&bounds, nearest)| (((nearest - distance(bounds, at)) / 2.0).exp(), bounds));
        let (share, bounds) = shares.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, Bounds::around(at, 1.0, 1.0)));
        let sides = [x - bounds.left, y - bounds.top, bounds.right - x, bounds.bottom - y].map(|side| side.max(0.1));
        let values = sides.into_iter().chain([share, 1.0, share * f32::from(bounds.contains(at))]);
        truth.slice_mut(ndarray::s![.., row, column]).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }
    truth
}

/// Objects that are nearly of the right size count neither way, and nor does what other photos cover.
fn objects_truth(Objects { boxes, known }: &Objects, side: usize) -> Tensor {
    let crop = Bounds::from([0.0, 0.0, side as f32, side as f32]);
    let fits = |bounds: &Bounds, scale: f32| (bounds.area().sqrt() / THING).ln().abs() < scale.ln();
    let near = boxes.iter().filter(|it| fits(it, OBJECT_SCALES.1) && it.share_within(crop) > 0.25);
    let (right, nearly): (Vec<_>, Vec<_>) =
        near.partition(|it| fits(it, OBJECT_SCALES.0) && crop.contains(it.centre()));
    let (mut truth, doubt) = (truth(&right, side), truth(&nearly, side));
    for (row, column) in ndarray::indices((side / CELL, side / CELL)) {
        let (known, middle) = (known[[CELL * row, CELL * column]], truth[[MIDDLE, row, column]]);
        truth[[MIDDLE_WEIGHT, row, column]] = known * f32::from(doubt[[MIDDLE, row, column]] < middle.max(0.1));
        truth[[BOX_WEIGHT, row, column]] *= known;
    }
    tensor(truth.view().into_dyn())
}
