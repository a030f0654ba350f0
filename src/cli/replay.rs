//! `replay`: a log's frames through the tracker again.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use fovea_net::Device;
use fovea_robot::logbook::Log;
use fovea_robot::replay::replay;

use super::engine::Engine;
use super::output;

#[derive(Args)]
pub struct Replay {
    /// A log, best made with `--log-frames all`
    log: PathBuf,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: Engine,
}

impl Replay {
    pub fn run(mut self) -> Result<()> {
        let log = Log::open(&self.log)?;
        // Each kind of number rounds in its own way, so the log's is used unless another is asked for.
        let logged =
            [("int8", Device::Cpu), ("fp32", Device::Fp32)].into_iter().find(|it| log.header.device.contains(it.0));
        if let (Device::Auto, Some((_, device))) = (self.engine.device, logged) {
            self.engine.device = device;
        }
        let comparison = replay(&log, &self.engine.start()?);
        let comparison = comparison.with_context(|| format!("cannot replay {}", self.log.display()))?;
        if self.json { output::json_line(&comparison) } else { output::line(comparison) }
    }
}
