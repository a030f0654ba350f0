//! What a search may spend, and every value that tunes it.

use anyhow::{Context, Result, ensure};
use fovea_core::retina::Retina;
use fovea_net::Net;
use serde::{Deserialize, Serialize};

use crate::gaze::Patrol;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// The glimpses of one round. A photo gets at most one round, and a video one after another.
    pub glimpses: usize,
    /// By default, the model's widest.
    pub retina: Option<Retina>,
    /// The probability above which the target counts as found. By default, the target's own.
    pub threshold: Option<f32>,
    pub patrol: Patrol,
    pub tuning: Tuning,
}

impl Default for Policy {
    fn default() -> Self {
        Self { glimpses: 8, retina: None, threshold: None, patrol: Patrol::default(), tuning: Tuning::default() }
    }
}

impl Policy {
    /// The retina that searches.
    pub fn retina(&self, net: &Net) -> Retina {
        self.retina.unwrap_or(net.metadata().retinas[0])
    }
}

/// Lengths are shares of the picture's long side, and margins are log-odds above the target's threshold.
/// `docs/search.md` says which photos the defaults were tuned on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// Evidence counts half at this distance from its fixation, and falls off with the square beyond.
    pub acuity: f32,
    /// The radius of the first glimpse, unless the picture's corners need more.
    pub overview_radius: f32,
    /// The radius of the later glimpses that explore.
    pub exploring_radius: f32,
    /// Log-odds that a place seen only from afar loses as an answer.
    pub caution: f32,
    /// Log-odds that it gains as the next fixation.
    pub curiosity: f32,
    /// Curiosity fades within this distance of the picture's edge, where half of a glimpse would be wasted.
    pub border: f32,
    /// Beyond these log-odds, one place is no more worth a look than another.
    pub enough: f32,
    /// A place loses these log-odds as the next fixation for each unit of weight that it has had already.
    pub inhibition_of_return: f32,

    /// The margin at which a place is checked at once.
    pub promising: f32,
    /// The margin down to which a round's last glimpse checks the best place all the same.
    pub hopeless: f32,
    /// The same for the glimpse that a video's frame has to spare after its step.
    pub spare: f32,
    /// The radius that a thing is taken to have until a glimpse has sized it.
    pub first_radius: f32,
    /// A check speaks for the places at least this near it.
    pub checked_radius: f32,
    /// The net was taught no log-odds above this, so a belief that exceeds it says no more.
    pub saturation: f32,
    /// The margin of a check that is proposed at once, and of a verdict that ends a photo's search.
    pub sure: f32,

    /// The most places of a photo that the verifier judges, the least distance between two, and their least margin.
    pub places: usize,
    pub distinct: f32,
    pub worth_judging: f32,
    /// The share of the search's margin that is added to the verifier's log-odds.
    pub search_weight: f32,
    /// The margin, to either side, at which the verifier needs only one crop. With two, half of it is enough.
    pub decisive: f32,
    /// The mean margin of two or three verdicts must exceed `lock`, by this if the thing has not travelled. One verdict is
    /// enough if it does so by the next.
    pub stillness: f32,
    pub plain_verdict: f32,

    /// The margin of a check that makes a candidate for a lock.
    pub candidate: f32,
    /// The fewest glimpses that confirm a candidate for a target that the verifier does not know.
    pub fewest_confirmations: usize,
    /// The most that it gets.
    pub most_confirmations: usize,
    /// For a lock, their mean margin less its standard deviation must exceed this, by `spread` over the root of their
    /// number.
    pub lock: f32,
    pub spread: f32,
    /// The mean margin above which an unconfirmed candidate is still worth facing.
    pub doubtful: f32,
    /// A margin counts for no more than this, so that a plain target is not doubted for being plainer in one glimpse.
    pub plain: f32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            acuity: 0.03,
            overview_radius: 0.62,
            exploring_radius: 0.4,
            caution: 2.0,
            curiosity: 6.0,
            border: 0.05,
            enough: 2.0,
            inhibition_of_return: 0.7,
            promising: 1.5,
            hopeless: -2.0,
            spare: -1.0,
            first_radius: 0.07,
            checked_radius: 0.04,
            saturation: 3.0,
            sure: 2.0,
            places: 5,
            distinct: 0.12,
            worth_judging: -3.0,
            search_weight: 0.75,
            decisive: 5.0,
            stillness: 0.8,
            plain_verdict: 2.5,
            candidate: -1.0,
            fewest_confirmations: 4,
            most_confirmations: 12,
            lock: 0.2,
            spread: 2.0,
            doubtful: -0.5,
            plain: 3.5,
        }
    }
}

impl Tuning {
    /// The same, with one value changed by text such as `curiosity=4.5`.
    pub fn with(self, setting: &str) -> Result<Self> {
        let (name, number) = setting.split_once('=').context("give NAME=VALUE")?;
        let mut values: serde_json::Map<_, _> = serde_json::from_str(&serde_json::to_string(&self)?)?;
        let names: Vec<_> = values.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let value = values.get_mut(name.trim());
        let value = value.with_context(|| format!("there is no {name:?}; the values are {}", names.join(", ")))?;
        let number = number.trim().parse().ok().filter(|number: &f64| number.abs() <= 1000.0);
        let number = number.with_context(|| format!("{name} must be a number between -1000 and 1000"))?;
        *value = if number.fract() == 0.0 { (number as i64).into() } else { number.into() };
        let tuning: Self = serde_json::from_value(values.into()).with_context(|| format!("{name} is a count"))?;
        let Self { acuity, overview_radius, exploring_radius, border, first_radius, checked_radius, .. } = tuning;
        let lengths =
            [acuity, overview_radius, exploring_radius, border, first_radius, checked_radius, tuning.distinct];
        ensure!(lengths.iter().all(|&length| length > 0.0), "{name} is a length, so it must be above 0");
        ensure!(tuning.places > 0, "places must be at least 1");
        Ok(tuning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_is_changed_by_its_name_and_a_wrong_one_is_refused() {
        let usual = Tuning::default();
        assert_eq!(usual.with("curiosity = -.5").unwrap(), Tuning { curiosity: -0.5, ..usual });
        assert_eq!(usual.with("most_confirmations=20").unwrap(), Tuning { most_confirmations: 20, ..usual });
        let causes = [
            ("curiosity", "NAME=VALUE"),
            ("curious=1", "curiosity=6.0"),
            ("sure=NaN", "a number"),
            ("most_confirmations=1.5", "a count"),
            ("acuity=0", "above 0"),
        ];
        for (setting, cause) in causes {
            assert!(usual.with(setting).unwrap_err().to_string().contains(cause), "{setting}");
        }
    }
}
