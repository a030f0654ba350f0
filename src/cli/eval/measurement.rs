//! What every measurement has: a model, photos, and places for the result.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use fovea_io::file::Inputs;
use fovea_lab::dataset::Dataset;
use fovea_lab::eval::{Coverage, Report, Results, Survey};
use fovea_net::Net;

use crate::cli::engine::Engine;
use crate::cli::output;

/// The conditions that may name a file of labels.
const INPUTS: [&str; 2] = ["data", "pasted into"];

#[derive(Args)]
pub struct Measurement {
    /// An image folder; a VOC, ImageNet, COCO or YOLO set; or its list (.txt), .json or .yaml
    dataset: PathBuf,
    /// A part of the data set: a VOC list, or a split such as val
    #[arg(long)]
    set: Option<String>,
    /// Only the first N photos
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub engine: Engine,
}

/// Where a result goes.
#[derive(Args)]
pub struct Reporting {
    /// Print JSON rather than a table
    #[arg(long)]
    json: bool,
    /// Write result.json and the plots into this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What the plots call this result [default: the name of --out]
    #[arg(long)]
    name: Option<String>,
}

/// An option's value as it is typed.
pub fn word(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl Measurement {
    /// Reports even if some photos are faulty, and then fails. `options` are the measurement's own.
    pub fn run(
        &self,
        options: Vec<(&str, Option<String>)>,
        measure: impl FnOnce(&Net, Survey) -> Result<(Results, Coverage)>,
    ) -> Result<()> {
        let dataset = Dataset::open(&self.dataset, self.set.as_deref())?;
        let net = self.engine.start()?;
        net.prepare(net.metadata().retinas[0])?;
        let survey = Survey { dataset: &dataset, limit: self.limit.map(|n| n as usize) };
        let data = vec![("data", Some(self.dataset.display().to_string())), ("set", self.set.clone())];
        self.reporting.run(&self.engine, &net, [data, options].concat(), || measure(&net, survey))
    }
}

impl Reporting {
    /// Takes a measurement of the engine's net, and reports it with its `conditions`. Faulty photos then fail it.
    pub fn run(
        &self,
        engine: &Engine,
        net: &Net,
        conditions: Vec<(&str, Option<String>)>,
        measure: impl FnOnce() -> Result<(Results, Coverage)>,
    ) -> Result<()> {
        if let Some(folder) = &self.out {
            let inputs =
                conditions.iter().filter(|(name, _)| INPUTS.contains(name)).filter_map(|(_, path)| path.as_ref());
            Inputs::from_iter(inputs).check_output(&folder.join(Report::FILE))?;
        }
        let (results, coverage) = measure()?;
        let model = engine.model.as_ref().map_or("built-in".into(), |model| model.display().to_string());
        let folder = self.out.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
        let name = self.name.clone().or(folder).unwrap_or_else(|| model.clone());
        let verifier = engine.verifier.as_ref().map(|verifier| verifier.display().to_string());
        let shared = [("model", Some(model)), ("verifier", verifier), ("device", Some(net.describe()))];
        let conditions =
            shared.into_iter().chain(conditions).filter_map(|(name, value)| Some((name.into(), value?))).collect();
        self.publish(Report { format: Report::FORMAT, name, conditions, coverage, results })
    }

    fn publish(&self, report: Report) -> Result<()> {
        // A result that cannot be saved is still printed, and one that cannot be printed is still saved.
        let saved = self.out.iter().try_for_each(|folder| report.save(folder));
        let printed = if self.json { output::json_line(&report) } else { output::line(report.to_string().trim_end()) };
        saved.and(printed)?;
        report.coverage.check()
    }
}
