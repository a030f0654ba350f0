//! `fovea-train matcher`: teaches a few layers on a frozen ResNet to find one individual again.

mod batch;
mod canvas;
mod layer;
mod network;
mod scene;
#[cfg(test)]
mod tests;
mod things;

use std::path::{Path, PathBuf};

use anyhow::Result;
use fovea_lab::statistics::Rate;
use fovea_net::{Device, Metadata, Model, Net};
use rand::rngs::StdRng;
use serde_json::{Value, json};

use self::batch::Round;
use self::things::Things;
use super::machine;
use super::optimiser::{Optimiser, Rule};
use super::resnet::{self, ResNet};
use super::run::{self, Course, Lesson, Run};
use crate::checkpoint::Header;
use crate::export::matcher as export;
use crate::files;
use crate::onnx::Padding;
use crate::weights::Weights;

const RULE: Rule = Rule::AdamW { betas: [0.9, 0.99], clip: Some(5.0) };
const DECAY: f64 = 0.05;
const WARM_UP_STEPS: usize = 100;
/// From this share of the run on, batch norms keep their statistics, so that one set serves crops of every size.
const FROZEN_FROM: f64 = 0.92;
/// The pairs of scenes in a step.
const BATCH: usize = 16;
/// The frozen layers cost more than those that learn, so each pair of scenes is asked about this many times.
const REUSE: usize = 3;
/// The sides of the crops of successive rounds, in samples.
const SIDES: [usize; 4] = [96, 96, 128, 96];

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    things: things::Options,
    /// The run's folder. The same command again resumes the run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The ResNet whose first layers it builds on: a model, a safetensors file or hf:OWNER/NAME
    #[arg(long, value_name = "WEIGHTS", default_value = "hf:timm/resnet18.tv_in1k")]
    from: PathBuf,
    /// Each asks 32 questions of 16 pairs of scenes
    #[arg(long, default_value_t = 18_000, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// The peak learning rate
    #[arg(long, default_value_t = 0.004, value_parser = run::rate)]
    rate: f64,
    /// The pairs of scenes that are made at a time. Each takes up to 4 MB, with its photos
    #[arg(long, default_value_t = 512, value_name = "PAIRS", value_parser = clap::value_parser!(u16).range(16..=8192))]
    round: u16,
    #[command(flatten)]
    run: run::Options,
    #[command(flatten)]
    machine: machine::Options,
}

struct Recipe<'a> {
    options: &'a Train,
    things: Things,
    trunk: Net,
    /// The latest, with its number.
    round: Option<(usize, Round)>,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let (machine, things) = (self.machine.start()?, self.things.index()?);
        let mut weights = resnet::load(&self.from)?;
        weights.0.retain(|name, _| export::is_trunk(name));
        let mut net = ResNet::new(&weights, Padding::Zeros, machine);
        machine::reseed(self.run.seed, u64::MAX);
        network::add(&mut net, export::channels(&weights)?);
        let mut optimiser = Optimiser::new(RULE);
        for (name, tensor) in net.parameters().filter(|(name, _)| !export::is_trunk(name)) {
            optimiser.add(name, tensor, 1.0, if tensor.dim() > 1 { DECAY } else { 0.0 });
        }
        let mut recipe = Recipe { options: &self, things, trunk: export::trunk(&weights)?, round: None };
        let run = Run { folder: &self.out, options: self.run, net, optimiser, metadata: Metadata::default() };
        run.follow(&mut recipe).map(drop)
    }
}

impl Course for Recipe<'_> {
    fn steps(&self) -> usize {
        self.options.steps as usize
    }

    fn settings(&self) -> Value {
        let Train { steps, rate, round, .. } = self.options;
        let photos = run::fingerprint(self.things.photos.iter().map(|photo| photo.path.as_path()));
        json!({"photos": photos, "steps": steps, "rate": rate.to_string(), "round": round})
    }

    fn lesson(&mut self, net: &mut ResNet, step: usize, random: &mut StdRng) -> Result<Lesson> {
        let (done, pairs) = (step as f64 / self.steps() as f64, usize::from(self.options.round));
        let number = step * BATCH / (REUSE * pairs);
        let round = match self.round.take().filter(|(own, _)| *own == number) {
            Some((_, round)) => round,
            None => {
                let mut random = machine::random(self.options.run.seed, u64::MAX - 1 - number as u64);
                Round::new(&self.things, &self.trunk, pairs, SIDES[number % SIDES.len()], &mut random)?
            }
        };
        net.adapting = done < FROZEN_FROM;
        let losses = network::losses(net, &round.batch(BATCH, net.machine, random));
        self.round = Some((number, round));
        let warmth = (step + 1) as f64 / WARM_UP_STEPS.min(self.steps().div_ceil(10)) as f64;
        Ok(Lesson { losses, rate: self.options.rate * warmth.min(1.0 - done) })
    }

    fn export(&self, weights: &Weights, _: &Header, folder: &Path) -> Result<Net> {
        let matcher = export::to_matcher(weights)?;
        let net = Net::new(Model::builtin()?, Device::Cpu)?.with_matcher(matcher.clone())?;
        files::write(&folder.join("matcher.onnx"), matcher.bytes())?;
        Ok(net)
    }

    fn check(&self, _: &Net) -> Result<Vec<(&'static str, Rate)>> {
        Ok(Vec::new())
    }
}
