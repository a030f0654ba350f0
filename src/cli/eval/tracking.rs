//! `eval tracking`: the main job's decisions on clips with boxes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use fovea_lab::dataset::Clip;
use fovea_lab::eval::tracking::{self, CrowdScores, Cue, Scores};
use fovea_lab::statistics::{Mean, Table};
use fovea_robot::store;
use serde_json::json;

use crate::cli::engine::{Engine, TuneFlags};
use crate::cli::{output, values};

#[derive(Args)]
pub struct Tracking {
    /// A sequence's folder of OTB, VOT or MOTChallenge; or NAME.csv or NAME.txt beside the video or the folder NAME
    #[arg(required = true, value_name = "CLIP")]
    clips: Vec<PathBuf>,
    #[arg(long, value_name = "NAME", required_unless_present_any = ["teach", "follow"])]
    target: Option<String>,
    /// Teach the middle of each clip's first box as the target, and score the later frames
    #[arg(long, conflicts_with = "target")]
    teach: bool,
    /// Follow each clip's first box, and score the later frames
    #[arg(long, conflicts_with_all = ["target", "teach"])]
    follow: bool,
    /// How many randomly drifting crops of each clip of one thing to follow the target through
    #[arg(
        long,
        value_name = "N",
        default_value_t = 5,
        default_value_if("follow", "true", "0"),
        conflicts_with = "follow"
    )]
    drifts: u64,
    /// In a clip of many things, count only those that are at least this share of the picture high
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = values::within(0.0..=1.0))]
    min_height: f64,
    /// Print a line of JSON for each clip
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tune: TuneFlags,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Default)]
struct Results {
    singles: Vec<(String, Scores, Scores)>,
    crowds: Vec<(String, CrowdScores)>,
}

impl Tracking {
    pub fn run(self) -> Result<()> {
        let clips = self.clips.iter().map(|path| Clip::open(path)).collect::<Result<Vec<_>>>()?;
        let net = self.engine.start()?;
        let named = self.target.as_deref().map(|name| store::resolve(&net, name)).transpose()?;
        let cue = named.map_or(if self.teach { Cue::Teach } else { Cue::Follow }, |named| Cue::Target(named.target));
        let tracking = tracking::Tracking { net: &net, policy: self.tune.over(self.engine.policy(&net))?, cue };
        let mut results = Results::default();
        for (path, clip) in self.clips.iter().zip(&clips) {
            self.score(&tracking, path, clip, &mut results)
                .with_context(|| format!("cannot score {}", path.display()))?;
        }
        if self.json { Ok(()) } else { output::line(format!("{}{}", results.singles(), results.crowds()).trim_end()) }
    }

    fn score(&self, tracking: &tracking::Tracking, path: &Path, clip: &Clip, results: &mut Results) -> Result<()> {
        let name = path.display().to_string();
        let line = if clip.is_crowd {
            let crowd = tracking.run_crowd(clip, self.min_height as f32)?;
            results.crowds.push((name.clone(), crowd));
            json!({ "clip": name, "crowd": crowd })
        } else {
            let (mut whole, mut drifting) = (Scores::default(), Scores::default());
            tracking.run(clip, None, &mut whole)?;
            (0..self.drifts).try_for_each(|seed| tracking.run(clip, Some(seed), &mut drifting))?;
            results.singles.push((name.clone(), whole, drifting));
            json!({ "clip": name, "whole": whole, "drifting": drifting })
        };
        if self.json { output::json_line(&line) } else { Ok(()) }
    }
}

impl Results {
    fn singles(&self) -> Table {
        let (mut table, mut means) = (Table::default(), [Mean::default(); 4]);
        let cells = |it: &Scores| {
            let [tracked, elsewhere, centre] =
                [it.tracked, it.seen_elsewhere, it.always_the_centre].map(|rate| rate.value());
            [tracked, Some(it.overlap.mean), elsewhere, centre].map(Option::unwrap_or_default)
        };
        if !self.singles.is_empty() {
            table.row("clip", ["tracked inside the box", "mean overlap", "seen, but elsewhere", "always the centre"]);
        }
        for (name, whole, drifting) in &self.singles {
            table.row(name, cells(whole).map(|cell| format!("{cell:.3}")));
            means.iter_mut().zip(cells(whole)).for_each(|(mean, cell)| mean.record(cell));
            if drifting.tracked.trials > 0 {
                table.row("  in drifting crops", cells(drifting).map(|cell| format!("{cell:.3}")));
            }
        }
        if self.singles.len() > 1 {
            table.row("mean of the clips", means.map(|mean| format!("{:.3}", mean.mean)));
        }
        table
    }

    fn crowds(&self) -> Table {
        let mut table = Table::default();
        if !self.crowds.is_empty() {
            table.row("clip", ["IDF1", "id precision", "id recall", "followed track on its own thing"]);
        }
        for (name, CrowdScores { idf1, id_precision, id_recall, followed_on_its_own }) in &self.crowds {
            let rates = [id_precision, id_recall, followed_on_its_own].map(ToString::to_string);
            table.row(name, [format!("{idf1:.3}")].into_iter().chain(rates));
        }
        table
    }
}
