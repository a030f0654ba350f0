//! Which of the verifier's outputs speak of a built-in target.

use anyhow::{Context, Result};
use fovea_core::retina::{Grid, Retina};
use fovea_net::verifier::Opinion;
use fovea_net::{Net, ScoreCalibration};

use crate::detector::{class_lift, class_log_odds, soft_minimum};
use crate::target::Target;

/// For a map that the verifier gives no calibration. Each kind is rare among the crops that the heads learn from.
const UNCALIBRATED: ScoreCalibration = ScoreCalibration { slope: 1.0, offset: 1.5, threshold: -1.0 };

/// All the targets that are known by their classes share it.
const OF_CLASSES: ScoreCalibration = ScoreCalibration { slope: 0.8, offset: 0.8, threshold: 0.0 };

/// The search knows an animal better than it tells kinds apart, so for any other target its margin counts for less, and
/// may be lower.
const TRUST_IN_KINDS: f32 = 0.4;
const LEEWAY_OF_KINDS: f32 = 1.5;

#[derive(Debug)]
pub(super) struct Criterion {
    /// Its own map, or else that of the closest group that it belongs to.
    map: Option<usize>,
    /// None, if the map is its own.
    classes: Vec<usize>,
    pub calibration: ScoreCalibration,
    /// The share of the search's margin that counts, and how much lower than usual it may be.
    pub trust: f32,
    pub leeway: f32,
}

impl Criterion {
    /// `None` for a target that is not built in, and for the paper's retinas. Fails if the verifier was not taught it.
    pub fn of(net: &Net, target: &Target, retina: Retina) -> Result<Option<Self>> {
        let Some(kind) = target.kind().filter(|_| retina.grid == Grid::Smooth) else { return Ok(None) };
        let (searching, judging) = (net.metadata(), net.verifier()?.metadata());
        let among = |names: &[String], name: &String| {
            let index = names.iter().position(|other| other == name);
            index.with_context(|| format!("this verifier cannot judge {:?}: its photos had no {name}", target.name))
        };
        let map = kind.group.map(|group| among(&judging.maps, &searching.maps[group])).transpose()?;
        if let Some(own) = kind.map {
            let calibration = judging.calibration.get(&searching.maps[own]).copied().unwrap_or(UNCALIBRATED);
            let (trust, leeway) =
                if searching.maps[own] == "animal" { (1.0, 0.0) } else { (TRUST_IN_KINDS, LEEWAY_OF_KINDS) };
            return Ok(Some(Self { map, classes: Vec::new(), calibration, trust, leeway }));
        }
        let classes = kind.classes.iter().map(|&class| among(&judging.classes, &searching.classes[class]));
        Ok(Some(Self {
            map,
            classes: classes.collect::<Result<_>>()?,
            calibration: OF_CLASSES,
            trust: TRUST_IN_KINDS,
            leeway: LEEWAY_OF_KINDS,
        }))
    }

    pub fn log_odds(&self, Opinion { maps, logits, .. }: &Opinion) -> f32 {
        let Self { map, classes, .. } = self;
        let of_classes = || class_log_odds(logits.view(), classes) + class_lift(classes.len(), logits.len());
        match map {
            Some(map) if classes.is_empty() => maps[*map],
            Some(group) => soft_minimum(maps[*group], of_classes()),
            None => of_classes(),
        }
    }
}
