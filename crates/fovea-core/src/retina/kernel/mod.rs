//! Reads one ring of a glimpse. `scalar` defines the behaviour, and the others are tested against it.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
pub mod cuda;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod fetch;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod reader;
mod scalar;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod simd;
#[cfg(test)]
mod tests;

use super::{DEVIATION, normalise};
use crate::picture::{Layout, Picture};

/// The pixels that a smoothed sample averages, however wide its footprint.
pub const TAPS: usize = 8;

/// The samples that the SIMD kernel takes together. Shorter rows are left to the scalar one.
const RUN: usize = 32;

/// Puts a read at `x[0] + x[1] * u + x[2] * v`, and likewise y, for each column's vector (u, v).
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    pub x: [f32; 3],
    pub y: [f32; 3],
}

#[derive(Clone, Copy, Debug)]
pub enum Reads {
    /// Interpolates between the four pixels around the tap.
    Bilinear(Tap),
    /// Averages the pixels that the taps fall in.
    Area([Tap; TAPS]),
}

pub(super) struct Row<'a> {
    /// Each column's u and v, both within ±1.
    pub columns: [&'a [f32]; 2],
    pub reads: Reads,
}

/// Takes the weighted sum of the stored channels, and the weight that fell inside the picture, to the net's input.
pub(super) struct Palette {
    /// For red, green and blue: the factors of the three sums and of that weight, then a constant.
    pub terms: [[f32; 5]; 3],
    /// For red, green and blue: the values of levels 0 and 255, which YUV can overshoot.
    pub range: [[f32; 2]; 3],
}

impl Palette {
    pub fn new(layout: &Layout, background: [f32; 3]) -> Self {
        let to_rgb = layout.to_rgb();
        let terms = |c: usize| {
            let ([first, second, third, offset], scale) = (to_rgb[c], 1.0 / (255.0 * DEVIATION[c]));
            let inside = offset - background[c];
            [first * scale, second * scale, third * scale, inside * scale, normalise(c, background[c])]
        };
        Self { terms: [0, 1, 2].map(terms), range: [0, 1, 2].map(|c| [normalise(c, 0.0), normalise(c, 255.0)]) }
    }
}

/// An instruction set to sample with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Scalar,
    Avx2,
    Avx512,
    Neon,
}

impl Kernel {
    /// Those that this processor runs, slowest first.
    pub fn available() -> Vec<Self> {
        [Self::Scalar, Self::Avx2, Self::Avx512, Self::Neon].into_iter().filter(|kernel| kernel.runs_here()).collect()
    }

    pub fn fastest() -> Self {
        Self::available().pop().unwrap_or(Self::Scalar)
    }

    fn runs_here(self) -> bool {
        match self {
            Self::Scalar => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => is_x86_feature_detected!("avx512f"),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => std::arch::is_aarch64_feature_detected!("neon"),
            _ => false,
        }
    }

    /// Writes the row's red, green and blue.
    pub(super) fn sample(self, picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
        let vectored = self.runs_here() && row.columns[0].len() >= RUN;
        match self {
            // SAFETY: the processor has the instructions.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 if vectored => unsafe { avx2::sample(picture, row, palette, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 if vectored => unsafe { avx512::sample(picture, row, palette, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Self::Neon if vectored => unsafe { neon::sample(picture, row, palette, out) },
            _ => scalar::sample(picture, row, palette, out),
        }
    }
}
