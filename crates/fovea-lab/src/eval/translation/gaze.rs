//! Our net's rows: with its gaze held at the canvas's centre, as people's was, and with saccades.
//!
//! It learns each object from one showing, and answers with the class of the one that looks most alike. It is told
//! where an object is only while it learns.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Size;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::{Net, Output, Wanted};
use fovea_track::detector::{Glimpse, LikelihoodMap};
use fovea_track::search::Sighting;
use ndarray::{Array1, Array2, Array3, Axis, s};
use rayon::prelude::*;

use super::design::{BLANK, CANVAS, OBJECT, Place};
use super::{Family, Objects, Outcome, Row, at_each_place};

/// The radii of glimpses that just hold the canvas, and an object's square.
const OVERVIEW: f32 = CANVAS as f32 * FRAC_1_SQRT_2;
const CLOSE_UP: f32 = OBJECT as f32 * FRAC_1_SQRT_2;

/// The small saccades that follow the first, each towards the middle of what is seen.
const CORRECTIONS: usize = 5;

/// The log-odds of the mean cell of an object. Those of the mean blank cell are their negative.
const CONTRAST: f32 = 4.0;

const GAZES: [&str; 2] = ["gaze fixed", "saccades"];
const CELLS: Wanted = Wanted { embedding: true, maps: false, logits: false, classes: false };

/// One row for each gaze. Runs differ only in their classes, so each canvas is looked at once.
pub fn rows(net: &Net, objects: &Objects, seeds: Range<u64>) -> Result<Vec<Row>> {
    let observer = Observer::new(net, objects)?;
    let memories = observer.logits_at(Place::TRAINED)?.map(Memory::new);
    let recalled = at_each_place("our net", |place| {
        let seen = observer.logits_at(place)?;
        Ok([0, 1].map(|gaze| memories[gaze].recall(&seen[gaze])))
    })?;
    let row = |(gaze, name): (usize, &str)| {
        let outcome = |classes: Vec<bool>| {
            let chosen = |at_place: &[Vec<usize>; 2]| Vec::from_iter(at_place[gaze].iter().map(|&it| classes[it]));
            Outcome::new(chosen(&recalled[0]) == classes, recalled.iter().map(chosen), &classes)
        };
        Row::new(Family::Ours, name.into(), &Vec::from_iter(seeds.clone().map(|seed| outcome(objects.classes(seed)))))
    };
    Ok(GAZES.into_iter().enumerate().map(row).collect())
}

/// The logits that each object gave when it was learnt, as directions from their mean.
struct Memory {
    mean: Array1<f32>,
    directions: Array2<f32>,
}

impl Memory {
    /// Takes (object, logit).
    fn new(learnt: Array2<f32>) -> Self {
        let mean = learnt.sum_axis(Axis(0)) / learnt.nrows() as f32;
        let offsets = learnt - &mean;
        Self { directions: &offsets / &offsets.map_axis(Axis(1), length).insert_axis(Axis(1)), mean }
    }

    /// For each row of logits, the learnt object with the highest cosine.
    fn recall(&self, seen: &Array2<f32>) -> Vec<usize> {
        let likeness = (seen - &self.mean).dot(&self.directions.t());
        likeness.outer_iter().map(|row| highest(row.indexed_iter())).collect()
    }
}

/// A net that has learnt which of a glimpse's cells show an object.
struct Observer<'a> {
    net: &'a Net,
    objects: &'a Objects,
    /// A cell's log-odds are its unit embedding times this, plus the bias.
    weights: Array1<f32>,
    bias: f32,
    /// The retinas that search, and that pursue.
    widest: Retina,
    smallest: Retina,
}

impl<'a> Observer<'a> {
    /// Parts the mean cell of the objects from the mean blank cell, as seen at the trained place.
    fn new(net: &'a Net, objects: &'a Objects) -> Result<Self> {
        ensure!(net.model().has(Output::Embedding), "this model is a plain classifier, so it cannot make saccades");
        let (widest, smallest) = (net.metadata().retinas[0], net.metadata().smallest_retina());
        let mut cells = [Vec::new(), Vec::new()];
        for object in 0..objects.squares.len() {
            let canvas = objects.shown(object, Place::TRAINED);
            let picture = canvas.clone().try_into()?;
            for (retina, fixation) in
                [(widest, central()), (smallest, Fixation::new(Place::TRAINED.centre(), CLOSE_UP))]
            {
                let embedding = unit_cells(net.glance(&picture, retina, fixation, CELLS)?.embedding);
                let (_, rings, wedges) = embedding.dim();
                for (ring, wedge) in ndarray::indices((rings, wedges)) {
                    let (at, area) = fixation.cell(retina.octaves, (rings, wedges), (ring, wedge));
                    let inked = canvas.get_pixel_checked(at.x as u32, at.y as u32).is_some_and(|it| *it != BLANK);
                    cells[usize::from(inked)].push((embedding.slice(s![.., ring, wedge]).to_owned(), area));
                }
            }
        }
        let [blank, inked] = cells.map(weighted_mean);
        let (blank, inked) = blank.zip(inked).context("the objects are too thin for the retina to see")?;
        let apart = &inked - &blank;
        let weights = &apart * (2.0 * CONTRAST / apart.dot(&apart));
        Ok(Self { net, objects, bias: CONTRAST - weights.dot(&inked), weights, widest, smallest })
    }

    /// For each of [`GAZES`], the logits of every object at a place, as (object, logit).
    fn logits_at(&self, place: Place) -> Result<[Array2<f32>; 2]> {
        let watch = |object| self.watch(&self.objects.shown(object, place).try_into()?);
        let seen = (0..self.objects.squares.len()).into_par_iter().map(watch).collect::<Result<Vec<_>>>()?;
        let shape = (seen.len(), self.net.metadata().classes.len());
        Ok([0, 1].map(|gaze| Array2::from_shape_fn(shape, |(object, class)| seen[object][gaze][class])))
    }

    /// The logits at the canvas's centre, and then wherever the saccades end.
    fn watch(&self, canvas: &Picture) -> Result<[Array1<f32>; 2]> {
        let overview = self.net.glance(canvas, self.widest, central(), Wanted { logits: true, ..CELLS })?;
        let map = self.map(overview.embedding, self.widest, central());
        let (ring, wedge) = highest(map.log_odds.indexed_iter());
        let mut fixation = Fixation::new(map.cell(ring, wedge).0, CLOSE_UP);
        for _ in 0..CORRECTIONS {
            let map =
                self.map(self.net.glance(canvas, self.smallest, fixation, CELLS)?.embedding, self.smallest, fixation);
            let glimpse = Glimpse { centred: map.foveal(), map, embedding: None };
            fixation.at = Sighting::near_fixation(&glimpse, OBJECT as f32 / 2.0, None).centre;
        }
        let centred = self.net.glance(canvas, self.widest, fixation, Wanted { logits: true, ..Wanted::default() })?;
        Ok([overview.logits, centred.logits])
    }

    fn map(&self, embedding: Array3<f32>, retina: Retina, fixation: Fixation) -> LikelihoodMap {
        let log_odds = unit_cells(embedding).map_axis(Axis(0), |cell| cell.dot(&self.weights) + self.bias);
        LikelihoodMap { log_odds, fixation, octaves: retina.octaves }
    }
}

fn central() -> Fixation {
    Fixation::new(Size::new(CANVAS, CANVAS).centre(), OVERVIEW)
}

/// Never 0.
fn length(vector: ndarray::ArrayView1<f32>) -> f32 {
    vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE)
}

fn unit_cells(embedding: Array3<f32>) -> Array3<f32> {
    &embedding / &embedding.map_axis(Axis(0), length)
}

fn weighted_mean(vectors: Vec<(Array1<f32>, f32)>) -> Option<Array1<f32>> {
    let total: f32 = vectors.iter().map(|(_, weight)| weight).sum();
    vectors.into_iter().map(|(vector, weight)| vector * (weight / total)).reduce(|sum, part| sum + part)
}

fn highest<'a, Index: Default>(values: impl Iterator<Item = (Index, &'a f32)>) -> Index {
    values.max_by(|a, b| a.1.total_cmp(b.1)).map(|(index, _)| index).unwrap_or_default()
}
