//! The SIMD kernel, written once over the few vector operations that each instruction set supplies.
//!
//! Everything here is inlined into a caller that enables the instruction set. Closures would not inherit it.

use super::{Palette, Reads, Row, TAPS, Tap};
use crate::picture::{Format, Picture};

/// Vectors of `WIDTH` floats or 32-bit words. A value of the type proves that the processor has the instructions.
pub(super) trait Lanes: Copy {
    const WIDTH: usize;
    type Floats: Copy;
    type Words: Copy;

    fn float(self, value: f32) -> Self::Floats;
    fn load(self, values: &[f32]) -> Self::Floats;
    fn store(self, values: Self::Floats, out: &mut [f32]);
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`, rounded once.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// NaN becomes `low`.
    fn clamp(self, a: Self::Floats, low: Self::Floats, high: Self::Floats) -> Self::Floats;
    fn floor(self, a: Self::Floats) -> Self::Floats;
    /// All ones where the two are equal.
    fn equal(self, a: Self::Floats, b: Self::Floats) -> Self::Words;
    fn truncate(self, a: Self::Floats) -> Self::Words;
    fn to_floats(self, a: Self::Words) -> Self::Floats;

    fn word(self, value: u32) -> Self::Words;
    fn plus(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn minus(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn times(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn least(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn left(self, a: Self::Words, bits: Self::Words) -> Self::Words;
    fn right(self, a: Self::Words, bits: Self::Words) -> Self::Words;

    /// The little-endian word at each offset.
    ///
    /// # Safety
    /// Every offset is at most `bytes.len() - 4`.
    unsafe fn gather(self, bytes: &[u8], offsets: Self::Words) -> Self::Words;
}

/// # Safety
/// The picture's buffer has at least 8 bytes.
#[inline(always)]
pub(super) unsafe fn sample<L: Lanes>(l: L, picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    macro_rules! specialised {
        ($($format:ident),*) => {
            match (picture.layout().format, is_interior(picture, &row.reads)) {
                $(
                    (Format::$format, true) => {
                        Reader::<L, { Format::$format as usize }, true> { l, picture }.row(row, palette, out)
                    }
                    (Format::$format, false) => {
                        Reader::<L, { Format::$format as usize }, false> { l, picture }.row(row, palette, out)
                    }
                )*
            }
        };
    }
    specialised!(Yuyv, Uyvy, Nv12, I420, Rgb, Grey)
}

/// Whether every read stays so far inside the picture that none needs a check. False for NaN.
fn is_interior(picture: &Picture, reads: &Reads) -> bool {
    // A word read at a chroma pixel this far from the right edge ends within its row.
    const MARGIN: f32 = 10.0;
    let within = |[origin, from_u, from_v]: [f32; 3], side: u32| {
        // Each column's vector has a length of at most 1.
        let reach = (from_u * from_u + from_v * from_v).sqrt() + MARGIN;
        origin >= reach && origin + reach <= side as f32
    };
    let taps = match reads {
        Reads::Bilinear(tap) => std::slice::from_ref(tap),
        Reads::Area(taps) => taps,
    };
    taps.iter().all(|tap| within(tap.x, picture.size().width) && within(tap.y, picture.size().height))
}

/// Reads a picture of at least 8 bytes whose format is `Format::ALL[FORMAT]`.
#[derive(Clone, Copy)]
struct Reader<'a, L, const FORMAT: usize, const INTERIOR: bool> {
    l: L,
    picture: &'a Picture<'a>,
}

impl<L: Lanes, const FORMAT: usize, const INTERIOR: bool> Reader<'_, L, FORMAT, INTERIOR> {
    #[inline(always)]
    fn row(self, row: &Row, palette: &Palette, mut out: [&mut [f32]; 3]) {
        let l = self.l;
        for column in (0..row.columns[0].len()).step_by(L::WIDTH) {
            let vector = [l.load(&row.columns[0][column..]), l.load(&row.columns[1][column..])];
            let sums = match &row.reads {
                Reads::Bilinear(tap) => self.bilinear(tap, vector),
                Reads::Area(taps) => self.area(taps, vector),
            };
            for ((out, terms), [low, high]) in out.iter_mut().zip(&palette.terms).zip(palette.range) {
                let mut value = l.float(terms[4]);
                for (&sum, &factor) in sums.iter().zip(terms) {
                    value = l.mul_add(sum, l.float(factor), value);
                }
                l.store(l.clamp(value, l.float(low), l.float(high)), &mut out[column..]);
            }
        }
    }

    /// Rounds as the scalar kernel does, so that both pick the same pixel.
    #[inline(always)]
    fn coordinate(self, [origin, from_u, from_v]: [f32; 3], [u, v]: [L::Floats; 2]) -> L::Floats {
        let l = self.l;
        l.add(l.add(l.float(origin), l.mul(l.float(from_u), u)), l.mul(l.float(from_v), v))
    }

    #[inline(always)]
    fn area(self, taps: &[Tap; TAPS], vector: [L::Floats; 2]) -> [L::Floats; 4] {
        let l = self.l;
        let mut totals = [l.word(0); 4];
        for tap in taps {
            let levels = self.pixel(self.coordinate(tap.x, vector), self.coordinate(tap.y, vector));
            for (total, level) in totals.iter_mut().zip(levels) {
                *total = l.plus(*total, level);
            }
        }
        let mut sums = [l.float(1.0 / TAPS as f32); 4];
        for (sum, total) in sums.iter_mut().zip(totals) {
            *sum = l.mul(*sum, l.to_floats(total));
        }
        sums
    }

    #[inline(always)]
    fn bilinear(self, tap: &Tap, vector: [L::Floats; 2]) -> [L::Floats; 4] {
        let (l, one) = (self.l, self.l.float(1.0));
        let (mut x, mut y) = (self.coordinate(tap.x, vector), self.coordinate(tap.y, vector));
        if !INTERIOR {
            // Far outside, the weights would be NaN.
            let (low, high) = (l.float(-2.0), l.float(self.picture.size().long_side() + 2.0));
            (x, y) = (l.clamp(x, low, high), l.clamp(y, low, high));
        }
        let (x, y) = (l.sub(x, l.float(0.5)), l.sub(y, l.float(0.5)));
        let (left, top) = (l.floor(x), l.floor(y));
        let (across, down) = (l.sub(x, left), l.sub(y, top));
        let mut sums = [l.float(0.0); 4];
        for (y, share) in [(top, l.sub(one, down)), (l.add(top, one), down)] {
            self.blend(&mut sums, self.pixel(left, y), l.mul(l.sub(one, across), share));
            self.blend(&mut sums, self.pixel(l.add(left, one), y), l.mul(across, share));
        }
        if INTERIOR {
            sums[3] = one;
        }
        sums
    }

    #[inline(always)]
    fn blend(self, sums: &mut [L::Floats; 4], levels: [L::Words; 4], weight: L::Floats) {
        for (sum, level) in sums.iter_mut().zip(levels) {
            *sum = self.l.mul_add(self.l.to_floats(level), weight, *sum);
        }
    }

    /// The three channels and a 1, or four zeros outside the picture.
    #[inline(always)]
    fn pixel(self, x: L::Floats, y: L::Floats) -> [L::Words; 4] {
        let l = self.l;
        if INTERIOR {
            return self.channels(l.truncate(x), l.truncate(y), l.word(0xFF));
        }
        let (size, x, y) = (self.picture.size(), l.floor(x), l.floor(y));
        let column = l.clamp(x, l.float(0.0), l.float((size.width - 1) as f32));
        let row = l.clamp(y, l.float(0.0), l.float((size.height - 1) as f32));
        let inside = l.and(l.equal(x, column), l.equal(y, row));
        self.channels(l.truncate(column), l.truncate(row), l.and(inside, l.word(0xFF)))
    }

    /// As [`Picture::channels`] and a 1, each masked with `keep`. The pixel must be in the picture.
    #[inline(always)]
    fn channels(self, x: L::Words, y: L::Words, keep: L::Words) -> [L::Words; 4] {
        let (l, one) = (self.l, self.l.word(1));
        let (pair, half_y) = (l.right(x, one), l.right(y, one));
        let (second_byte, third_byte, fourth_byte) = (l.word(8), l.word(16), l.word(24));
        let [first, second, third] = match Format::ALL[FORMAT] {
            format @ (Format::Yuyv | Format::Uyvy) => {
                let word = self.read(0, y, l.left(pair, l.word(2)));
                let luma = l.right(word, l.left(l.and(x, one), l.word(4)));
                if format == Format::Yuyv {
                    [luma, l.right(word, second_byte), l.right(word, fourth_byte)]
                } else {
                    [l.right(luma, second_byte), word, l.right(word, third_byte)]
                }
            }
            Format::Nv12 => {
                let chroma = self.read(1, half_y, l.plus(pair, pair));
                [self.read(0, y, x), chroma, l.right(chroma, second_byte)]
            }
            Format::I420 => [self.read(0, y, x), self.read(1, half_y, pair), self.read(2, half_y, pair)],
            Format::Rgb => {
                let word = self.read(0, y, l.plus(l.plus(x, x), x));
                [word, l.right(word, second_byte), l.right(word, third_byte)]
            }
            Format::Grey => [self.read(0, y, x); 3],
        };
        [l.and(first, keep), l.and(second, keep), l.and(third, keep), l.and(one, keep)]
    }

    /// A word whose lowest byte is the given one of a plane's row. Bytes past the buffer's end read as zero.
    #[inline(always)]
    fn read(self, plane: usize, row: L::Words, byte: L::Words) -> L::Words {
        let (l, bytes, plane) = (self.l, self.picture.bytes(), self.picture.layout().planes[plane]);
        let offsets = l.plus(l.times(row, l.word(plane.stride as u32)), l.plus(byte, l.word(plane.offset as u32)));
        if INTERIOR {
            // SAFETY: the picture holds all of its rows, and an interior read ends within one.
            return unsafe { l.gather(bytes, offsets) };
        }
        let starts = l.least(offsets, l.word(bytes.len() as u32 - 4));
        // SAFETY: `starts` was just limited.
        let words = unsafe { l.gather(bytes, starts) };
        l.right(words, l.left(l.minus(offsets, starts), l.word(3)))
    }
}

/// Implements the methods of [`Lanes`] that are one expression of intrinsics each.
macro_rules! operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty = $body:expr;)*) => {
        $(
            #[inline(always)]
            fn $name(self, $($argument: $kind),*) -> $output {
                // SAFETY: `self` proves that the processor has the instructions, and slices are cut to a vector.
                unsafe { $body }
            }
        )*
    };
}
pub(super) use operations;
