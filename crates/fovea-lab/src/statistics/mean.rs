//! Running means, with their uncertainty.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::rate::Z;

/// Prints as `7.5 (7.2-7.8)`, with a 95% interval, to the precision asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    pub count: usize,
    /// 0 with no values.
    pub mean: f64,
    /// The sum of the squared deviations from the mean.
    pub scatter: f64,
}

impl Mean {
    /// Welford's update.
    pub fn record(&mut self, value: f64) {
        let before = value - self.mean;
        self.count += 1;
        self.mean += before / self.count as f64;
        self.scatter += before * (value - self.mean);
    }

    /// Half the width of the 95% interval.
    pub fn margin(self) -> f64 {
        margin(self.scatter, self.count)
    }
}

fn margin(scatter: f64, count: usize) -> f64 {
    Z * (scatter.max(0.0) / (count * count.saturating_sub(1)).max(1) as f64).sqrt()
}

fn write_interval(f: &mut fmt::Formatter<'_>, count: usize, value: f64, margin: f64) -> fmt::Result {
    let digits = f.precision().unwrap_or(2);
    match count {
        0 => write!(f, "no trials"),
        1 => write!(f, "{value:.digits$}"),
        _ => write!(f, "{value:.digits$} ({:.digits$}-{:.digits$})", (value - margin).max(0.0), value + margin),
    }
}

impl fmt::Display for Mean {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_interval(f, self.count, self.mean, self.margin())
    }
}

/// The mean inside a mask over the mean outside it. The two come in pairs, one for each photo.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    pub inside: Mean,
    pub outside: Mean,
    /// The sum of the products of the two deviations.
    co_scatter: f64,
}

impl Ratio {
    pub fn record(&mut self, inside: f64, outside: f64) {
        let before = inside - self.inside.mean;
        self.inside.record(inside);
        self.outside.record(outside);
        self.co_scatter += before * (outside - self.outside.mean);
    }

    pub fn value(self) -> f64 {
        self.inside.mean / self.outside.mean
    }

    /// By the delta method.
    fn margin(self) -> f64 {
        let ratio = self.value();
        let scatter = self.inside.scatter - 2.0 * ratio * self.co_scatter + ratio * ratio * self.outside.scatter;
        margin(scatter, self.inside.count) / self.outside.mean
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_interval(f, self.inside.count, self.value(), self.margin())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_has_the_normal_interval() {
        let mut mean = Mean::default();
        [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].into_iter().for_each(|value| mean.record(value));
        assert_eq!(mean.to_string(), "5.00 (3.52-6.48)");
    }

    #[test]
    fn a_ratio_that_is_the_same_in_every_pair_is_certain() {
        let mut ratio = Ratio::default();
        [0.1, 0.3, 0.2].into_iter().for_each(|outside| ratio.record(3.0 * outside, outside));
        assert_eq!(ratio.to_string(), "3.00 (3.00-3.00)");
    }
}
