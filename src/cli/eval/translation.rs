//! `eval translation`: our net's part in the experiment of Blything et al.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_edge::eval::Results;
use fovea_edge::eval::translation::{self, Objects, Runs, Scores};

use super::measurement::Reporting;
use crate::cli::engine::Engine;

#[derive(Args)]
#[command(
    after_help = "`fovea-train translation OBJECTS --out DIR` gives the same table and plots with VGG16's rows too."
)]
pub struct Translation {
    /// A folder with a picture of each object, on white or with alpha. Its first half pairs up with its second
    objects: PathBuf,
    #[command(flatten)]
    runs: Runs,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    engine: Engine,
}

impl Translation {
    pub fn run(self) -> Result<()> {
        let (objects, net) = (Objects::open(&self.objects)?, self.engine.start()?);
        let conditions =
            vec![("data", Some(self.objects.display().to_string())), ("seed", Some(self.runs.seed.to_string()))];
        self.reporting.run(&self.engine, &net, conditions, || {
            let rows = translation::rows(&net, &objects, self.runs)?;
            Ok((Results::Translation(Scores { rows }), objects.coverage))
        })
    }
}
