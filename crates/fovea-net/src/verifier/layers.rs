//! The transformer's layers in floats. Each multiplies and adds apart, in one order and with no library's functions, so
//! that every processor rounds alike.

use super::{EPSILON, HEADS, TOKENS, WIDTH};
use crate::int8::{ROUNDER, larger};

const HEAD: usize = WIDTH / HEADS;
const LANES: usize = 8;

/// The tokens, rounded up to whole vectors.
const PADDED: usize = TOKENS.next_multiple_of(LANES);

pub(super) struct Norm {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Norm {
    #[inline(always)]
    pub fn apply(&self, tokens: &[f32], out: &mut Vec<f32>) {
        out.resize(tokens.len(), 0.0);
        for (token, out) in tokens.chunks_exact(WIDTH).zip(out.chunks_exact_mut(WIDTH)) {
            let mean = sum(token, |value| value) / WIDTH as f32;
            let variance = sum(token, |value| (value - mean) * (value - mean)) / WIDTH as f32;
            let scale = (variance + EPSILON).sqrt().recip();
            for (((out, value), gain), bias) in out.iter_mut().zip(token).zip(&self.gain).zip(&self.bias) {
                *out = (value - mean) * scale * gain + bias;
            }
        }
    }
}

/// Of whole vectors.
#[inline(always)]
fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; LANES];
    for values in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            sums[lane] += term(values[lane]);
        }
    }
    sums.iter().sum()
}

/// 2 to a power, within 2 parts in 10,000.
#[inline(always)]
fn exp2(power: f32) -> f32 {
    let power = -larger(-larger(power, -60.0), -60.0);
    let rounded = power + ROUNDER;
    let rest = power - (rounded - ROUNDER);
    let fraction = 1.0 + rest * (0.693_283 + rest * (0.242_211 + rest * 0.055_009));
    f32::from_bits(fraction.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// By its usual approximation, as a sigmoid of a cubic.
#[inline(always)]
pub(super) fn gelu(values: &mut [f32]) {
    for value in values {
        *value /= 1.0 + exp2(*value * (-2.302_208 - 0.102_943 * *value * *value));
    }
}

#[inline(always)]
pub(super) fn add_scaled(sum: &mut [f32], values: &[f32], share: f32) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += share * value;
    }
}

/// Each token of `mixed` has its query, already scaled, its key and its value.
#[inline(always)]
pub(super) fn attend(mixed: &[f32], out: &mut Vec<f32>) {
    out.resize(TOKENS * WIDTH, 0.0);
    let parts = mixed.as_chunks::<HEAD>().0;
    let (mut keys, mut values) = ([[0.0; PADDED]; HEAD], [[0.0; HEAD]; TOKENS]);
    let mut weights = [[0.0; PADDED]; TOKENS];
    for head in 0..HEADS {
        let part = |token: usize, part: usize| &parts[(3 * token + part) * HEADS + head];
        for token in 0..TOKENS {
            values[token] = *part(token, 2);
            for (keys, &key) in keys.iter_mut().zip(part(token, 1)) {
                keys[token] = key;
            }
        }
        for (token, weights) in weights.iter_mut().enumerate() {
            *weights = combine(part(token, 0), &keys);
        }
        for weights in &mut weights {
            softmax(weights);
        }
        for (token, weights) in weights.iter().enumerate() {
            out.as_chunks_mut().0[token * HEADS + head] = combine(weights, &values);
        }
    }
}

/// The sum of some rows, each times its share.
#[inline(always)]
fn combine<const LENGTH: usize>(shares: &[f32], rows: &[[f32; LENGTH]]) -> [f32; LENGTH] {
    let mut sums = [0.0; LENGTH];
    for (share, row) in shares.iter().zip(rows) {
        for index in 0..LENGTH {
            sums[index] += share * row[index];
        }
    }
    sums
}

#[inline(always)]
fn softmax(scores: &mut [f32; PADDED]) {
    scores[TOKENS..].fill(f32::MIN);
    let mut tops = [f32::MIN; LANES];
    for scores in scores.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            tops[lane] = larger(tops[lane], scores[lane]);
        }
    }
    let top = tops.into_iter().fold(f32::MIN, larger);
    for score in scores.iter_mut() {
        *score = exp2((*score - top) * std::f32::consts::LOG2_E);
    }
    let scale = sum(scores, |score| score).recip();
    for score in scores {
        *score *= scale;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_approximations_are_close_to_the_true_functions() {
        for power in (-3000..3000).map(|step| step as f32 / 100.0) {
            assert!((exp2(power) / power.exp2() - 1.0).abs() < 2e-4, "{power}");
        }
        // x Φ(x), from a table of the normal distribution.
        let (mut values, exact) = ([-1e9, -2.0, -1.0, 0.0, 0.5, 3.0], [0.0, -0.04550, -0.15866, 0.0, 0.34573, 2.99595]);
        gelu(&mut values);
        assert!(values.iter().zip(exact).all(|(value, exact)| (value - exact).abs() < 1e-3), "{values:?}");
    }
}
