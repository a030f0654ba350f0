//! Four lanes on 64-bit Arm.

use std::arch::aarch64::*;

use super::lanes::{Lanes, operations};
use super::{Palette, Row, simd};
use crate::picture::Picture;

#[target_feature(enable = "neon")]
pub(super) fn sample(picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    simd::sample(Neon, picture, row, palette, out);
}

#[derive(Clone, Copy)]
struct Neon;

type Floats = float32x4_t;
type Words = uint32x4_t;

impl Lanes for Neon {
    const WIDTH: usize = 4;
    type Floats = Floats;
    type Words = Words;

    operations! {
        fn float(value: f32) -> Floats = vdupq_n_f32(value);
        fn load(values: &[f32]) -> Floats = vld1q_f32(values[..4].as_ptr());
        fn store(values: Floats, out: &mut [f32]) -> () = vst1q_f32(out[..4].as_mut_ptr(), values);
        fn add(a: Floats, b: Floats) -> Floats = vaddq_f32(a, b);
        fn sub(a: Floats, b: Floats) -> Floats = vsubq_f32(a, b);
        fn mul(a: Floats, b: Floats) -> Floats = vmulq_f32(a, b);
        fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats = vfmaq_f32(c, a, b);
        fn clamp(a: Floats, low: Floats, high: Floats) -> Floats = vminq_f32(vmaxnmq_f32(a, low), high);
        fn floor(a: Floats) -> Floats = vrndmq_f32(a);
        fn equal(a: Floats, b: Floats) -> Words = vceqq_f32(a, b);
        fn truncate(a: Floats) -> Words = vcvtq_u32_f32(a);
        fn to_floats(a: Words) -> Floats = vcvtq_f32_u32(a);
        fn word(value: u32) -> Words = vdupq_n_u32(value);
        fn load_words(words: &[u32]) -> Words = vld1q_u32(words[..4].as_ptr());
        fn store_words(words: Words, out: &mut [u32]) -> () = vst1q_u32(out[..4].as_mut_ptr(), words);
        fn load_halves(pairs: &[u64]) -> [Words; 2] = {
            let uint32x4x2_t(low, high) = vld2q_u32(pairs[..4].as_ptr().cast());
            [low, high]
        };
        fn plus(a: Words, b: Words) -> Words = vaddq_u32(a, b);
        fn minus(a: Words, b: Words) -> Words = vsubq_u32(a, b);
        fn times(a: Words, b: Words) -> Words = vmulq_u32(a, b);
        fn and(a: Words, b: Words) -> Words = vandq_u32(a, b);
        fn or(a: Words, b: Words) -> Words = vorrq_u32(a, b);
        fn left(a: Words, bits: Words) -> Words = vshlq_u32(a, vreinterpretq_s32_u32(bits));
        fn right(a: Words, bits: Words) -> Words = vshlq_u32(a, vnegq_s32(vreinterpretq_s32_u32(bits)));
    }
}
