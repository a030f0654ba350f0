//! Decides whether a thing that the search proposes is the target, and not one that the user said to ignore.

mod criterion;
mod question;
mod views;

use std::sync::Arc;

use anyhow::Result;
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::{Net, ScoreCalibration};

use self::criterion::Criterion;
pub use self::question::{Question, Verdict};
pub use self::views::view;
use crate::ignore::IgnoreList;
use crate::search::{Place, Policy, Tuning};
use crate::target::Target;

/// How the things that are proposed for one target are judged.
#[derive(Clone, Debug)]
pub(crate) struct Judge {
    /// `None` for a target that the verifier does not know, such as a taught one. The search then decides.
    criterion: Option<Arc<Criterion>>,
    /// Of whichever decides, with the user's threshold.
    pub calibration: ScoreCalibration,
    ignored: Arc<IgnoreList>,
    tuning: Tuning,
}

impl Judge {
    pub fn new(net: &Net, target: &Target, policy: &Policy) -> Result<Self> {
        let criterion = Criterion::of(net, target, policy.retina(net))?;
        let usual = criterion.as_ref().map_or_else(|| target.detector().calibration(), |it| it.calibration);
        let calibration = policy.threshold.map_or(Ok(usual), |probability| usual.found_above(probability))?;
        let (criterion, ignored) = (criterion.map(Arc::new), Arc::clone(target.ignored()));
        Ok(Self { criterion, calibration, ignored, tuning: policy.tuning })
    }

    /// Leaves everything to the search.
    pub fn none(target: &Target, policy: &Policy) -> Self {
        let calibration = target.detector().calibration();
        Self { criterion: None, calibration, ignored: Arc::default(), tuning: policy.tuning }
    }

    pub fn is_verifying(&self) -> bool {
        self.criterion.is_some()
    }

    /// Whether the verifier has any say.
    pub fn is_asked(&self) -> bool {
        self.is_verifying() || self.ignored.things().next().is_some()
    }

    /// Takes what it needs from the picture. Each `turn` has other crops.
    pub fn question(&self, net: &Net, picture: &Picture, place: Place, turn: usize) -> Result<Question> {
        let (verifier, fitted) = (net.verifier()?, view(place.at, place.bounds, picture.size()));
        let crops = views::variations(fitted, turn).map(|view| verifier.crop(picture, view));
        let overview = verifier.crop(picture, Fixation::central_disc(picture.size()));
        Ok(Question { judge: self.clone(), crops, overview, turn, searched: place.margin })
    }

    pub fn verdict(&self, net: &Net, picture: &Picture, place: Place) -> Result<Verdict> {
        match self.is_asked() {
            true => self.question(net, picture, place, 0)?.answer(net),
            false => Ok(Verdict { score: self.unjudged(place.margin), is_ignored: false }),
        }
    }

    /// The score of a place that has only the search's margin.
    pub fn unjudged(&self, searched: f32) -> f32 {
        if self.is_verifying() {
            self.score(-self.tuning.decisive, searched)
        } else {
            self.calibration.threshold + searched
        }
    }

    fn score(&self, log_odds: f32, searched: f32) -> f32 {
        let Tuning { search_weight, saturation, .. } = self.tuning;
        log_odds
            + search_weight
                * self.criterion.as_ref().map_or(1.0, |it| it.trust)
                * searched.clamp(-saturation, saturation)
    }

    /// Whether a place with this margin from the search could be found.
    pub fn is_worthwhile(&self, searched: f32) -> bool {
        self.criterion.as_ref().map_or(searched > 0.0, |it| searched + it.leeway > self.tuning.worth_judging)
    }

    /// How far a verdict is above the threshold.
    pub fn margin(&self, verdict: Verdict) -> f32 {
        let margin = verdict.score - self.calibration.threshold;
        if verdict.is_ignored { margin.min(-self.tuning.decisive) } else { margin }
    }

    pub fn probability(&self, margin: f32) -> f32 {
        self.calibration.probability(self.calibration.threshold + margin)
    }
}
