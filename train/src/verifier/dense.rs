//! A linear layer, and the AdamW that fits it. The heads are small enough to need no libtorch.

use ndarray::{Array, Array1, Array2, Axis, Dimension, Zip};
use rand::RngExt;
use rand::rngs::StdRng;

const MOMENTUM: (f32, f32) = (0.9, 0.99);

#[derive(Clone)]
pub struct Dense {
    /// As (output, input).
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Dense {
    pub fn zeros(outputs: usize, inputs: usize) -> Self {
        Self { weights: Array2::zeros((outputs, inputs)), bias: Array1::zeros(outputs) }
    }

    pub fn random(outputs: usize, inputs: usize, random: &mut StdRng) -> Self {
        let most = (inputs as f32).sqrt().recip();
        let weights = Array2::from_shape_simple_fn((outputs, inputs), || random.random_range(-most..most));
        Self { weights, bias: Array1::zeros(outputs) }
    }

    /// With a gain for each output.
    pub fn scaled(self, gains: &Array1<f32>) -> Self {
        Self { weights: self.weights * gains.view().insert_axis(Axis(1)), bias: self.bias * gains }
    }

    /// Only some of its outputs.
    pub fn select(&self, outputs: &[usize]) -> Self {
        Self { weights: self.weights.select(Axis(0), outputs), bias: self.bias.select(Axis(0), outputs) }
    }

    /// On (example, input).
    pub fn apply(&self, inputs: &Array2<f32>) -> Array2<f32> {
        inputs.dot(&self.weights.t()) + &self.bias
    }
}

/// A layer that is being fitted.
pub struct Learner {
    pub layer: Dense,
    /// The running means of the gradient, and of its square.
    moments: [Dense; 2],
    steps: i32,
    decay: f32,
}

impl Learner {
    pub fn new(layer: Dense, decay: f32) -> Self {
        let zeros = Dense::zeros(layer.weights.nrows(), layer.weights.ncols());
        Self { layer, moments: [zeros.clone(), zeros], steps: 0, decay }
    }

    /// `errors` are the loss's derivatives by the outputs that the layer gave for these `inputs`.
    pub fn learn(&mut self, inputs: &Array2<f32>, errors: &Array2<f32>, rate: f32) {
        self.steps += 1;
        let [mean, square] = &mut self.moments;
        let rate_now = rate * (1.0 - MOMENTUM.1.powi(self.steps)).sqrt() / (1.0 - MOMENTUM.0.powi(self.steps));
        self.layer.weights *= 1.0 - rate * self.decay;
        descend(&mut self.layer.weights, &errors.t().dot(inputs), [&mut mean.weights, &mut square.weights], rate_now);
        descend(&mut self.layer.bias, &errors.sum_axis(Axis(0)), [&mut mean.bias, &mut square.bias], rate_now);
    }
}

fn descend<D: Dimension>(
    values: &mut Array<f32, D>,
    gradient: &Array<f32, D>,
    [mean, square]: [&mut Array<f32, D>; 2],
    rate: f32,
) {
    Zip::from(values).and(gradient).and(mean).and(square).for_each(|value, gradient, mean, square| {
        *mean = MOMENTUM.0 * *mean + (1.0 - MOMENTUM.0) * gradient;
        // The least term keeps it from becoming subnormal, which is slow.
        *square = MOMENTUM.1 * *square + (1.0 - MOMENTUM.1) * gradient * gradient + 1e-18;
        *value -= rate * *mean / square.sqrt();
    });
}
