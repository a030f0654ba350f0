//! Sixteen lanes on x86-64.

use std::arch::x86_64::*;

use super::lanes::{Lanes, operations};
use super::{Palette, Row, simd};
use crate::picture::Picture;

#[target_feature(enable = "avx512f")]
pub(super) fn sample(picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    simd::sample(Avx512, picture, row, palette, out);
}

#[derive(Clone, Copy)]
struct Avx512;

impl Lanes for Avx512 {
    const WIDTH: usize = 16;
    type Floats = __m512;
    type Words = __m512i;

    operations! {
        fn float(value: f32) -> __m512 = _mm512_set1_ps(value);
        fn load(values: &[f32]) -> __m512 = _mm512_loadu_ps(values[..16].as_ptr());
        fn store(values: __m512, out: &mut [f32]) -> () = _mm512_storeu_ps(out[..16].as_mut_ptr(), values);
        fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        fn clamp(a: __m512, low: __m512, high: __m512) -> __m512 = _mm512_min_ps(_mm512_max_ps(a, low), high);
        fn floor(a: __m512) -> __m512 = _mm512_roundscale_ps::<_MM_FROUND_FLOOR>(a);
        fn equal(a: __m512, b: __m512) -> __m512i = _mm512_maskz_set1_epi32(_mm512_cmpeq_ps_mask(a, b), -1);
        fn truncate(a: __m512) -> __m512i = _mm512_cvttps_epi32(a);
        fn to_floats(a: __m512i) -> __m512 = _mm512_cvtepi32_ps(a);
        fn word(value: u32) -> __m512i = _mm512_set1_epi32(value as i32);
        fn load_words(words: &[u32]) -> __m512i = _mm512_loadu_si512(words[..16].as_ptr().cast());
        fn store_words(words: __m512i, out: &mut [u32]) -> () = _mm512_storeu_si512(out[..16].as_mut_ptr().cast(), words);
        fn load_halves(pairs: &[u64]) -> [__m512i; 2] = {
            let [first, second] = pairs[..16].as_ptr().cast::<[__m512i; 2]>().read_unaligned();
            let low = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(1));
            [_mm512_permutex2var_epi32(first, low, second), _mm512_permutex2var_epi32(first, high, second)]
        };
        fn plus(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi32(a, b);
        fn minus(a: __m512i, b: __m512i) -> __m512i = _mm512_sub_epi32(a, b);
        fn times(a: __m512i, b: __m512i) -> __m512i = _mm512_mullo_epi32(a, b);
        fn and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
        fn or(a: __m512i, b: __m512i) -> __m512i = _mm512_or_si512(a, b);
        fn left(a: __m512i, bits: __m512i) -> __m512i = _mm512_sllv_epi32(a, bits);
        fn right(a: __m512i, bits: __m512i) -> __m512i = _mm512_srlv_epi32(a, bits);
    }
}
