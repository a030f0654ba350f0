//! The GPU's kernels as the host sees them: their source, their names and their arguments.

use std::ffi::CString;

use anyhow::Result;
use cudarc::driver::{DeviceRepr, LaunchConfig};
use fovea_core::retina;

use super::nvrtc::Nvrtc;
use crate::program::Shape;

const SOURCES: [&str; 4] =
    [include_str!("hardware.cu"), include_str!("layers.cu"), include_str!("conv.cu"), retina::cuda::SOURCE];

const THREADS: usize = 256;

/// The channels that a thread reads at once. Values are filled with zeros to a multiple of it.
pub(super) const OCTET: usize = 8;

/// A convolution's kernel, and the cells and outputs that one block of it makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tile {
    pub kernel: &'static str,
    pub cells: usize,
    pub outputs: usize,
}

/// Largest first.
pub(super) const TILES: [Tile; 3] = [
    Tile { kernel: "conv_128x64", cells: 128, outputs: 64 },
    Tile { kernel: "conv_64x64", cells: 64, outputs: 64 },
    Tile { kernel: "conv_32x32", cells: 32, outputs: 32 },
];

/// A grid of blocks, across cells and across outputs.
#[derive(Clone, Copy)]
pub(super) struct Blocks(pub usize, pub usize);

impl Blocks {
    pub fn for_threads(threads: usize) -> Self {
        Self(threads.div_ceil(THREADS), 1)
    }

    pub fn config(self) -> LaunchConfig {
        let grid_dim = (self.0 as u32, self.1 as u32, 1);
        LaunchConfig { grid_dim, block_dim: (THREADS as u32, 1, 1), shared_mem_bytes: 0 }
    }
}

impl Tile {
    pub fn blocks(self, glimpses: usize, output: Shape) -> Blocks {
        Blocks((glimpses * output.cells()).div_ceil(self.cells), output.channels.div_ceil(self.outputs))
    }
}

/// `Layer` in `layers.cu`. Addresses are the GPU's, and 0 stands for none.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Layer {
    pub input: u64,
    pub output: u64,
    pub residual: u64,
    pub weights: u64,
    pub bias: u64,
    pub from: [i32; 3],
    pub to: [i32; 3],
    pub glimpses: i32,
    pub side: i32,
    pub stride: i32,
    pub wraps: i32,
    pub relu: i32,
}

/// `Sampling` in `sample.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Sampling {
    pub scene: u64,
    pub table: u64,
    pub output: u64,
    pub glimpses: i32,
    pub rings: i32,
    pub wedges: i32,
}

// SAFETY: both are plain numbers, laid out as C does.
unsafe impl DeviceRepr for Layer {}
// SAFETY: as above.
unsafe impl DeviceRepr for Sampling {}

/// Machine code for one compute capability. Unlike PTX, it also loads on a driver that is a little older than NVRTC.
pub(super) fn compile(nvrtc: &Nvrtc, (major, minor): (i32, i32)) -> Result<Vec<u8>> {
    // Fused multiply-adds would make the sampler pick other pixels than the processor's does.
    let options = [&format!("--gpu-architecture=sm_{major}{minor}"), "--std=c++14", "--fmad=false"];
    nvrtc.compile(&CString::new(SOURCES.concat())?, &options)
}
