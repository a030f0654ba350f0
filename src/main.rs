//! The `fovea-edge` command.

mod cli;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use fovea_core::fault::NeedsPerson;

/// The exit status after which the service is not restarted: `EX_CONFIG`, which systemd shows by name.
const NEEDS_PERSON: u8 = 78;

fn main() -> ExitCode {
    env_logger::Builder::new()
        .filter_module("fovea", log::LevelFilter::Info)
        // To users, `fovea_edge` stands for all of its crates.
        .parse_filters(&std::env::var("FOVEA_LOG").unwrap_or_default().replace("fovea_edge", "fovea"))
        .format(|out, record| match record.level() {
            log::Level::Warn => writeln!(out, "warning: {}", record.args()),
            log::Level::Error => writeln!(out, "error: {}", record.args()),
            _ => writeln!(out, "{}", record.args()),
        })
        .init();
    let cli = cli::Cli::parse();
    let is_service = cli.is_service();
    match cli.run() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the results has had enough, as `head` does.
        Err(error) if is_closed_output(&error) => ExitCode::SUCCESS,
        Err(error) => {
            log::error!("{error:#}");
            if is_service && NeedsPerson::marks(&error) { ExitCode::from(NEEDS_PERSON) } else { ExitCode::FAILURE }
        }
    }
}

/// Every other broken pipe comes with a context that names its device.
fn is_closed_output(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    outermost.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
