//! The share of frames that were tracking, over a run of any length.

use crate::statistics::Rate;

const MAX_BINS: usize = 120;

#[derive(Clone, Debug)]
pub struct Timeline {
    /// Seconds to a bin. It doubles whenever the bins run out.
    pub width: f64,
    pub bins: Vec<Rate>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width: 0.25, bins: Vec::new() }
    }
}

impl Timeline {
    pub fn record(&mut self, seconds: f64, tracking: bool) {
        let seconds = if seconds.is_finite() { seconds } else { 0.0 };
        while seconds / self.width >= MAX_BINS as f64 {
            let sum = |a: Rate, b: &Rate| Rate { hits: a.hits + b.hits, trials: a.trials + b.trials };
            self.bins = self.bins.chunks(2).map(|pair| pair.iter().fold(Rate::default(), sum)).collect();
            self.width *= 2.0;
        }
        let bin = (seconds / self.width) as usize;
        self.bins.resize(self.bins.len().max(bin + 1), Rate::default());
        self.bins[bin].record(tracking);
    }
}
