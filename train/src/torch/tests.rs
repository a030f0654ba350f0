//! The trainer against the robot's own net, against `transformers`, and against itself.
//!
//! The first run downloads DINOv2-small and a ResNet-18 into the user's cache.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Parser;
use fovea_core::retina::{Fixation, Retina, Sampler};
use fovea_io::photo;
use fovea_lab::statistics::Rate;
use fovea_net::{Model, Net, Wanted};
use image::{Rgb, RgbImage};
use rand::rngs::StdRng;
use tch::{Device, Kind, Tensor};
use tempfile::TempDir;

use super::dino::{self, Dino};
use super::machine::Machine;
use super::optimiser::{Optimiser, Rule};
use super::resnet::ResNet;
use super::run::{self, Course, Lesson, Run};
use super::tensors::{self, Tensors, tensor};
use crate::import::Retinas;
use crate::onnx::Padding;
use crate::weights::Weights;
use crate::{checkpoint, export, files};

pub const CPU: Machine = Machine { device: Device::Cpu, activations: Kind::Float };

/// libtorch has one random generator for the whole process.
pub static GENERATOR: std::sync::Mutex<()> = std::sync::Mutex::new(());

pub fn asset(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../assets").join(name)
}

/// A ResNet with one narrow bottleneck a stage.
fn small_resnet() -> Weights {
    tch::manual_seed(0);
    let mut tensors = Tensors::default();
    let mut add = |conv: &str, norm: &str, shape: [i64; 4]| {
        tensors.add_random(conv, &shape, false, Device::Cpu);
        for (part, least) in [("weight", 1.0), ("bias", -0.3), ("running_mean", -0.5), ("running_var", 0.5)] {
            tensors.0.insert(format!("{norm}.{part}"), Tensor::rand([shape[0]], CPU.floats()) + least);
        }
    };
    add("conv1", "bn1", [16, 3, 7, 7]);
    for block in (1..=4).map(|stage| format!("layer{stage}.0")) {
        for (index, side) in [(1, 1), (2, 3), (3, 1)] {
            add(&format!("{block}.conv{index}"), &format!("{block}.bn{index}"), [16, 16, side, side]);
        }
        add(&format!("{block}.downsample.0"), &format!("{block}.downsample.1"), [16, 16, 1, 1]);
    }
    tensors.add_random("fc", &[1000, 16], true, Device::Cpu);
    tensors.weights().unwrap()
}

fn assert_same_answers(ours: &ResNet, model: Model, tolerance: f64) {
    let picture = photo::open(&asset("cat.jpg")).unwrap();
    let glimpse = Sampler::new(Retina::TINY).unwrap().sample(&picture, Fixation::central_disc(picture.size()));
    let answer =
        Net::new(model, fovea_net::Device::Fp32).unwrap().infer(Retina::TINY, glimpse.view(), Wanted::ALL).unwrap();
    let stages = ours.stages(&tensor(glimpse.view().into_dyn()).unsqueeze(0));
    let [maps, embedding] = ours.cells(&stages);
    let theirs = [answer.logits.into_dyn(), answer.maps.into_dyn(), answer.embedding.into_dyn()];
    for (ours, theirs) in [ours.logits(&stages.pooled()), maps, embedding].iter().zip(theirs) {
        let theirs = tensor(theirs.view());
        assert!(((ours - &theirs).abs().max() / theirs.abs().max()).double_value(&[]) < tolerance);
    }
}

#[test]
fn the_shipped_model_answers_here_as_on_tract() {
    let model = Model::builtin().unwrap();
    assert_same_answers(&ResNet::new(&tensors::unpack(&model).unwrap(), Padding::Wrap, CPU), model, 1e-4);
}

#[test]
fn a_bottleneck_net_with_a_new_head_exports_as_it_computes() {
    let _generator = GENERATOR.lock();
    for padding in [Padding::Wrap, Padding::Zeros] {
        let mut net = ResNet::new(&small_resnet(), padding, CPU);
        net.add_head();
        let weights = net.tensors.weights().unwrap();
        let exported = export::to_net(&weights, padding, &Retinas::Smooth.metadata(&weights)).unwrap();
        assert_same_answers(&net, exported.model().clone(), 3e-3);
    }
}

/// The expected features are those of `Dinov2Model` in `transformers`.
#[test]
fn dinov2_matches_transformers() {
    let square = RgbImage::from_fn(448, 448, |x, y| Rgb([x / 2, y / 2, x * y / 97 % 256].map(|level| level as u8)));
    let patches = Dino::load(Path::new(dino::DEFAULT), CPU).unwrap().patches(&[square]);
    for (patch, feature, expected) in
        [(0, 0, 1.2997), (31, 100, -1.3746), (500, 7, 1.2116), (700, 250, 4.0682), (1023, 383, -3.681)]
    {
        assert!((patches.double_value(&[0, patch, feature]) - expected).abs() < 1e-3, "{patch}, {feature}");
    }
}

/// Random pictures, until the power is cut.
struct Noise {
    cut_at: usize,
}

impl Course for Noise {
    fn steps(&self) -> usize {
        5
    }

    fn settings(&self) -> serde_json::Value {
        serde_json::json!({})
    }

    fn lesson(&mut self, net: &mut ResNet, step: usize, _: &mut StdRng) -> Result<Lesson> {
        ensure!(step != self.cut_at, "the power is cut");
        net.adapting = true;
        let logits = net.logits(&net.stages(&Tensor::randn([4, 3, 32, 32], CPU.floats())).pooled());
        Ok(Lesson { losses: vec![("size", 1.0, logits.square().mean(None))], rate: 0.01 })
    }

    fn check(&self, _: &Net) -> Result<Vec<(&'static str, Rate)>> {
        Ok(Vec::new())
    }
}

#[test]
fn a_resumed_run_ends_with_the_weights_of_an_unbroken_one() {
    let (_generator, weights, folder) = (GENERATOR.lock(), small_resnet(), TempDir::new().unwrap());
    let follow = |name: &str, seed: u64, cut_at: usize| {
        let (net, folder) = (ResNet::new(&weights, Padding::Wrap, CPU), folder.path().join(name));
        let mut optimiser = Optimiser::new(Rule::AdamW { betas: [0.9, 0.99], clip: None });
        net.parameters().for_each(|(name, tensor)| optimiser.add(name, tensor, 1.0, 0.0));
        let (options, metadata) = (run::Options { seed, every: 2 }, Retinas::Paper.metadata(&weights));
        Run { folder: &folder, options, net, optimiser, metadata }.follow(&mut Noise { cut_at })?;
        anyhow::Ok(std::fs::read(folder.join("model.onnx"))?)
    };
    let unbroken = follow("unbroken", 1, 99).unwrap();
    assert!(follow("broken", 1, 3).is_err());
    assert!(follow("broken", 2, 99).unwrap_err().to_string().contains("seed 1 rather than 2"));
    assert!(follow("broken", 1, 1).unwrap() == unbroken);
    assert!(follow("other", 2, 99).unwrap() != unbroken);
}

pub fn command(words: &str, paths: &[&Path]) -> Result<()> {
    let words = words.split_whitespace().map(Path::new).chain(paths.iter().copied());
    crate::Command::try_parse_from([Path::new("fovea-train")].into_iter().chain(words))?.run()
}

/// A YOLO set of a cat, a landscape and a photo that is missing.
pub fn photos() -> TempDir {
    let set = TempDir::new().unwrap();
    let row = b"0 0.42 0.5 0.76 1";
    for (name, bytes) in [("classes.txt", &b"cat"[..]), ("labels/cat.txt", row), ("labels/lost.txt", row)] {
        files::write(&set.path().join(name), bytes).unwrap();
    }
    for name in ["cat.jpg", "mountains.jpg"] {
        files::write(&set.path().join("images").join(name), &std::fs::read(asset(name)).unwrap()).unwrap();
    }
    set
}

pub fn progress(run: &Path) -> Vec<serde_json::Value> {
    let lines = std::fs::read_to_string(run.join("progress.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn fine_tuning_changes_the_shipped_model_and_keeps_it_working() {
    let (_generator, set, run) = (GENERATOR.lock(), photos(), TempDir::new().unwrap());
    command("train --glimpses 12 --batch 6 --out", &[run.path(), set.path(), Path::new("--check"), set.path()])
        .unwrap();
    let checks = &progress(run.path())[0]["checks"];
    assert_eq!((&checks["pointing"]["rate"], &checks["false alarms"]["rate"]), (&1.0.into(), &0.0.into()));
    let exported = run.path().join("exported.onnx");
    command("export --out", &[&exported, run.path()]).unwrap();
    let [shipped, tuned] = [Model::builtin().unwrap(), Model::load(&exported).unwrap()];
    assert!(tuned.bytes() == std::fs::read(run.path().join("model.onnx")).unwrap());
    assert_eq!(
        tuned.metadata(),
        &fovea_net::Metadata { calibration: Default::default(), ..shipped.metadata().clone() }
    );
    let [shipped, tuned] = [shipped, tuned].map(|model| tensors::unpack(&model).unwrap().0);
    assert!(shipped["fc.weight"] == tuned["fc.weight"] && shipped["maps.weight"] != tuned["maps.weight"]);
}

#[test]
fn the_papers_recipe_makes_every_network_and_learns() {
    let (_generator, set, out) = (GENERATOR.lock(), photos(), TempDir::new().unwrap());
    let small = out.path().join("small.safetensors");
    files::write(&small, &Tensors::new(&small_resnet(), Device::Cpu).serialise(None).unwrap()).unwrap();
    let paths = [&small, Path::new("--out"), out.path(), set.path()];
    command("paper --epochs 8 --batch 2 --every 2 --rate 0.01 --from", &paths).unwrap();
    let cartesian = [Retina::SQUARE, Retina::CARTESIAN, Retina::CARTESIAN];
    for (frame, retinas) in [("cartesian", cartesian), ("retinotopic", [Retina::PAPER; 3])] {
        let [raw, regular, focus] =
            ["raw", "regular", "focus"].map(|stage| out.path().join(format!("small-{frame}-{stage}")));
        for (network, retina) in [&raw, &regular, &focus].into_iter().zip(retinas) {
            assert_eq!(Model::load(&network.join("model.onnx")).unwrap().metadata().retinas, [retina]);
        }
        let lines = [regular, focus].into_iter().flat_map(|run| progress(&run));
        let losses: Vec<_> = lines.map(|line| line["losses"]["cross-entropy"].as_f64().unwrap()).collect();
        assert!(losses.len() == 4 && losses.is_sorted_by(|a, b| a > b), "{losses:?}");
    }
    assert!(format!("{:#}", checkpoint::load(&small).map(drop).unwrap_err()).contains("fovea-train import"));
}

#[test]
fn a_fitted_labeller_finds_the_animal_that_it_was_taught() {
    let (_generator, set, out) = (GENERATOR.lock(), photos(), TempDir::new().unwrap());
    let file = out.path().join("labeller.safetensors");
    command("labeller --steps 20 --out", &[&file, set.path()]).unwrap();
    let labeller = Tensors::new(&Weights::load(&file).unwrap(), Device::Cpu);
    let squares = ["cat.jpg", "mountains.jpg"].map(|name| dino::stretch(&photo::open_rgb(&asset(name)).unwrap()));
    let maps = super::labels::probe(&labeller, &Dino::load(Path::new(dino::DEFAULT), CPU).unwrap().patches(&squares));
    assert!(maps.double_value(&[0, 16 * 32 + 13, 0]) > 0.0 && maps.double_value(&[1, 16 * 32 + 13, 0]) < 0.0);
    assert!(labeller["axes"].tr().matmul(&labeller["axes"]).allclose(
        &Tensor::eye(128, CPU.floats()),
        0.0,
        1e-3,
        false
    ));
}
