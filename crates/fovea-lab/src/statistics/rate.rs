//! A share of trials, with its uncertainty.

use std::fmt;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

/// Standard deviations to each side of a 95% interval.
pub(super) const Z: f64 = 1.959_964;

/// Prints as `0.960 (0.91-0.98) of 125`. Its JSON holds `hits`, `trials`, `rate`, `low` and `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Rate {
    pub hits: usize,
    pub trials: usize,
}

impl Rate {
    pub fn record(&mut self, hit: bool) {
        self.hits += usize::from(hit);
        self.trials += 1;
    }

    /// `None` with no trials.
    pub fn value(self) -> Option<f64> {
        (self.trials > 0).then(|| self.hits as f64 / self.trials as f64)
    }

    /// Wilson's 95% interval. With no trials it is all of 0 to 1.
    pub fn interval(self) -> (f64, f64) {
        let (hits, trials) = (self.hits as f64, self.trials as f64);
        let spread = Z * (hits * (1.0 - self.value().unwrap_or(0.0)) + Z * Z / 4.0).sqrt();
        let end = |spread: f64| ((hits + Z * Z / 2.0 + spread) / (trials + Z * Z)).clamp(0.0, 1.0);
        (end(-spread), end(spread))
    }
}

impl FromIterator<bool> for Rate {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        let mut rate = Self::default();
        outcomes.into_iter().for_each(|hit| rate.record(hit));
        rate
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, high) = self.interval();
        match self.value() {
            Some(value) => f.pad(&format!("{value:.3} ({low:.2}-{high:.2}) of {}", self.trials)),
            None => f.pad("no trials"),
        }
    }
}

impl Serialize for Rate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (low, high) = self.interval();
        let mut fields = serializer.serialize_struct("Rate", 5)?;
        fields.serialize_field("hits", &self.hits)?;
        fields.serialize_field("trials", &self.trials)?;
        fields.serialize_field("rate", &self.value())?;
        fields.serialize_field("low", &low)?;
        fields.serialize_field("high", &high)?;
        fields.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons() {
        for (hits, trials, low, high) in [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611), (29, 29, 0.8830, 1.0)] {
            let interval = Rate { hits, trials }.interval();
            assert!((interval.0 - low).abs() < 1e-4 && (interval.1 - high).abs() < 1e-4, "{interval:?}");
        }
        assert_eq!(Rate::default().interval(), (0.0, 1.0));
    }

    #[test]
    fn json_round_trips() {
        let rate: Rate = [true, false, true, true].into_iter().collect();
        let json = serde_json::to_value(rate).unwrap();
        assert_eq!(json["rate"], 0.75);
        assert_eq!(serde_json::from_value::<Rate>(json).unwrap(), rate);
    }
}
