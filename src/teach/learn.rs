//! Turns examples into a target, through the net that will look for it.

use anyhow::{Context, Result, ensure};
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::example::{SPRAWL, SURROUNDINGS};
use super::outline::Outline;
use super::sketch::Sketch;
use super::{Example, Role};
use crate::geometry::Pixel;
use crate::net::template::{Colour, Histogram, Impression, Look, Stencil, Template};
use crate::net::{Net, Target};
use crate::picture::Picture;
use crate::retina::Fixation;

/// Views of a thing, as the glimpse's radius and how far off its middle it is, both in the thing's radii.
const VIEWS: [(f32, f32); 6] = [(2.0, 0.0), (3.0, 0.3), (4.0, 1.3), (1.5, 0.2), (5.0, 0.7), (6.0, 2.0)];

/// All the examples share this many views, so that a target with many still starts quickly; and the fewest and the
/// most that one gets.
const ALL_VIEWS: usize = 48;
const VIEWS_EACH: (usize, usize) = (3, 2 * VIEWS.len());

/// The pixels along the long side of a crop that say which are the thing's.
const MASK_SIDE: f32 = 128.0;

/// An outline is sure of a place this far to either side of 0.
const SURE: f32 = 0.2;

/// A thing's colours are also learnt so much darker and brighter.
const EXPOSURES: [f32; 3] = [0.8, 1.0, 1.25];

/// The same examples and net always give the same target. At least one example must show it.
pub fn learn(net: &Net, name: &str, examples: &[Example]) -> Result<Target> {
    ensure!(examples.iter().any(|example| example.role == Role::Target), "{name:?} has no example that shows it");
    let views = (ALL_VIEWS / examples.len()).clamp(VIEWS_EACH.0, VIEWS_EACH.1);
    let looks = |role: Role| {
        let of_role = examples.par_iter().filter(|example| example.role == role);
        of_role
            .map(|example| study(net, example, views))
            .collect::<Result<_>>()
            .with_context(|| format!("cannot learn {name:?}"))
    };
    Ok(Target::taught(name, Template { looks: looks(Role::Target)?, counters: looks(Role::Counter)? }))
}

fn study(net: &Net, example: &Example, views: usize) -> Result<Look> {
    let picture = Picture::try_from(example.crop.clone())?;
    let mask = Mask::new(net, &picture, example)?;
    let (middle, radius) = mask.disc();
    let view = |turn: usize| {
        let (reach, away) = VIEWS[turn % VIEWS.len()];
        let fixation = Fixation::new(middle, reach * radius).varied(turn);
        let [[x, _], [y, _]] = fixation.warp.map(|row| row.map(|term| term * away * radius));
        let fixation = Fixation { at: Pixel::new(middle.x + x, middle.y + y), ..fixation };
        let view = Impression::take(net, &picture, net.metadata().retinas[0], fixation)?;
        let covers = mask.covers(&view);
        Ok((view, covers))
    };
    let stencil = Stencil::cut(&picture, middle, radius, |place| mask.share(place) > 0.6)?;
    Look::new(&(0..views).into_par_iter().map(view).collect::<Result<Vec<_>>>()?, mask.colours(), stencil)
}

/// How surely each pixel of a sketch of the crop is the thing's.
struct Mask {
    sketch: Sketch,
    shares: Array2<f32>,
}

impl Mask {
    /// The net's cells give a rough outline, and the colours to either side of it make it sharp.
    fn new(net: &Net, picture: &Picture, example: &Example) -> Result<Self> {
        let sketch = Sketch::new(&example.crop, MASK_SIDE);
        let trace =
            |turn| Outline::trace(net, picture, Fixation::new(example.at, SURROUNDINGS * example.radius).varied(turn));
        let outlines = [trace(0)?, trace(1)?];
        let rough = Array2::from_shape_fn(sketch.shape(), |index| {
            let inside = outlines.iter().map(|outline| outline.inside(sketch.place(index)).unwrap_or(-0.5));
            (0.5 + 0.5 * inside.sum::<f32>() / outlines.len() as f32 / SURE).clamp(0.0, 1.0)
        });
        let colours = Array2::from_shape_fn(sketch.shape(), |index| Colour::of(sketch.rgb(index).map(f32::from)));
        let [own, others] =
            [rough.clone(), 1.0 - &rough].map(|shares| Histogram::new(colours.iter().copied().zip(shares)));
        let shares = ndarray::Zip::from(&rough).and(&colours).map_collect(|&share, &colour| {
            let (own, others) = (share * own.share(colour), (1.0 - share) * others.share(colour));
            own / (own + others).max(f32::MIN_POSITIVE)
        });
        Ok(Self { sketch, shares })
    }

    fn share(&self, place: Pixel) -> f32 {
        if self.sketch.contains(place) { self.shares[self.sketch.index(place)] } else { 0.0 }
    }

    /// The thing's middle, and half its size.
    fn disc(&self) -> (Pixel, f32) {
        let total = self.shares.sum().max(f32::MIN_POSITIVE);
        let middle = self.shares.indexed_iter().fold(Pixel::default(), |sum, (index, share)| {
            let Pixel { x, y } = self.sketch.place(index);
            Pixel::new(sum.x + x * share / total, sum.y + y * share / total)
        });
        (middle, SPRAWL * self.sketch.radius(total))
    }

    /// The share of each of a view's cells that the thing covers.
    fn covers(&self, view: &Impression) -> Array1<f32> {
        const READS: usize = 2;
        let (rings, wedges) = view.shape;
        let mut covers = Array2::zeros(view.shape);
        for (ring, wedge) in ndarray::indices((READS * rings, READS * wedges)) {
            let (place, _) = view.fixation.cell(view.retina.octaves, (READS * rings, READS * wedges), (ring, wedge));
            covers[[ring / READS, wedge / READS]] += self.share(place) / (READS * READS) as f32;
        }
        covers.into_flat()
    }

    fn colours(&self) -> Histogram {
        Histogram::new(self.shares.indexed_iter().flat_map(|(index, &share)| {
            EXPOSURES.map(|gain| (Colour::of(self.sketch.rgb(index).map(|level| gain * f32::from(level))), share))
        }))
    }
}
