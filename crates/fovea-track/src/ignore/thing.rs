//! One thing that a target is to ignore. It is kept as a crop, so that it outlasts the verifier that compares it.

use std::sync::OnceLock;

use anyhow::Result;
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::verifier::{Verifier, WIDTH};
use image::DynamicImage;
use ndarray::{Array1, s};

use crate::target::Target;
use crate::teach::{Example, Role, Subject};

/// Its views: how far each reaches, in the thing's radii, and whether it is grey, as by night.
const VIEWS: [(f32, bool); 4] = [(1.5, false), (0.9, false), (2.0, false), (1.5, true)];

/// The cosine from which two crops show the same thing.
const SAME: f32 = 0.6;

#[derive(Debug)]
pub struct Thing {
    /// Its target's [`Target::key`], and the name by which the user gave that.
    pub key: String,
    pub target: String,
    pub example: Example,
    /// Worked out when they are first compared, which is off the frame loop.
    embeddings: OnceLock<Vec<Array1<f32>>>,
}

impl PartialEq for Thing {
    fn eq(&self, other: &Self) -> bool {
        (&self.key, &self.example) == (&other.key, &other.example)
    }
}

impl Thing {
    /// Fails if the subject is blank.
    pub fn new(target: &Target, picture: &Picture, subject: Subject) -> Result<Self> {
        Ok(Self::of(target.key(), target.name.clone(), Example::cut(picture, subject, Role::Counter)?))
    }

    pub(super) fn of(key: String, target: String, example: Example) -> Self {
        Self { key, target, example, embeddings: OnceLock::new() }
    }

    pub(super) fn is_shown(&self, verifier: &Verifier, embeddings: &[Array1<f32>]) -> Result<bool> {
        if self.embeddings.get().is_none() {
            _ = self.embeddings.set(self.embed(verifier)?);
        }
        Ok(self.embeddings.get().into_iter().flatten().any(|own| embeddings.iter().any(|it| likeness(own, it) > SAME)))
    }

    fn embed(&self, verifier: &Verifier) -> Result<Vec<Array1<f32>>> {
        let Example { crop, at, radius, .. } = &self.example;
        let grey = DynamicImage::from(crop.clone()).grayscale().into_rgb8();
        let pictures = [Picture::try_from(crop.clone())?, grey.try_into()?];
        let embed = |(reach, is_grey): (f32, bool)| {
            let crop = verifier.crop(&pictures[usize::from(is_grey)], Fixation::new(*at, reach * radius));
            Ok(verifier.judge(&crop)?.embedding)
        };
        VIEWS.into_iter().map(embed).collect()
    }
}

/// The cosine of the class tokens, which tell individuals apart better than the patches do.
fn likeness(a: &Array1<f32>, b: &Array1<f32>) -> f32 {
    let [a, b] = [a, b].map(|embedding| embedding.slice(s![..WIDTH]));
    a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()
}
