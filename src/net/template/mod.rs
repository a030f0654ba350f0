//! What a taught target looks like to one net. `docs/teaching.md` says which objects chose the constants.

mod colour;
mod impression;
mod look;

use ndarray::{Array1, Array2};

pub use self::colour::{Colour, Histogram};
pub use self::impression::{Cell, Impression};
pub use self::look::Look;

/// A cell's resemblance that is even odds, and the log-odds for each unit beyond it.
const ALIKE: f32 = 0.7;
const STEEPNESS: f32 = 8.0;

/// Log-odds that a verdict loses each time the looks double, since each is another chance for a stranger to match.
const COST_OF_CHOICE: f32 = 0.2;

/// A thing must match the target better than it matches a counter-example. Its lead counts so many times.
const LEAD: f32 = 2.0;

/// The looks of a target, and of things that are not it.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub looks: Vec<Look>,
    pub counters: Vec<Look>,
}

/// What a template makes of one glimpse.
pub struct Match {
    /// That each (ring, wedge) cell shows a part of the target. Anything of its kind and colour passes.
    pub log_odds: Array2<f32>,
    /// That the thing at the fixation is the target, taken whole.
    pub centred: f32,
}

impl Template {
    /// `radius` is how large, in pixels, the thing at the fixation is expected to be.
    pub fn compare(&self, impression: &Impression, radius: f32) -> Match {
        let scene = impression.colours(Array1::ones(impression.cells.len()).view());
        let best_of = |looks: &[Look]| {
            let (mut cells, mut centred) = (Array1::from_elem(impression.cells.len(), f32::MIN), f32::MIN);
            for look in looks {
                let resemblance = look.resemblance(impression, &scene);
                centred = centred.max(look.verdict(impression, resemblance.view(), radius));
                cells.zip_mut_with(&resemblance, |best, &next| *best = best.max(next));
            }
            (cells, centred)
        };
        let ((cells, centred), (rival_cells, rival)) = (best_of(&self.looks), best_of(&self.counters));
        let log_odds = Array2::from_shape_fn(impression.shape, |(ring, wedge)| {
            let cell = ring * impression.shape.1 + wedge;
            // The two may share many parts, so a cell loses only what the counter-example leads by.
            STEEPNESS * (cells[cell] - ALIKE - (rival_cells[cell] - cells[cell]).max(0.0))
        });
        let choice = COST_OF_CHOICE * (self.looks.len() as f32).log2();
        Match { log_odds, centred: (centred - choice).min(LEAD * (centred - rival)) }
    }
}
