//! `targets`: lists what can be looked for.

use anyhow::Result;
use clap::Args;
use fovea_edge::net::{Model, wordnet};

use super::output;

#[derive(Args)]
pub struct Targets {
    /// List the ImageNet labels and WordNet groups too, with their ids
    #[arg(long)]
    all: bool,
}

impl Targets {
    pub fn run(self) -> Result<()> {
        Model::builtin()?.metadata().maps.iter().try_for_each(output::line)?;
        if self.all {
            wordnet::all().try_for_each(|synset| output::line(format_args!("{} {}", synset.id, synset.label)))
        } else {
            log::info!("These have trained maps, and work best. --all adds {} other names.", wordnet::all().count());
            Ok(())
        }
    }
}
