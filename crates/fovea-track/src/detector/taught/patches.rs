//! Finds the patches of a picture that have a taught thing's colours. It costs a fraction of one glimpse, and sees a
//! small thing that the retina's rim would blur away.

use anyhow::Result;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Retina, Sampler};
use ndarray::{Array2, Array3, Axis};

use super::{Colour, Histogram};
use crate::detector::{Proposal, Spot};

/// The tiles along a picture's long side, and the colours that are read along a tile's.
const TILES: usize = 40;
const READS: usize = 4;

/// The sides, in tiles, of the patches that are tried. A patch's surroundings are `AROUND` times as wide.
const SIDES: [usize; 4] = [3, 5, 8, 13];
const AROUND: usize = 3;

/// How much it counts against a patch that its surroundings have the colours too.
const CONTRAST: f32 = 0.5;

/// Colours with less than this share of the thing are not looked for.
const RARE: f32 = 0.002;

/// The best patch of every place. A score is at most 1, for exactly the thing's colours with none of them around.
pub(super) fn patches(picture: &Picture, wanted: &Histogram) -> Result<Vec<Proposal>> {
    let (size, counts) = (picture.size(), Counts::new(picture, wanted)?);
    let tile = size.long_side() / TILES as f32;
    let patch = |(row, column): (usize, usize), side: usize| {
        let score = counts.overlap((row, column), side) - CONTRAST * counts.overlap((row, column), AROUND * side);
        let from_centre = |index: usize| (index as f32 + (side % 2) as f32 / 2.0 - TILES as f32 / 2.0) * tile;
        let centre = Pixel::new(size.centre().x + from_centre(column), size.centre().y + from_centre(row));
        size.bounds()
            .contains(centre)
            .then_some(Proposal { spot: Spot { centre, radius: side as f32 * tile / 2.0 }, score })
    };
    let best = |place| SIDES.iter().filter_map(|&side| patch(place, side)).max_by(|a, b| a.score.total_cmp(&b.score));
    Ok(ndarray::indices((TILES, TILES)).into_iter().filter_map(best).collect())
}

/// Summed-area tables over the tiles of the square that holds the picture.
struct Counts {
    /// The thing's share of each of its colours.
    shares: Vec<f32>,
    /// (row, column, colour): the reads of each of those colours above and to the left, and of any colour.
    each: Array3<f32>,
    any: Array2<f32>,
}

impl Counts {
    fn new(picture: &Picture, wanted: &Histogram) -> Result<Self> {
        let (size, side) = (picture.size(), TILES * READS);
        let reader = Sampler::new(Retina { rings: side, wedges: side, ..Retina::SQUARE })?;
        let reads = reader.sample(picture, Fixation::new(size.centre(), size.long_side() / 2.0));
        let colours: Vec<_> = Colour::all().filter(|&colour| wanted.share(colour) > RARE).collect();
        let (mut each, mut any) = (Array3::zeros((TILES + 1, TILES + 1, colours.len())), Array2::zeros([TILES + 1; 2]));
        let is_within = |read: usize, pixels: u32| {
            (2.0 * (read as f32 + 0.5) / side as f32 - 1.0).abs() * size.long_side() < pixels as f32
        };
        for (y, x) in ndarray::indices((side, side)) {
            if is_within(x, size.width) && is_within(y, size.height) {
                let (row, column) = (y / READS + 1, x / READS + 1);
                any[[row, column]] += 1.0;
                if let Ok(colour) = colours.binary_search(&Colour::sampled(reads.view(), y, x)) {
                    each[[row, column, colour]] += 1.0;
                }
            }
        }
        for axis in [Axis(0), Axis(1)] {
            each.accumulate_axis_inplace(axis, |before, sum| *sum += before);
            any.accumulate_axis_inplace(axis, |before, sum| *sum += before);
        }
        Ok(Self { shares: colours.into_iter().map(|colour| wanted.share(colour)).collect(), each, any })
    }

    /// The overlap, as of [`Histogram::roots`], of the thing's colours with those of the `side` × `side` tiles around a place.
    fn overlap(&self, (row, column): (usize, usize), side: usize) -> f32 {
        let ends = |middle: usize| [middle.saturating_sub(side / 2), (middle + side.div_ceil(2)).min(TILES)];
        let ([top, bottom], [left, right]) = (ends(row), ends(column));
        let corners = [(bottom, right), (top, right), (bottom, left), (top, left)];
        let within = |[whole, above, beside, both]: [f32; 4]| whole - above - beside + both;
        let (each, colours) = (self.each.as_slice().unwrap_or_default(), self.shares.len());
        let counts = corners.map(|(row, column)| &each[(row * (TILES + 1) + column) * colours..][..colours]);
        let roots = (0..colours).map(|colour| (self.shares[colour] * within(counts.map(|row| row[colour]))).sqrt());
        roots.sum::<f32>() / within(corners.map(|corner| self.any[corner])).max(1.0).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};

    use super::*;

    #[test]
    fn a_patch_with_both_colours_beats_larger_ones_with_either() {
        let (red, blue) = ([200, 20, 20], [20, 20, 200]);
        let wanted = Histogram::new([red, blue].map(|rgb: [u8; 3]| (Colour::of(rgb.map(f32::from)), 1.0)));
        for (width, height) in [(800, 400), (400, 800)] {
            let picture = RgbImage::from_fn(width, height, |x, y| match (x, y) {
                (250..350, 50..150) => Rgb(if x / 20 % 2 == 0 { red } else { blue }),
                (0..150, 0..150) => Rgb(red),
                (150..350, 250..400) => Rgb(blue),
                _ => Rgb([90, 140, 90]),
            });
            let patches = patches(&picture.try_into().unwrap(), &wanted).unwrap();
            let best = patches.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)).unwrap().spot;
            assert!(
                best.centre.distance(Pixel::new(300.0, 100.0)) < 20.0 && (30.0..=50.0).contains(&best.radius),
                "{best:?}"
            );
        }
    }
}
