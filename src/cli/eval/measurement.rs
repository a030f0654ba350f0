//! What every measurement has: a model, photos, and places for the result.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use fovea_edge::dataset::Dataset;
use fovea_edge::eval::{self, Coverage, Report, Results, Survey};
use fovea_edge::net::Net;
use fovea_edge::settings;

use crate::cli::engine::Engine;
use crate::cli::output;

/// The result's name in the folder of `--out`.
pub const RESULT: &str = "result.json";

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
    /// Print JSON rather than a table
    #[arg(long)]
    json: bool,
    /// Write result.json and the plots into this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// What the plots call this result [default: the name of --out]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    pub engine: Engine,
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
        if let Some(folder) = &self.out {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        }
        let (results, coverage) = measure(&net, Survey { dataset: &dataset, limit: self.limit.map(|n| n as usize) })?;
        let model = self.engine.model.as_ref().map_or("built-in".into(), |model| model.display().to_string());
        let folder = self.out.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
        let name = self.name.clone().or(folder).unwrap_or_else(|| model.clone());
        let data = Some(self.dataset.display().to_string());
        let shared =
            [("data", data), ("set", self.set.clone()), ("model", Some(model)), ("device", Some(net.describe()))];
        let conditions =
            shared.into_iter().chain(options).filter_map(|(name, value)| Some((name.into(), value?))).collect();
        self.publish(Report { format: Report::FORMAT, name, conditions, coverage, results })
    }

    fn publish(&self, report: Report) -> Result<()> {
        if let Some(folder) = &self.out {
            save(&folder.join(RESULT), &serde_json::to_string(&report)?)?;
            save_figures(std::slice::from_ref(&report), folder)?;
        }
        if self.json {
            output::json_line(&report)?
        } else {
            output::line(report.to_string().trim_end())?
        }
        let Coverage { measured, faulty, .. } = report.coverage;
        ensure!(faulty == 0, "{faulty} of {} photos could not be measured", measured + faulty);
        Ok(())
    }
}

pub fn save_figures(reports: &[Report], folder: &Path) -> Result<()> {
    eval::figures(reports)?
        .iter()
        .try_for_each(|figure| save(&folder.join(format!("{}.svg", figure.name)), &figure.svg))
}

fn save(path: &Path, text: &str) -> Result<()> {
    settings::replace(path, text, false).with_context(|| format!("cannot write {}", path.display()))
}
