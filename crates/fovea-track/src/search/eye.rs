//! Takes glimpses of one picture for one target, and keeps a list of them.

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::ScoreCalibration;
use fovea_net::matcher::{Crop, Features, Matcher};

use super::Policy;
use crate::detector::{Detector, Glimpse, Input, Proposal, Spot};
use crate::verify::Judge;

pub(crate) struct Eye<'a> {
    pub detector: &'a dyn Detector,
    pub input: Input<'a>,
    /// Of the search's own log-odds.
    pub calibration: ScoreCalibration,
    /// The retina that searches, and the smallest.
    full: Retina,
    tiny: Retina,
    /// Worked out when they are first wanted.
    proposals: Option<Vec<Proposal>>,
    /// One for each glimpse, in order.
    pub fixations: Vec<Fixation>,
    /// One for each of the matcher's looks.
    pub crops: Vec<Crop>,
}

impl<'a> Eye<'a> {
    pub fn new(detector: &'a dyn Detector, input: Input<'a>, policy: &Policy) -> Self {
        let calibration = detector.calibration();
        let (full, tiny) = (policy.retina(input.net), input.net.metadata().smallest_retina());
        Self { detector, input, calibration, full, tiny, proposals: None, fixations: Vec::new(), crops: Vec::new() }
    }

    /// Where the search decides, it does so at the judge's threshold.
    pub fn judged_by(self, judge: &Judge) -> Self {
        if judge.is_verifying() { self } else { Self { calibration: judge.calibration, ..self } }
    }

    pub fn size(&self) -> Size {
        self.input.picture.size()
    }

    pub fn glimpse(&mut self, fixation: Fixation) -> Result<Glimpse> {
        self.fixations.push(fixation);
        self.detector.glimpse(self.input, self.full, fixation)
    }

    pub fn tiny_glimpse(&mut self, fixation: Fixation) -> Result<Glimpse> {
        self.fixations.push(fixation);
        self.detector.glimpse(self.input, self.tiny, fixation)
    }

    /// See [`Detector::examine`].
    pub fn examine(&mut self, fixation: Fixation) -> Result<Glimpse> {
        self.fixations.push(fixation);
        self.detector.examine(self.input, self.full, fixation)
    }

    pub fn matcher(&self) -> Result<&'a Matcher> {
        self.input.net.matcher()
    }

    /// See [`Matcher::encode`].
    pub fn encode(&mut self, crops: &[Crop]) -> Result<Vec<Features>> {
        self.crops.extend(crops);
        self.matcher()?.encode(self.input.picture, crops)
    }

    /// The same eye, for another kind of thing. Its glimpses are not listed.
    pub fn for_kind<'b>(&self, detector: &'b dyn Detector) -> Eye<'b>
    where
        'a: 'b,
    {
        Eye {
            detector,
            calibration: detector.calibration(),
            proposals: None,
            fixations: Vec::new(),
            crops: Vec::new(),
            ..*self
        }
    }

    /// The fixation that examines the thing in `spot`.
    pub fn close_up(&self, spot: Spot) -> Fixation {
        Fixation::new(spot.centre, self.detector.close_up(spot.radius, self.size()))
    }

    /// The detector's best proposal outside the `shunned` spots.
    pub fn best_proposal(&mut self, shunned: &[Spot]) -> Result<Option<Spot>> {
        let proposals = match &self.proposals {
            Some(proposals) => proposals,
            None => self.proposals.insert(self.detector.proposals(self.input.picture)?),
        };
        let open = proposals.iter().filter(|it| !shunned.iter().any(|spot| spot.contains(it.spot.centre)));
        Ok(open.max_by(|a, b| a.score.total_cmp(&b.score)).map(|proposal| proposal.spot))
    }

    /// How far log-odds exceed those at which the search alone would call the target found.
    pub fn margin(&self, log_odds: f32) -> f32 {
        log_odds - self.calibration.threshold
    }
}
