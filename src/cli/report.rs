//! `report`: logs as figures.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_lab::report::{self, Verdicts};
use fovea_robot::logbook::Log;

use super::output;

#[derive(Args)]
pub struct Report {
    /// Logs to set side by side. Any file of a run stands for them all
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// The folder for the page, the JSON and the CSV [default: the first log's name with -report]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Verdicts given later, with the columns run, trial and verdict; may be repeated
    #[arg(long, value_name = "FILE.csv")]
    verdicts: Vec<PathBuf>,
    /// Print JSON, and write files only if --out is given
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let (logs, verdicts) = (Log::open_all(&self.logs)?, Verdicts::load(&self.verdicts)?);
        let report = report::Report::new(&logs, &verdicts)?;
        for run in &report.runs {
            run.faults.iter().for_each(|fault| log::warn!("{}: {fault}", run.file));
        }
        let usual = || format!("{}-report", logs[0].path().file_stem().unwrap_or_default().display()).into();
        if let Some(folder) = self.out.or_else(|| (!self.json).then(usual)) {
            log::info!("saved {}", report.save(&folder)?.display());
        }
        if self.json { output::json_line(&report) } else { output::line(report) }
    }
}
