//! The flags that say which net runs, and on what.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_io::board::Board;
use fovea_net::matcher::MatcherModel;
use fovea_net::verifier::VerifierModel;
use fovea_net::{Device, Model, Net};
use fovea_track::search::{Policy, Tuning};

use super::values::{Choices, within};

const DEVICES: Choices<Device> = Choices(&[
    ("auto", Device::Auto, "The fastest that works here"),
    ("cpu", Device::Cpu, "The processor, in 8-bit integers"),
    ("fp32", Device::Fp32, "The processor, in 32-bit floats: the slow reference"),
    ("cuda", Device::Cuda, "An NVIDIA GPU, in 16-bit floats"),
]);

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Computing")]
pub struct Engine {
    /// An ONNX model from fovea-train [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// A matcher from `fovea-train matcher` [default: the built-in one]
    #[arg(long, value_name = "FILE.onnx")]
    pub matcher: Option<PathBuf>,
    /// A verifier from `fovea-train verifier` [default: the built-in one]
    #[arg(long, value_name = "FILE.onnx")]
    pub verifier: Option<PathBuf>,
    /// What runs the net
    #[arg(long, value_parser = DEVICES.parser(), default_value = "auto")]
    pub device: Device,
    /// [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,
    /// A board's profile, such as jetson-nano [default: the one detected]
    #[arg(long, value_name = "NAME", value_parser = Board::named)]
    pub board: Option<&'static Board>,
}

impl Engine {
    /// Sizes the thread pool and loads the net. Call it once.
    pub fn start(&self) -> Result<Arc<Net>> {
        let threads = self.threads.map(usize::from).or(self.board().map(|board| board.threads().get()));
        rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build_global()?;
        let model = self.model.as_deref().map_or_else(Model::builtin, Model::load).map_err(NeedsPerson)?;
        let matcher = self.matcher.as_deref().map(MatcherModel::load).transpose().map_err(NeedsPerson)?;
        let verifier = self.verifier.as_deref().map(VerifierModel::load).transpose().map_err(NeedsPerson)?;
        let net = verifier.into_iter().try_fold(Net::new(model, self.device)?, Net::with_verifier)?;
        Ok(Arc::new(matcher.into_iter().try_fold(net, Net::with_matcher)?))
    }

    /// The files that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.model.iter().chain(&self.matcher).chain(&self.verifier)
    }

    pub fn board(&self) -> Option<&'static Board> {
        self.board.or_else(Board::detect)
    }

    /// The search that suits the board.
    pub fn policy(&self, net: &Net) -> Policy {
        let retina = self.board().and_then(|board| board.search_retina(&net.metadata().retinas));
        Policy { retina, ..Policy::default() }
    }
}

#[derive(Args, Clone, Copy)]
pub struct ThresholdFlag {
    /// The probability above which the target counts as found: lower misses less, and higher has fewer false alarms
    /// [default: the target's own]
    #[arg(long, value_name = "PROBABILITY", value_parser = within(0.001..=0.999))]
    threshold: Option<f64>,
}

impl ThresholdFlag {
    pub fn over(self, policy: Policy) -> Policy {
        Policy { threshold: self.threshold.map(|threshold| threshold as f32), ..policy }
    }
}

#[derive(Args)]
pub struct TuneFlags {
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// Change one of the search's tuning values, such as curiosity=4; may be repeated. An unknown name lists them all
    #[arg(long, value_name = "NAME=VALUE", value_parser = |text: &str| Tuning::default().with(text).map(|_| text.to_owned()))]
    tune: Vec<String>,
}

impl TuneFlags {
    pub fn over(&self, policy: Policy) -> Result<Policy> {
        Ok(Policy {
            tuning: self.tune.iter().try_fold(policy.tuning, |tuning, text| tuning.with(text))?,
            ..self.threshold.over(policy)
        })
    }

    /// As they were given, for a result to name among its conditions.
    pub fn words(&self) -> Option<String> {
        let threshold = self.threshold.threshold.map(|threshold| format!("threshold={threshold}"));
        Some(Vec::from_iter(threshold.into_iter().chain(self.tune.clone())).join(" ")).filter(|words| !words.is_empty())
    }
}
