//! Four lanes on 64-bit Arm.

use std::arch::aarch64::*;

use super::lanes::{self, Lanes, operations};
use super::{Palette, Row};
use crate::picture::Picture;

/// # Safety
/// The processor has NEON, and the picture's buffer has at least 8 bytes.
#[target_feature(enable = "neon")]
pub(super) unsafe fn sample(picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    // SAFETY: the caller vouches for the buffer.
    unsafe { lanes::sample(Neon, picture, row, palette, out) }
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
        fn plus(a: Words, b: Words) -> Words = vaddq_u32(a, b);
        fn minus(a: Words, b: Words) -> Words = vsubq_u32(a, b);
        fn times(a: Words, b: Words) -> Words = vmulq_u32(a, b);
        fn and(a: Words, b: Words) -> Words = vandq_u32(a, b);
        fn least(a: Words, b: Words) -> Words = vminq_u32(a, b);
        fn left(a: Words, bits: Words) -> Words = vshlq_u32(a, vreinterpretq_s32_u32(bits));
        fn right(a: Words, bits: Words) -> Words = vshlq_u32(a, vnegq_s32(vreinterpretq_s32_u32(bits)));
    }

    #[inline(always)]
    unsafe fn gather(self, bytes: &[u8], offsets: Words) -> Words {
        let mut words = [0; 4];
        // SAFETY: `words` is one vector long, and the caller vouches for the offsets.
        unsafe {
            vst1q_u32(words.as_mut_ptr(), offsets);
            for word in &mut words {
                *word = bytes.as_ptr().add(*word as usize).cast::<u32>().read_unaligned();
            }
            vld1q_u32(words.as_ptr())
        }
    }
}
