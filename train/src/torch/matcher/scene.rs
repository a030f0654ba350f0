//! Makes pairs of crops in which the same few things have moved, turned, bent and hidden each other.

use std::collections::HashMap;

use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_core::retina::Sampler;
use image::GrayImage;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::canvas::{Canvas, Placed, Scene};
use super::layer::{Change, Layer, normal};
use super::things::{Labels, Subject, Things};

/// The things in a pair of scenes.
pub const CAST: usize = 3;
/// The chance that each is pasted into a scene whose photo does not show it.
const PASTED: [f64; CAST] = [0.85, 0.55, 0.3];
/// How much things change within a pair, with each one's share of the pairs. Most change little from frame to frame, and
/// a matcher that never saw that would not trust a close match for its box.
const CHANGES: [(Change, f64); 3] = [(Change::SLIGHT, 0.45), (Change::GREAT, 0.43), (Change::TUMBLING, 0.12)];

/// What scenes are made from.
pub struct Stock<'a> {
    pub things: &'a Things,
    pub subjects: &'a [Subject],
    /// By photo, with the alpha of a cut-out.
    pub pictures: &'a HashMap<usize, (Picture<'static>, Option<GrayImage>)>,
    /// Of [`sampled_side`](super::canvas::sampled_side).
    pub sampler: &'a Sampler,
    pub side: usize,
}

impl Stock<'_> {
    pub fn pair(&self, lead: Subject, random: &mut StdRng) -> [Scene; 2] {
        let mut cast = vec![lead];
        for _ in 1..CAST {
            cast.extend(self.rival(&cast, random));
        }
        let shared = self.stranger(&cast, random).filter(|_| random.random());
        let saturation = if random.random_bool(0.1) { 0.0 } else { normal(0.2, random).exp() };
        let contrast = if random.random_bool(0.15) { random.random_range(0.3..0.8) } else { 1.0 };
        let change = CHANGES.choose_weighted(random, |(_, share)| *share).map_or(Change::GREAT, |(change, _)| *change);
        [0, 1].map(|view| {
            let backdrop = shared.or_else(|| self.stranger(&cast, random));
            self.scene(&cast, view, backdrop, change, random).finish(saturation, contrast, random)
        })
    }

    /// One that could be taken for the lead: a neighbour, one of its kind, or anything.
    fn rival(&self, cast: &[Subject], random: &mut StdRng) -> Option<Subject> {
        let (lead, kind) = (cast[0], |it: &Subject| self.things.individuals[it.individual].kind);
        let is_new = |individual: usize| cast.iter().all(|it| it.individual != individual);
        let [first, second] = lead.photos.map(|photo| &self.things.photos[photo]);
        let neighbour = first.shown.choose(random).map(|&(individual, _)| Subject { individual, ..lead });
        let neighbour = neighbour.filter(|it| is_new(it.individual) && second.bounds(it.individual).is_some());
        let mut among = |is_wanted: &dyn Fn(&Subject) -> bool, chance: f64| {
            let wanted: Vec<_> = self.subjects.iter().filter(|it| is_new(it.individual) && is_wanted(it)).collect();
            wanted.choose(random).map(|it| **it).filter(|_| random.random_bool(chance))
        };
        let other = among(&|it| kind(it) == kind(&lead), 0.7).or_else(|| among(&|_| true, 1.0));
        neighbour.filter(|_| random.random_bool(0.6)).or(other)
    }

    /// A place in a photo that shows none of the cast, as the photo and a box that gives the scale.
    fn stranger(&self, cast: &[Subject], random: &mut StdRng) -> Option<(usize, Bounds)> {
        let is_free = |&photo: &usize| {
            let photo = &self.things.photos[photo];
            matches!(photo.labels, Labels::Boxes) && cast.iter().all(|it| photo.bounds(it.individual).is_none())
        };
        let photo = (0..20).filter_map(|_| Some(self.subjects.choose(random)?.photos[0])).find(is_free)?;
        let size = self.pictures[&photo].0.size();
        let side = size.short_side() * random.random_range(0.06..0.2);
        let [x, y] =
            [size.width, size.height].map(|length| random.random_range(2.0 * side..length as f32 - 2.0 * side));
        Some((photo, Bounds::around(Pixel::new(x, y), side, side)))
    }

    fn scene(
        &self,
        cast: &[Subject],
        view: usize,
        backdrop: Option<(usize, Bounds)>,
        change: Change,
        random: &mut StdRng,
    ) -> Canvas {
        let (side, mut canvas) = (self.side as f32, Canvas::new(self.side));
        let anywhere = |random: &mut StdRng| {
            Pixel::new(random.random_range(10.0..side - 10.0), random.random_range(10.0..side - 10.0))
        };
        let source = |subject: Subject| {
            let photo = subject.photos[view];
            (photo, self.things.photos[photo].bounds(subject.individual).expect("a subject's photos show it"))
        };
        let is_filmed = cast[0].photos[0] != cast[0].photos[1];
        let is_cut_out = self.pictures[&cast[0].photos[0]].1.is_some();
        let chance = if is_cut_out {
            0.3
        } else if is_filmed {
            0.8
        } else {
            0.7
        };
        let host = if random.random_bool(chance) { Some(0) } else { random.random_bool(0.3).then_some(1) };
        let host = host.and_then(|host| cast.get(host)).filter(|it| !self.things.photos[it.photos[view]].is_portrait());
        // Without a backdrop, the host's photo ends as a camera's picture does.
        if let Some(backdrop) = backdrop.filter(|_| host.is_none() || random.random_bool(0.6)) {
            canvas.paint(self, &Layer::new(backdrop, Pixel::new(side / 2.0, side / 2.0), None, change, random), random);
        }
        if let Some(&host) = host {
            let layer = Layer::new(source(host), anywhere(random), None, change, random);
            let photo = &self.things.photos[layer.photo];
            let is_alone = !canvas.is_painted;
            canvas.paint(self, &layer, random);
            let extent = self.pictures[&layer.photo].0.size().bounds();
            let is_complete = matches!(photo.labels, Labels::Boxes);
            for ((row, column), known) in canvas.objects.known.indexed_iter_mut() {
                *known =
                    f32::from(is_complete && (is_alone || extent.contains(layer.in_photo(column as f32, row as f32))));
            }
            let others =
                photo.shown.iter().filter(|(individual, _)| cast.iter().all(|it| it.individual != *individual));
            canvas.objects.boxes.extend(others.map(|&(_, bounds)| layer.bounds(photo, bounds)));
            for (placed, &Subject { individual, .. }) in canvas.placed.iter_mut().zip(cast) {
                let bounds = photo.bounds(individual).map(|bounds| layer.bounds(photo, bounds));
                *placed =
                    bounds.map(|bounds| Placed { individual, bounds, visible: 1.0, is_boxed: true, is_outlined: true });
            }
        }
        let mut order = Vec::from_iter(0..cast.len());
        order.shuffle(random);
        for member in order {
            if canvas.placed[member].is_none() && random.random_bool(PASTED[member]) {
                let at = canvas.beside_one(random).filter(|_| random.random()).unwrap_or_else(|| anywhere(random));
                let (source, reach) = (source(cast[member]), 1.0 + 0.5 * random.random::<f32>().powi(3));
                let layer = Layer::new(source, at, Some(reach), change, random);
                canvas.paint(self, &layer, random);
                let (individual, is_boxed) = (cast[member].individual, !self.things.photos[layer.photo].is_portrait());
                canvas.placed[member] = Some(Placed {
                    individual,
                    bounds: layer.bounds(&self.things.photos[layer.photo], source.1),
                    visible: 1.0,
                    is_boxed,
                    is_outlined: is_boxed || self.things.individuals[individual].photos.len() > 1,
                });
            }
        }
        // A pole, a branch or a wall.
        if let Some(((photo, patch), at)) =
            self.stranger(cast, random).zip(canvas.beside_one(random)).filter(|_| random.random_bool(0.25))
        {
            let stretch = normal(0.9, random).exp();
            let patch = Bounds::around(patch.centre(), patch.width() * stretch, patch.height() / stretch);
            canvas.paint(
                self,
                &Layer::new((photo, patch), at, Some(random.random_range(0.5..1.5)), change, random),
                random,
            );
        }
        canvas
    }
}
