//! The things that the matcher learns from: boxes in still photos, cut-outs, and individuals that several photos show.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Pixel};
use fovea_io::photo;
use fovea_lab::dataset::{Dataset, Sample};
use fovea_lab::eval::Coverage;
use image::RgbaImage;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// The least side of a box, and the least root of its area, in pixels; and the most that one side exceeds the other.
const SMALLEST: (f32, f32) = (7.0, 14.0);
const LONGEST: f32 = 6.0;
/// The shares of a portrait's width and height that its thing is taken to fill.
const FILLED: (f32, f32) = (0.7, 0.92);
/// The share of draws that go to `--individuals`, if there are still photos too.
const INDIVIDUALS: f64 = 0.18;
/// The directions in which a cut-out's farthest points are kept.
const OUTLINE: u8 = 16;
/// Most pairs of views are at most this many photos apart.
const NEAR: usize = 12;
/// The things that are drawn from one still photo at a time, since decoding it takes longer than using them.
const FROM_ONE_PHOTO: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Data sets of still photos, with boxes around things of any kind; or of photos of one thing each, which is best cut out by an alpha channel
    #[arg(value_name = "DATASET", required_unless_present = "individuals")]
    stills: Vec<PathBuf>,
    /// A data set in which each name is one individual: frames of videos with boxes, or a folder of portraits for each
    #[arg(long, value_name = "DATASET")]
    individuals: Vec<PathBuf>,
}

pub struct Photo {
    pub path: PathBuf,
    /// Each individual that it shows, with its box.
    pub shown: Vec<(usize, Bounds)>,
    pub labels: Labels,
}

pub enum Labels {
    /// Every object has its box.
    Boxes,
    /// Its alpha marks its one thing, which has these farthest points.
    CutOut(Vec<Pixel>),
    /// It is cropped closely around its one thing, whose box is a guess.
    Portrait,
}

impl Labels {
    /// A set of still photos is drawn from by the root of its things, times this.
    fn weight(&self) -> f64 {
        match self {
            Self::Boxes => 1.0,
            Self::CutOut(_) => 4.5,
            Self::Portrait => 0.35,
        }
    }
}

/// `None` if nothing is opaque.
fn outline(cut_out: &RgbaImage) -> Option<Vec<Pixel>> {
    let opaque = cut_out.enumerate_pixels().filter(|(.., colour)| colour[3] > 127);
    let opaque: Vec<_> = opaque.map(|(x, y, _)| Pixel::new(x as f32 + 0.5, y as f32 + 0.5)).collect();
    let farthest = |turn: u8| {
        let (sin, cos) = (std::f32::consts::TAU * f32::from(turn) / f32::from(OUTLINE)).sin_cos();
        let along = |place: &&Pixel| place.x * cos + place.y * sin;
        opaque
            .iter()
            .max_by(|a, b| along(a).total_cmp(&along(b)))
            .map(|it| Pixel::new(it.x + cos / 2.0, it.y + sin / 2.0))
    };
    (0..OUTLINE).map(farthest).collect()
}

pub struct Individual {
    /// Things of one kind are likely to be mistaken for each other.
    pub kind: usize,
    /// In the order of their set.
    pub photos: Vec<usize>,
}

/// One individual, in the two photos that a pair of scenes takes it from. For a still photo they are the same.
#[derive(Clone, Copy)]
pub struct Subject {
    pub individual: usize,
    pub photos: [usize; 2],
}

#[derive(Default)]
pub struct Things {
    pub photos: Vec<Photo>,
    pub individuals: Vec<Individual>,
    /// By set: the still photos, with the set's weight; and the individuals that have several photos.
    stills: Vec<(Range<usize>, f64)>,
    filmed: Vec<Vec<usize>>,
    kinds: HashMap<String, usize>,
}

impl Options {
    /// Each faulty photo is named and left out.
    pub fn index(&self) -> Result<Things> {
        let (mut things, mut coverage) = (Things::default(), Coverage::default());
        for (sets, are_named) in [(&self.stills, false), (&self.individuals, true)] {
            sets.iter().try_for_each(|path| things.read(path, are_named, &mut coverage))?;
        }
        let (count, filmed) = (things.individuals.len(), things.filmed.iter().map(Vec::len).sum::<usize>());
        let (photos, faulty) = (things.photos.len(), coverage.faulty);
        log::info!("training on {count} things in {photos} photos, {filmed} of them in several; {faulty} are faulty");
        Ok(things)
    }
}

impl Photo {
    pub fn is_portrait(&self) -> bool {
        matches!(self.labels, Labels::Portrait)
    }

    pub fn bounds(&self, individual: usize) -> Option<Bounds> {
        self.shown.iter().find(|(own, _)| *own == individual).map(|&(_, bounds)| bounds)
    }
}

impl Things {
    fn read(&mut self, path: &Path, are_named: bool, coverage: &mut Coverage) -> Result<()> {
        let (first_photo, first, mut names) = (self.photos.len(), self.individuals.len(), HashMap::new());
        for sample in Dataset::open(path, None)?.samples() {
            let Ok(Sample { photo, size, objects }) = sample.inspect_err(|error| coverage.fault(error)) else {
                continue;
            };
            let (labels, whole) = if objects.iter().any(|object| object.bounds.is_some()) {
                (Labels::Boxes, None)
            } else if let Some(outline) = photo::cut_out(&photo)?.as_ref().and_then(outline) {
                (Labels::CutOut(outline.clone()), Some(Bounds::enclosing(outline)))
            } else {
                let (width, height) = (FILLED.0 * size.width as f32, FILLED.1 * size.height as f32);
                (Labels::Portrait, Some(Bounds::around(size.centre(), width, height)))
            };
            let mut shown = Vec::new();
            for object in objects {
                let Some(bounds) = object.bounds.or(whole).filter(is_usable) else { continue };
                let (next, kinds) = (self.individuals.len(), self.kinds.len());
                let individual = if are_named { *names.entry(object.name.clone()).or_insert(next) } else { next };
                if individual == next {
                    let kind = if are_named { path.display().to_string() } else { object.name.to_lowercase() };
                    self.individuals
                        .push(Individual { kind: *self.kinds.entry(kind).or_insert(kinds), photos: Vec::new() });
                }
                self.individuals[individual].photos.push(self.photos.len());
                shown.push((individual, bounds));
            }
            self.photos.extend((!shown.is_empty()).then_some(Photo { path: photo, shown, labels }));
        }
        if are_named {
            let several = |individual: &usize| self.individuals[*individual].photos.len() > 1;
            let filmed: Vec<_> = (first..self.individuals.len()).filter(several).collect();
            ensure!(!filmed.is_empty(), "no name in {} is in two photos", path.display());
            self.filmed.push(filmed);
        } else {
            ensure!(self.photos.len() > first_photo, "{} has no box of {} pixels or more", path.display(), SMALLEST.1);
            let weight = self.photos[first_photo].labels.weight();
            self.stills
                .push((first_photo..self.photos.len(), weight * ((self.individuals.len() - first) as f64).sqrt()));
        }
        Ok(())
    }

    pub fn draw(&self, count: usize, random: &mut StdRng) -> Vec<Subject> {
        let share = if self.stills.is_empty() { 1.0 } else { INDIVIDUALS };
        let mut subjects = Vec::new();
        while (subjects.len() as f64) < share * count as f64
            && let Ok(set) = self.filmed.choose_weighted(random, |set| (set.len() as f64).sqrt())
        {
            let individual = set[random.random_range(..set.len())];
            let photos = &self.individuals[individual].photos;
            let (first, reach) =
                (random.random_range(..photos.len()), if random.random_bool(0.7) { NEAR } else { photos.len() });
            let second = random.random_range(first.saturating_sub(reach)..photos.len().min(first + reach + 1));
            subjects.push(Subject { individual, photos: [photos[first], photos[second]] });
        }
        while subjects.len() < count
            && let Ok((set, _)) = self.stills.choose_weighted(random, |(_, weight)| *weight)
        {
            let photo = random.random_range(set.clone());
            let shown = self.photos[photo].shown.sample(random, FROM_ONE_PHOTO.min(count - subjects.len()));
            subjects.extend(shown.map(|&(individual, _)| Subject { individual, photos: [photo; 2] }));
        }
        subjects
    }
}

fn is_usable(bounds: &Bounds) -> bool {
    let (short, long) = (bounds.width().min(bounds.height()), bounds.width().max(bounds.height()));
    short >= SMALLEST.0 && bounds.area().sqrt() >= SMALLEST.1 && long <= LONGEST * short
}
