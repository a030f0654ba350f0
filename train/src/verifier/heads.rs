//! Fits the heads: one hidden layer for all the maps, and a linear layer for the classes.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fovea_net::probability;
use fovea_net::verifier::{EMBEDDING, HIDDEN, TURNS, VerifierMetadata};
use ndarray::{Array1, Array2, ArrayViewMut1, Axis};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::dense::{Dense, Learner};
use super::examples::Example;

const BATCH: usize = 256;

/// A small set gets more passes, to make up so many steps.
const FEWEST_STEPS: usize = 100;

/// A map needs so many crops with its kind, and as many without.
const FEWEST_CROPS: usize = 5;

struct Recipe {
    passes: usize,
    rate: f32,
    decay: f32,
    /// The share of an embedding that is hidden in each step.
    dropout: f32,
}

const MAPS: Recipe = Recipe { passes: 10, rate: 1e-3, decay: 0.5, dropout: 0.3 };
const CLASSES: Recipe = Recipe { passes: 10, rate: 1e-3, decay: 1.0, dropout: 0.3 };

pub struct Heads {
    /// These standardise the embedding.
    pub gain: Array1<f32>,
    pub bias: Array1<f32>,
    pub hidden: Dense,
    pub maps: Dense,
    pub classes: Dense,
}

impl Heads {
    /// They say nothing, and leave the embedding as it is.
    pub fn blank(VerifierMetadata { maps, classes, .. }: &VerifierMetadata) -> Self {
        Self {
            gain: Array1::ones(EMBEDDING),
            bias: Array1::zeros(EMBEDDING),
            hidden: Dense::zeros(HIDDEN, EMBEDDING),
            maps: Dense::zeros(maps.len() + TURNS, HIDDEN),
            classes: Dense::zeros(classes.len(), EMBEDDING),
        }
    }

    fn standardised(&self, example: &Example) -> Array1<f32> {
        example.embedding() * &self.gain + &self.bias
    }

    /// Calls `step` with each batch's inputs, its examples and its learning rate.
    fn train(
        &self,
        mut examples: Vec<&Example>,
        recipe: &Recipe,
        mut step: impl FnMut(&Array2<f32>, &[&Example], f32),
    ) {
        let (batches, mut random) = (examples.len().div_ceil(BATCH), StdRng::seed_from_u64(0));
        let passes = recipe.passes.max(FEWEST_STEPS.div_ceil(batches.max(1)));
        for pass in 0..passes {
            examples.shuffle(&mut random);
            for (index, batch) in examples.chunks(BATCH).enumerate() {
                let mut inputs = Array2::zeros((batch.len(), EMBEDDING));
                for (mut input, example) in inputs.rows_mut().into_iter().zip(batch) {
                    input.assign(&self.standardised(example));
                }
                inputs.mapv_inplace(|value| {
                    value * f32::from(random.random::<f32>() > recipe.dropout) / (1.0 - recipe.dropout)
                });
                let done = (pass * batches + index) as f32 / (passes * batches) as f32;
                step(&inputs, batch, recipe.rate * (done * 20.0 + 0.05).min(1.0 - done));
            }
        }
    }

    fn fit_maps(&self, examples: &[Example], maps: usize) -> [Dense; 2] {
        let taught = examples.iter().filter(|it| it.truth().known != 0 || it.truth().turn.is_some());
        let mut random = StdRng::seed_from_u64(0);
        let [mut hidden, mut output] = [(HIDDEN, EMBEDDING), (maps + TURNS, HIDDEN)]
            .map(|(outputs, inputs)| Learner::new(Dense::random(outputs, inputs, &mut random), MAPS.decay));
        self.train(taught.collect(), &MAPS, |inputs, batch, rate| {
            let units = hidden.layer.apply(inputs).mapv_into(|unit| unit.max(0.0));
            let mut errors = output.layer.apply(&units);
            for (errors, truth) in errors.rows_mut().into_iter().zip(batch.iter().map(|example| example.truth())) {
                let (mut of_maps, of_turns) = errors.split_at(Axis(0), maps);
                for (map, error) in of_maps.indexed_iter_mut() {
                    let bit = |maps: u32| (maps >> map & 1) as f32;
                    *error = bit(truth.known) * (probability(*error) - bit(truth.present));
                }
                softmax_errors(of_turns, truth.turn.map(usize::from));
            }
            let inner = errors.dot(&output.layer.weights) * units.mapv(|unit| f32::from(unit > 0.0));
            output.learn(&units, &errors, rate);
            hidden.learn(inputs, &inner, rate);
        });
        [hidden.layer, output.layer]
    }

    fn fit_classes(&self, examples: &[Example], classes: &[usize]) -> Dense {
        let mut learner = Learner::new(Dense::zeros(classes.len(), EMBEDDING), CLASSES.decay);
        self.train(
            examples.iter().filter(|it| it.truth().class.is_some()).collect(),
            &CLASSES,
            |inputs, batch, rate| {
                let mut errors = learner.layer.apply(inputs);
                for (errors, example) in errors.rows_mut().into_iter().zip(batch) {
                    softmax_errors(
                        errors,
                        example.truth().class.and_then(|class| classes.binary_search(&class.into()).ok()),
                    );
                }
                learner.learn(inputs, &errors, rate);
            },
        );
        learner.layer
    }
}

/// Replaces logits by the cross-entropy's derivatives, which are 0 if the `right` one is not known.
fn softmax_errors(mut logits: ArrayViewMut1<f32>, right: Option<usize>) {
    let Some(right) = right.filter(|&right| right < logits.len()) else { return logits.fill(0.0) };
    let top = logits.fold(f32::MIN, |top, &logit| top.max(logit));
    logits.mapv_inplace(|logit| (logit - top).max(-30.0).exp());
    logits /= logits.sum();
    logits[right] -= 1.0;
}

/// Only for the maps and the classes that the examples teach, which the metadata then names.
pub fn fit(examples: &[Example], all: VerifierMetadata) -> Result<(Heads, VerifierMetadata)> {
    let count = |map: usize, bit: u32| {
        examples
            .iter()
            .map(Example::truth)
            .filter(|it| it.known >> map & 1 == 1 && it.present >> map & 1 == bit)
            .count()
    };
    let (maps, untaught): (Vec<_>, Vec<_>) =
        (0..all.maps.len()).partition(|&map| count(map, 0).min(count(map, 1)) >= FEWEST_CROPS);
    ensure!(
        !maps.is_empty(),
        "the photos teach no map: one needs {FEWEST_CROPS} crops with its kind and as many without"
    );
    let classes = BTreeSet::from_iter(examples.iter().filter_map(|it| it.truth().class.map(usize::from)));
    let (classes, names) = (Vec::from_iter(classes), |names: &[String], kept: &[usize]| -> Vec<_> {
        kept.iter().map(|&index| names[index].clone()).collect()
    });
    if !untaught.is_empty() || classes.len() < all.classes.len() {
        let (maps, classes) = (names(&all.maps, &untaught).join(", "), all.classes.len() - classes.len());
        log::warn!("this verifier cannot judge {classes} of the classes, or these maps: {maps}");
    }
    let mean = |term: &dyn Fn(Array1<f32>) -> Array1<f32>| {
        examples.iter().fold(Array1::zeros(EMBEDDING), |sum, it| sum + term(it.embedding())) / examples.len() as f32
    };
    let middle = mean(&|embedding| embedding);
    let gain = (mean(&|embedding| (embedding - &middle).pow2()) + 1e-6).sqrt().recip();
    let standard = Heads { bias: -middle * &gain, gain, ..Heads::blank(&all) };
    let all_maps = all.maps.len();
    let ([hidden, output], of_classes) =
        rayon::join(|| standard.fit_maps(examples, all_maps), || standard.fit_classes(examples, &classes));
    let metadata = VerifierMetadata { maps: names(&all.maps, &maps), classes: names(&all.classes, &classes), ..all };
    let outputs = Vec::from_iter(maps.into_iter().chain(all_maps..all_maps + TURNS));
    Ok((Heads { hidden, maps: output.select(&outputs), classes: of_classes, ..standard }, metadata))
}

#[cfg(test)]
mod tests {
    use super::super::examples::Truth;
    use super::*;

    #[test]
    fn what_the_examples_teach_is_learnt_and_the_rest_left_out() {
        let mut random = StdRng::seed_from_u64(1);
        let mut example = |kind: u16| {
            let level = |at: usize| 50.0 + random.random_range(-1.0..1.0) + f32::from(at % 3 == usize::from(kind));
            let truth = Truth { known: 0b011, present: u32::from(kind == 0), class: Some(2 * kind), turn: None };
            Example::new(&Array1::from_shape_fn(EMBEDDING, level), truth)
        };
        let examples: Vec<_> = (0..63).map(|index| example(index % 3)).collect();
        let names = |count: usize| (0..count).map(|index| index.to_string()).collect();
        let all = VerifierMetadata { maps: names(3), classes: names(6), ..Default::default() };
        let (heads, metadata) = fit(&examples[..60], all).unwrap();
        assert_eq!((metadata.maps.concat(), metadata.classes.concat()), ("0".into(), "024".into()));
        for (kind, unseen) in examples[60..].iter().enumerate() {
            let input = heads.standardised(unseen).insert_axis(Axis(0));
            let log_odds = heads.maps.apply(&heads.hidden.apply(&input).mapv(|unit| unit.max(0.0)))[(0, 0)];
            assert!(if kind == 0 { log_odds > 2.0 } else { log_odds < -2.0 }, "{log_odds}");
            let logits = heads.classes.apply(&input);
            assert!(logits.iter().all(|&logit| logit <= logits[(0, kind)]));
        }
    }
}
