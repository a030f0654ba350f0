//! `fovea-train translation`: VGG16's part in the experiment of Blything et al., reported with our net's.

mod ledger;
mod maps;
#[cfg(test)]
mod tests;
mod training;
mod vgg;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use fovea_lab::eval::translation::{Family, Objects, Outcome, Row, Scores, Study};
use fovea_lab::eval::{Report, Results};
use fovea_net::{Device, Model, Net};

use self::ledger::Ledger;
use self::training::{Condition, Experiment, Schedule};
use self::vgg::{Neck, Vgg};
use super::{machine, run};

/// The passes through the objects after which a net from scratch is given up.
const MOST_PASSES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Start {
    Pretrained,
    Scratch,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Jitter {
    Off,
    On,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Width {
    /// An eighth of each layer's channels: seconds a run on one core
    Eighth,
    /// The paper's VGG16: minutes a run on one core
    Full,
}

#[derive(clap::Args)]
pub struct Translation {
    /// Gets result.json and the plots. It keeps each run, so the same command again resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A folder with a picture of each object, on white or with alpha. Its first half pairs up with its second
    objects: PathBuf,
    /// How many times each condition is run, each time with other classes
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// That of the first run; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Add a row in which `teach` and `locate` tell each object from its partner. It takes minutes
    #[arg(long)]
    taught: bool,
    /// Start VGG16 from ImageNet's weights, from random ones, or both
    #[arg(long, value_delimiter = ',', default_values = ["pretrained", "scratch"])]
    start: Vec<Start>,
    /// Train without jitter, with it, or both
    #[arg(long, value_delimiter = ',', default_values = ["off", "on"])]
    jitter: Vec<Jitter>,
    /// The pretrained VGG16, under timm's names: a safetensors or .pth file, or hf:OWNER/NAME
    #[arg(long, value_name = "WEIGHTS", default_value = "hf:timm/vgg16.tv_in1k")]
    from: PathBuf,
    /// Of the nets from scratch
    #[arg(long, default_value = "eighth")]
    width: Width,
    /// Leave out VGG16's two dense layers, so that without GAP the choice reads each cell of the last maps
    #[arg(long)]
    no_dense: bool,
    /// Print JSON rather than a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    machine: machine::Options,
}

impl Translation {
    fn study(&self) -> Study {
        Study { objects: self.objects.clone(), runs: self.runs, seed: self.seed, taught: self.taught }
    }

    pub fn run(self) -> Result<()> {
        let objects = Objects::open(&self.objects)?;
        let (experiment, _lock) =
            (Experiment { objects: &objects, machine: self.machine.start()? }, run::lock(&self.out)?);
        let (mut ledger, mut rows) = (Ledger::open(&self.out, &objects)?, Vec::new());
        if self.start.contains(&Start::Pretrained) {
            rows.extend(self.pretrained(experiment, &mut ledger)?);
        }
        if self.start.contains(&Start::Scratch) {
            rows.extend(self.scratch(experiment, &mut ledger)?);
        }
        rows.extend(self.study().our_rows(&Net::new(Model::builtin()?, Device::Auto)?, &objects)?);
        let report = self.report(objects, rows);
        report.save(&self.out)?;
        let text = if self.json { serde_json::to_string(&report)? } else { report.to_string() };
        writeln!(std::io::stdout(), "{}", text.trim_end())?;
        report.coverage.check()
    }

    /// Without GAP, and with it.
    fn necks(&self) -> [Neck; 2] {
        [if self.no_dense { Neck::Flat } else { Neck::Dense }, Neck::Gap]
    }

    fn pretrained(&self, experiment: Experiment, ledger: &mut Ledger) -> Result<Vec<Row>> {
        let mut frozen = None;
        self.rows(Family::Pretrained, &self.from.display().to_string(), ledger, |Condition { neck, jitter }, seed| {
            let [without_gap, with_gap] = match &mut frozen {
                Some(frozen) => frozen,
                none => none.insert(experiment.freeze(&Vgg::pretrained(&self.from, experiment.machine)?, self.necks())),
            };
            experiment.with_frozen(if neck == Neck::Gap { with_gap } else { without_gap }, jitter, seed)
        })
    }

    fn scratch(&self, experiment: Experiment, ledger: &mut Ledger) -> Result<Vec<Row>> {
        let (narrowing, rate) = match self.width {
            Width::Eighth => (8, 3e-4),
            Width::Full => (1, 1e-5),
        };
        self.rows(Family::Scratch, self.width.name(), ledger, |condition, seed| {
            experiment.with_scratch(narrowing, Schedule { rate, most_passes: MOST_PASSES }, condition, seed)
        })
    }

    /// Crosses jitter with GAP. `net` tells this family's runs in the ledger from those of other options.
    fn rows(
        &self,
        family: Family,
        net: &str,
        ledger: &mut Ledger,
        mut run: impl FnMut(Condition, u64) -> Result<Outcome>,
    ) -> Result<Vec<Row>> {
        let jitters = [Jitter::Off, Jitter::On].into_iter().filter(|jitter| self.jitter.contains(jitter));
        let crossed = |neck| jitters.clone().map(move |jitter| Condition { neck, jitter: jitter == Jitter::On });
        let mut rows: Vec<_> = self.necks().into_iter().flat_map(crossed).map(|it| (it, Vec::new())).collect();
        for seed in self.study().seeds() {
            for (condition, outcomes) in &mut rows {
                let name = format!("{family} ({net}), {condition}, seed {seed}");
                outcomes.push(ledger.outcome(name, || run(*condition, seed))?);
            }
        }
        Ok(rows.iter().map(|(condition, outcomes)| Row::new(family, condition.to_string(), outcomes)).collect())
    }

    fn report(&self, objects: Objects, rows: Vec<Row>) -> Report {
        let nets = self.start.iter().map(|start| match start {
            Start::Pretrained => ("pretrained", self.from.display().to_string()),
            Start::Scratch => ("from scratch", self.width.name().into()),
        });
        let conditions = nets.chain(self.study().conditions());
        Report {
            format: Report::FORMAT,
            name: self.out.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            conditions: conditions.map(|(name, value)| (name.into(), value)).collect(),
            coverage: objects.coverage,
            results: Results::Translation(Scores { rows }),
        }
    }
}

impl Width {
    fn name(self) -> &'static str {
        match self {
            Self::Eighth => "1/8 width",
            Self::Full => "full width",
        }
    }
}
