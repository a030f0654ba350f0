//! Turns examples into a target, through the net that will look for it.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use rayon::prelude::*;

use super::mask::Mask;
use super::{Example, Role};
use crate::detector::Spot;
use crate::detector::taught::{ExampleModel, Figure, GlimpseFeatures, PixelTemplate, TaughtDetector};
use crate::target::Target;

/// Views of a thing, as the glimpse's radius and how far off its middle it is, both in the thing's radii.
const VIEWS: [(f32, f32); 6] = [(2.0, 0.0), (3.0, 0.3), (4.0, 1.3), (1.5, 0.2), (5.0, 0.7), (6.0, 2.0)];

/// All the examples share this many views, so that a target with many still starts quickly; and the fewest and the
/// most that one gets.
const ALL_VIEWS: usize = 48;
const VIEWS_EACH: (usize, usize) = (3, 2 * VIEWS.len());

/// The same examples and net always give the same target. At least one example must show it.
pub fn learn(net: &Net, name: &str, examples: &[Example]) -> Result<Target> {
    ensure!(examples.iter().any(|example| example.role == Role::Target), "{name:?} has no example that shows it");
    let views = (ALL_VIEWS / examples.len()).clamp(VIEWS_EACH.0, VIEWS_EACH.1);
    let models = |role: Role| {
        let of_role = examples.par_iter().filter(|example| example.role == role);
        of_role
            .map(|example| study(net, example, views))
            .collect::<Result<_>>()
            .with_context(|| format!("cannot learn {name:?}"))
    };
    Ok(Target::new(name, TaughtDetector { models: models(Role::Target)?, counters: models(Role::Counter)? }))
}

fn study(net: &Net, example: &Example, views: usize) -> Result<ExampleModel> {
    let picture = Picture::try_from(example.crop.clone())?;
    let mask = Mask::new(net, &picture, example)?;
    let ((middle, radius), alone) = (mask.disc(), Picture::try_from(mask.alone(&example.crop))?);
    let view = |turn: usize| {
        let (reach, away) = VIEWS[turn % VIEWS.len()];
        let fixation = Fixation::new(middle, reach * radius).varied(turn);
        let [[x, _], [y, _]] = fixation.warp.map(|row| row.map(|term| term * away * radius));
        let fixation = Fixation { at: Pixel::new(middle.x + x, middle.y + y), ..fixation };
        // The net's features take in the surroundings, which will be others wherever else the thing is met.
        let shown = if (turn + turn / VIEWS.len()).is_multiple_of(2) { &picture } else { &alone };
        let view = GlimpseFeatures::take(net, shown, net.metadata().retinas[0], fixation)?;
        let covers = mask.covers(&view);
        Ok((view, covers))
    };
    let template = PixelTemplate::cut(&picture, middle, radius, |place| mask.share(place) > 0.6)?;
    let views = (0..views).into_par_iter().map(view).collect::<Result<Vec<_>>>()?;
    let mut model = ExampleModel::new(&views, mask.colours(), template)?;
    model.figure = Figure::learn(net, &picture, Spot { centre: middle, radius })?;
    Ok(model)
}
