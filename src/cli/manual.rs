//! Shell completions and man pages, made from the command line's own definition.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use fovea_io::file;

use super::Cli;

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics if its own write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

#[derive(Args)]
pub struct Man {
    /// Where to write a page for each command
    folder: PathBuf,
}

impl Man {
    pub fn run(self) -> Result<()> {
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        write_pages(&command, &self.folder)
            .with_context(|| format!("cannot write man pages in {}", self.folder.display()))
    }
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
    page.render(&mut text)?;
    file::replace(&folder.join(page.get_filename()), &text)?;
    command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|command| write_pages(command, folder))
}
