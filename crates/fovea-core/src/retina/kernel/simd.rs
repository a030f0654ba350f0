//! The SIMD kernel, written once over [`Lanes`].
//!
//! It takes a run of samples in three passes: vectors work out the addresses, a plain loop fetches them, and vectors
//! blend the pixels. That is faster than gather instructions, and keeps many cache misses in flight.
//!
//! Everything here is inlined into a caller that enables the instruction set. Closures would not inherit it.

use super::fetch::Fetch;
use super::lanes::Lanes;
use super::reader::Reader;
use super::{Palette, RUN, Reads, Row, TAPS, Tap};
use crate::picture::{Format, Picture};

#[inline(always)]
pub(super) fn sample<L: Lanes>(l: L, picture: &Picture, row: &Row, palette: &Palette, out: [&mut [f32]; 3]) {
    macro_rules! specialised {
        ($($format:ident in $planes:literal),*) => {
            match (picture.layout().format, is_interior(picture, &row.reads)) {
                $(
                    (Format::$format, true) => {
                        Reader::<L, { Format::$format as usize }, $planes, true>::new(l, picture).row(row, palette, out)
                    }
                    (Format::$format, false) => {
                        Reader::<L, { Format::$format as usize }, $planes, false>::new(l, picture).row(row, palette, out)
                    }
                )*
            }
        };
    }
    specialised!(Yuyv in 1, Uyvy in 1, Nv12 in 2, I420 in 3, Rgb in 1, Grey in 1)
}

/// Whether every read stays so far inside the picture that none needs a check. False for NaN.
fn is_interior(picture: &Picture, reads: &Reads) -> bool {
    // Eight bytes read at a chroma pixel this far from the right edge end within their row.
    const MARGIN: f32 = 18.0;
    let within = |[origin, from_u, from_v]: [f32; 3], side: u32| {
        // Each column's vector has a length of at most 1.
        let reach_squared = from_u * from_u + from_v * from_v;
        let clears = |room: f32| room > 0.0 && room * room >= reach_squared;
        clears(origin - MARGIN) && clears(side as f32 - MARGIN - origin)
    };
    let taps = match reads {
        Reads::Bilinear(tap) => std::slice::from_ref(tap),
        Reads::Area(taps) => taps,
    };
    taps.iter().all(|tap| within(tap.x, picture.size().width) && within(tap.y, picture.size().height))
}

/// What the first pass of an interpolation leaves for the third, for each sample.
#[derive(Default)]
struct Corners {
    /// The share of the right column, and of the lower row.
    shares: [[f32; RUN]; 2],
    columns: [[u32; RUN]; 2],
    /// For the left column, the right one, the upper row and the lower one.
    inside: [[u32; RUN]; 4],
}

impl<L: Lanes, const FORMAT: usize, const PLANES: usize, const INTERIOR: bool> Reader<'_, L, FORMAT, PLANES, INTERIOR> {
    #[inline(always)]
    fn row(self, row: &Row, palette: &Palette, mut out: [&mut [f32]; 3]) {
        match &row.reads {
            Reads::Bilinear(tap) => self.interpolate(tap, row, palette, &mut out),
            Reads::Area(taps) => self.average(taps, row, palette, &mut out),
        }
    }

    #[inline(always)]
    fn average(self, taps: &[Tap; TAPS], row: &Row, palette: &Palette, out: &mut [&mut [f32]; 3]) {
        let l = self.l;
        let mut fetch = Fetch::<u32, TAPS, PLANES>::new();
        let (mut columns, mut inside) = ([[0; RUN]; TAPS], [[0; RUN]; TAPS]);
        for (start, vectors) in row.runs() {
            for (read, tap) in taps.iter().enumerate() {
                for at in lanes::<L>() {
                    let [x, y] = self.place(tap, vectors, at);
                    let (x, y) = (self.line(0, x), self.line(1, y));
                    self.aim(&mut fetch, read, at, x.index, y.index);
                    l.store_words(x.index, &mut columns[read][at..]);
                    l.store_words(l.and(x.inside, y.inside), &mut inside[read][at..]);
                }
            }
            self.fetch(&mut fetch);
            for at in lanes::<L>() {
                let mut totals = [l.word(0); 4];
                for read in 0..TAPS {
                    let mut words = [l.word(0); PLANES];
                    for (plane, word) in words.iter_mut().enumerate() {
                        *word = l.load_words(&fetch.words[plane][read][at..]);
                    }
                    let levels =
                        self.levels(words, l.load_words(&columns[read][at..]), l.load_words(&inside[read][at..]));
                    for (total, level) in totals.iter_mut().zip(levels) {
                        *total = l.plus(*total, level);
                    }
                }
                let mut sums = [l.float(0.0); 4];
                self.blend(&mut sums, totals, l.float(1.0 / TAPS as f32));
                self.paint(sums, palette, out, start + at);
            }
        }
    }

    #[inline(always)]
    fn interpolate(self, tap: &Tap, row: &Row, palette: &Palette, out: &mut [&mut [f32]; 3]) {
        let (l, one) = (self.l, self.l.float(1.0));
        // Eight bytes hold a pixel and its neighbour in every format, so a sample needs one read in each of two rows.
        let (mut fetch, mut corners) = (Fetch::<u64, 2, PLANES>::new(), Corners::default());
        for (start, vectors) in row.runs() {
            for at in lanes::<L>() {
                let [x, y] = self.place(tap, vectors, at);
                let (([left, right], across), ([upper, lower], down)) = (self.straddle(0, x), self.straddle(1, y));
                self.aim(&mut fetch, 0, at, left.index, upper.index);
                self.aim(&mut fetch, 1, at, left.index, lower.index);
                l.store(across, &mut corners.shares[0][at..]);
                l.store(down, &mut corners.shares[1][at..]);
                l.store_words(left.index, &mut corners.columns[0][at..]);
                l.store_words(right.index, &mut corners.columns[1][at..]);
                for (line, inside) in [left, right, upper, lower].iter().zip(&mut corners.inside) {
                    l.store_words(line.inside, &mut inside[at..]);
                }
            }
            self.fetch(&mut fetch);
            for at in lanes::<L>() {
                let (across, down) = (l.load(&corners.shares[0][at..]), l.load(&corners.shares[1][at..]));
                let mut sums = [l.float(0.0); 4];
                let [left, right] = self.neighbours(&fetch, &corners, 0, at);
                self.blend(&mut sums, left, l.mul(l.sub(one, across), l.sub(one, down)));
                self.blend(&mut sums, right, l.mul(across, l.sub(one, down)));
                let [left, right] = self.neighbours(&fetch, &corners, 1, at);
                self.blend(&mut sums, left, l.mul(l.sub(one, across), down));
                self.blend(&mut sums, right, l.mul(across, down));
                self.paint(sums, palette, out, start + at);
            }
        }
    }

    /// The levels of the left and the right pixel in the upper (0) or the lower (1) row.
    #[inline(always)]
    fn neighbours(self, fetch: &Fetch<u64, 2, PLANES>, corners: &Corners, row: usize, at: usize) -> [[L::Words; 4]; 2] {
        let (l, Corners { columns, inside, .. }) = (self.l, corners);
        let left = l.load_words(&columns[0][at..]);
        let right = if INTERIOR { l.plus(left, l.word(1)) } else { l.load_words(&columns[1][at..]) };
        let (mut first, mut second) = ([l.word(0); PLANES], [l.word(0); PLANES]);
        for plane in 0..PLANES {
            let [low, high] = l.load_halves(&fetch.words[plane][row][at..]);
            let bits = l.left(l.minus(self.byte(plane, right), self.byte(plane, left)), l.word(3));
            (first[plane], second[plane]) = (low, l.or(l.right(low, bits), l.left(high, l.minus(l.word(32), bits))));
        }
        let row = l.load_words(&inside[2 + row][at..]);
        [
            self.levels(first, left, l.and(row, l.load_words(&inside[0][at..]))),
            self.levels(second, right, l.and(row, l.load_words(&inside[1][at..]))),
        ]
    }
}

/// The first sample of each vector of a run.
#[inline(always)]
fn lanes<L: Lanes>() -> impl Iterator<Item = usize> {
    (0..RUN / L::WIDTH).map(|vector| vector * L::WIDTH)
}

impl Row<'_> {
    /// Each run's first column, and its columns' vectors. The last run may overlap the one before.
    #[inline(always)]
    fn runs(&self) -> impl Iterator<Item = (usize, [&[f32; RUN]; 2])> {
        let [u, v] = self.columns;
        let starts = (0..u.len().div_ceil(RUN)).map(|run| (run * RUN).min(u.len() - RUN));
        starts.filter_map(|start| Some((start, [u[start..].first_chunk()?, v[start..].first_chunk()?])))
    }
}
