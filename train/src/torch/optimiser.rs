//! AdamW and SGD with momentum. `tch` has both, but keeps their state out of a checkpoint's reach.

use tch::Tensor;

use super::resnet::STATE;

const ADAM_EPSILON: f64 = 1e-8;

#[derive(Clone, Copy)]
pub enum Rule {
    /// `clip` is the longest that the whole gradient may be.
    AdamW {
        betas: [f64; 2],
        clip: Option<f64>,
    },
    Sgd {
        momentum: f64,
    },
}

struct Parameter {
    name: String,
    value: Tensor,
    /// Running means of the gradient and, for Adam, of its square.
    moments: Vec<Tensor>,
    boost: f64,
    decay: f64,
}

pub struct Optimiser {
    rule: Rule,
    parameters: Vec<Parameter>,
}

impl Optimiser {
    pub fn new(rule: Rule) -> Self {
        Self { rule, parameters: Vec::new() }
    }

    /// Has `value` learn at `boost` times the rate. A step shrinks it by `decay` times its rate.
    pub fn add(&mut self, name: &str, value: &Tensor, boost: f64, decay: f64) {
        let moments = if matches!(self.rule, Rule::AdamW { .. }) { 2 } else { 1 };
        let moments = (0..moments).map(|_| value.zeros_like()).collect();
        self.parameters.push(Parameter {
            name: name.into(),
            value: value.set_requires_grad(true),
            moments,
            boost,
            decay,
        });
    }

    /// Shares the tensors that a checkpoint must keep.
    pub fn state(&self) -> impl Iterator<Item = (String, Tensor)> {
        self.parameters.iter().flat_map(|Parameter { name, moments, .. }| {
            (1..)
                .zip(moments)
                .map(move |(order, moment)| (format!("{STATE}moment{order}.{name}"), moment.shallow_clone()))
        })
    }

    /// `step` counts from 0.
    pub fn step(&mut self, loss: &Tensor, step: usize, rate: f64) {
        let values: Vec<_> = self.parameters.iter().map(|parameter| &parameter.value).collect();
        let mut gradients = Tensor::run_backward(&[loss], &values, false, false);
        let _update = tch::no_grad_guard();
        if let Rule::AdamW { clip: Some(most), .. } = self.rule {
            let length = Tensor::stack(&gradients.iter().map(Tensor::norm).collect::<Vec<_>>(), 0).norm();
            let shrink = (most / (length + 1e-6)).clamp_max(1.0);
            gradients = gradients.into_iter().map(|gradient| gradient * &shrink).collect();
        }
        for (Parameter { value, moments, boost, decay, .. }, gradient) in self.parameters.iter_mut().zip(gradients) {
            let rate = rate * *boost;
            *value *= 1.0 - rate * *decay;
            *value -= match self.rule {
                Rule::Sgd { momentum } => moments[0].g_mul_scalar_(momentum).g_add_(&gradient) * rate,
                Rule::AdamW { betas: [first, second], .. } => {
                    let unbias = |beta: f64| 1.0 - beta.powf(step as f64 + 1.0);
                    let mean = moments[0].lerp_(&gradient, 1.0 - first) * (rate / unbias(first));
                    mean / ((moments[1].lerp_(&gradient.square(), 1.0 - second) / unbias(second)).sqrt_()
                        + ADAM_EPSILON)
                }
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use tch::Device;
    use tch::nn::{self, OptimizerConfig};

    use super::*;

    #[test]
    fn both_rules_follow_libtorchs_own() {
        let start = Tensor::from_slice(&[3.0f32, -2.0, 0.5]);
        let loss = |value: &Tensor| (value.sin() + value.square()).sum(None);
        for rule in [Rule::AdamW { betas: [0.9, 0.99], clip: Some(5.0) }, Rule::Sgd { momentum: 0.9 }] {
            let (store, ours) = (nn::VarStore::new(Device::Cpu), start.copy());
            let theirs = store.root().var_copy("value", &start);
            let (mut reference, decay, clip) = match rule {
                Rule::AdamW { .. } => (nn::adamw(0.9, 0.99, 0.05).build(&store, 0.1).unwrap(), 0.05, 5.0),
                Rule::Sgd { .. } => (nn::sgd(0.9, 0.0, 0.0, false).build(&store, 0.1).unwrap(), 0.0, 1e9),
            };
            let mut optimiser = Optimiser::new(rule);
            optimiser.add("value", &ours, 2.0, decay);
            for step in 0..20 {
                reference.backward_step_clip_norm(&loss(&theirs), clip);
                optimiser.step(&loss(&ours), step, 0.05);
            }
            assert!(ours.allclose(&theirs, 1e-4, 1e-5, false) && !ours.allclose(&start, 0.1, 0.1, false));
        }
    }
}
