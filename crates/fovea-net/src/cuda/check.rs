//! The start-up check: a GPU is used only if it answers a built-in glimpse as the processor does.

use anyhow::{Result, ensure};
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::{Format, Layout, Picture};
use fovea_core::retina::{Fixation, Retina, Sampler};
use ndarray::{ArrayView, Dimension};

use super::Gpu;
use super::kernels::TILES;
use super::pass::Request;
use crate::int8::{Engine, Threads};
use crate::{Answer, Output, Wanted};

/// The largest error that passes, as a share of an output's spread. Rounding to 8 bits accounts for about 0.04.
const TOLERANCE: f32 = 0.12;

const SIZE: Size = Size::new(320, 240);

/// Its glimpse has rings that are averaged, rings that are interpolated, and a part outside the picture.
const FIXATION: Fixation = Fixation::new(Pixel::new(140.3, 101.6), 130.0);

/// Runs every kernel, with each tile in turn.
pub(crate) fn check(gpu: &Gpu, processor: &Engine, retina: Retina) -> Result<()> {
    let has = |output| gpu.program.output(output).is_some();
    let (maps, classes, embedding) = (has(Output::Maps), has(Output::Classes), has(Output::Embedding));
    let wanted = Wanted { maps, logits: has(Output::Logits), classes, embedding };
    let picture = test_card()?;
    let glimpse = Sampler::new(retina)?.sample(&picture, FIXATION).into_raw_vec_and_offset().0;
    let expected = processor.infer(&gpu.program.shapes(retina.shape())?, &glimpse, wanted, Threads::Idle)?;
    for tile in TILES {
        let answers = gpu.run(&picture, &[FIXATION], Request { retina, glimpses: 1, wanted, tile: Some(tile) })?;
        let error = difference(&answers[0], &expected);
        ensure!(error <= TOLERANCE, "its answer with {} differs from the processor's by {error:.2}", tile.kernel);
    }
    Ok(())
}

/// Coloured rings and waves, in a camera's format.
fn test_card() -> Result<Picture<'static>> {
    let layout = Layout::tight(Format::Yuyv, SIZE);
    let level = |byte: usize| {
        let (x, y) = ((byte / 2 % SIZE.width as usize) as f32, (byte / 2 / SIZE.width as usize) as f32);
        let swing = match byte % 4 {
            1 => 30.0 * (x / 37.0).sin(),
            3 => 30.0 * (y / 23.0).cos(),
            _ => 50.0 * ((x - 200.0).hypot(y - 90.0) / 9.0).sin() + 40.0 * (x / 5.0).sin() * (y / 11.0).sin(),
        };
        (128.0 + swing) as u8
    };
    Picture::new(layout, (0..layout.bytes()).map(level).collect::<Vec<_>>())
}

/// The largest of the outputs' root mean square errors, each as a share of that output's standard deviation.
pub(super) fn difference(found: &Answer, expected: &Answer) -> f32 {
    fn share<D: Dimension>(found: ArrayView<f32, D>, expected: ArrayView<f32, D>) -> f32 {
        (&found - &expected).pow2().mean().map_or(0.0, |error| error.sqrt() / expected.std(0.0).max(f32::EPSILON))
    }
    let cells =
        [(&found.maps, &expected.maps), (&found.classes, &expected.classes), (&found.embedding, &expected.embedding)];
    let shares = cells.map(|(found, expected)| share(found.view(), expected.view()));
    shares.into_iter().fold(share(found.logits.view(), expected.logits.view()), f32::max)
}
