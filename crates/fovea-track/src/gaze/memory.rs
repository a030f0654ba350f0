//! The belief, kept by viewing direction so that moving the camera does not disturb it.

use std::collections::HashMap;

use fovea_core::geometry::{Pixel, Time};

use super::View;
use crate::search::{Belief, Evidence, Tuning};

/// Seconds in which evidence loses half of its weight, and after which it is forgotten.
const HALF_LIFE: f64 = 0.35;
const LIFETIME: f64 = 4.0;

#[derive(Clone, Debug, Default)]
pub(super) struct BeliefMemory {
    /// By direction, rounded to a lattice about as fine as the belief's places.
    cells: HashMap<[i32; 3], (Evidence, Time)>,
}

impl BeliefMemory {
    /// Lends `work` the belief about all that `view` shows, and keeps what it makes of it.
    pub fn revise<T>(&mut self, view: &View, now: Time, tuning: Tuning, work: impl FnOnce(&mut Belief) -> T) -> T {
        let step = view.lens.degrees(Belief::spacing(view.lens.size)).to_radians();
        let key = |place: Pixel| view.direction(place).0.map(|along| (along / step).round() as i32).into();
        let mut belief = Belief::new(view.lens.size, tuning);
        let keys: Vec<[i32; 3]> = belief.places_mut().map(|(place, _)| key(place)).collect();
        for ((_, evidence), key) in belief.places_mut().zip(&keys) {
            if let Some(&(kept, time)) = self.cells.get(key) {
                *evidence = kept.faded((-(now - time).max(0.0) / HALF_LIFE).exp2() as f32);
            }
        }
        let result = work(&mut belief);
        self.cells.extend(keys.into_iter().zip(belief.places_mut().map(|(_, evidence)| (*evidence, now))));
        self.cells.retain(|_, (_, time)| now - *time < LIFETIME);
        result
    }
}
