//! Runs the search on labelled photos, and keeps the embeddings of crops about the places that it proposes.

use std::f32::consts::FRAC_PI_2;

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_io::photo;
use fovea_net::Net;
use fovea_net::verifier::Verifier;
use fovea_track::search::{self, Place, Policy};
use fovea_track::target::Target;
use fovea_track::verify;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::conditions;
use super::examples::{Example, Truth};
use crate::photos::{ANIMAL, Maps, PERSON, Photo};

/// The places of a scene that are kept for `animal`, the glimpses that find them, and the boxes that get a crop too.
const PLACES: usize = 3;
const GLIMPSES: usize = 6;
const BOXES: usize = 2;

/// The share of the portraits that are searched, and the glimpses for each.
const SEARCHED_PORTRAITS: f64 = 0.35;
const PORTRAIT_GLIMPSES: usize = 2;

/// A place with a lower margin teaches nothing, unless it is the photo's best.
const HOPELESS: f32 = -3.4;

/// In a portrait of one of the classes' animals, a place with this margin is taken to be on it. In a camera trap's frame
/// it would too often be on a rock or a leaf, so an animal's photo with neither a box nor a class teaches no map.
const ON_THE_ANIMAL: f32 = -0.4;

/// The share of the scenes that are also seen whole, to learn which way is up.
const OVERVIEWS: f64 = 0.7;

/// The share of the crops that are rolled, and the octaves by which their sides vary.
const ROLLED: f64 = 0.35;
const OCTAVES: std::ops::Range<f32> = -1.1..0.8;

pub struct Miner<'a> {
    net: &'a Net,
    /// Its embedding is not yet standardised.
    verifier: &'a Verifier,
    /// One for each map.
    targets: Vec<Target>,
    /// The maps of `animal` and its kinds.
    animals: Maps,
}

impl<'a> Miner<'a> {
    pub fn new(net: &'a Net, verifier: &'a Verifier) -> Result<Self> {
        let maps = &verifier.metadata().maps;
        let targets = maps.iter().map(|map| Target::resolve(map, net.metadata())).collect::<Result<Vec<_>>>()?;
        let bits = (0..).zip(maps).map(|(index, map)| Maps::from(targets[ANIMAL as usize].covers(map)) << index);
        Ok(Self { net, verifier, animals: bits.sum(), targets })
    }

    pub fn mine(&self, photo: &Photo, random: &mut StdRng) -> Result<Vec<Example>> {
        let picture = Picture::try_from(conditions::vary(photo::open_rgb(&photo.path)?, random))?;
        let mut views = Vec::new();
        for (at, bounds, truth) in self.things(photo, &picture, random)? {
            let view = verify::view(at, bounds, picture.size());
            views.push((Fixation::new(at, view.radius * random.random_range(OCTAVES).exp2()), truth));
        }
        views.retain(|(_, truth)| truth.known != 0);
        if let Some(class) = self.class(photo) {
            let [x, y, radius] = [0.42..0.58, 0.42..0.58, 0.3..0.52].map(|range| random.random_range::<f32, _>(range));
            let Bounds { right, bottom, .. } = picture.size().bounds();
            let known = if photo.has_animal() == Some(false) { self.animals } else { 0 };
            let whole = Fixation::new(Pixel::new(x * right, y * bottom), radius * right.max(bottom));
            views.push((whole, Truth { known, class: Some(class), ..Truth::default() }));
        } else if photo.scene && random.random_bool(OVERVIEWS) {
            views.push((Fixation::central_disc(picture.size()), Truth::default()));
        }
        let example = |(view, truth): (Fixation, Truth)| {
            let is_overview = truth == Truth::default();
            let is_rolled =
                is_overview || random.random_bool(if truth.class.is_some() { ROLLED / 2.0 } else { ROLLED });
            let (turn, mirror) =
                (if is_rolled { random.random_range(0..4) } else { 0 }, if random.random() { 1.0 } else { -1.0 });
            let lean = if is_rolled && random.random() { random.random_range(-0.5..0.5) } else { 0.0 };
            let (sin, cos) = (FRAC_PI_2 * (f32::from(turn) + lean)).sin_cos();
            let view = Fixation { warp: [[mirror * cos, mirror * sin], [-sin, cos]], ..view };
            let truth = Truth { turn: Some(turn), ..truth };
            Ok(Example::new(&self.verifier.judge(&self.verifier.crop(&picture, view))?.embedding, truth))
        };
        views.into_iter().map(example).collect()
    }

    fn class(&self, photo: &Photo) -> Option<u16> {
        let (label, _) = photo.label.as_ref()?;
        self.verifier.metadata().classes.iter().position(|class| class == label)?.try_into().ok()
    }

    fn things(&self, photo: &Photo, picture: &Picture, random: &mut StdRng) -> Result<Vec<(Pixel, Bounds, Truth)>> {
        let search = |map: usize, count: usize, glimpses: usize| {
            let policy = Policy { glimpses, ..Policy::default() };
            let places = search::places(self.net, picture, &self.targets[map], count, &policy)?.into_iter().enumerate();
            anyhow::Ok(places.filter(|(rank, it)| *rank == 0 || it.margin > HOPELESS).map(|(_, place)| place))
        };
        let mut places = Vec::new();
        if photo.scene || self.class(photo).is_none() || random.random_bool(SEARCHED_PORTRAITS) {
            let (count, glimpses) = if photo.scene { (PLACES, GLIMPSES) } else { (1, PORTRAIT_GLIMPSES) };
            places.extend(search(ANIMAL as usize, count, glimpses)?);
        }
        if photo.boxed != 0 {
            // People are looked for more than all the rest.
            let map = if random.random() { PERSON as usize } else { random.random_range(1..self.targets.len()) };
            places.extend(search(map, PLACES - 1, GLIMPSES / 2)?);
        }
        for &(_, bounds) in photo.boxes.sample(random, BOXES) {
            let [across, down] = [bounds.width(), bounds.height()].map(|side| side * random.random_range(-0.2..0.2));
            let at = Pixel::new(bounds.centre().x + across, bounds.centre().y + down);
            places.push(Place { at, bounds, margin: 0.0 });
        }
        Ok(places.into_iter().map(|place| (place.at, place.bounds, self.truth(photo, place))).collect())
    }

    fn truth(&self, photo: &Photo, place: Place) -> Truth {
        match photo.label {
            None => Truth::in_boxes(photo.boxed, &photo.boxes, place.at),
            Some(_) if photo.has_animal() == Some(false) => Truth { known: self.animals, ..Truth::default() },
            Some(_) if place.margin < ON_THE_ANIMAL || self.class(photo).is_none() => Truth::default(),
            Some((_, present)) => Truth { known: Maps::MAX, present, ..Truth::default() },
        }
    }
}
