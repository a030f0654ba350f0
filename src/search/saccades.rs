//! Finds a target in one picture with a few covert saccades.

use anyhow::Result;

use super::{Belief, Glimpse, Located, probability, tune};
use crate::net::{Net, Target};
use crate::picture::Picture;
use crate::retina::{Fixation, Retina};

/// How much a search may spend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// The most glimpses. A search stops sooner once it is sure.
    pub glimpses: usize,
    /// By default, the model's widest.
    pub retina: Option<Retina>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { glimpses: 8, retina: None }
    }
}

pub fn locate(net: &Net, picture: &Picture, target: &Target, policy: &Policy) -> Result<Located> {
    let (size, retina) = (picture.size(), policy.retina.unwrap_or(net.metadata().retinas[0]));
    let mut belief = Belief::new(size);
    let mut fixations = vec![];
    let mut fixation = Fixation::new(size.centre(), 0.62 * size.long_side());
    for _ in 0..policy.glimpses {
        let glimpse = Glimpse::take(net, picture, target, retina, fixation)?;
        belief.merge(&glimpse.map);
        fixations.push(fixation);
        let (at, _) = belief.peak(|_, evidence| evidence.log_odds().min(2.0) + 5.0 * evidence.doubt());
        fixation = Fixation::new(at, tune("R", 0.4) * size.long_side());
    }
    let (at, evidence) = belief.peak(|_, evidence| evidence.log_odds() - 2.0 * evidence.doubt());
    let score = evidence.log_odds() - 2.0 * evidence.doubt();
    Ok(Located {
        at,
        found: score > -0.3,
        probability: probability(score),
        score,
        fixations,
        likelihood: belief.log_odds(),
    })
}
