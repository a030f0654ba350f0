//! `fovea-train train`: teaches the net *where* from DINOv2's labels, and *what* from a Cartesian ResNet.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fovea_core::retina::Retina;
use fovea_lab::dataset::Dataset;
use fovea_lab::eval::Coverage;
use fovea_lab::statistics::Rate;
use fovea_net::{Metadata, Model, Net, ScoreCalibration};
use fovea_track::target::Target;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use tch::{Reduction, Tensor};

use super::glimpses::{Batch, Glimpses, SHOWN};
use super::labels::{self, ANIMAL, Labeller, MAPS};
use super::machine::{self, Machine};
use super::optimiser::{Optimiser, Rule};
use super::resnet::{self, ResNet, STATE};
use super::run::{self, Course, Lesson, Run};
use super::{dino, tensors};
use crate::import::Retinas;
use crate::onnx::Padding;
use crate::photos;
use crate::{calibration, files};

const RETINAS: [Retina; 5] = [Retina::WIDE, Retina::NARROW, Retina::WIDE, Retina::TINY, Retina::WIDE];
/// The rates for a net with a new head, and for one that is trained already.
const RATES: (f64, f64) = (5e-4, 2e-5);
/// A tenth of a short run.
const WARM_UP_STEPS: usize = 150;
/// From this share of the run on, batch norms keep their statistics, so that one set serves every retina.
const FROZEN_FROM: f64 = 0.92;
const HEAD_BOOST: f64 = 3.0;
const DECAY: f64 = 0.05;
const RULE: Rule = Rule::AdamW { betas: [0.9, 0.99], clip: Some(5.0) };
/// Softens the teacher's classes and the net's.
const TEMPERATURE: f64 = 2.0;
/// Each map's weight in the loss, with how many maps have it: `animal`, `person`, the six species, the rest.
const WORTH: [(f32, usize); 4] = [(5.0, 1), (1.5, 1), (0.4, 6), (0.2, MAPS as usize - 8)];

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    photos: photos::Options,
    /// The run's folder. The same command again resumes the run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A model, a safetensors file or hf:OWNER/NAME. A plain ResNet gets a new head [default: the shipped model]
    #[arg(long, value_name = "WEIGHTS")]
    from: Option<PathBuf>,
    /// How many glimpses to learn from
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    glimpses: u32,
    /// The glimpses in a step, rounded down to a multiple of 3
    #[arg(long, default_value_t = 48, value_parser = clap::value_parser!(u16).range(3..=8192))]
    batch: u16,
    /// The peak learning rate [default: 0.00002, or 0.0005 with a new head]
    #[arg(long, value_parser = run::rate)]
    rate: Option<f64>,
    /// The weight of the teacher's classes in the loss, beside the maps' 1
    #[arg(long, default_value_t = 2.0, value_name = "WEIGHT", value_parser = run::weight)]
    what: f64,
    /// The weight of the cells' embeddings
    #[arg(long, default_value_t = 6.0, value_name = "WEIGHT", value_parser = run::weight)]
    embedding: f64,
    /// The weight of the animal map's peak being on an animal
    #[arg(long, default_value_t = 1.5, value_name = "WEIGHT", value_parser = run::weight)]
    pointing: f64,
    /// Other photos, with boxes, on which to measure pointing at `animal` at each checkpoint, and to fit the
    /// targets' thresholds at the end
    #[arg(long, value_name = "DATASET")]
    check: Option<PathBuf>,
    /// The ResNet whose `fc` the net has
    #[arg(long, value_name = "WEIGHTS", default_value = "hf:timm/resnet18.tv_in1k")]
    teacher: PathBuf,
    /// DINOv2-small's weights
    #[arg(long, value_name = "WEIGHTS", default_value = dino::DEFAULT)]
    dino: PathBuf,
    /// A file from `fovea-train labeller` [default: the shipped model's]
    #[arg(long, value_name = "FILE")]
    labeller: Option<PathBuf>,
    #[command(flatten)]
    run: run::Options,
    #[command(flatten)]
    machine: machine::Options,
}

struct Recipe<'a> {
    options: &'a Train,
    glimpses: Glimpses,
    teacher: ResNet,
    rate: f64,
    /// A net that is trained already keeps its batch norms' statistics throughout.
    new_head: bool,
    check: Option<Dataset>,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let (machine, mut coverage) = (self.machine.start()?, Coverage::default());
        let check = self.check.as_deref().map(|path| Dataset::open(path, None)).transpose()?;
        let photos = self.photos.index(&mut coverage)?;
        let (net, metadata, new_head) = self.first_net(machine)?;
        let teacher = self.teacher(&net, machine)?;
        let labeller = Labeller::new(self.labeller.as_deref(), &self.dino, files::cache()?.join("labels"), machine)?;
        let photos = labeller.label(photos, &mut coverage)?;
        log::info!("training on {} photos; {} are faulty", photos.len(), coverage.faulty);
        let mut optimiser = Optimiser::new(RULE);
        for (name, tensor) in net.parameters().filter(|(name, _)| !name.starts_with("fc.")) {
            let boost = if resnet::is_head(name) { HEAD_BOOST } else { 1.0 };
            optimiser.add(name, tensor, boost, if tensor.dim() > 1 { DECAY } else { 0.0 });
        }
        let rate = self.rate.unwrap_or(if new_head { RATES.0 } else { RATES.1 });
        let mut recipe =
            Recipe { options: &self, glimpses: Glimpses::new(photos, machine)?, teacher, rate, new_head, check };
        Run { folder: &self.out, options: self.run, net, optimiser, metadata }.follow(&mut recipe).map(drop)
    }

    /// The net to start from, its model's metadata, and whether its head is new.
    fn first_net(&self, machine: Machine) -> Result<(ResNet, Metadata, bool)> {
        let shipped = || tensors::unpack(&Model::builtin()?);
        let weights = self.from.as_deref().map_or_else(shipped, resnet::load)?;
        let (mut net, new_head) = (ResNet::new(&weights, Padding::Wrap, machine), !weights.has("maps"));
        if new_head {
            machine::reseed(self.run.seed, u64::MAX);
            net.add_head();
        }
        let metadata = Retinas::Smooth.metadata(&net.tensors.weights()?);
        Ok((net, metadata, new_head))
    }

    fn teacher(&self, net: &ResNet, machine: Machine) -> Result<ResNet> {
        let teacher = ResNet::new(&resnet::load(&self.teacher)?, Padding::Zeros, machine);
        let [ours, theirs] = [net, &teacher].map(|net| net.tensors["fc.weight"].flatten(0, -1));
        ensure!(
            ours.size() == theirs.size() && ours.allclose(&theirs, 1e-2, 1e-3, false),
            "the net's `fc` is not that of {}; give the weights that it came from as --teacher",
            self.teacher.display()
        );
        Ok(teacher)
    }
}

impl Recipe<'_> {
    fn third(&self) -> usize {
        usize::from(self.options.batch) / 3
    }

    /// How far the net's features, and the classes that they give, are from the teacher's.
    fn what(&self, net: &ResNet, pooled: &Tensor, batch: &Batch) -> Tensor {
        let wanted = self.teacher.stages(&batch.upright).pooled();
        let pooled = pooled.narrow(0, 0, self.third() as i64);
        let [ours, theirs] =
            [&pooled, &wanted].map(|features| (net.logits(features) / TEMPERATURE).log_softmax(1, None));
        ours.kl_div(&theirs, Reduction::Sum, true) * (TEMPERATURE / self.third() as f64)
            + pooled.mse_loss(&wanted, Reduction::Mean)
    }
}

fn placement(maps: &Tensor, batch: &Batch) -> Tensor {
    let worth: Vec<_> = WORTH.into_iter().flat_map(|(worth, maps)| std::iter::repeat_n(worth, maps)).collect();
    let weight = Tensor::from_slice(&worth).view([MAPS, 1, 1]).to(maps.device()) * &batch.plain;
    maps.binary_cross_entropy_with_logits(&batch.maps, Some(weight), None, Reduction::Mean) * MAPS
}

/// A cell's label is a mean of unit vectors, so a mixed cell's is short and counts for less.
fn unlikeness(embedding: &Tensor, batch: &Batch) -> Tensor {
    let agreement = (labels::unit(embedding, 1) * &batch.embedding).sum_dim_intlist(1, true, None);
    ((batch.embedding.norm_scalaropt_dim(2, [1], true) - agreement) * &batch.plain).mean(None)
}

/// How surely a softmax over the cells misses the animal. A small animal counts as much as a large one.
fn miss(log_odds: &Tensor, batch: &Batch) -> Tensor {
    let (log_odds, animal) = (log_odds.flatten(1, 2), batch.maps.select(1, ANIMAL).flatten(1, 2));
    let missed = log_odds.logsumexp([1], false) - (&log_odds + (&animal + 1e-4).log()).logsumexp([1], false);
    (missed * animal.amax([1], false).gt(SHOWN) * batch.plain.flatten(0, -1)).mean(None)
}

impl Course for Recipe<'_> {
    fn steps(&self) -> usize {
        (self.options.glimpses as usize).div_ceil(3 * self.third())
    }

    fn settings(&self) -> Value {
        let Train { glimpses, batch, what, embedding, pointing, labeller, .. } = self.options;
        let photos = run::fingerprint(self.glimpses.photos().iter().map(|labelled| labelled.photo.path.as_path()));
        let losses = format!("{what} {embedding} {pointing}");
        json!({"photos": photos, "glimpses": glimpses, "batch": batch, "rate": self.rate.to_string(),
            "loss weights": losses, "labeller": labeller})
    }

    fn lesson(&mut self, net: &mut ResNet, step: usize, random: &mut StdRng) -> Result<Lesson> {
        let done = step as f64 / self.steps() as f64;
        net.adapting = self.new_head && done < FROZEN_FROM;
        let batch = self.glimpses.draw(self.third(), RETINAS[step % RETINAS.len()], random)?;
        let stages = net.stages(&batch.glimpses);
        let [maps, embedding] = net.cells(&stages);
        let animal = maps.select(1, ANIMAL);
        self.glimpses.remember(&batch, &animal);
        let losses = vec![
            ("where", 1.0, placement(&maps, &batch)),
            ("what", self.options.what, self.what(net, &stages.pooled(), &batch)),
            ("embedding", self.options.embedding, unlikeness(&embedding, &batch)),
            ("pointing", self.options.pointing, miss(&animal, &batch)),
        ];
        let warmth = (step + 1) as f64 / WARM_UP_STEPS.min(self.steps().div_ceil(10)) as f64;
        Ok(Lesson { losses, rate: self.rate * warmth.min(1.0 - done) })
    }

    fn state(&self) -> Vec<(String, Tensor)> {
        vec![(format!("{STATE}lures"), self.glimpses.hard_negatives.shallow_clone())]
    }

    fn check(&self, net: &Net) -> Result<Vec<(&'static str, Rate)>> {
        let Some(dataset) = &self.check else { return Ok(Vec::new()) };
        let animal = Target::resolve("animal", net.metadata())?;
        let scores = calibration::pointing(net, &animal, dataset, &self.options.photos.animals)?;
        Ok(vec![
            ("pointing", scores.all.right),
            ("always the centre", scores.all.centre_baseline),
            ("false alarms", scores.false_alarms),
        ])
    }

    fn calibration(&self, net: &Net) -> Result<BTreeMap<String, ScoreCalibration>> {
        calibration::fit(net, self.check.as_ref(), &self.options.photos.animals)
    }
}
