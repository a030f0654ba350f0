//! Names what a picture shows, with saccades that know no label.

use anyhow::{Context, Result};
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Grid};
use fovea_net::{Net, Wanted};
use ndarray::Array1;

/// The first fixations, as shares of the picture's width and height.
const SURVEY: [(f32, f32); 5] = [(0.5, 0.5), (0.35, 0.35), (0.65, 0.35), (0.35, 0.65), (0.65, 0.65)];

/// Their radius, and those of the glimpses that return to the surest of them, as shares of the long side.
const SURVEY_RADIUS: f32 = 0.5;
const RETURN_RADII: [f32; 3] = [0.35, 0.45, 0.65];

/// The radii of the verifier's crops, as shares of the long side.
const CROP_RADII: [f32; 3] = [0.45, 0.36, 0.27];

/// The glimpses' weight beside the verifier's.
const GLIMPSE_WEIGHT: f32 = 0.5;

/// The mean logits of eight glimpses; and of the verifier's crops, if it has the model's classes and that is ours.
pub fn classify(net: &Net, picture: &Picture) -> Result<Array1<f32>> {
    let (bounds, long_side) = (picture.size().bounds(), picture.size().long_side());
    let look = |fixations: &[Fixation]| {
        let varied: Vec<_> = fixations.iter().enumerate().map(|(turn, fixation)| fixation.varied(turn)).collect();
        net.look(picture, net.metadata().retinas[0], &varied, Wanted { logits: true, ..Wanted::default() })
    };
    let survey =
        SURVEY.map(|(x, y)| Fixation::new(Pixel::new(x * bounds.right, y * bounds.bottom), SURVEY_RADIUS * long_side));
    let mut answers = look(&survey)?;
    let sureness = answers.iter().map(|answer| top_probability(&answer.logits));
    let (surest, _) =
        survey.iter().zip(sureness).max_by(|a, b| a.1.total_cmp(&b.1)).context("the net gave no answer")?;
    answers.extend(look(&RETURN_RADII.map(|radius| Fixation::new(surest.at, radius * long_side)))?);
    let sum = answers.iter().fold(Array1::zeros(answers[0].logits.len()), |sum, answer| sum + &answer.logits);
    let glimpsed = sum / answers.len() as f32;
    if net.metadata().retinas[0].grid != Grid::Smooth || net.verifier()?.metadata().classes != net.metadata().classes {
        return Ok(glimpsed);
    }
    let (verifier, mut logits) = (net.verifier()?, GLIMPSE_WEIGHT * glimpsed);
    // The closer a crop is, the more it follows the glimpses.
    for (radius, share) in CROP_RADII.into_iter().zip([0.0, 0.5, 1.0]) {
        let [x, y] =
            [(bounds.centre().x, surest.at.x), (bounds.centre().y, surest.at.y)].map(|(a, b)| a + share * (b - a));
        let crop = verifier.crop(picture, Fixation::new(Pixel { x, y }, radius * long_side));
        logits.scaled_add(1.0 / CROP_RADII.len() as f32, &verifier.judge(&crop)?.logits);
    }
    Ok(logits)
}

fn top_probability(logits: &Array1<f32>) -> f32 {
    let top = logits.fold(f32::MIN, |top, &logit| top.max(logit));
    1.0 / logits.iter().map(|logit| (logit - top).exp()).sum::<f32>()
}
