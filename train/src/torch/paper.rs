//! `fovea-train paper`: the networks of Jérémie, Daucé and Perrinet, by their recipe.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use fovea_core::retina::{Fixation, Retina, Sampler};
use fovea_io::photo;
use fovea_lab::dataset::{Dataset, Sample};
use fovea_lab::eval::{self, Coverage, Survey, classify};
use fovea_lab::statistics::Rate;
use fovea_net::{Metadata, Net};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde_json::{Value, json};
use tch::Tensor;

use super::machine::{self, Machine};
use super::optimiser::{Optimiser, Rule};
use super::resnet::{self, ResNet};
use super::run::{self, Course, Lesson, Run};
use super::tensors::tensor;
use crate::export;
use crate::import::Retinas;
use crate::onnx::Padding;
use crate::weights::Weights;

/// torchvision's default weights for each depth.
const PRETRAINED: [&str; 3] = ["hf:timm/resnet18.tv_in1k", "hf:timm/resnet50.tv2_in1k", "hf:timm/resnet101.tv2_in1k"];
const RULE: Rule = Rule::Sgd { momentum: 0.9 };

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Frame {
    Cartesian,
    Retinotopic,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, clap::ValueEnum)]
enum Stage {
    /// The pretrained weights, not retrained. The Cartesian one sees no disc, but the whole square
    Raw,
    /// Retrained on the central disc of each photo
    Regular,
    /// Then retrained on the disc around each box
    Focus,
}

#[derive(clap::Args)]
pub struct Paper {
    /// Photos labelled with ImageNet's classes or groups of them. The focus stage uses those with a box
    dataset: PathBuf,
    /// The part of the data set to use: a VOC list, or a split such as train
    #[arg(long)]
    set: Option<String>,
    /// Gets a folder for each network. The same command again resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Pretrained ResNets: safetensors or .pth files, models, or hf:OWNER/NAME
    #[arg(long, value_name = "WEIGHTS", value_delimiter = ',', default_values = PRETRAINED)]
    from: Vec<PathBuf>,
    #[arg(long, value_delimiter = ',', default_values = ["cartesian", "retinotopic"])]
    frame: Vec<Frame>,
    /// The last stage
    #[arg(long, value_name = "STAGE", default_value = "focus")]
    until: Stage,
    /// Of each stage. A fraction takes that share of the photos
    #[arg(long, default_value_t = 2.0, value_parser = epochs)]
    epochs: f64,
    #[arg(long, default_value_t = 80, value_parser = clap::value_parser!(u16).range(1..=8192))]
    batch: u16,
    #[arg(long, default_value_t = 0.001, value_parser = run::rate)]
    rate: f64,
    /// Other photos, on which to measure top-1 at each checkpoint
    #[arg(long, value_name = "DATASET")]
    check: Option<PathBuf>,
    #[command(flatten)]
    run: run::Options,
    #[command(flatten)]
    machine: machine::Options,
}

fn epochs(text: &str) -> Result<f64> {
    let epochs = text.parse()?;
    ensure!(epochs > 0.0 && epochs <= 1000.0, "epochs are above 0 and at most 1000");
    Ok(epochs)
}

struct Example {
    photo: PathBuf,
    central: Fixation,
    focus: Option<Fixation>,
    /// Any of these is right.
    classes: Vec<usize>,
}

impl Paper {
    pub fn run(self) -> Result<()> {
        let machine = self.machine.start()?;
        let check = self.check.as_deref().map(|path| Dataset::open(path, None)).transpose()?;
        let examples = self.examples()?;
        let mut networks = Vec::new();
        // All are loaded first, so that a wrong name shows now and not after a day.
        for source in &self.from {
            let name = source.file_name().unwrap_or_default().to_string_lossy();
            let name = name.trim_end_matches(".safetensors").trim_end_matches(".pth").to_owned();
            ensure!(networks.iter().all(|(other, _)| *other != name), "two of --from are called {name}; rename one");
            networks.push((name, resnet::load(source)?));
        }
        for (name, mut weights) in networks {
            weights.0.retain(|name, _| !resnet::is_head(name));
            for &frame in &self.frame {
                self.make(&name, &weights, frame, &examples, check.as_ref(), machine)?;
            }
        }
        Ok(())
    }

    fn examples(&self) -> Result<Vec<Example>> {
        let model = Retinas::Cartesian.metadata(&Weights(Default::default()));
        let (mut examples, mut coverage) = (Vec::new(), Coverage::default());
        for sample in Dataset::open(&self.dataset, self.set.as_deref())?.samples() {
            match sample.and_then(|sample| Example::new(sample, &model)) {
                Ok(example) => examples.push(example),
                Err(error) => coverage.fault(&error),
            }
        }
        let boxed = examples.iter().filter(|example| example.focus.is_some()).count();
        log::info!("training on {} photos, {boxed} with a box; {} are faulty", examples.len(), coverage.faulty);
        ensure!(!examples.is_empty(), "no photo can be trained on");
        ensure!(boxed > 0 || self.until < Stage::Focus, "the focus stage needs boxes; stop with --until regular");
        Ok(examples)
    }

    fn make(
        &self,
        name: &str,
        weights: &Weights,
        frame: Frame,
        examples: &[Example],
        check: Option<&Dataset>,
        machine: Machine,
    ) -> Result<()> {
        let (word, raw, retinas, padding) = match frame {
            Frame::Cartesian => ("cartesian", Retina::SQUARE, Retinas::Cartesian, Padding::Zeros),
            Frame::Retinotopic => ("retinotopic", Retina::PAPER, Retinas::Paper, Padding::Wrap),
        };
        let (metadata, folder) = (retinas.metadata(weights), |stage| self.out.join(format!("{name}-{word}-{stage}")));
        let raw = Metadata { retinas: vec![raw], ..metadata.clone() };
        export::save(&export::to_net(weights, Padding::Zeros, &raw)?, &folder("raw").join("model.onnx"))?;
        let mut net = ResNet::new(weights, padding, machine);
        for (stage, word) in [(Stage::Regular, "regular"), (Stage::Focus, "focus")] {
            if stage > self.until {
                break;
            }
            let mut optimiser = Optimiser::new(RULE);
            net.parameters().for_each(|(name, tensor)| optimiser.add(name, tensor, 1.0, 0.0));
            let view = |example: &Example| if stage == Stage::Focus { example.focus } else { Some(example.central) };
            let views = examples.iter().filter_map(|example| Some((example, view(example)?))).collect();
            let sampler = Sampler::new(metadata.retinas[0])?;
            let mut course = Retraining {
                options: self,
                views,
                order: (usize::MAX, Vec::new()),
                sampler,
                check,
                coverage: Coverage::default(),
            };
            let run = Run { folder: &folder(word), options: self.run, net, optimiser, metadata: metadata.clone() };
            net = run.follow(&mut course)?;
            if course.coverage.faulty > 0 {
                log::warn!("{} views were left out, since their photos could not be read", course.coverage.faulty);
            }
        }
        Ok(())
    }
}

impl Example {
    fn new(sample: Sample, model: &Metadata) -> Result<Self> {
        let label =
            eval::class_label(&sample, model).map_err(|error| error.context(sample.photo.display().to_string()))?;
        let (central, focus) = (Fixation::central_disc(sample.size), eval::focus(&sample));
        Ok(Self { photo: sample.photo, central, focus, classes: label.classes().to_vec() })
    }
}

struct Retraining<'a> {
    options: &'a Paper,
    views: Vec<(&'a Example, Fixation)>,
    /// An epoch, and its order of the views.
    order: (usize, Vec<usize>),
    sampler: Sampler,
    check: Option<&'a Dataset>,
    coverage: Coverage,
}

impl<'a> Retraining<'a> {
    /// The view at a place in the run's endless sequence of epochs.
    fn view(&mut self, place: usize) -> (&'a Example, Fixation) {
        let (epoch, index) = (place / self.views.len(), place % self.views.len());
        if self.order.0 != epoch {
            self.order = (epoch, (0..self.views.len()).collect());
            self.order.1.shuffle(&mut machine::random(self.options.run.seed, epoch as u64));
        }
        self.views[self.order.1[index]]
    }
}

impl Course for Retraining<'_> {
    fn steps(&self) -> usize {
        (self.options.epochs * self.views.len() as f64 / f64::from(self.options.batch)).ceil() as usize
    }

    fn settings(&self) -> Value {
        let photos = run::fingerprint(self.views.iter().map(|(example, _)| example.photo.as_path()));
        json!({"photos": photos, "steps": self.steps(), "batch": self.options.batch, "rate": self.options.rate.to_string()})
    }

    fn lesson(&mut self, net: &mut ResNet, step: usize, _: &mut StdRng) -> Result<Lesson> {
        let batch = usize::from(self.options.batch);
        let views: Vec<_> = (step * batch..(step + 1) * batch).map(|place| self.view(place)).collect();
        let (sampler, classes) = (&self.sampler, net.tensors["fc.bias"].size()[0] as usize);
        let sample = |(example, view): (&Example, Fixation)| {
            let mut right = vec![false; classes];
            example.classes.iter().for_each(|&class| right[class] = true);
            let glimpse = sampler.sample(&photo::open(&example.photo)?, view);
            Ok((tensor(glimpse.view().into_dyn()), Tensor::from_slice(&right)))
        };
        let sampled: Vec<Result<_>> = views.into_par_iter().map(sample).collect();
        let sampled = sampled.into_iter().filter_map(|view| view.inspect_err(|error| self.coverage.fault(error)).ok());
        let (glimpses, right): (Vec<_>, Vec<_>) = sampled.unzip();
        ensure!(!glimpses.is_empty(), "none of a step's photos can be read");
        net.adapting = true;
        let shares = net.logits(&net.stages(&Tensor::stack(&glimpses, 0)).pooled()).log_softmax(1, None);
        let wrong = Tensor::stack(&right, 0).logical_not().to(shares.device());
        let loss = -shares.masked_fill(&wrong, f64::NEG_INFINITY).logsumexp([1], false).mean(None);
        Ok(Lesson { losses: vec![("cross-entropy", 1.0, loss)], rate: self.options.rate })
    }

    fn check(&self, net: &Net) -> Result<Vec<(&'static str, Rate)>> {
        let Some(dataset) = self.check else { return Ok(Vec::new()) };
        let (scores, _) = classify::run(net, None, None, Survey { dataset, limit: None })?;
        Ok(vec![("top-1, central", scores.central.top1), ("top-1, on the box", scores.focus.top1)])
    }
}
