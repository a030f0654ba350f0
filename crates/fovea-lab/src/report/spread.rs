//! Percentiles in flat memory, and counts per hour.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

/// Each bin spans this ratio, so a percentile is good to 0.5%.
const BIN: f64 = 1.005;

/// All smaller values share one bin.
const TINY: f64 = 1e-6;

/// Standard deviations to each side of a 95% interval.
const Z: f64 = 1.959_964;

/// A histogram of values that are not negative. Its JSON holds `count`, `p50`, `p90`, `p99` and `max`.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    /// For each bin, its count and its largest value.
    bins: BTreeMap<i32, (u64, f64)>,
    count: u64,
}

#[derive(Serialize)]
pub struct Percentiles {
    pub count: u64,
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
}

impl Spread {
    /// The smallest value that at least `share` of all do not exceed.
    pub fn percentile(&self, share: f64) -> Option<f64> {
        self.cumulative().find(|&(_, below)| below >= share).map(|(value, _)| value)
    }

    /// Rising values, each with the share of all that do not exceed it.
    pub fn cumulative(&self) -> impl Iterator<Item = (f64, f64)> {
        self.bins.values().scan(0, |below, &(count, largest)| {
            *below += count;
            Some((largest, *below as f64 / self.count as f64))
        })
    }

    pub fn percentiles(&self) -> Percentiles {
        let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(|share| self.percentile(share));
        Percentiles { count: self.count, p50, p90, p99, max }
    }
}

impl Extend<f64> for Spread {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        for value in values.into_iter().filter(|value| value.is_finite()) {
            let (count, largest) = self.bins.entry(value.max(TINY).log(BIN).floor() as i32).or_default();
            (*count, *largest, self.count) = (*count + 1, largest.max(value), self.count + 1);
        }
    }
}

impl Serialize for Spread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.percentiles().serialize(serializer)
    }
}

/// Events an hour, with a Poisson 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Hourly {
    pub count: u64,
    pub seconds: f64,
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

impl Hourly {
    /// `None` with no time. The interval is Byar's approximation.
    pub fn new(count: u64, seconds: f64) -> Option<Self> {
        let (events, hours) = (count as f64, seconds / 3600.0);
        let end =
            |events: f64, z: f64| events * (1.0 - 1.0 / (9.0 * events) + z / (3.0 * events.sqrt())).powi(3) / hours;
        let low = if count == 0 { 0.0 } else { end(events, -Z) };
        (seconds > 0.0).then(|| Self { count, seconds, rate: events / hours, low, high: end(events + 1.0, Z) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..Default::default() })]
        #[test]
        fn percentiles_are_those_of_the_sorted_values(mut values in prop::collection::vec(0.001..1e4, 1..300)) {
            let mut spread = Spread::default();
            spread.extend(values.iter().copied().chain([f64::NAN]));
            values.sort_by(f64::total_cmp);
            for percent in [50, 90, 99, 100] {
                let exact = values[(values.len() * percent).div_ceil(100) - 1];
                prop_assert!((1.0..=BIN).contains(&(spread.percentile(percent as f64 / 100.0).unwrap() / exact)));
            }
        }
    }

    #[test]
    fn intervals_are_close_to_the_exact_poisson_ones() {
        for (count, low, high) in [(0, 0.0, 3.689), (3, 0.619, 8.767), (20, 12.217, 30.888)] {
            let hourly = Hourly::new(count, 3600.0).unwrap();
            assert!((hourly.low - low).abs() < 0.025 && (hourly.high - high).abs() < 0.025, "{hourly:?}");
        }
        assert_eq!(Hourly::new(0, 0.0), None);
    }
}
