//! Eight lanes on x86-64.

use std::arch::x86_64::*;

use super::lanes::{self, Lanes, operations};
use super::{Palette, Row};
use crate::picture::Picture;

/// # Safety
/// The processor has AVX2 and FMA, and the picture's buffer has at least 8 bytes.
#[target_feature(enable = "avx2,fma")]
pub(super) unsafe fn sample(picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    // SAFETY: the caller vouches for the buffer.
    unsafe { lanes::sample(Avx2, picture, row, palette, out) }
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
        fn plus(a: __m256i, b: __m256i) -> __m256i = _mm256_add_epi32(a, b);
        fn minus(a: __m256i, b: __m256i) -> __m256i = _mm256_sub_epi32(a, b);
        fn times(a: __m256i, b: __m256i) -> __m256i = _mm256_mullo_epi32(a, b);
        fn and(a: __m256i, b: __m256i) -> __m256i = _mm256_and_si256(a, b);
        fn least(a: __m256i, b: __m256i) -> __m256i = _mm256_min_epu32(a, b);
        fn left(a: __m256i, bits: __m256i) -> __m256i = _mm256_sllv_epi32(a, bits);
        fn right(a: __m256i, bits: __m256i) -> __m256i = _mm256_srlv_epi32(a, bits);
    }

    #[inline(always)]
    unsafe fn gather(self, bytes: &[u8], offsets: __m256i) -> __m256i {
        // SAFETY: the caller vouches for the offsets.
        unsafe { _mm256_i32gather_epi32::<1>(bytes.as_ptr().cast(), offsets) }
    }
}
