//! `eval teaching`: how well one look teaches an object. Nothing is stored.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use fovea_io::photo;
use fovea_lab::eval::teaching;

use crate::cli::engine::{Engine, TuneFlags};
use crate::cli::output;

#[derive(Args)]
pub struct Teaching {
    /// A folder with a picture of each object: on white, with alpha, or filling its picture
    objects: PathBuf,
    /// A folder of photos to hide them in
    scenes: PathBuf,
    /// How many scenes to seek each object in
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    trials: u16,
    /// Teach from each object's own picture, rather than by a point on it in a scene
    #[arg(long)]
    lone: bool,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON rather than a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tune: TuneFlags,
    #[command(flatten)]
    engine: Engine,
}

impl Teaching {
    pub fn run(self) -> Result<()> {
        let (objects, scenes) = (photo::list(&self.objects)?, photo::list(&self.scenes)?);
        ensure!(!objects.is_empty(), "{} has no pictures", self.objects.display());
        let net = self.engine.start()?;
        let (policy, trials) = (self.tune.over(self.engine.policy(&net))?, self.trials.into());
        let teaching =
            teaching::Teaching { net: &net, policy, scenes: &scenes, trials, lone: self.lone, seed: self.seed };
        let (scores, coverage) = teaching.run(&objects)?;
        if self.json {
            output::json_line(&serde_json::json!({ "objects": coverage, "teaching": scores }))?;
        } else {
            let (measured, faulty, table) = (coverage.measured, coverage.faulty, scores.to_string());
            output::line(format_args!(
                "{measured} objects measured, {faulty} faulty. Intervals are 95%.\n\n{}",
                table.trim_end()
            ))?;
        }
        coverage.check()
    }
}
