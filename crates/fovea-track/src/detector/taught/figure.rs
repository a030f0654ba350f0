//! A taught person, as the matcher knows them. To the search's net one person is much like another.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_net::Net;
use fovea_net::matcher::{Crop, Match, Template};

use crate::detector::{Input, MapDetector, Spot};
use crate::search::{Eye, Policy, extent, peaks};

/// The sizes at which they are looked for, beside the one that the search gave them.
const SCALES: [f32; 3] = [0.75, 1.1, 1.6];

/// The likeness that is even odds, and the log-odds for each unit beyond it; and those for each unit of probability.
const LIKENESS: (f32, f32) = (0.72, 15.0);
const PROBABILITY: f32 = 5.0;

/// The log-odds where nothing matches.
const ABSENT: f32 = -10.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    template: Template,
    /// The width and the height of their box, in the radii of what was taught.
    size: [f32; 2],
}

impl Figure {
    /// `None` unless the thing in `spot` is a person.
    pub fn learn(net: &Net, picture: &Picture, spot: Spot) -> Result<Option<Self>> {
        let Some(person) = MapDetector::person(net.metadata()) else { return Ok(None) };
        let mut eye = Eye::new(&person, Input { net, picture, embedding: false }, &Policy::default());
        let guess = Bounds::around(spot.centre, 2.0 * spot.radius, 2.0 * spot.radius);
        if !extent::is_filled(&mut eye, guess)? {
            return Ok(None);
        }
        let bounds = extent::measure(&mut eye, spot.centre, guess)?.bounds;
        let template = eye.encode(&[Crop::around(bounds, 96)])?[0].template(bounds);
        Ok(Some(Self { template, size: [bounds.width(), bounds.height()].map(|side| side / spot.radius) }))
    }

    /// The log-odds that the thing at a place, of about `radius` pixels, is this person.
    pub fn verdict(&self, input: Input, at: Pixel, radius: f32) -> Result<f32> {
        let (matcher, [width, height]) = (input.net.matcher()?, self.size.map(|side| side * radius.max(1.0)));
        let crops = SCALES.map(|scale| Crop::around(Bounds::around(at, scale * width, scale * height), 80));
        let mut best = ABSENT;
        for features in matcher.encode(input.picture, &crops)? {
            let matches = matcher.find(&features, &self.template, width / height)?;
            let is_here = |bounds: Bounds| f32::from(bounds.contains(at));
            for Match { bounds, probability } in peaks(matches, is_here).into_iter().take(1) {
                let likeness = self.template.likeness(&features.template(bounds));
                best = best.max(LIKENESS.1 * (likeness - LIKENESS.0) + PROBABILITY * (probability - 0.5));
            }
        }
        Ok(best)
    }
}
