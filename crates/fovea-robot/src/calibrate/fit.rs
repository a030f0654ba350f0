//! Small non-linear least squares.

use nalgebra::{DMatrix, DVector};

const ROUNDS: usize = 40;
/// The step of the numerical derivatives. Parameters should be of the order of one.
const NUDGE: f64 = 1e-3;
/// A round that gains less than this share of the cost is the last.
const SETTLED: f64 = 1e-5;

/// Levenberg–Marquardt. Returns the parameters and their sum of squares. There must always be as many residuals.
pub fn minimise<const N: usize>(start: [f64; N], residuals: impl Fn([f64; N]) -> Vec<f64>) -> ([f64; N], f64) {
    let evaluate = |parameters| DVector::from_vec(residuals(parameters));
    let (mut best, mut errors, mut damping) = (start, evaluate(start), 1e-3);
    for _ in 0..ROUNDS {
        let slope = |index: usize| {
            (evaluate(std::array::from_fn(|at| best[at] + if at == index { NUDGE } else { 0.0 })) - &errors) / NUDGE
        };
        let jacobian = DMatrix::from_columns(&(0..N).map(slope).collect::<Vec<_>>());
        let (normal, gradient, cost) = (jacobian.tr_mul(&jacobian), jacobian.tr_mul(&errors), errors.norm_squared());
        let improve = |damping: f64| {
            let damped = &normal + DMatrix::from_diagonal(&normal.diagonal().map(|value| value * damping + 1e-9));
            let step = damped.cholesky()?.solve(&gradient);
            let trial = std::array::from_fn(|at| best[at] - step[at]);
            Some((trial, evaluate(trial), damping / 10.0)).filter(|(_, errors, _)| errors.norm_squared() < cost)
        };
        let Some(better) = (0..8).find_map(|rise| improve(damping * 10f64.powi(rise))) else { break };
        (best, errors, damping) = better;
        if errors.norm_squared() > cost * (1.0 - SETTLED) {
            break;
        }
    }
    (best, errors.norm_squared())
}

/// A residual whose square is Cauchy's loss, so that those far beyond `scale` count for little.
pub fn softened(residual: f64, scale: f64) -> f64 {
    (scale * (residual / scale).powi(2).ln_1p().sqrt()).copysign(residual)
}

/// The weight that gives Cauchy's loss in reweighted least squares.
pub fn weight(residual: f64, scale: f64) -> f64 {
    1.0 / (1.0 + (residual / scale).powi(2))
}

/// Zero if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}
