//! Keeps drawing from taking the loop's time.

use std::time::{Duration, Instant};

/// Drawing rests for so many times as long as it worked, which holds it to 2.5% of one core.
const REST: u32 = 39;

/// At most ten pictures a second, and at least one.
const SHORTEST_REST: Duration = Duration::from_millis(90);
const LONGEST_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct DrawBudget {
    due: Option<Instant>,
    /// The least that drawing has taken of late. A longer time is mostly spent waiting for a core.
    cost: Option<Duration>,
}

impl DrawBudget {
    /// How long it is until the next picture may be drawn.
    pub fn wait(&self) -> Duration {
        self.due.map_or(Duration::ZERO, |due| due.saturating_duration_since(Instant::now()))
    }

    pub fn spend<T>(&mut self, draw: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let drawn = draw();
        let cost = self.cost.map_or(Duration::MAX, |cost| cost + cost / 8).min(began.elapsed());
        (self.cost, self.due) = (Some(cost), Some(Instant::now() + (cost * REST).clamp(SHORTEST_REST, LONGEST_REST)));
        drawn
    }
}
