//! `eval pointing`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use fovea_io::file::{self, Inputs};
use fovea_lab::dataset::Dataset;
use fovea_lab::eval::pointing::{self, Mask, Trial};
use fovea_lab::eval::{Results, Staging};
use fovea_robot::store;

use super::measurement::{Measurement, word};
use crate::cli::engine::TuneFlags;
use crate::cli::locate::{self, Search};
use crate::cli::{output, values};

const MOST_PICTURES: usize = 100_000;

const MASKS: values::Choices<Mask> =
    values::Choices(&[("boxes", Mask::Boxes, "Inside a box"), ("keypoints", Mask::Keypoints, "Near the keypoints")]);

#[derive(Args)]
pub struct Pointing {
    /// What to find [default: each photo's own label, which is its first object's name]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Other names in the data that count as the target
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "target")]
    also: Vec<String>,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    tune: TuneFlags,
    /// Where an answer is right
    #[arg(long, value_parser = MASKS.parser(), default_value = "boxes")]
    mask: Mask,
    /// Turn each photo clockwise
    #[arg(long, value_name = "DEG", allow_negative_numbers = true, value_parser = values::within(-360.0..=360.0))]
    roll: Option<f64>,
    /// Paste each photo into one of twice its width, from those in this data set that lack the target
    #[arg(long, value_name = "DATASET", requires = "target")]
    paste: Option<PathBuf>,
    /// With --out, how many photos to draw with their likelihood maps, up to 100000
    #[arg(long, value_name = "N", default_value_t = 12)]
    pictures: usize,
    #[command(flatten)]
    measurement: Measurement,
}

impl Pointing {
    pub fn run(self) -> Result<()> {
        let scenes = self.paste.as_deref().map(|path| Dataset::open(path, None)).transpose()?;
        let options = vec![
            ("target", Some(self.target.clone().unwrap_or("each photo's label".into()))),
            ("search", Some(word(self.search.method))),
            ("tuning", self.tune.words()),
            ("mask", MASKS.word(self.mask)),
            ("roll", self.roll.map(|degrees| format!("{degrees}°"))),
            ("pasted into", self.paste.as_ref().map(|path| path.display().to_string())),
        ];
        self.measurement.run(options, |net, survey| {
            let target = self
                .target
                .as_ref()
                .map(|name| store::resolve(net, name).map(|resolved| resolved.target))
                .transpose()?;
            let policy = self.tune.over(self.measurement.engine.policy(net))?;
            let pointing = pointing::Pointing {
                net,
                search: &|picture, target| self.search.run(net, policy, picture, target),
                target: target.as_ref(),
                also: &self.also,
                mask: self.mask,
                staging: Staging { scenes: scenes.as_ref(), roll: self.roll.unwrap_or(0.0) as f32 },
            };
            let mut record = self
                .measurement
                .reporting
                .out
                .as_deref()
                .map(|folder| Record::new(folder, self.pictures, [survey.dataset].into_iter().chain(&scenes)))
                .transpose()?;
            let (scores, coverage) =
                pointing.run(survey, |trial| record.as_mut().map_or(Ok(()), |record| record.add(trial)))?;
            record.map(Record::save).transpose()?;
            Ok((Results::Pointing(Box::new(scores)), coverage))
        })
    }
}

/// A line for every trial, and pictures of the first few.
struct Record<'a> {
    folder: &'a Path,
    lines: String,
    pictures: std::ops::Range<usize>,
}

impl<'a> Record<'a> {
    fn new<'d>(folder: &'a Path, pictures: usize, inputs: impl Iterator<Item = &'d Dataset>) -> Result<Self> {
        let record = Self { folder, lines: String::new(), pictures: 0..pictures.min(MOST_PICTURES) };
        let old: Vec<_> =
            record.pictures.clone().map(|index| record.picture(index)).filter(|path| path.exists()).collect();
        if !old.is_empty() {
            let inputs = Inputs::from_iter(inputs.flat_map(Dataset::samples).flatten().map(|sample| sample.photo));
            old.iter().try_for_each(|path| inputs.check_distinct(path))?;
        }
        Ok(record)
    }

    fn picture(&self, index: usize) -> PathBuf {
        self.folder.join(format!("map-{index:03}.png"))
    }

    fn save(self) -> Result<()> {
        let path = self.folder.join("photos.jsonl");
        file::replace(&path, self.lines.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }

    fn add(&mut self, trial: &Trial) -> Result<()> {
        self.lines += &(serde_json::to_string(trial)? + "\n");
        let Some(index) = self.pictures.next() else { return Ok(()) };
        let verdict =
            trial.judgement.as_ref().map_or("absent", |judgement| if judgement.right { "right" } else { "wrong" });
        let picture = locate::draw(&trial.picture, &trial.located, &[], &format!("{}: {verdict}", trial.target));
        output::save_picture(&picture, &self.picture(index))
    }
}
