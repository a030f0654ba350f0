//! Teaches VGG16 the two classes at the trained place, and tests it at every other.

use std::fmt;

use anyhow::Result;
use fovea_lab::eval::translation::design::Place;
use fovea_lab::eval::translation::{Objects, Outcome};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use tch::Tensor;

use super::maps::Maps;
use super::vgg::{Neck, Vgg};
use crate::torch::machine::{self, Machine};
use crate::torch::optimiser::{Optimiser, Rule};
use crate::torch::run::Progress;
use crate::torch::tensors::Tensors;

const ADAM: Rule = Rule::AdamW { betas: [0.9, 0.999], clip: None };
const BATCH: usize = 8;

/// Training has reached 100% after so many passes through the objects in a row with no mistake.
const FLAWLESS_PASSES: usize = 10;

/// On frozen layers a pass is cheap, and the choice after global pooling needs thousands.
const FROZEN: Schedule = Schedule { rate: 1e-4, most_passes: 10_000 };

/// The jittered places at which frozen layers' features are kept. Every run draws from them.
const JITTERED_PLACES: usize = 200;

/// The layer that makes the choice.
const CHOICE: &str = "choice";

#[derive(Clone, Copy)]
pub struct Condition {
    pub neck: Neck,
    pub jitter: bool,
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let neck = match self.neck {
            Neck::Dense => "no GAP",
            Neck::Flat => "no dense",
            Neck::Gap => "GAP",
        };
        write!(f, "{neck}{}", if self.jitter { ", jitter" } else { "" })
    }
}

#[derive(Clone, Copy)]
pub struct Schedule {
    pub rate: f64,
    pub most_passes: usize,
}

#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    pub objects: &'a Objects,
    pub machine: Machine,
}

/// One run's last layer, once it is trained.
struct Chooser {
    layer: Tensors,
    classes: Vec<bool>,
    learnt: bool,
}

impl Chooser {
    /// Takes the features at each tested place.
    fn test(&self, features: &[Tensor]) -> Result<Outcome> {
        let choose = |features| Vec::try_from(self.layer.linear(CHOICE, features).argmax(1, false).eq(1));
        Ok(Outcome::new(self.learnt, features.iter().map(choose).collect::<Result<Vec<_>, _>>()?, &self.classes))
    }
}

impl Experiment<'_> {
    /// One run, in which every layer learns.
    pub fn with_scratch(self, narrowing: i64, schedule: Schedule, condition: Condition, seed: u64) -> Result<Outcome> {
        let random = machine::reseed(seed, 0);
        let vgg = Vgg::random(narrowing, condition.neck, self.machine);
        let chooser = self.train(&vgg.0, schedule, seed, random, |batch, random| {
            let mut place = || if condition.jitter { Place::jittered(random) } else { Place::TRAINED };
            let shown: Vec<_> = batch.iter().map(|&object| (object, place())).collect();
            vgg.features(&vgg.maps(Maps::of(self.objects, &shown, self.machine)), condition.neck)
        });
        let _test = tch::no_grad_guard();
        let features = |place| vgg.features(&self.maps(&vgg, place), condition.neck);
        chooser.test(&Place::tested().into_iter().map(features).collect::<Vec<_>>())
    }

    /// The features of a net that stays as it is, through each of two necks.
    pub fn freeze(self, vgg: &Vgg, necks: [Neck; 2]) -> [Frozen; 2] {
        let mut random = machine::random(0, 0);
        let jittered = (0..JITTERED_PLACES).map(|_| Place::jittered(&mut random));
        let places: Vec<_> = jittered.chain(Place::tested()).collect();
        let (mut kept, mut progress) = (necks.map(|_| Vec::new()), Progress::new("place", 0, places.len()));
        for (done, &place) in (1..).zip(&places) {
            let maps = self.maps(vgg, place);
            kept.iter_mut().zip(necks).for_each(|(kept, neck)| kept.push(vgg.features(&maps, neck)));
            progress.report(done, || "keeping the pretrained features".into());
        }
        kept.map(|mut jittered| Frozen { tested: jittered.split_off(JITTERED_PLACES), jittered })
    }

    /// One run, in which only the choice learns.
    pub fn with_frozen(self, frozen: &Frozen, jitter: bool, seed: u64) -> Result<Outcome> {
        // The first tested place is the trained one.
        let places = if jitter { &frozen.jittered[..] } else { &frozen.tested[..1] };
        let chooser = self.train(&Tensors::default(), FROZEN, seed, machine::reseed(seed, 0), |batch, random| {
            let features = batch.iter().map(|&object| places[random.random_range(0..places.len())].get(object as i64));
            Tensor::stack(&features.collect::<Vec<_>>(), 0)
        });
        chooser.test(&frozen.tested)
    }

    /// The last block's maps of every object at one place.
    fn maps(self, vgg: &Vgg, place: Place) -> Tensor {
        let shown: Vec<_> = (0..self.objects.squares.len()).map(|object| (object, place)).collect();
        vgg.maps(Maps::of(self.objects, &shown, self.machine))
    }

    /// Trains a new choice on the `features` of batches of objects, and with it the layers `below`.
    fn train(
        self,
        below: &Tensors,
        Schedule { rate, most_passes }: Schedule,
        seed: u64,
        mut random: StdRng,
        features: impl Fn(&[usize], &mut StdRng) -> Tensor,
    ) -> Chooser {
        let (classes, mut layer, mut optimiser) =
            (self.objects.classes(seed), Tensors::default(), Optimiser::new(ADAM));
        layer.add_random(CHOICE, &[2, features(&[0], &mut random).size()[1]], true, self.machine.device);
        below.0.iter().chain(&layer.0).for_each(|(name, tensor)| optimiser.add(name, tensor, 1.0, 0.0));
        let (mut order, mut flawless) = (Vec::from_iter(0..classes.len()), 0);
        let (steps_a_pass, mut progress) = (order.len().div_ceil(BATCH), Progress::new("pass", 0, most_passes));
        for pass in 0..most_passes {
            order.shuffle(&mut random);
            flawless += 1;
            for (step, batch) in (pass * steps_a_pass..).zip(order.chunks(BATCH)) {
                let right: Vec<_> = batch.iter().map(|&object| i64::from(classes[object])).collect();
                let right = Tensor::from_slice(&right).to(self.machine.device);
                let logits = layer.linear(CHOICE, &features(batch, &mut random));
                if !logits.argmax(1, false).equal(&right) {
                    flawless = 0;
                }
                optimiser.step(&logits.cross_entropy_for_logits(&right), step, rate);
            }
            progress.report(pass + 1, || format!("at most; {flawless} in a row with no mistake"));
            if flawless == FLAWLESS_PASSES {
                break;
            }
        }
        Chooser { layer, classes, learnt: flawless == FLAWLESS_PASSES }
    }
}

/// For each place, the features of every object.
pub struct Frozen {
    jittered: Vec<Tensor>,
    tested: Vec<Tensor>,
}
