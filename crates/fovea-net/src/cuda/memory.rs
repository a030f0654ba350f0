//! What lives in the GPU's memory: the weights, and a place for each value.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr};

use super::kernels::{OCTET, TILES};
use crate::program::{Filter, GLIMPSE, Program, Shape, Value};

pub(super) fn address<T: DeviceRepr>(buffer: &CudaSlice<T>) -> u64 {
    buffer.device_ptr(buffer.stream()).0
}

/// Makes a buffer at least `length` long. If it has to move, its contents are lost.
pub(super) fn reserve<T: DeviceRepr>(buffer: &mut CudaSlice<T>, length: usize) -> Result<()> {
    if buffer.len() < length {
        // SAFETY: kernels write each part of a buffer before its numbers count.
        *buffer = unsafe { buffer.stream().alloc(length) }?;
    }
    Ok(())
}

/// A filter, laid out as `Layer` in `layers.cu` describes.
pub(super) struct Weights {
    pub kernel: CudaSlice<u16>,
    pub bias: CudaSlice<f32>,
}

impl Weights {
    pub fn upload(filter: &Filter, stream: &Arc<CudaStream>) -> Result<Self> {
        let (taps, depth) = (filter.side * filter.side, filter.inputs.next_multiple_of(OCTET));
        let outputs = filter.outputs.next_multiple_of(TILES[0].outputs);
        let mut kernel = vec![0; outputs * taps * depth];
        let stored = filter.kernel.as_chunks().0.chunks(taps * filter.inputs);
        for (window, stored) in kernel.chunks_mut(taps * depth).zip(stored) {
            for (input, weights) in stored.chunks(taps).enumerate() {
                for (tap, &weight) in weights.iter().enumerate() {
                    window[tap * depth + input] = u16::from_le_bytes(weight);
                }
            }
        }
        let mut bias = filter.bias.clone();
        bias.resize(outputs, 0.0);
        Ok(Self { kernel: stream.clone_htod(&kernel)?, bias: stream.clone_htod(&bias)? })
    }
}

/// The 16-bit floats that one glimpse's value takes.
pub(super) fn halves(shape: Shape) -> usize {
    shape.cells() * shape.channels.next_multiple_of(OCTET)
}

/// Where values lie in one buffer, in 16-bit floats for each glimpse. A place is reused after its value's last use.
pub(super) struct Places {
    pub starts: Vec<usize>,
    pub length: usize,
}

impl Places {
    pub fn new(program: &Program, shapes: &[Shape], last_uses: &[Option<Value>]) -> Self {
        let mut places = Self { starts: vec![0; shapes.len()], length: halves(shapes[GLIMPSE]) };
        let mut live = vec![GLIMPSE];
        for (value, _) in program.numbered().filter(|&(value, _)| last_uses[value].is_some()) {
            live.retain(|&other| last_uses[other] >= Some(value));
            live.sort_by_key(|&other| places.starts[other]);
            let mut start = 0;
            for &other in &live {
                if start + halves(shapes[value]) <= places.starts[other] {
                    break;
                }
                start = places.starts[other] + halves(shapes[other]);
            }
            places.starts[value] = start;
            places.length = places.length.max(start + halves(shapes[value]));
            live.push(value);
        }
        places
    }
}
