//! Where one training glimpse is taken, and how it is turned, stretched and shaken.

use std::f32::consts::TAU;

use anyhow::Result;
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina, Sampler};
use ndarray::{Array3, s};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;
use tch::{Kind, Tensor};

use crate::torch::dino::PATCHES;
use crate::torch::labels::{ANIMAL, PERSON};

/// The side of the teacher's square, in samples.
pub const UPRIGHT: usize = 192;
/// Half that side, in the glimpse's radii.
const UPRIGHT_REACH: f32 = 0.65;
/// A Cartesian retina whose disc holds that square.
pub const TEACHER: Retina = Retina { rings: 272, wedges: 272, ..Retina::CARTESIAN };
/// The most that a photo is stretched along each axis, as a logarithm.
const STRETCH: f32 = 0.12;
/// A shaken glimpse is the mean of these shares of a random shift.
const SHAKEN: [f32; 4] = [-0.75, -0.25, 0.25, 0.75];
/// The deviation of that shift, as a share of the photo.
const SHAKE: f32 = 0.004;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Mostly central views of portraits. The teacher sees these too.
    What,
    Scene,
    /// A photo seen from afar, to be laid into a scene's glimpse.
    Shrunk,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::What, Self::Scene, Self::Shrunk];

    /// Which of this part's groups of photos one is in, and that group's share of the part.
    pub fn group(self, scene: bool, shows_animal: bool) -> (usize, f64) {
        match (self, scene, shows_animal) {
            (Self::What, false, _) => (0, 0.8),
            (Self::What, true, _) => (1, 0.2),
            (Self::Scene, false, _) => (0, 0.2),
            (Self::Scene, true, false) => (1, 0.45),
            (Self::Scene, true, true) => (2, 0.35),
            (Self::Shrunk, _, shown) => (shown.into(), 0.5),
        }
    }

    /// The least and the most radius, in the photo's long sides.
    fn radii(self) -> [f32; 2] {
        match self {
            Self::What => [0.35, 0.9],
            Self::Scene => [0.15, 0.9],
            Self::Shrunk => [0.8, 3.5],
        }
    }
}

pub struct View {
    pub size: Size,
    /// Rolled, perhaps mirrored, and stretched.
    pub fixation: Fixation,
    /// The teacher's square: stretched alike, but upright. Its radius is half its side.
    pub square: Fixation,
    shake: Option<Pixel>,
}

fn normal_pair(random: &mut StdRng) -> [f32; 2] {
    [(); 2].map(|()| random.sample(StandardNormal))
}

/// A place in 0..1 that is worth a look: an animal, a person, the hard negative, or anywhere.
fn attraction(labels: &Tensor, hard_negative: [f32; 2], random: &mut StdRng) -> Result<[f32; 2]> {
    if random.random_bool(0.15) {
        return Ok(random.random());
    }
    if random.random_bool(0.45) {
        return Ok(hard_negative);
    }
    let cubed = |map: i64| labels.get(map).to_kind(Kind::Float).pow_tensor_scalar(3).flatten(0, 1);
    let patch =
        random.sample(WeightedIndex::new(Vec::<f32>::try_from(cubed(ANIMAL) + cubed(PERSON) * 0.02 + 1e-5)?)?) as i64;
    Ok([patch % PATCHES, patch / PATCHES].map(|patch| (patch as f32 + random.random::<f32>()) / PATCHES as f32))
}

impl View {
    pub fn random(
        part: Part,
        size: Size,
        labels: &Tensor,
        hard_negative: [f32; 2],
        random: &mut StdRng,
    ) -> Result<Self> {
        let (sides, [least, most]) = ([size.width as f32, size.height as f32], part.radii());
        let radius = size.long_side() * random.random_range(least.ln()..most.ln()).exp();
        let stretch = [(); 2].map(|()| random.random_range(-STRETCH..STRETCH).exp());
        let place = attraction(labels, hard_negative, random)?;
        let away = radius * random.random_range(0.0..0.8) * if random.random_bool(0.45) { 0.04 } else { 1.0 };
        let (sin, cos) = random.random_range(0.0..TAU).sin_cos();
        let mut at = [0, 1].map(|axis| place[axis] + away * [cos, sin][axis] * stretch[axis] / sides[axis]);
        if part == Part::What && random.random_bool(0.75) {
            at = normal_pair(random).map(|offset| 0.5 + 0.1 * offset);
        }
        if part != Part::Shrunk {
            at = at.map(|along| along.clamp(0.01, 0.99));
        }
        let in_pixels = |[x, y]: [f32; 2]| Pixel::new(x * sides[0], y * sides[1]);
        let (sin, cos) = random.random_range(0.0..TAU).sin_cos();
        let mirror = if random.random() { -1.0 } else { 1.0 };
        let warp =
            [[cos, -sin * mirror].map(|term| term * stretch[0]), [sin, cos * mirror].map(|term| term * stretch[1])];
        let fixation = Fixation { at: in_pixels(at), radius, warp };
        let square =
            Fixation { radius: UPRIGHT_REACH * radius, warp: [[stretch[0], 0.0], [0.0, stretch[1]]], ..fixation };
        let shake = random.random_bool(0.15).then(|| in_pixels(normal_pair(random).map(|shift| SHAKE * shift)));
        Ok(Self { size, fixation, square, shake })
    }

    pub fn glimpse(&self, sampler: &Sampler, picture: &Picture) -> Array3<f32> {
        let Some(shake) = self.shake else { return sampler.sample(picture, self.fixation) };
        let Pixel { x, y } = self.fixation.at;
        let shifted =
            |share: f32| Fixation { at: Pixel::new(x + share * shake.x, y + share * shake.y), ..self.fixation };
        let glimpses = SHAKEN.into_iter().map(|share| sampler.sample(picture, shifted(share)) / SHAKEN.len() as f32);
        glimpses.fold(Array3::zeros(sampler.retina().shape()), |sum, glimpse| sum + glimpse)
    }

    /// `teacher` samples the [`TEACHER`] retina.
    pub fn upright(&self, teacher: &Sampler, picture: &Picture) -> Array3<f32> {
        let disc = Fixation { radius: self.square.radius * TEACHER.rings as f32 / UPRIGHT as f32, ..self.square };
        let square = (TEACHER.rings - UPRIGHT) / 2..(TEACHER.rings + UPRIGHT) / 2;
        teacher.sample(picture, disc).slice_move(s![.., square.clone(), square])
    }
}
