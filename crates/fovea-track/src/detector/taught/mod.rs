//! What a taught target looks like to one net. `docs/teaching.md` says which objects chose the constants.

mod colour;
mod example_model;
mod features;
mod figure;
mod patches;
mod pixel_template;

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina};
use fovea_net::ScoreCalibration;
use ndarray::{Array1, Array2};

pub use self::colour::{Colour, Histogram};
pub use self::example_model::ExampleModel;
use self::example_model::membership;
pub use self::features::{Cell, GlimpseFeatures};
pub use self::figure::Figure;
pub use self::pixel_template::PixelTemplate;
use super::{Detector, Glimpse, Input, Proposal};

/// A score is a [`Comparison::verdict`], which is log-odds already.
const CALIBRATION: ScoreCalibration = ScoreCalibration { slope: 1.0, offset: 0.0, threshold: 0.0 };

/// A thing is judged from this many of its own radii, and from no less than this share of the picture's long side.
const FITTED: f32 = 3.4;
const CLOSEST: f32 = 0.05;

/// A cell's resemblance that is even odds, and the log-odds for each unit beyond it.
const ALIKE: f32 = 0.7;
const STEEPNESS: f32 = 8.0;

/// Log-odds that a verdict loses each time the examples double, since each is another chance for a stranger to match.
const COST_OF_CHOICE: f32 = 0.2;

/// The log-odds for each unit by which a thing's markings fit better than a stranger's may by chance.
const MARKINGS: f32 = 15.0;
const CHANCE_FIT: f32 = 0.4;

/// Below this verdict no markings could save a thing, so they are not compared.
const HOPELESS: f32 = -MARKINGS * (1.0 - CHANCE_FIT);

/// Below this verdict the matcher is not asked whether a person is the taught one: it can only lower it.
const UNLIKELY: f32 = -2.0;

/// A thing must match the target better than a counter-example, by these log-odds. The rest counts so many times.
const LEAST_LEAD: f32 = 0.5;
const LEAD: f32 = 2.0;

/// The models of the examples of a target, and of things that are not it.
#[derive(Clone, Debug, PartialEq)]
pub struct TaughtDetector {
    pub models: Vec<ExampleModel>,
    pub counters: Vec<ExampleModel>,
}

impl Detector for TaughtDetector {
    fn calibration(&self) -> ScoreCalibration {
        CALIBRATION
    }

    fn glimpse(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let seen = GlimpseFeatures::take(input.net, input.picture, retina, fixation)?;
        Ok(Glimpse::new(self.compare(&seen).map(), seen.answer.embedding, retina, fixation))
    }

    fn close_up(&self, radius: f32, size: Size) -> f32 {
        (FITTED * (radius / size.long_side())).clamp(CLOSEST, 1.0) * size.long_side()
    }

    fn examine(&self, input: Input, retina: Retina, fixation: Fixation) -> Result<Glimpse> {
        let seen = GlimpseFeatures::take(input.net, input.picture, retina, fixation)?;
        let comparison = self.compare(&seen);
        let (map, centred) = (comparison.map(), comparison.verdict(input, fixation.radius / FITTED)?);
        Ok(Glimpse { centred, ..Glimpse::new(map, seen.answer.embedding, retina, fixation) })
    }

    /// The patches that have the target's colours.
    fn proposals(&self, picture: &Picture) -> Result<Vec<Proposal>> {
        patches::patches(picture, &Histogram::mean(self.models.iter().map(|model| &model.colours)))
    }

    fn is_person(&self) -> bool {
        self.models.iter().any(|model| model.figure.is_some())
    }

    fn judges_whole(&self) -> bool {
        true
    }
}

impl TaughtDetector {
    fn compare<'a>(&'a self, seen: &'a GlimpseFeatures) -> Comparison<'a> {
        let scene = seen.colours(Array1::ones(seen.cells.len()).view());
        let resemble = |model: &'a ExampleModel| (model, model.resemblance(seen, &scene));
        let [models, counters] =
            [&self.models, &self.counters].map(|models| Vec::from_iter(models.iter().map(resemble)));
        let [nearest, rivals] = [&models, &counters].map(|models| {
            let nearest = |cell: usize| models.iter().fold(f32::MIN, |most, (_, cells)| most.max(cells[cell]));
            Array1::from_shape_fn(seen.cells.len(), nearest)
        });
        let losses = (rivals - &nearest).mapv_into(|lead| STEEPNESS * lead.max(0.0));
        Comparison { seen, models, counters, nearest, losses }
    }
}

/// What the detector makes of one glimpse.
struct Comparison<'a> {
    seen: &'a GlimpseFeatures,
    /// Each with its [`ExampleModel::resemblance`].
    models: Vec<(&'a ExampleModel, Array1<f32>)>,
    counters: Vec<(&'a ExampleModel, Array1<f32>)>,
    /// Each cell's greatest resemblance among `models`.
    nearest: Array1<f32>,
    /// A counter-example may share many parts with the target, so a cell loses only the log-odds that it leads by there.
    losses: Array1<f32>,
}

impl Comparison<'_> {
    /// The log-odds that each (ring, wedge) cell shows a part of the target. Anything of its kind and colour passes.
    fn map(&self) -> Array2<f32> {
        let (log_odds, (_, wedges)) = ((&self.nearest - ALIKE) * STEEPNESS - &self.losses, self.seen.shape);
        Array2::from_shape_fn(self.seen.shape, |(ring, wedge)| log_odds[ring * wedges + wedge])
    }

    /// The log-odds that the thing at the fixation, of about `radius` pixels, is the target, taken whole.
    fn verdict(&self, input: Input, radius: f32) -> Result<f32> {
        let best_of = |models: &[(&ExampleModel, Array1<f32>)]| {
            let verdicts = models.iter().map(|(model, cells)| (model, model.verdict(self.seen, cells.view(), radius)));
            let Some((model, verdict)) = verdicts.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return anyhow::Ok(f32::MIN);
            };
            let fit = if verdict > HOPELESS {
                model.template.fit(input.picture, self.seen.fixation.at, radius)?
            } else {
                0.0
            };
            let verdict = verdict + MARKINGS * (fit - CHANCE_FIT).max(0.0);
            match model.figure.as_ref().filter(|_| verdict > UNLIKELY) {
                Some(figure) => Ok(figure.verdict(input, self.seen.fixation.at, radius)?.min(verdict)),
                None => Ok(verdict),
            }
        };
        let (verdict, rival) = (best_of(&self.models)?, best_of(&self.counters)?);
        let shares = membership(self.seen, self.nearest.view(), radius);
        let loss = shares.dot(&self.losses) / shares.sum().max(f32::MIN_POSITIVE);
        let choice = COST_OF_CHOICE * (self.models.len() as f32).log2();
        Ok((verdict - choice - loss).min(LEAD * (verdict - rival - LEAST_LEAD)))
    }
}
