//! How a photo is laid on a scene: scaled, turned, stretched and bent.

use std::f32::consts::TAU;

use fovea_core::geometry::{Bounds, Pixel};
use fovea_net::matcher::THING;
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use super::things::{Labels, Photo};

/// Deviations of the logarithms of a layer's scale and stretch, of its shear, and of its bends in samples.
const SCALE: f32 = 0.15;
const STRETCH: f32 = 0.1;
const SHEAR: f32 = 0.07;
const BEND: f32 = 1.7;

#[derive(Clone, Copy)]
pub struct Change {
    /// Its deviation, in radians.
    roll: f32,
    /// Scales the stretch, the shear and the bends.
    deformation: f32,
}

impl Change {
    pub const SLIGHT: Self = Self { roll: 0.03, deformation: 0.35 };
    pub const GREAT: Self = Self { roll: 0.1, deformation: 1.0 };
    pub const TUMBLING: Self = Self { roll: 0.8, ..Self::GREAT };
}

pub fn normal(deviation: f32, random: &mut StdRng) -> f32 {
    deviation * random.sample::<f32, _>(StandardNormal)
}

/// A sine along one axis of the scene.
#[derive(Clone, Copy)]
pub struct Wave {
    height: f32,
    length: f32,
    phase: f32,
}

impl Wave {
    pub fn new(deviation: f32, random: &mut StdRng) -> Self {
        Self { height: normal(deviation, random), length: random.random_range(28.0..90.0), phase: random.random() }
    }

    pub fn at(self, along: f32) -> f32 {
        self.height * (TAU * (along / self.length + self.phase)).sin()
    }
}

/// A photo as it is laid on a scene.
pub struct Layer {
    pub photo: usize,
    /// The box in the photo whose middle lands on `at`.
    pub source: Bounds,
    at: Pixel,
    /// Takes a step in the scene to one in the photo.
    pub map: [[f32; 2]; 2],
    /// For x and y, how it is shifted along x and along y.
    pub bends: [[Wave; 2]; 2],
    /// How far it reaches, in halves of its box, unless it is cut out; or as far as the photo does.
    pub reach: Option<f32>,
}

impl Layer {
    pub fn new(
        (photo, source): (usize, Bounds),
        at: Pixel,
        reach: Option<f32>,
        Change { roll, deformation }: Change,
        random: &mut StdRng,
    ) -> Self {
        let (step, stretch) =
            (source.area().sqrt() / THING * normal(SCALE, random).exp(), normal(STRETCH * deformation, random).exp());
        let (sin, cos) = normal(roll, random).sin_cos();
        let (mirror, shear) = (if random.random_bool(0.12) { -1.0 } else { 1.0 }, normal(SHEAR * deformation, random));
        let (across, down) = (step * stretch * mirror, step / stretch);
        let map = [[across * (cos + shear * sin), across * (shear * cos - sin)], [down * sin, down * cos]];
        let bend = BEND * deformation * random.random_range(0.0..1.5);
        Self { photo, source, at, map, bends: [(); 2].map(|()| [(); 2].map(|()| Wave::new(bend, random))), reach }
    }

    /// The place in the photo of one in the scene, before any bend.
    pub fn in_photo(&self, x: f32, y: f32) -> Pixel {
        let ([[a, b], [c, d]], middle, (x, y)) = (self.map, self.source.centre(), (x - self.at.x, y - self.at.y));
        Pixel::new(middle.x + a * x + b * y, middle.y + c * x + d * y)
    }

    /// The box in the scene of a thing in the photo. Unless it is cut out, it is taken to be rounded.
    pub fn bounds(&self, photo: &Photo, thing: Bounds) -> Bounds {
        let ([[a, b], [c, d]], origin, middle) = (self.map, self.source.centre(), thing.centre());
        let rounded = |turn: u8| {
            let (sin, cos) = (TAU * f32::from(turn) / 16.0).sin_cos();
            Pixel::new(middle.x + cos * thing.width() / 2.0, middle.y + sin * thing.height() / 2.0)
        };
        let outline =
            if let Labels::CutOut(outline) = &photo.labels { outline.clone() } else { (0..16).map(rounded).collect() };
        Bounds::enclosing(outline.into_iter().map(|place| {
            let (u, v) = (place.x - origin.x, place.y - origin.y);
            let (x, y) = (self.at.x + (d * u - b * v) / (a * d - b * c), self.at.y + (a * v - c * u) / (a * d - b * c));
            let [dx, dy] = self.bends.map(|[along_x, along_y]| along_x.at(x) + along_y.at(y));
            Pixel::new(x - dx, y - dy)
        }))
    }
}
