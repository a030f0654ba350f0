//! Draws batches of random glimpses, through the robot's own retina, with the labels of their cells.
//!
//! A batch has three equal parts, in the order of [`Part::ALL`].

mod batch;
mod view;

use anyhow::{Context, Result};
use fovea_core::retina::{Retina, Sampler};
use fovea_io::photo;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

pub use self::batch::Batch;
use self::batch::Drawn;
use self::view::{Part, TEACHER, View};
use super::labels::{ANIMAL, Labelled};
use super::machine::Machine;

/// A photo, or a glimpse, shows an animal if its map passes this anywhere.
pub const SHOWN: f64 = 0.6;

pub struct Glimpses {
    photos: Vec<Labelled>,
    /// For each part of a batch, how likely each photo is.
    odds: Vec<WeightedIndex<f64>>,
    /// (photo, xy) in 0..1: where the net last thought that it saw an animal. Its own mistakes so come back.
    pub hard_negatives: Tensor,
    machine: Machine,
}

impl Glimpses {
    pub fn new(photos: Vec<Labelled>, machine: Machine) -> Result<Self> {
        let shows = |photo: &Labelled| Ok(photo.labels()?.get(ANIMAL).max().double_value(&[]) > SHOWN);
        let shown = photos.par_iter().map(shows).collect::<Result<Vec<_>>>()?;
        let odds = |part: Part| {
            // A group of photos has its share however many they are. Within it, one with boxes counts twice.
            let member = |(Labelled { photo, .. }, &shown): (&Labelled, &bool)| {
                (part.group(photo.scene, shown), 1.0 + f64::from(photo.is_boxed()))
            };
            let members: Vec<_> = photos.iter().zip(&shown).map(member).collect();
            let mut totals = [0.0; 3];
            members.iter().for_each(|&((group, _), weight)| totals[group] += weight);
            WeightedIndex::new(members.iter().map(|&((group, share), weight)| share * weight / totals[group]))
        };
        let odds = Part::ALL.into_iter().map(odds).collect::<Result<_, _>>()?;
        let hard_negatives = Tensor::full([photos.len() as i64, 2], 0.5, (Kind::Float, Device::Cpu));
        Ok(Self { photos, odds, hard_negatives, machine })
    }

    pub fn photos(&self) -> &[Labelled] {
        &self.photos
    }

    /// A batch with `third` glimpses in each part.
    pub fn draw(&self, third: usize, retina: Retina, random: &mut StdRng) -> Result<Batch> {
        let mut picks = Vec::new();
        for (part, odds) in Part::ALL.into_iter().zip(&self.odds) {
            for _ in 0..third {
                let index = random.sample(odds);
                let hard_negative = [0, 1].map(|axis| self.hard_negatives.double_value(&[index as i64, axis]) as f32);
                picks.push((part, index, hard_negative, StdRng::from_rng(random)));
            }
        }
        let (photos, sampler, teacher) = (&self.photos, Sampler::new(retina)?, Sampler::new(TEACHER)?);
        let draw = |(part, index, hard_negative, mut random): (Part, usize, [f32; 2], StdRng)| {
            let labelled: &Labelled = &photos[index];
            let picture = photo::open(&labelled.photo.path).context("a photo has changed since it was labelled")?;
            let labels = labelled.labels()?;
            let view = View::random(part, picture.size(), &labels, hard_negative, &mut random)?;
            let upright = (part == Part::What).then(|| view.upright(&teacher, &picture));
            Ok(Drawn { index, glimpse: view.glimpse(&sampler, &picture), upright, labels, view })
        };
        Ok(Batch::new(&picks.into_par_iter().map(draw).collect::<Result<Vec<_>>>()?, retina, self.machine))
    }

    /// Takes the animal map's log-odds for each glimpse of `batch`.
    pub fn remember(&mut self, batch: &Batch, log_odds: &Tensor) {
        let outside = batch.cover.squeeze_dim(1).lt(0.9);
        let cell =
            (log_odds.detach() + log_odds.randn_like()).masked_fill(&outside, -99.0).flatten(1, 2).argmax(1, false);
        let places = batch.cells.flatten(1, 2).gather(1, &cell.view([-1, 1, 1]).expand([-1, 1, 2], false), false);
        let places = (places.squeeze_dim(1) / 2.0 + 0.5).clamp(0.0, 1.0).to(Device::Cpu);
        for (&photo, place) in batch.photos.iter().zip(places.unbind(0)) {
            self.hard_negatives.get(photo as i64).copy_(&place);
        }
    }
}
