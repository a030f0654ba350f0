//! `eval`: measures a model on labelled photos.

mod measurement;
mod pointing;
mod rebuild;
mod teaching;
mod tracking;
mod translation;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use fovea_core::picture::Picture;
use fovea_lab::eval::attacks::{self, Attack};
use fovea_lab::eval::{self, Report, Results, classify};
use fovea_track::search::Policy;
use fovea_track::target::Target;

use self::measurement::Measurement;
use super::locate::{Method, Search};
use super::output;
use super::values::Choices;

const ATTACKS: Choices<Attack> = Choices(&[
    ("rotation", Attack::Rotation, "-180° to 180°, by 15°"),
    ("zoom", Attack::Zoom, "x0.1 to x10. The worst case is taken among the zooms out, since x10 leaves nothing to see"),
    ("translation", Attack::Translation, "11 x 11 shifts of the picture, which wraps around"),
]);

#[derive(Subcommand)]
pub enum Eval {
    /// Does the search point at its target, and keep quiet when there is none?
    Pointing(pointing::Pointing),
    /// Does the main job hold its target through a clip?
    Tracking(tracking::Tracking),
    /// Is an object that was taught from one photo found in other scenes?
    Teaching(teaching::Teaching),
    /// Top-1 and top-5 accuracy, by where the retina looks
    Classify(Classify),
    /// Top-1 accuracy under rotation, zoom and translation
    Attacks(Attacks),
    /// Is an object that was learnt at one place recognised at others?
    Translation(translation::Translation),
    /// Draw saved results side by side, with the differences of their maps
    Compare(Compare),
    /// Draw a photo, its glimpse, and the picture rebuilt from that glimpse
    Rebuild(rebuild::Rebuild),
}

impl Eval {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Pointing(command) => command.run(),
            Self::Tracking(command) => command.run(),
            Self::Teaching(command) => command.run(),
            Self::Classify(command) => command.run(),
            Self::Attacks(command) => command.run(),
            Self::Translation(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Rebuild(command) => command.run(),
        }
    }
}

#[derive(Args)]
pub struct Classify {
    /// Also classify after this search for the true label
    #[arg(long, value_enum)]
    search: Option<Method>,
    #[command(flatten)]
    measurement: Measurement,
}

impl Classify {
    fn run(self) -> Result<()> {
        self.measurement.run(vec![("search", self.search.map(measurement::word))], |net, survey| {
            let policy = self.measurement.engine.policy(net);
            let search = |method| Search { method, glimpses: Policy::default().glimpses as u8 };
            let cued = self
                .search
                .map(search)
                .map(|search| move |picture: &Picture, label: &Target| search.run(net, policy, picture, label));
            let blind = |picture: &Picture| fovea_track::search::classify(net, picture);
            let (scores, coverage) =
                classify::run(net, Some(&blind), cued.as_ref().map(|cued| cued as eval::Search), survey)?;
            Ok((Results::Classify(scores), coverage))
        })
    }
}

#[derive(Args)]
pub struct Attacks {
    #[arg(long, value_parser = ATTACKS.parser(), value_delimiter = ',', default_value = "rotation,zoom,translation")]
    attack: Vec<Attack>,
    #[command(flatten)]
    measurement: Measurement,
}

impl Attacks {
    fn run(self) -> Result<()> {
        self.measurement.run(Vec::new(), |net, survey| {
            attacks::run(net, &self.attack, survey).map(|(scores, coverage)| (Results::Attacks(scores), coverage))
        })
    }
}

#[derive(Args)]
pub struct Compare {
    /// Results of one command: the folders that --out made, or their JSON. Maps are compared with the first's
    #[arg(required = true, num_args = 1..=6, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The folder for the figures
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Compare {
    fn run(self) -> Result<()> {
        let load = |path: &PathBuf| Report::load(&if path.is_dir() { path.join(Report::FILE) } else { path.clone() });
        let reports = self.results.iter().map(load).collect::<Result<Vec<_>>>()?;
        eval::save_figures(&reports, &self.out)?;
        reports.iter().try_for_each(|report| output::line(format_args!("{}\n{report}", report.name)))
    }
}
