//! `eval tracking`: the main job's decisions on clips with a box for each frame.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_lab::dataset;
use fovea_lab::eval::tracking::{self, Scores};
use fovea_lab::statistics::Table;
use fovea_robot::store;
use fovea_track::gaze::{Lens, Rig, Tracker};

use crate::cli::engine::{Engine, TuneFlags};
use crate::cli::output;

#[derive(Args)]
pub struct Tracking {
    /// NAME.csv, with the columns frame, xmin, ymin, xmax and ymax, beside the folder NAME of its frames
    #[arg(required = true, value_name = "CLIP")]
    clips: Vec<PathBuf>,
    #[arg(long, value_name = "NAME", required_unless_present = "teach")]
    target: Option<String>,
    /// Teach the middle of each clip's first box as the target, and score the later frames
    #[arg(long, conflicts_with = "target")]
    teach: bool,
    /// How many randomly drifting crops of each clip to follow the target through
    #[arg(long, value_name = "N", default_value_t = 5)]
    drifts: u64,
    /// Print a line of JSON for each clip
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tune: TuneFlags,
    #[command(flatten)]
    engine: Engine,
}

impl Tracking {
    pub fn run(self) -> Result<()> {
        let net = self.engine.start()?;
        let named = self.target.as_deref().map(|name| store::resolve(&net, name)).transpose()?;
        let policy = self.tune.over(self.engine.policy(&net))?;
        let mut table = Table::default();
        table.row("clip", ["tracked inside the box", "always the centre"]);
        for path in &self.clips {
            let (clip, name) = (dataset::clip(path)?, path.display().to_string());
            let (target, clip) = match &named {
                Some(named) => (named.target.clone(), &clip[..]),
                None => (tracking::teach(&net, &clip[0])?, &clip[1..]),
            };
            let (mut whole, mut drifting) = (Scores::default(), Scores::default());
            for drift in [None].into_iter().chain((0..self.drifts).map(Some)) {
                let mut tracker = Tracker::new(net.clone(), target.clone(), Rig::fixed(Lens::USUAL_FOV), &policy)?;
                tracking::run(&mut tracker, clip, drift, if drift.is_some() { &mut drifting } else { &mut whole })?;
            }
            table.row(&name, [whole.tracked, whole.always_the_centre]);
            table.row("  in drifting crops", [drifting.tracked, drifting.always_the_centre]);
            if self.json {
                output::json_line(&serde_json::json!({ "clip": name, "whole": whole, "drifting": drifting }))?;
            }
        }
        if self.json { Ok(()) } else { output::line(table.to_string().trim_end()) }
    }
}
