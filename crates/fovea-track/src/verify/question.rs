//! The verifier's work on one thing, which any thread can do.

use anyhow::Result;
use fovea_net::Net;
use fovea_net::verifier::{Crop, Opinion, Verifier};
use ndarray::Array1;

use super::Judge;

/// The lead in logits from which a crop is plainly upright, and that from which it and the overview are plainly not.
const UPRIGHT: f32 = 2.0;
const ROLLED: f32 = 2.0;

/// All that is needed to judge a thing, without its picture.
#[derive(Clone, Debug)]
pub struct Question {
    pub(super) judge: Judge,
    pub(super) crops: [Crop; 3],
    /// Of the whole picture, which tells best which way is up.
    pub(super) overview: Crop,
    /// Says which of the later crops are mirrored.
    pub(super) turn: usize,
    /// The search's margin.
    pub(super) searched: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// The verifier's log-odds with a share of the search's margin; or the search's own, for a taught target.
    pub score: f32,
    /// It looks like a thing that the user said to ignore.
    pub is_ignored: bool,
}

impl Question {
    /// Takes the mean over the crops, and leaves the rest once that is plain. The same question always gets the same
    /// verdict.
    pub fn answer(&self, net: &Net) -> Result<Verdict> {
        let (Self { judge, crops, searched, .. }, verifier) = (self, net.verifier()?);
        let has_ignored = judge.ignored.things().next().is_some();
        let score = |opinions: &[Opinion]| match &judge.criterion {
            Some(it) => {
                judge.score(opinions.iter().map(|one| it.log_odds(one)).sum::<f32>() / opinions.len() as f32, *searched)
            }
            None => judge.unjudged(*searched),
        };
        let is_plain = |opinions: &[Opinion]| {
            let (margin, plain) =
                (score(opinions) - judge.calibration.threshold, judge.tuning.decisive / opinions.len() as f32);
            // An ignored thing is known more surely from all of the crops.
            judge.is_verifying() && (margin < -plain || margin > plain && !has_ignored)
        };
        let mut opinions = vec![verifier.judge(&crops[0])?];
        let turns = if is_plain(&opinions) { 0 } else { self.turns(&opinions[0], verifier)? };
        let mut embeddings = Vec::from_iter(opinions.drain(..usize::from(turns > 0)).map(|opinion| opinion.embedding));
        while opinions.is_empty() || opinions.len() < crops.len() && !is_plain(&opinions) {
            let is_mirrored = !(opinions.len() + self.turn).is_multiple_of(2);
            opinions.push(verifier.judge(&crops[opinions.len()].arranged(turns, is_mirrored))?);
        }
        let (score, is_open) = (score(&opinions), !is_plain(&opinions));
        embeddings.extend(opinions.into_iter().map(|opinion| opinion.embedding));
        Ok(Verdict { score, is_ignored: is_open && judge.ignored.has_like(verifier, &embeddings)? })
    }

    /// The right angles that bring the crops upright, since the verifier knows things best that way.
    fn turns(&self, first: &Opinion, verifier: &Verifier) -> Result<usize> {
        let rolled = |logits: &Array1<f32>| {
            let leads = (1..logits.len()).map(|turns| (turns, logits[turns] - logits[0]));
            leads.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
        };
        if rolled(&first.turns).1 < -UPRIGHT {
            return Ok(0);
        }
        let (turns, lead) = rolled(&(verifier.judge(&self.overview)?.turns + &first.turns));
        Ok(if lead > ROLLED { turns } else { 0 })
    }
}
