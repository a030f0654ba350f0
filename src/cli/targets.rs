//! `targets`: lists what can be looked for, and looks after the taught ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use fovea_io::text;
use fovea_net::{Device, Model, Net};
use fovea_robot::settings;
use fovea_robot::store::Store;
use fovea_track::target::wordnet;
use fovea_track::teach::{self, Lesson, MAX_FILE_MIB, Name};
use serde_json::json;

use super::output;

/// In place of a file, standard input or output.
const STANDARD: &str = "-";

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Targets {
    #[command(subcommand)]
    action: Option<Action>,
    /// List the ImageNet labels and WordNet groups too, with their ids
    #[arg(long)]
    all: bool,
    /// List only the taught targets
    #[arg(long, conflicts_with = "all")]
    taught: bool,
    /// Print a line of JSON for each target
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Number a taught target's examples
    Show {
        name: Name,
        /// Draw them, each with a ring around what was taken
        #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
        out: Option<PathBuf>,
    },
    /// Give a taught target another name
    Rename {
        name: Name,
        new_name: Name,
        /// If the new name is taught too, join the examples of both
        #[arg(long)]
        merge: bool,
    },
    /// Remove a taught target, or some of its examples. A copy is kept, which `import` brings back
    Remove {
        name: Name,
        /// Only the examples with these numbers, as `show` gives them
        #[arg(long, value_name = "N", value_delimiter = ',')]
        example: Vec<usize>,
    },
    /// Save a taught target as one file, for another robot or user
    Export {
        name: Name,
        /// A new file, or - for standard output
        file: PathBuf,
    },
    /// Take in an exported target. If its name is taught already, its examples are added
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// Take it in under another name
        #[arg(long = "as", value_name = "NAME")]
        name: Option<Name>,
    },
}

impl Targets {
    pub fn run(self) -> Result<()> {
        match self.action {
            Some(action) => action.run(&Store::user()?),
            None => self.list(),
        }
    }

    fn list(&self) -> Result<()> {
        let print = |line: &str, json| if self.json { output::json_line(&json) } else { output::line(line) };
        if !self.taught {
            for name in &Model::builtin()?.metadata().maps {
                print(name, json!({ "name": name, "kind": "map" }))?;
            }
        }
        let taught = match Store::user().and_then(|store| store.list()) {
            Err(error) if !self.taught => {
                log::warn!("{error:#}");
                Vec::new()
            }
            listed => listed?,
        };
        for teach::Listing { name, count } in &taught {
            let teach::Count { examples, counter_examples } = count;
            let json =
                json!({ "name": name, "kind": "taught", "examples": examples, "counter_examples": counter_examples });
            print(name.as_str(), json)?;
        }
        if self.all {
            for wordnet::Synset { id, label, .. } in wordnet::all() {
                print(&format!("{id} {label}"), json!({ "name": label, "kind": "wordnet", "id": id }))?;
            }
        } else if !self.taught {
            let others = format!("--all adds {} other names", wordnet::all().count());
            match taught.len() {
                0 => log::info!("These have trained maps, and work best. {others}, and `teach` adds your own."),
                count => log::info!("You taught the last {count}; the rest have trained maps. {others}."),
            }
        }
        Ok(())
    }
}

impl Action {
    fn run(self, store: &Store) -> Result<()> {
        match self {
            Self::Show { name, out } => show(&store.get(&name)?, out.as_deref()),
            Self::Rename { name, new_name, merge } => {
                let lesson = store.rename(&name, &new_name, merge)?;
                output::line(format_args!("{name} is now {}, with {}", lesson.name, lesson.count()))
            }
            Self::Remove { name, example } => remove(store, &name, &example),
            Self::Export { name, file } => export(&store.get(&name)?, &file),
            Self::Import { file, name } => {
                import(store, &file, name).with_context(|| format!("cannot import {}", file.display()))
            }
        }
    }
}

fn show(lesson: &Lesson, out: Option<&Path>) -> Result<()> {
    output::line(format_args!("{} has {}", lesson.name, lesson.count()))?;
    for (number, example) in (1..).zip(lesson.examples()) {
        let (width, height) = example.crop.dimensions();
        output::line(format_args!("{number}: {}, in a crop of {width}x{height}", example.role.noun()))?;
    }
    out.map_or(Ok(()), |out| output::save_picture(&fovea_robot::overlay::example_sheet(lesson.examples()), out))
}

fn remove(store: &Store, name: &Name, numbers: &[usize]) -> Result<()> {
    let (kept, outcome) = match numbers {
        [] => (store.remove(name)?, "is removed".to_owned()),
        _ => (store.remove_examples(name, numbers)?, format!("now has {}", store.get(name)?.count())),
    };
    output::line(format_args!("{name} {outcome}. To undo that: fovea-edge targets import {}", kept.display()))
}

fn export(lesson: &Lesson, file: &Path) -> Result<()> {
    let (json, place) = (lesson.to_json()?, file.display());
    if file == Path::new(STANDARD) {
        return output::line(json);
    }
    ensure!(file.symlink_metadata().is_err(), "{place} exists, and is never overwritten; name a new file");
    settings::replace(file, &json, false).with_context(|| format!("cannot write {place}"))?;
    output::line(format_args!("saved {}, with {}, as {place}", lesson.name, lesson.count()))
}

fn import(store: &Store, file: &Path, name: Option<Name>) -> Result<()> {
    let is_piped = file == Path::new(STANDARD);
    let json = if is_piped { text::read_from(std::io::stdin(), MAX_FILE_MIB) } else { text::read(file, MAX_FILE_MIB) };
    let lesson = Lesson::from_json(&json.context("a file from `fovea-edge targets export` is needed")?)?;
    let name = name.unwrap_or_else(|| lesson.name.clone());
    store.check_name(&name).context("it needs another name, from --as")?;
    let net = Net::new(Model::builtin()?, Device::Cpu)?;
    lesson.examples().iter().try_for_each(|example| example.rehearse(&net, &name))?;
    let fovea_robot::store::Added { lesson, new } = store.add(&name, lesson.into_examples())?;
    output::line(format_args!("{} now has {} ({new} new)", lesson.name, lesson.count()))
}
