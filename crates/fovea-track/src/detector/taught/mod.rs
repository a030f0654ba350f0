//! What a taught target looks like to one net. `docs/teaching.md` says which objects chose the constants.

mod colour;
mod impression;
mod look;
mod patches;
mod stencil;

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::Calibration;
use ndarray::{Array1, Array2};

pub use self::colour::{Colour, Histogram};
pub use self::impression::{Cell, Impression};
pub use self::look::Look;
use self::look::membership;
pub use self::stencil::Stencil;
use super::{Detector, Glimpse, Input, Proposal};

/// A score is a [`Comparison::verdict`], which is log-odds already.
const CALIBRATION: Calibration = Calibration { slope: 1.0, offset: 0.0, threshold: 0.0 };

/// A thing is judged from this many of its own radii, and from no less than this share of the picture's long side.
const FITTED: f32 = 3.4;
const CLOSEST: f32 = 0.05;

/// A cell's resemblance that is even odds, and the log-odds for each unit beyond it.
const ALIKE: f32 = 0.7;
const STEEPNESS: f32 = 8.0;

/// Log-odds that a verdict loses each time the looks double, since each is another chance for a stranger to match.
const COST_OF_CHOICE: f32 = 0.2;

/// The log-odds for each unit by which a thing's markings fit better than a stranger's may by chance.
const MARKINGS: f32 = 15.0;
const CHANCE_FIT: f32 = 0.4;

/// Below this verdict no markings could save a thing, so they are not compared.
const HOPELESS: f32 = -MARKINGS * (1.0 - CHANCE_FIT);

/// A thing must match the target better than a counter-example, by these log-odds. The rest counts so many times.
const LEAST_LEAD: f32 = 0.5;
const LEAD: f32 = 2.0;

/// The looks of a target, and of things that are not it.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub looks: Vec<Look>,
    pub counters: Vec<Look>,
}

impl Detector for Template {
    fn calibration(&self) -> Calibration {
        CALIBRATION
    }

    fn glimpse(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let impression = Impression::take(input.net, input.picture, retina, fixation)?;
        Ok(Glimpse::new(self.compare(&impression).map(), impression.answer.embedding, retina, fixation))
    }

    fn close_up(&self, radius: f32, size: Size) -> f32 {
        (FITTED * (radius / size.long_side())).clamp(CLOSEST, 1.0) * size.long_side()
    }

    fn examine(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let impression = Impression::take(input.net, input.picture, retina, fixation)?;
        let comparison = self.compare(&impression);
        let (map, centred) = (comparison.map(), comparison.verdict(input.picture, fixation.radius / FITTED)?);
        Ok(Glimpse { centred, ..Glimpse::new(map, impression.answer.embedding, retina, fixation) })
    }

    /// The patches that have the target's colours.
    fn proposals(&self, picture: &Picture) -> Result<Vec<Proposal>> {
        patches::patches(picture, &Histogram::mean(self.looks.iter().map(|look| &look.colours)))
    }

    fn judges_whole(&self) -> bool {
        true
    }
}

impl Template {
    fn compare<'a>(&'a self, impression: &'a Impression) -> Comparison<'a> {
        let scene = impression.colours(Array1::ones(impression.cells.len()).view());
        let resemble = |look: &'a Look| (look, look.resemblance(impression, &scene));
        let [looks, counters] = [&self.looks, &self.counters].map(|looks| Vec::from_iter(looks.iter().map(resemble)));
        let [nearest, rivals] = [&looks, &counters].map(|looks| {
            let nearest = |cell: usize| looks.iter().fold(f32::MIN, |most, (_, cells)| most.max(cells[cell]));
            Array1::from_shape_fn(impression.cells.len(), nearest)
        });
        let losses = (rivals - &nearest).mapv_into(|lead| STEEPNESS * lead.max(0.0));
        Comparison { impression, looks, counters, nearest, losses }
    }
}

/// What a template makes of one glimpse.
struct Comparison<'a> {
    impression: &'a Impression,
    /// Each with its [`Look::resemblance`].
    looks: Vec<(&'a Look, Array1<f32>)>,
    counters: Vec<(&'a Look, Array1<f32>)>,
    /// Each cell's greatest resemblance among `looks`.
    nearest: Array1<f32>,
    /// A counter-example may share many parts with the target, so a cell loses only the log-odds that it leads by there.
    losses: Array1<f32>,
}

impl Comparison<'_> {
    /// The log-odds that each (ring, wedge) cell shows a part of the target. Anything of its kind and colour passes.
    fn map(&self) -> Array2<f32> {
        let (log_odds, (_, wedges)) = ((&self.nearest - ALIKE) * STEEPNESS - &self.losses, self.impression.shape);
        Array2::from_shape_fn(self.impression.shape, |(ring, wedge)| log_odds[ring * wedges + wedge])
    }

    /// The log-odds that the thing at the fixation, of about `radius` pixels, is the target, taken whole.
    fn verdict(&self, picture: &Picture, radius: f32) -> Result<f32> {
        let best_of = |looks: &[(&Look, Array1<f32>)]| {
            let verdicts =
                looks.iter().map(|(look, cells)| (look, look.verdict(self.impression, cells.view(), radius)));
            let Some((look, verdict)) = verdicts.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return anyhow::Ok(f32::MIN);
            };
            let fit =
                if verdict > HOPELESS { look.stencil.fit(picture, self.impression.fixation.at, radius)? } else { 0.0 };
            Ok(verdict + MARKINGS * (fit - CHANCE_FIT).max(0.0))
        };
        let (verdict, rival) = (best_of(&self.looks)?, best_of(&self.counters)?);
        let shares = membership(self.impression, self.nearest.view(), radius);
        let loss = shares.dot(&self.losses) / shares.sum().max(f32::MIN_POSITIVE);
        let choice = COST_OF_CHOICE * (self.looks.len() as f32).log2();
        Ok((verdict - choice - loss).min(LEAD * (verdict - rival - LEAST_LEAD)))
    }
}
