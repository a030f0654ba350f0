//! The part of a photo where an answer is right.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Bounds, Pixel};
use serde::{Deserialize, Serialize};

use crate::dataset::Object;

/// A keypoint's Gaussian has this standard deviation, as a share of the root of its object's area.
const SPREAD: f32 = 0.1;
/// Where the sum of the Gaussians, each with a peak of 1, is cut.
const CUT: f32 = 0.2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mask {
    /// Inside a box
    #[default]
    Boxes,
    /// Near the keypoints
    Keypoints,
}

pub struct Truth<'a> {
    mask: Mask,
    objects: Vec<(Bounds, &'a [Pixel])>,
}

impl<'a> Truth<'a> {
    /// `None` if there are no objects.
    pub fn new(objects: impl Iterator<Item = &'a Object>, mask: Mask) -> Result<Option<Self>> {
        let placed = |object: &'a Object| {
            let bounds = object.bounds.with_context(|| format!("its {:?} has no box to point at", object.name))?;
            Ok((bounds, &object.keypoints[..]))
        };
        let truth = Self { mask, objects: objects.map(placed).collect::<Result<_>>()? };
        if truth.objects.is_empty() {
            return Ok(None);
        }
        ensure!(!truth.landmarks().is_empty(), "its target has no keypoints");
        Ok(Some(truth))
    }

    pub fn contains(&self, place: Pixel) -> bool {
        let heat = |&(Bounds { left, top, right, bottom }, keypoints): &(Bounds, &[Pixel])| {
            let variance = SPREAD * SPREAD * (right - left) * (bottom - top);
            keypoints.iter().map(|point| (-point.distance(place).powi(2) / (2.0 * variance)).exp()).sum::<f32>()
        };
        match self.mask {
            Mask::Boxes => self.objects.iter().any(|(bounds, _)| bounds.contains(place)),
            Mask::Keypoints => self.objects.iter().map(heat).sum::<f32>() >= CUT,
        }
    }

    /// Places that are surely right.
    pub fn landmarks(&self) -> Vec<Pixel> {
        match self.mask {
            Mask::Boxes => self.objects.iter().map(|(bounds, _)| bounds.centre()).collect(),
            Mask::Keypoints => self.objects.iter().flat_map(|(_, keypoints)| keypoints.iter().copied()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keypoint_mask_reaches_1_8_deviations() {
        let bounds = Some(Bounds { left: 0.0, top: 0.0, right: 200.0, bottom: 50.0 });
        let mut objects = [Object { name: "dog".into(), bounds, keypoints: vec![Pixel::new(50.0, 25.0)] }];
        let truth = Truth::new(objects.iter(), Mask::Keypoints).unwrap().unwrap();
        assert!(truth.contains(Pixel::new(67.9, 25.0)) && !truth.contains(Pixel::new(68.0, 25.0)));
        objects[0].keypoints.clear();
        assert!(Truth::new(objects.iter(), Mask::Keypoints).is_err());
    }
}
