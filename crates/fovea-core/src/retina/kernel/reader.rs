//! The steps of the SIMD kernel that know where a format keeps its pixels.

use super::fetch::Fetch;
use super::lanes::Lanes;
use super::{Palette, RUN, Tap};
use crate::picture::{Format, Picture};

/// Reads a picture whose format is `Format::ALL[FORMAT]`. `INTERIOR` promises that every read of the
/// row lies in the picture, and that eight bytes from it end within the picture's row.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a, L: Lanes, const FORMAT: usize, const PLANES: usize, const INTERIOR: bool> {
    pub l: L,
    bytes: &'a [u8],
    /// Each plane's offset and stride.
    planes: [[L::Words; 2]; PLANES],
    /// The last column and the last row.
    last: [L::Floats; 2],
}

/// A column or a row that is moved into the picture, and a mask that is clear where it had to move.
#[derive(Clone, Copy)]
pub(super) struct Line<L: Lanes> {
    pub index: L::Words,
    pub inside: L::Words,
}

impl<'a, L: Lanes, const FORMAT: usize, const PLANES: usize, const INTERIOR: bool>
    Reader<'a, L, FORMAT, PLANES, INTERIOR>
{
    const FORMAT: Format = Format::ALL[FORMAT];

    #[inline(always)]
    pub fn new(l: L, picture: &'a Picture) -> Self {
        let mut planes = [[l.word(0); 2]; PLANES];
        for (vectors, plane) in planes.iter_mut().zip(picture.layout().planes) {
            *vectors = [l.word(plane.offset as u32), l.word(plane.stride as u32)];
        }
        let last = [l.float((picture.size().width - 1) as f32), l.float((picture.size().height - 1) as f32)];
        Self { l, bytes: picture.bytes(), planes, last }
    }

    /// A tap's x and y. Rounds as the scalar kernel does, so that both pick the same pixel.
    #[inline(always)]
    pub fn place(self, tap: &Tap, [u, v]: [&[f32; RUN]; 2], at: usize) -> [L::Floats; 2] {
        let (l, mut place) = (self.l, [self.l.float(0.0); 2]);
        let (u, v) = (l.load(&u[at..]), l.load(&v[at..]));
        for (place, [origin, from_u, from_v]) in place.iter_mut().zip([tap.x, tap.y]) {
            *place = l.add(l.add(l.float(origin), l.mul(l.float(from_u), u)), l.mul(l.float(from_v), v));
        }
        place
    }

    /// The column (axis 0) or the row (axis 1) that a coordinate falls in.
    #[inline(always)]
    pub fn line(self, axis: usize, coordinate: L::Floats) -> Line<L> {
        let l = self.l;
        if INTERIOR {
            return Line { index: l.truncate(coordinate), inside: l.word(u32::MAX) };
        }
        let whole = l.floor(coordinate);
        let moved = l.clamp(whole, l.float(0.0), self.last[axis]);
        Line { index: l.truncate(moved), inside: l.equal(whole, moved) }
    }

    /// The two lines whose middles lie on either side of a coordinate, and the share of the second.
    #[inline(always)]
    pub fn straddle(self, axis: usize, mut coordinate: L::Floats) -> ([Line<L>; 2], L::Floats) {
        let l = self.l;
        if !INTERIOR {
            // Far outside, the shares would be NaN.
            coordinate = l.clamp(coordinate, l.float(-2.0), l.add(self.last[axis], l.float(3.0)));
        }
        let coordinate = l.sub(coordinate, l.float(0.5));
        let whole = l.floor(coordinate);
        let first = self.line(axis, whole);
        let second = if INTERIOR {
            Line { index: l.plus(first.index, l.word(1)), ..first }
        } else {
            self.line(axis, l.add(whole, l.float(1.0)))
        };
        ([first, second], l.sub(coordinate, whole))
    }

    /// Where a pixel's bytes start in a plane's row.
    #[inline(always)]
    pub fn byte(self, plane: usize, x: L::Words) -> L::Words {
        let (l, pair) = (self.l, self.l.right(x, self.l.word(1)));
        match (Self::FORMAT, plane) {
            (Format::Yuyv | Format::Uyvy, _) => l.left(pair, l.word(2)),
            (Format::Rgb, _) => l.plus(l.plus(x, x), x),
            (_, 0) => x,
            (Format::Nv12, _) => l.plus(pair, pair),
            _ => pair,
        }
    }

    /// Sets one read of each plane to a pixel of the picture.
    #[inline(always)]
    pub fn aim<T, const READS: usize>(
        self,
        fetch: &mut Fetch<T, READS, PLANES>,
        read: usize,
        at: usize,
        x: L::Words,
        y: L::Words,
    ) {
        let l = self.l;
        for (plane, [offset, stride]) in self.planes.into_iter().enumerate() {
            let row = if plane == 0 { y } else { l.right(y, l.word(1)) };
            let offsets = l.plus(l.times(row, stride), l.plus(self.byte(plane, x), offset));
            l.store_words(offsets, &mut fetch.offsets[plane][read][at..]);
        }
    }

    #[inline(always)]
    pub fn fetch<T: bytemuck::Pod, const READS: usize>(self, fetch: &mut Fetch<T, READS, PLANES>) {
        // SAFETY: the picture holds all of its rows, and an interior read ends within one.
        if INTERIOR { unsafe { fetch.unchecked(self.bytes) } } else { fetch.checked(self.bytes) }
    }

    /// As [`Picture::channels`] and a 1, or four zeros outside the picture. Each word starts at [`Self::byte`].
    #[inline(always)]
    pub fn levels(self, words: [L::Words; PLANES], x: L::Words, inside: L::Words) -> [L::Words; 4] {
        let (l, one, word, last) = (self.l, self.l.word(1), words[0], words[PLANES - 1]);
        let (second_byte, third_byte, fourth_byte) = (l.word(8), l.word(16), l.word(24));
        let luma = l.right(word, l.left(l.and(x, one), l.word(4)));
        let [first, second, third] = match Self::FORMAT {
            Format::Yuyv => [luma, l.right(word, second_byte), l.right(word, fourth_byte)],
            Format::Uyvy => [l.right(luma, second_byte), word, l.right(word, third_byte)],
            Format::Nv12 => [word, last, l.right(last, second_byte)],
            Format::I420 => [word, words[PLANES / 2], last],
            Format::Rgb => [word, l.right(word, second_byte), l.right(word, third_byte)],
            Format::Grey => [word; 3],
        };
        let keep = if INTERIOR { l.word(0xFF) } else { l.and(inside, l.word(0xFF)) };
        [l.and(first, keep), l.and(second, keep), l.and(third, keep), l.and(one, keep)]
    }

    #[inline(always)]
    pub fn blend(self, sums: &mut [L::Floats; 4], levels: [L::Words; 4], weight: L::Floats) {
        for (sum, level) in sums.iter_mut().zip(levels) {
            *sum = self.l.mul_add(self.l.to_floats(level), weight, *sum);
        }
    }

    #[inline(always)]
    pub fn paint(self, sums: [L::Floats; 4], palette: &Palette, out: &mut [&mut [f32]; 3], at: usize) {
        let l = self.l;
        for (channel, out) in out.iter_mut().enumerate() {
            let (terms, [low, high]) = (palette.terms[channel], palette.range[channel]);
            let inside = if INTERIOR { l.float(1.0) } else { sums[3] };
            let mut value = l.mul_add(inside, l.float(terms[3]), l.float(terms[4]));
            if matches!(Self::FORMAT, Format::Rgb | Format::Grey) {
                // These channels do not mix, and cannot overshoot.
                l.store(l.mul_add(sums[channel], l.float(terms[channel]), value), &mut out[at..]);
                continue;
            }
            for stored in 0..3 {
                value = l.mul_add(sums[stored], l.float(terms[stored]), value);
            }
            l.store(l.clamp(value, l.float(low), l.float(high)), &mut out[at..]);
        }
    }
}
