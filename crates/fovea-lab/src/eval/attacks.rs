//! How classification bears a rotation, a zoom or a shift, and the worst of each for every photo.

use std::fmt;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use fovea_track::search::grid::{self, SIDE};
use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::label::{Verdict, class_label, verdict, verdicts};
use super::{Coverage, Survey};
use crate::dataset::Sample;
use crate::statistics::Rate;
use crate::statistics::Table;

const ROTATION_STEP: usize = 15;
/// Zooms run from a tenth to ten times, with so many steps to each side of 1.
const ZOOM_STEPS: i16 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Attack {
    /// -180° to 180°, by 15°
    Rotation,
    /// x0.1 to x10. The worst case is taken among the zooms out, since x10 leaves nothing to see
    Zoom,
    /// 11 x 11 shifts of the picture, which wraps around
    Translation,
}

impl Attack {
    pub const ALL: [Self; 3] = [Self::Rotation, Self::Zoom, Self::Translation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rotation => "rotation",
            Self::Zoom => "zoom",
            Self::Translation => "translation",
        }
    }

    /// Clockwise degrees, zoom factors, or the indices of the grid's places, row by row.
    fn settings(self) -> Vec<f32> {
        match self {
            Self::Rotation => (-180..=180i16).step_by(ROTATION_STEP).map(f32::from).collect(),
            Self::Zoom => {
                (-ZOOM_STEPS..=ZOOM_STEPS).map(|step| 10f32.powf(f32::from(step) / f32::from(ZOOM_STEPS))).collect()
            }
            Self::Translation => (0..SIDE * SIDE).map(|index| index as f32).collect(),
        }
    }

    /// Moving the retina one way is moving the picture the other, with no second interpolation.
    /// A translation's view is of the [`tiled`] picture.
    fn view(self, size: Size, setting: f32) -> Fixation {
        let central = Fixation::central_disc(size);
        match self {
            Self::Rotation => {
                let (sin, cos) = setting.to_radians().sin_cos();
                Fixation { warp: [[cos, sin], [-sin, cos]], ..central }
            }
            Self::Zoom => Fixation { radius: central.radius / setting, ..central },
            Self::Translation => {
                let at = grid::place(size, (setting as usize / SIDE, setting as usize % SIDE));
                Fixation { at: Pixel::new(at.x + (size.width / 2) as f32, at.y + (size.height / 2) as f32), ..central }
            }
        }
    }
}

/// The picture with half of itself, wrapped around, on every side.
fn tiled(picture: &Picture) -> Result<Picture<'static>> {
    let (Size { width, height }, photo) = (picture.size(), picture.to_rgb());
    let wrapped = |x: u32, y: u32| *photo.get_pixel((x + width.div_ceil(2)) % width, (y + height.div_ceil(2)) % height);
    RgbImage::from_fn(2 * width, 2 * height, wrapped).try_into()
}

/// Top-1 accuracy under one attack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub attack: Attack,
    /// For each setting: clockwise degrees, a zoom factor, or the index of a grid place, row by row.
    pub points: Vec<(f32, Rate)>,
    /// Each photo at the setting that gives its label the lowest probability.
    pub worst_case: Rate,
}

impl Curve {
    fn record(&mut self, verdicts: &[Verdict]) {
        self.points.iter_mut().zip(verdicts).for_each(|((_, rate), verdict)| rate.record(verdict.is_right()));
        let open =
            self.points.iter().zip(verdicts).filter(|((zoom, _), _)| self.attack != Attack::Zoom || *zoom <= 1.0);
        let worst = open.map(|(_, verdict)| verdict).min_by(|a, b| a.log_odds.total_cmp(&b.log_odds));
        self.worst_case.record(worst.is_some_and(|verdict| verdict.is_right()));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// Top-1 with no attack. Every model sees the largest disc inside the picture, so that no edge gives a shift away.
    pub central: Rate,
    pub curves: Vec<Curve>,
}

pub fn run(net: &Net, attacks: &[Attack], survey: Survey) -> Result<(Scores, Coverage)> {
    let measure = |sample: &Sample, picture: Picture| {
        let (label, size) = (class_label(sample, net.metadata())?, picture.size());
        let under = |&attack: &Attack| {
            let views: Vec<_> = attack.settings().into_iter().map(|setting| attack.view(size, setting)).collect();
            let tiled = (attack == Attack::Translation).then(|| tiled(&picture)).transpose()?;
            verdicts(net, tiled.as_ref().unwrap_or(&picture), &views, &label)
        };
        let central = verdict(net, &picture, Fixation::central_disc(size), &label)?;
        Ok((central, attacks.iter().map(under).collect::<Result<Vec<_>>>()?))
    };
    let curve = |&attack: &Attack| {
        let points = attack.settings().into_iter().map(|setting| (setting, Rate::default())).collect();
        Curve { attack, points, worst_case: Rate::default() }
    };
    let mut scores = Scores { central: Rate::default(), curves: attacks.iter().map(curve).collect() };
    let coverage = survey.run(measure, |(central, attacked)| {
        scores.central.record(central.is_right());
        scores.curves.iter_mut().zip(attacked).for_each(|(curve, verdicts)| curve.record(&verdicts));
        Ok(())
    })?;
    Ok((scores, coverage))
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::default();
        table.row("top-1", ["each photo's worst case", "the worst single setting"]);
        table.row("central, no attack", [self.central; 2]);
        for Curve { attack, points, worst_case } in &self.curves {
            let lowest = points.iter().map(|(_, rate)| *rate).min_by_key(|rate| rate.hits);
            let name = if *attack == Attack::Zoom { "zoom (out; in or out)" } else { attack.name() };
            table.row(name, [*worst_case, lowest.unwrap_or_default()]);
        }
        table.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use fovea_core::retina::{Retina, Sampler};
    use image::{Rgb, imageops};

    use super::*;

    fn photo() -> RgbImage {
        RgbImage::from_fn(100, 100, |x, y| Rgb([(2 * x) as u8, (2 * y) as u8, ((x * y) % 200) as u8]))
    }

    /// The view must see what the central view sees of the photo as `attacked`.
    fn assert_sees(picture: &Picture, view: Fixation, attacked: RgbImage) {
        let (sampler, attacked) = (Sampler::new(Retina::PAPER).unwrap(), Picture::try_from(attacked).unwrap());
        let error = sampler.sample(picture, view) - sampler.sample(&attacked, Fixation::central_disc(attacked.size()));
        assert!(error.abs().mean().unwrap() < 0.01);
    }

    #[test]
    fn rotating_the_view_rotates_the_picture_clockwise() {
        let picture = Picture::try_from(photo()).unwrap();
        assert_sees(&picture, Attack::Rotation.view(picture.size(), 90.0), imageops::rotate90(&photo()));
    }

    #[test]
    fn a_translation_wraps_the_picture() {
        let (photo, picture) = (photo(), Picture::try_from(photo()).unwrap());
        let shifted = RgbImage::from_fn(100, 100, |x, y| *photo.get_pixel((x + 45) % 100, (y + 55) % 100));
        assert_sees(&tiled(&picture).unwrap(), Attack::Translation.view(picture.size(), 10.0), shifted);
    }

    #[test]
    fn the_worst_case_is_the_least_likely_view_and_ignores_zooming_in() {
        let points = [0.1, 1.0, 10.0].map(|zoom| (zoom, Rate::default())).into();
        let mut curve = Curve { attack: Attack::Zoom, points, worst_case: Rate::default() };
        let verdicts = |views: [(usize, f32); 3]| views.map(|(rank, log_odds)| Verdict { rank, log_odds });
        curve.record(&verdicts([(0, -1.0), (1, 0.0), (9, -9.0)]));
        curve.record(&verdicts([(2, -3.0), (0, 2.0), (0, 1.0)]));
        assert_eq!(curve.worst_case, Rate { hits: 1, trials: 2 });
    }
}
