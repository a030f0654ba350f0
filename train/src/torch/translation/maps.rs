//! Feature maps of canvases that are blank but for one window.
//!
//! Outside what the window reaches, a map is the blank canvas's. That one is constant but for a rim of at most six
//! cells, so a small copy stands for it. The result is exact, gradients too, for a fifth of VGG16's work.

use std::ops::Range;

use fovea_lab::eval::translation::Objects;
use fovea_lab::eval::translation::design::{BLANK, CANVAS, OBJECT, Place};
use tch::Tensor;

use crate::torch::machine::Machine;
use crate::torch::tensors::{Tensors, normalise};

/// The side of the blank canvas's small copy: both rims and a middle, and a whole number of poolings.
const SMALL: i64 = 14;

/// The axes of rows and of columns.
const AXES: [i64; 2] = [2, 3];

/// Rows, then columns.
type Window = [Range<i64>; 2];

/// Tensors are (picture, channel, row, column).
pub struct Maps {
    inside: Tensor,
    window: Window,
    blank: Tensor,
    /// That of the whole map.
    side: i64,
    machine: Machine,
}

impl Maps {
    /// One normalised canvas for each object and its place.
    pub fn of(objects: &Objects, shown: &[(usize, Place)], machine: Machine) -> Self {
        let span = |edge: fn(Place) -> u32| {
            let edges = || shown.iter().map(|&(_, place)| i64::from(edge(place)));
            edges().min().unwrap_or(0)..edges().max().unwrap_or(0) + i64::from(OBJECT)
        };
        let (window, side) = ([span(|place| place.top), span(|place| place.left)], i64::from(CANVAS));
        let planes = |bytes: &[u8], side: i64| Tensor::from_slice(bytes).view([1, side, side, 3]).permute([0, 3, 1, 2]);
        let cut =
            |&(object, place): &(usize, Place)| part(&planes(&objects.shown(object, place), side), &window, [0; 2]);
        let inside = Tensor::cat(&shown.iter().map(cut).collect::<Vec<_>>(), 0);
        let blank = planes(&BLANK.0, 1).expand([1, 3, SMALL, SMALL], false);
        let [inside, blank] = [inside, blank].map(|levels| machine.admit(&normalise(&(levels / 255.0))));
        Self { inside, window, blank, side, machine }
    }

    /// A 3 × 3 convolution with zero padding, and a ReLU.
    pub fn convolved(self, tensors: &Tensors, layer: &str) -> Self {
        let (weight, bias) = tensors.layer(layer, &self.inside);
        let convolve = |maps: &Tensor, padding| maps.conv2d(&weight, bias.as_ref(), 1, [padding; 2], 1, 1).relu_();
        let window = self.window.clone().map(|span| (span.start - 1).max(0)..(span.end + 1).min(self.side));
        let read = self.within(&window.clone().map(|span| span.start - 1..span.end + 1));
        Self { inside: convolve(&read, 0), window, blank: convolve(&self.blank, 1), ..self }
    }

    /// The most of each 2 × 2 cells.
    pub fn pooled(self) -> Self {
        let (window, side) = (self.window.clone().map(|span| span.start / 2..(span.end + 1) / 2), self.side / 2);
        let read = self.within(&window.clone().map(|span| 2 * span.start..2 * span.end));
        let small = side.min(SMALL);
        let blank = stretched(&self.blank.max_pool2d_default(2), small, &[0..small, 0..small]);
        Self { inside: read.max_pool2d_default(2), window, blank, side, ..self }
    }

    pub fn whole(&self) -> Tensor {
        self.within(&[0..self.side, 0..self.side])
    }

    /// The maps in a window that holds their own. It may take in one cell of padding.
    fn within(&self, window: &Window) -> Tensor {
        let blank = self.machine.admit(&stretched(&self.blank, self.side, window)).permute([0, 2, 3, 1]);
        let maps = blank.repeat([self.inside.size()[0], 1, 1, 1]).permute([0, 3, 1, 2]);
        part(&maps, &self.window, window.clone().map(|span| span.start)).copy_(&self.inside);
        maps
    }
}

/// A view of a window, in maps whose first cell is at `origin`.
fn part(maps: &Tensor, [rows, columns]: &Window, [top, left]: [i64; 2]) -> Tensor {
    maps.slice(AXES[0], rows.start - top, rows.end - top, 1).slice(AXES[1], columns.start - left, columns.end - left, 1)
}

/// A window of the map of `side` cells that `small` stands for, with one cell of zeros around it.
fn stretched(small: &Tensor, side: i64, window: &Window) -> Tensor {
    let length = small.size()[2];
    let middle = length / 2;
    let source = |cell: i64| 1 + cell.min(middle).max(cell - (side - length));
    AXES.into_iter().zip(window).fold(small.constant_pad_nd([1; 4]), |maps, (axis, span)| {
        maps.index_select(axis, &Tensor::from_slice(&span.clone().map(source).collect::<Vec<_>>()).to(small.device()))
    })
}
