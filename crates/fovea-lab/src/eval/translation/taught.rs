//! The row of the robot's own teaching and search. Its task is easier than the paper's: to tell an object from its
//! partner, and not from every object of the other class.

use anyhow::{Context, Result};
use fovea_core::picture::Picture;
use fovea_net::Net;
use fovea_track::search::{self, Policy};
use fovea_track::target::Target;
use fovea_track::teach::{self, Example, Role};
use rayon::prelude::*;

use super::design::{OBJECT, Place};
use super::{Family, Objects, Outcome, Row, at_each_place};

/// Teaches each object at the trained place, with its partner as a counter-example. A canvas is searched for both,
/// and the higher score is the answer. Nothing is random, so there is one run.
pub fn row(net: &Net, objects: &Objects) -> Result<Row> {
    let count = objects.squares.len();
    let partner = |object: usize| (object + count.div_ceil(2)) % count;
    let example = |object, role| {
        let canvas = objects.shown(object, Place::TRAINED).try_into()?;
        Example::take(net, &canvas, Some(Place::TRAINED.centre()), Some(OBJECT as f32 / 2.0), role)
    };
    let learn = |object| {
        let examples = [example(object, Role::Target)?, example(partner(object), Role::Counter)?];
        teach::learn(net, "object", &examples)
    };
    let targets = (0..count).map(|object| learn(object).with_context(|| format!("cannot teach object {}", object + 1)));
    let targets: Vec<Target> = targets.collect::<Result<_>>()?;
    let wins = at_each_place("the taught objects", |place| {
        let wins = |object| {
            let canvas = Picture::try_from(objects.shown(object, place))?;
            let search = |sought: usize| search::locate(net, &canvas, &targets[sought], &Policy::default());
            Ok(search(object)?.score > search(partner(object))?.score)
        };
        (0..count).into_par_iter().map(wins).collect::<Result<Vec<_>>>()
    })?;
    let every = vec![true; count];
    Ok(Row::new(Family::Ours, "taught, in pairs".into(), &[Outcome::new(wins[0] == every, wins, &every)]))
}
