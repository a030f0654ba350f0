//! Eight lanes on x86-64.

use std::arch::x86_64::*;

use super::lanes::{Lanes, operations};
use super::{Palette, Row, simd};
use crate::picture::Picture;

#[target_feature(enable = "avx2,fma")]
pub(super) fn sample(picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    simd::sample(Avx2, picture, row, palette, out);
}

#[derive(Clone, Copy)]
struct Avx2;

impl Lanes for Avx2 {
    const WIDTH: usize = 8;
    type Floats = __m256;
    type Words = __m256i;

    operations! {
        fn float(value: f32) -> __m256 = _mm256_set1_ps(value);
        fn load(values: &[f32]) -> __m256 = _mm256_loadu_ps(values[..8].as_ptr());
        fn store(values: __m256, out: &mut [f32]) -> () = _mm256_storeu_ps(out[..8].as_mut_ptr(), values);
        fn add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        fn sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        fn mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        fn clamp(a: __m256, low: __m256, high: __m256) -> __m256 = _mm256_min_ps(_mm256_max_ps(a, low), high);
        fn floor(a: __m256) -> __m256 = _mm256_floor_ps(a);
        fn equal(a: __m256, b: __m256) -> __m256i = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_EQ_OQ>(a, b));
        fn truncate(a: __m256) -> __m256i = _mm256_cvttps_epi32(a);
        fn to_floats(a: __m256i) -> __m256 = _mm256_cvtepi32_ps(a);
        fn word(value: u32) -> __m256i = _mm256_set1_epi32(value as i32);
        fn load_words(words: &[u32]) -> __m256i = _mm256_loadu_si256(words[..8].as_ptr().cast());
        fn store_words(words: __m256i, out: &mut [u32]) -> () = _mm256_storeu_si256(out[..8].as_mut_ptr().cast(), words);
        fn load_halves(pairs: &[u64]) -> [__m256i; 2] = {
            let at = pairs[..8].as_ptr().cast::<f32>();
            let (even, odd) = (_mm256_loadu2_m128(at.add(8), at), _mm256_loadu2_m128(at.add(12), at.add(4)));
            let (low, high) = (_mm256_shuffle_ps::<0b10_00_10_00>(even, odd), _mm256_shuffle_ps::<0b11_01_11_01>(even, odd));
            [_mm256_castps_si256(low), _mm256_castps_si256(high)]
        };
        fn plus(a: __m256i, b: __m256i) -> __m256i = _mm256_add_epi32(a, b);
        fn minus(a: __m256i, b: __m256i) -> __m256i = _mm256_sub_epi32(a, b);
        fn times(a: __m256i, b: __m256i) -> __m256i = _mm256_mullo_epi32(a, b);
        fn and(a: __m256i, b: __m256i) -> __m256i = _mm256_and_si256(a, b);
        fn or(a: __m256i, b: __m256i) -> __m256i = _mm256_or_si256(a, b);
        fn left(a: __m256i, bits: __m256i) -> __m256i = _mm256_sllv_epi32(a, bits);
        fn right(a: __m256i, bits: __m256i) -> __m256i = _mm256_srlv_epi32(a, bits);
    }
}
