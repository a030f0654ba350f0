//! Host tools that import, train and export fovea-edge models.

mod calibration;
mod checkpoint;
mod export;
mod files;
mod import;
mod onnx;
mod photos;
#[cfg(feature = "libtorch")]
mod torch;
mod verifier;
mod weights;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
#[cfg_attr(not(feature = "libtorch"), command(after_help = "Training needs a build with libtorch: `make trainer`."))]
enum Command {
    /// Turn a ResNet's weights into a model
    Import(import::Import),
    /// Turn a training run's checkpoint into a model
    Export(checkpoint::Export),
    /// Mine the search's mistakes in your photos, and fit the verifier's heads on them
    Verifier(verifier::Train),
    #[cfg(feature = "libtorch")]
    #[command(flatten)]
    Training(Box<torch::Command>),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Import(import) => import.run(),
            Self::Export(export) => export.run(),
            Self::Verifier(train) => train.run(),
            #[cfg(feature = "libtorch")]
            Self::Training(command) => command.run(),
        }
    }
}

fn main() -> ExitCode {
    env_logger::Builder::new()
        .filter_module("fovea_train", log::LevelFilter::Info)
        .filter_module("fovea", log::LevelFilter::Warn)
        .filter_module("fovea_lab::eval::translation", log::LevelFilter::Info)
        .format(|out, record| writeln!(out, "{}", record.args()))
        .init();
    let outcome = Command::parse().run().inspect_err(|error| log::error!("error: {error:#}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
