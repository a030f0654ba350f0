//! The reference kernel: one sample at a time, with every read checked.

use super::{Palette, Reads, Row, TAPS, Tap};
use crate::picture::Picture;

pub(super) fn sample(picture: &Picture, row: &Row, palette: &Palette, mut out: [&mut [f32]; 3]) {
    let (width, height) = (picture.size().width as f32, picture.size().height as f32);
    for (column, (&u, &v)) in row.columns[0].iter().zip(row.columns[1]).enumerate() {
        let place = |Tap { x, y }: Tap| (x[0] + x[1] * u + x[2] * v, y[0] + y[1] * u + y[2] * v);
        let mut sums = [0.0; 4];
        let mut read = |x: f32, y: f32, weight: f32| {
            if (0.0..width).contains(&x) && (0.0..height).contains(&y) {
                let [first, second, third] = picture.channels(x as u32, y as u32);
                for (sum, level) in sums.iter_mut().zip([first, second, third, 1]) {
                    *sum += weight * f32::from(level);
                }
            }
        };
        match row.reads {
            Reads::Bilinear(tap) => {
                let (x, y) = place(tap);
                let (left, top) = ((x - 0.5).floor(), (y - 0.5).floor());
                let (across, down) = (x - 0.5 - left, y - 0.5 - top);
                read(left, top, (1.0 - across) * (1.0 - down));
                read(left + 1.0, top, across * (1.0 - down));
                read(left, top + 1.0, (1.0 - across) * down);
                read(left + 1.0, top + 1.0, across * down);
            }
            Reads::Area(taps) => taps.map(place).into_iter().for_each(|(x, y)| read(x, y, 1.0 / TAPS as f32)),
        }
        for ((out, terms), [low, high]) in out.iter_mut().zip(palette.terms).zip(palette.range) {
            let value = sums.iter().zip(terms).map(|(sum, factor)| sum * factor).sum::<f32>() + terms[4];
            out[column] = value.clamp(low, high);
        }
    }
}
