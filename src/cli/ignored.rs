//! `ignored`: lists what is ignored, and undoes it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use fovea_robot::overlay::numbered_sheet;
use fovea_robot::store::Store;
use fovea_track::ignore::{self, IgnoreList};
use serde_json::json;

use super::output;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "`teach NAME --not PHOTO` and the live view add to the list.")]
pub struct Ignored {
    #[command(subcommand)]
    change: Option<Change>,
    /// Print a line of JSON for each
    #[arg(long)]
    json: bool,
    /// Draw the things, each with its number
    #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
    out: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Change {
    /// Stop ignoring things or zones, from the next run on
    Remove {
        /// As `fovea-edge ignored` lists them
        #[arg(required = true, value_name = "NUMBER")]
        numbers: Vec<u32>,
    },
}

impl Ignored {
    pub fn run(self) -> Result<()> {
        let store = Store::user()?;
        let Some(Change::Remove { numbers }) = &self.change else { return self.list(&store.ignored()?) };
        let removed =
            store.change_ignored(|list| numbers.iter().map(|&it| list.remove(it)).collect::<Result<Vec<_>>>())?;
        removed.iter().try_for_each(|ignored| output::line(format_args!("no longer ignoring {ignored}")))
    }

    fn list(&self, list: &IgnoreList) -> Result<()> {
        let mut things = Vec::new();
        for (number, ignored) in list.entries() {
            let (line, json) = match ignored {
                ignore::Ignored::Thing(thing) => {
                    things.push((*number, &thing.example));
                    (ignored.to_string(), json!({ "number": number, "kind": "thing", "target": thing.target }))
                }
                ignore::Ignored::Zone(ignore::Zone { camera, corners }) => (
                    format!("{ignored} of {camera:?}"),
                    json!({ "number": number, "kind": "zone", "camera": camera, "corners": corners }),
                ),
            };
            if self.json { output::json_line(&json) } else { output::line(format_args!("{number}: {line}")) }?;
        }
        if list.entries().is_empty() {
            log::info!("nothing is ignored");
        }
        let Some(out) = &self.out else { return Ok(()) };
        ensure!(!things.is_empty(), "no thing is ignored, so there is nothing to draw");
        output::save_picture(&numbered_sheet(&things), out)
    }
}
