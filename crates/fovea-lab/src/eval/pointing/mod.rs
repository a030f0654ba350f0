//! Does a search point at its target, and does it keep quiet when there is none?

mod calibration;
mod scores;
mod truth;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use fovea_net::Net;
use fovea_track::search::grid::{self, SIDE};
use fovea_track::search::{self, Located, Policy};
use fovea_track::target::Target;
use ndarray::Array2;
use serde::Serialize;

pub use self::scores::{Row, Scores};
pub use self::truth::Mask;
use self::truth::Truth;
use super::label::{label, landing, verdicts};
use super::staging::Staged;
use super::{Coverage, Search, Staging, Survey};
use crate::dataset::{Dataset, Object, Sample};

pub struct Pointing<'a> {
    pub net: &'a Net,
    pub search: Search<'a>,
    /// `None` cues each photo by its own label.
    pub target: Option<&'a Target>,
    /// Names in the set that count as the target though WordNet's table does not say so.
    pub also: &'a [String],
    pub mask: Mask,
    pub staging: Staging<'a>,
}

/// One photo's search, judged. It serialises as a line of `photos.jsonl`.
#[derive(Serialize)]
pub struct Trial {
    pub photo: PathBuf,
    pub target: String,
    /// The answer, in the photo's own pixels.
    #[serde(flatten)]
    pub at: Pixel,
    pub found: bool,
    pub score: f32,
    pub glimpses: usize,
    pub ms: f64,
    /// Of the answer's box with the nearest true one, if it was found in a photo that was not staged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<f32>,
    /// `None` where the photo lacks the target.
    #[serde(flatten)]
    pub judgement: Option<Judgement>,
    /// The photo as it was searched.
    #[serde(skip)]
    pub picture: Picture<'static>,
    #[serde(skip)]
    pub located: Located,
    /// The names of the objects that counted as the target, and of the others.
    #[serde(skip)]
    names: [Vec<String>; 2],
}

#[derive(Serialize)]
pub struct Judgement {
    pub right: bool,
    /// Whether the target covers the centre of the photo, before any staging.
    pub centred: bool,
    /// Whether it covers the centre of the picture that was searched.
    pub centre_right: bool,
    /// Whether the likeliest class is the target's, at the centre and after the saccade. `None` if it has no class.
    pub top1: Option<[bool; 2]>,
    #[serde(skip)]
    mask: Array2<bool>,
}

impl Pointing<'_> {
    /// `observe` sees every trial, in the set's order.
    pub fn run(&self, survey: Survey, mut observe: impl FnMut(&Trial) -> Result<()>) -> Result<(Scores, Coverage)> {
        let mut tally = scores::Tally::default();
        let coverage = survey.run_with(
            (0..).zip(self.scenes()?),
            |sample, picture, (seed, scene)| self.trial(sample, picture, scene.as_deref(), seed),
            |trial| observe(&trial).map(|()| tally.record(trial)),
        )?;
        Ok((tally.finish(), coverage))
    }

    /// The scene to paste each photo into, without end.
    fn scenes(&self) -> Result<Box<dyn Iterator<Item = Option<PathBuf>> + '_>> {
        let Some(scenes) = self.staging.scenes else { return Ok(Box::new(std::iter::repeat(None))) };
        let target = self.target.context("pasting needs one target, to choose scenes that lack it")?;
        scenes.samples().try_for_each(|scene| scene.map(drop)).context("a scene to paste into is faulty")?;
        ensure!(self.lacking(scenes, target).next().is_some(), "every scene to paste into shows {:?}", target.name);
        Ok(Box::new(std::iter::repeat_with(move || self.lacking(scenes, target)).flatten().map(Some)))
    }

    fn lacking<'a>(&'a self, scenes: &'a Dataset, target: &'a Target) -> impl Iterator<Item = PathBuf> + 'a {
        let lacks = move |scene: &Sample| !scene.objects.iter().any(|object| self.counts(target, object));
        scenes.samples().flatten().filter(lacks).map(|scene| scene.photo)
    }

    fn counts(&self, target: &Target, Object { name, .. }: &Object) -> bool {
        let is = |other: &String| other.eq_ignore_ascii_case(name);
        is(&target.name) || self.also.iter().any(is) || target.covers(name)
    }

    fn trial(&self, sample: &Sample, picture: Picture<'static>, scene: Option<&Path>, seed: u64) -> Result<Trial> {
        let target = self.target.cloned().map_or_else(|| label(sample, self.net.metadata()), Ok)?;
        let (wanted, others): (Vec<_>, Vec<_>) = sample.objects.iter().partition(|object| self.counts(&target, object));
        let truth = Truth::new(wanted.iter().copied(), self.mask)?;
        let mut staged = Staged::plain(picture);
        if let Some(scene) = scene {
            staged = staged.pasted(scene, seed)?;
        }
        let staged = staged.rolled(self.staging.roll)?;
        let start = Instant::now();
        let located = (self.search)(&staged.picture, &target)?;
        let ms = 1e3 * start.elapsed().as_secs_f64();
        let judgement = truth.map(|truth| self.judge(&truth, sample.size, &staged, &target, &located)).transpose()?;
        let boxes: Vec<_> = wanted.iter().filter_map(|object| object.bounds).collect();
        let mut overlap = None;
        if !boxes.is_empty() && scene.is_none() && self.staging.roll == 0.0 {
            let answer = search::objects(self.net, &staged.picture, &target, &located, 1, &Policy::default())?;
            overlap =
                answer.iter().flat_map(|it| boxes.iter().map(|&bounds| it.bounds.overlap(bounds))).reduce(f32::max);
        }
        Ok(Trial {
            photo: sample.photo.clone(),
            target: target.name,
            at: staged.in_photo(located.at),
            found: located.found,
            score: located.score,
            glimpses: located.fixations.len(),
            ms,
            overlap,
            judgement,
            picture: staged.picture,
            located,
            names: [wanted, others].map(|objects| objects.iter().map(|object| object.name.clone()).collect()),
        })
    }

    fn judge(
        &self,
        truth: &Truth,
        photo: Size,
        staged: &Staged,
        target: &Target,
        located: &Located,
    ) -> Result<Judgement> {
        let size = staged.picture.size();
        let is_right = |place| truth.contains(staged.in_photo(place));
        let mut mask = Array2::from_shape_fn((SIDE, SIDE), |cell| is_right(grid::place(size, cell)));
        if !mask.iter().any(|&inside| inside) {
            // A small target between the views takes the cells that it lies in.
            truth
                .landmarks()
                .into_iter()
                .for_each(|place| mask[cell((SIDE, SIDE), size, staged.in_picture(place))] = true);
        }
        let mut top1 = None;
        if !target.classes().is_empty() {
            let views = [grid::central(size, self.net.metadata().retinas[0]), landing(located)?];
            let verdicts = verdicts(self.net, &staged.picture, &views, target)?;
            top1 = Some([verdicts[0].is_right(), verdicts[1].is_right()]);
        }
        let (right, centred) = (is_right(located.at), truth.contains(photo.centre()));
        Ok(Judgement { right, centred, centre_right: is_right(size.centre()), top1, mask })
    }
}

impl Trial {
    /// The search's log-odds at the paper's 11 × 11 places.
    fn grid_likelihood(&self) -> Array2<f32> {
        let (map, size) = (&self.located.likelihood, self.picture.size());
        Array2::from_shape_fn((SIDE, SIDE), |view| map[cell(map.dim(), size, grid::place(size, view))])
    }
}

/// The cell that holds `place`, of rows and columns that span a picture evenly.
fn cell((rows, columns): (usize, usize), size: Size, place: Pixel) -> (usize, usize) {
    let index =
        |along: f32, length: u32, cells: usize| ((along / length as f32 * cells as f32) as usize).min(cells - 1);
    (index(place.y, size.height, rows), index(place.x, size.width, columns))
}
