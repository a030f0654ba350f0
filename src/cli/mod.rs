//! The command line: one file for each command.

mod bench;
mod calibrate;
mod doctor;
mod engine;
mod eval;
mod framing;
mod head;
mod ignored;
mod lines;
mod locate;
mod manual;
mod output;
mod release;
mod replay;
mod report;
mod retina;
mod rig;
mod simulate;
mod sinks;
mod snapshot;
mod targets;
mod teach;
mod track;
mod trial;
mod values;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use fovea_robot::run::{self, Commander};

/// Finds a target with a log-polar retina, and keeps a pan-tilt camera looking at it.
#[derive(Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
#[command(after_help = "Try it with no hardware: fovea-edge --target animal --demo --duration 5 --snapshot demo.png")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    track: track::Track,
}

#[derive(Subcommand)]
enum Command {
    /// Measure the camera and the head from a few small moves, and remember them
    Calibrate(calibrate::Calibrate),
    /// Print the script that completes this command in a shell
    Completions(manual::Completions),
    /// Check the camera, head, permissions, GPU and speed, and say how to fix each fault
    Doctor(doctor::Doctor),
    /// Time the retina, the net, a search and a tracked frame on this machine
    Bench(bench::Bench),
    /// Find a target in photos
    Locate(locate::Locate),
    /// Write the man pages
    Man(manual::Man),
    /// Cut the power to a head's servos, as after a crash
    Release(release::Release),
    /// Save the retina's glimpse of a photo as a picture
    Retina(retina::Retina),
    /// Score the closed loop on a simulated rig, before labelled photos
    Simulate(simulate::Simulate),
    /// Measure a model on labelled photos, as the papers do
    #[command(subcommand)]
    Eval(eval::Eval),
    /// Run numbered trials, judged by a tester or by the simulator's ground truth
    Trial(Box<trial::Trial>),
    /// Turn logs into a page of figures, JSON and CSV
    Report(report::Report),
    /// Run a log's frames through the tracker again, and compare the decisions
    Replay(replay::Replay),
    /// Teach a new target from a photo, or improve one with more
    Teach(teach::Teach),
    /// List what --target can name; show, rename, remove, export and import taught targets
    Targets(targets::Targets),
    /// List the things and the zones that are ignored, or remove some
    Ignored(ignored::Ignored),
}

impl Cli {
    pub fn is_service(&self) -> bool {
        self.track.service
    }

    pub fn run(self) -> Result<()> {
        match self.command {
            None => self.track.run(),
            Some(Command::Calibrate(command)) => command.run(),
            Some(Command::Completions(command)) => command.run(),
            Some(Command::Doctor(command)) => command.run(),
            Some(Command::Bench(command)) => command.run(),
            Some(Command::Locate(command)) => command.run(),
            Some(Command::Man(command)) => command.run(),
            Some(Command::Release(command)) => command.run(),
            Some(Command::Retina(command)) => command.run(),
            Some(Command::Simulate(command)) => command.run(),
            Some(Command::Eval(command)) => command.run(),
            Some(Command::Trial(command)) => command.run(),
            Some(Command::Report(command)) => command.run(),
            Some(Command::Replay(command)) => command.run(),
            Some(Command::Teach(command)) => command.run(),
            Some(Command::Targets(command)) => command.run(),
            Some(Command::Ignored(command)) => command.run(),
        }
    }
}

/// Makes Ctrl-C, SIGTERM and SIGHUP end the run, so that the head is parked and the camera closed. Call it once.
fn end_on_signal() -> Result<Commander> {
    let commander = Commander::default();
    let signalled = commander.clone();
    let handler = move || {
        signalled.send(run::Command::End).ok();
        // Long enough for a head to park from anywhere. It does so on its own thread, even if this one is stuck.
        std::thread::sleep(std::time::Duration::from_secs(15));
        log::error!("the run did not stop; is nothing reading its output?");
        std::process::exit(1);
    };
    ctrlc::set_handler(handler).context("cannot catch Ctrl-C")?;
    Ok(commander)
}
