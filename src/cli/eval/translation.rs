//! `eval translation`: our net's part in the experiment of Blything et al.

use anyhow::Result;
use clap::Args;
use fovea_edge::eval::Results;
use fovea_edge::eval::translation::{Objects, Scores, Study};

use super::measurement::Reporting;
use crate::cli::engine::Engine;

#[derive(Args)]
#[command(
    after_help = "`fovea-train translation OBJECTS --out DIR` gives the same table and plots with VGG16's rows too."
)]
pub struct Translation {
    #[command(flatten)]
    study: Study,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    engine: Engine,
}

impl Translation {
    pub fn run(self) -> Result<()> {
        let (objects, net) = (Objects::open(&self.study.objects)?, self.engine.start()?);
        let conditions = self.study.conditions().map(|(name, value)| (name, Some(value))).into();
        self.reporting.run(&self.engine, &net, conditions, || {
            let rows = self.study.our_rows(&net, &objects)?;
            Ok((Results::Translation(Scores { rows }), objects.coverage))
        })
    }
}
