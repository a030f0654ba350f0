//! Host tools that import, train and export fovea-edge models.

mod export;
mod import;
mod onnx;
mod weights;

use std::io::Write;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Turn a ResNet's safetensors into a model
    Import(import::Import),
}

fn main() -> anyhow::Result<()> {
    env_logger::Builder::new()
        .filter_module("fovea_train", log::LevelFilter::Info)
        .format(|out, record| writeln!(out, "{}", record.args()))
        .init();
    match Command::parse() {
        Command::Import(import) => import.run(),
    }
}
