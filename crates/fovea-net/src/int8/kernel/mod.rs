//! The innermost loops of a convolution. `scalar` defines their sums, and the others are tested against it.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod dotprod;
#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(target_arch = "x86_64")]
mod vnni;

use anyhow::{Result, ensure};

use super::conv::Convolution;
use super::filter::{PANEL, Quad};
use super::layers::Strip;
use super::tensor::Block;

/// The windows of some neighbouring cells, and the weights of some neighbouring panels.
pub(super) struct Tile {
    /// The first byte of the first cell's window.
    pub input: *const u8,
    pub cell_step: usize,
    pub ring_step: usize,
    /// The first panel's quad for that byte. Its rows follow one another.
    pub weights: *const Quad,
    pub panel_step: usize,
    pub rows: usize,
    /// The quads in each row.
    pub row: usize,
}

impl Tile {
    /// The address of the four input bytes that a cell multiplies with a quad. It may be unaligned.
    #[inline(always)]
    fn levels(&self, cell: usize, row: usize, quad: usize) -> *const i32 {
        self.input.wrapping_add(cell * self.cell_step + row * self.ring_step + 4 * quad).cast()
    }

    #[inline(always)]
    fn quad(&self, panel: usize, row: usize, quad: usize) -> *const Quad {
        self.weights.wrapping_add(panel * self.panel_step + row * self.row + quad)
    }

    /// Asks for a later tile's weights, since a camera's frames push them out of the cache between glimpses.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    #[target_feature(enable = "sse")]
    fn prefetch(&self, panel: usize, row: usize, quad: usize) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(self.quad(panel, row, quad).cast());
    }
}

pub(super) trait Dot<const PANELS: usize> {
    /// The most cells whose sums the registers hold.
    const CELLS: usize;

    /// For each cell and output, the exact sum of levels times weights.
    ///
    /// # Safety
    /// The processor has the instructions, and all of the tile is readable.
    unsafe fn sums<const CELLS: usize>(tile: &Tile) -> [[[i32; PANEL]; PANELS]; CELLS];
}

/// An instruction set to convolve with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Scalar,
    Avx2,
    AvxVnni,
    Avx512Vnni,
    Neon,
    NeonDotprod,
}

impl Kernel {
    /// Those that this processor runs, slowest first.
    pub fn available() -> Vec<Self> {
        let all = [Self::Scalar, Self::Avx2, Self::AvxVnni, Self::Avx512Vnni, Self::Neon, Self::NeonDotprod];
        all.into_iter().filter(|kernel| kernel.runs_here()).collect()
    }

    pub fn fastest() -> Self {
        Self::available().pop().unwrap_or(Self::Scalar)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Avx2 => "AVX2",
            Self::AvxVnni => "AVX-VNNI",
            Self::Avx512Vnni => "AVX-512 VNNI",
            Self::Neon => "NEON",
            Self::NeonDotprod => "NEON dotprod",
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        ensure!(self.runs_here(), "this processor does not have {}", self.name());
        Ok(())
    }

    #[inline]
    fn runs_here(self) -> bool {
        #[cfg(target_arch = "aarch64")]
        use std::arch::is_aarch64_feature_detected as has;
        #[cfg(target_arch = "x86_64")]
        use std::arch::is_x86_feature_detected as has;
        match self {
            Self::Scalar => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2"),
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => has!("avx2") && has!("avxvnni"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni => has!("avx512bw") && has!("avx512vl") && has!("avx512vnni"),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => has!("neon"),
            #[cfg(target_arch = "aarch64")]
            Self::NeonDotprod => has!("dotprod"),
            _ => false,
        }
    }

    pub(super) fn convolve(self, convolution: &Convolution, strip: Strip, out: &mut [Block]) {
        assert!(self.runs_here());
        // SAFETY: the processor has the instructions.
        unsafe {
            match self {
                #[cfg(target_arch = "x86_64")]
                Self::Avx2 => avx2::convolve(convolution, strip, out),
                #[cfg(target_arch = "x86_64")]
                Self::AvxVnni => vnni::convolve_256(convolution, strip, out),
                #[cfg(target_arch = "x86_64")]
                Self::Avx512Vnni => vnni::convolve_512(convolution, strip, out),
                #[cfg(target_arch = "aarch64")]
                Self::Neon => neon::convolve(convolution, strip, out),
                #[cfg(target_arch = "aarch64")]
                Self::NeonDotprod => dotprod::convolve(convolution, strip, out),
                _ => convolution.strip::<1, scalar::Scalar>(strip, out),
            }
        }
    }

    /// Lets the compiler use this kernel's vectors for plain loops. `work` and what it calls must be always inlined.
    #[inline(always)]
    pub(crate) fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            // SAFETY: the processor has the instructions.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 | Self::AvxVnni if self.runs_here() => unsafe { avx2::vectorised(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni if self.runs_here() => unsafe { vnni::vectorised(work) },
            _ => work(),
        }
    }
}
