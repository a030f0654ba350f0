//! Boxes for what is found in a photo.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::picture::Picture;
use fovea_net::Net;

use super::{Belief, Eye, Located, Place, Policy, Search, extent};
use crate::detector::{Glimpse, Input, Spot};
use crate::target::Target;
use crate::verify::Judge;

/// The most objects of one photo.
const MOST_OBJECTS: usize = 32;

/// The search for more ends after so many rounds in a row have found none.
const BARREN_ROUNDS: usize = 2;

/// One of the targets in a photo.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Object {
    /// A place on it.
    pub at: Pixel,
    pub bounds: Bounds,
    pub probability: f32,
}

/// The box of the target at a place.
fn bounds_at(eye: &mut Eye, at: Pixel, policy: &Policy) -> Result<Bounds> {
    let spot = Spot { centre: at, radius: policy.tuning.first_radius * eye.size().long_side() };
    let glimpse = eye.glimpse(eye.close_up(spot))?;
    measure(eye, &glimpse, at)
}

/// The same, given a close-up of it.
fn measure(eye: &mut Eye, close_up: &Glimpse, at: Pixel) -> Result<Bounds> {
    Ok(extent::measure(eye, at, extent::rough(close_up, at, eye.size().bounds()))?.bounds)
}

/// The targets in a photo, up to `most` and up to 32, starting with the one that [`locate`](super::locate) answered with.
/// There is none if it found none, or if the model is one of the paper's Cartesian controls.
pub fn objects(
    net: &Net,
    picture: &Picture,
    target: &Target,
    first: &Located,
    most: usize,
    policy: &Policy,
) -> Result<Vec<Object>> {
    if !first.found || policy.retina(net).grid.is_cartesian() {
        return Ok(Vec::new());
    }
    let judge = Judge::new(net, target, policy)?;
    let mut eye = Eye::new(target.detector(), Input { net, picture, embedding: false }, policy).judged_by(&judge);
    let bounds = bounds_at(&mut eye, first.at, policy)?;
    let mut objects = vec![Object { at: first.at, bounds, probability: first.probability }];
    let mut belief = Belief::new(picture.size(), policy.tuning);
    let least = if judge.is_verifying() { policy.tuning.candidate } else { 0.0 };
    let mut search = Search { policy, belief: &mut belief, shunned: extent::spots(bounds).collect(), turn: 0 };
    let mut last_find = 0;
    while objects.len() < most.min(MOST_OBJECTS) && search.turn - last_find < BARREN_ROUNDS * policy.glimpses {
        let step = search.next_step(&mut eye)?;
        let Some(check) = search.take(step, &mut eye)?.filter(|check| eye.margin(check.score) > least) else {
            continue;
        };
        let at = check.spot.centre;
        let bounds = measure(&mut eye, &check.glimpse, at)?;
        let bounds = objects.iter().fold(bounds, |bounds, known| beside(bounds, at, known.bounds));
        let repeats =
            |known: &Object| extent::is_same_thing(known.bounds, bounds) || extent::is_part(known.bounds, bounds);
        if objects.iter().any(repeats) {
            search.shunned.extend(extent::spots(bounds));
            continue;
        }
        let margin =
            judge.margin(judge.verdict(net, picture, Place { at, bounds, margin: eye.margin(check.score) })?);
        if margin > 0.0 {
            search.shunned.extend(extent::spots(bounds));
            objects.push(Object { at, bounds, probability: judge.probability(margin) });
            last_find = search.turn;
        }
    }
    Ok(objects)
}

/// A box that has taken in a `known` neighbour, cut back to the side on which its own place is. A sliver is no object,
/// so then the box stays as it is.
fn beside(bounds: Bounds, at: Pixel, known: Bounds) -> Bounds {
    let rest = if at.x > known.right {
        Bounds { left: bounds.left.max(known.right), ..bounds }
    } else if at.x < known.left {
        Bounds { right: bounds.right.min(known.left), ..bounds }
    } else {
        bounds
    };
    if known.share_within(bounds) > 0.5 && rest.width() > 0.5 * known.width() { rest } else { bounds }
}
