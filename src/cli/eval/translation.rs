//! `eval translation`: our net's part in the experiment of Blything et al.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_lab::eval::Results;
use fovea_lab::eval::translation::{Objects, Scores, Study};

use super::measurement::Reporting;
use crate::cli::engine::Engine;

#[derive(Args)]
#[command(
    after_help = "`fovea-train translation OBJECTS --out DIR` gives the same table and plots with VGG16's rows too."
)]
pub struct Translation {
    /// A folder with a picture of each object, on white or with alpha. Its first half pairs up with its second
    objects: PathBuf,
    /// How many times each condition is run, each time with other classes
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// That of the first run; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Add a row in which `teach` and `locate` tell each object from its partner. It takes minutes
    #[arg(long)]
    taught: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    engine: Engine,
}

impl Translation {
    fn study(&self) -> Study {
        Study { objects: self.objects.clone(), runs: self.runs, seed: self.seed, taught: self.taught }
    }

    pub fn run(self) -> Result<()> {
        let (objects, net) = (Objects::open(&self.objects)?, self.engine.start()?);
        let conditions = self.study().conditions().map(|(name, value)| (name, Some(value))).into();
        self.reporting.run(&self.engine, &net, conditions, || {
            let rows = self.study().our_rows(&net, &objects)?;
            Ok((Results::Translation(Scores { rows }), objects.coverage))
        })
    }
}
