//! The picture that a glimpse holds.

use std::f32::consts::TAU;

use fovea_core::retina::{self, Grid, Retina};
use image::{Rgb, RgbImage};
use ndarray::ArrayView3;

/// Lays a glimpse back on its disc, `side` pixels across. Each sample fills its own footprint.
pub fn rebuild(glimpse: ArrayView3<f32>, Retina { rings, wedges, octaves, grid }: Retina, side: u32) -> RgbImage {
    let samples = retina::to_rgb(glimpse);
    let (rings, wedges) = (rings as f32, wedges as f32);
    RgbImage::from_fn(side, side, |x, y| {
        let [x, y] = [x, y].map(|index| (2 * index + 1) as f32 / side as f32 - 1.0);
        let (inward, turns) = (-x.hypot(y).log2() / octaves, y.atan2(x) / TAU + 1.0);
        let (ring, wedge) = match grid {
            Grid::Smooth => (inward * rings, turns * wedges),
            Grid::Paper => (inward * (rings - 1.0) + 0.5, turns * wedges + 0.5),
            Grid::Cartesian | Grid::Square => ((y + 1.0) / 2.0 * rings, (x + 1.0) / 2.0 * wedges),
        };
        let sample = samples.get_pixel((wedge % wedges) as u32, ring.min(rings - 1.0) as u32);
        if inward < 0.0 && grid != Grid::Square { Rgb([0; 3]) } else { *sample }
    })
}

#[cfg(test)]
mod tests {
    use fovea_core::picture::Picture;
    use fovea_core::retina::{Fixation, Sampler};

    use super::*;

    #[test]
    fn a_smooth_picture_comes_back() {
        let photo = RgbImage::from_fn(200, 200, |x, y| Rgb([x as u8, y as u8, 99]));
        let picture = Picture::try_from(photo.clone()).unwrap();
        for retina in [Retina::WIDE, Retina::PAPER, Retina::CARTESIAN] {
            let glimpse = Sampler::new(retina).unwrap().sample(&picture, Fixation::central_disc(picture.size()));
            let rebuilt = rebuild(glimpse.view(), retina, 200);
            let inner =
                rebuilt.enumerate_pixels().filter(|(x, y, _)| (*x as f32 - 100.0).hypot(*y as f32 - 100.0) < 95.0);
            for (x, y, colour) in inner {
                assert!(
                    colour.0.iter().zip(photo[(x, y)].0).all(|(a, b)| a.abs_diff(b) <= 4),
                    "{retina:?} at {x}, {y}"
                );
            }
        }
    }
}
