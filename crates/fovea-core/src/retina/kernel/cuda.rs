//! The arguments of `sample.cu`, in its layout.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Palette;
use crate::picture::{Format, Layout, Picture};
use crate::retina::geometry::SMOOTH_FROM;
use crate::retina::{Fixation, Grid, Retina};

pub const SOURCE: &str = include_str!("sample.cu");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Scene {
    pixels: u64,
    size: [f32; 2],
    channels: [[u32; 5]; 3],
    terms: [[f32; 5]; 3],
    range: [[f32; 2]; 3],
    smooth_from: f32,
    disc: u32,
}

/// A fixation's x, y, radius and warp.
type Placement = [f32; 7];

/// The most bytes that [`scene`] gives for so many fixations.
pub const fn scene_bytes(fixations: usize) -> usize {
    size_of::<Scene>() + fixations * size_of::<Placement>()
}

/// All that changes from look to look. `pixels` is the address of the picture's bytes on the GPU.
pub fn scene(layout: &Layout, pixels: u64, grid: Grid, fixations: &[Fixation]) -> Vec<u8> {
    let Palette { terms, range } = Palette::new(layout, grid.background());
    let size = [layout.size.width as f32, layout.size.height as f32];
    let disc = u32::from(grid == Grid::Cartesian);
    let scene = Scene { pixels, size, channels: addresses(layout), terms, range, smooth_from: SMOOTH_FROM, disc };
    let mut bytes = bytemuck::bytes_of(&scene).to_vec();
    for &Fixation { at, radius, warp: [[xx, xy], [yx, yy]] } in fixations {
        bytes.extend(bytemuck::bytes_of::<Placement>(&[at.x, at.y, radius, xx, xy, yx, yy]));
    }
    bytes
}

/// All that depends only on the retina.
pub fn table(retina: Retina) -> Vec<f32> {
    let mut table = retina.columns().concat();
    for row in retina.rows() {
        table.extend([row.middle].iter().chain(&row.taps).flat_map(|tap| [tap.x, tap.y]).flatten());
        table.push(row.footprint);
    }
    table
}

/// The parts of a picture's bytes that the fixations can reach: one band of rows in each plane.
pub fn bands(picture: &Picture, grid: Grid, fixations: &[Fixation]) -> Vec<Range<usize>> {
    let (mut top, mut bottom) = (f32::INFINITY, f32::NEG_INFINITY);
    for &Fixation { at, radius, warp: [_, [from_x, from_y]] } in fixations {
        let rim = if grid == Grid::Square { from_x.abs() + from_y.abs() } else { from_x.hypot(from_y) };
        // Reads stray past the rim by less than a tenth of the radius, and by a pixel when they interpolate.
        let reach = 1.1 * radius.abs() * rim + 2.0;
        (top, bottom) = (top.min(at.y - reach), bottom.max(at.y + reach));
    }
    let Layout { format, size, planes, .. } = *picture.layout();
    let (top, bottom) = (top as usize, (bottom as usize).min(size.height as usize - 1));
    let y_shifts: &[usize] = match format {
        Format::Nv12 => &[0, 1],
        Format::I420 => &[0, 1, 1],
        _ => &[0],
    };
    let bands = planes.iter().zip(y_shifts).map(|(plane, shift)| {
        let start = |row: usize| plane.stride.saturating_mul(row).saturating_add(plane.offset);
        start(top >> shift)..start((bottom >> shift) + 1).min(picture.bytes().len())
    });
    bands.filter(|band| !band.is_empty()).collect()
}

/// As [`Picture::channels`]: each channel's offset, stride, step, and the shifts of x and y.
fn addresses(layout: &Layout) -> [[u32; 5]; 3] {
    let at = |plane: usize, byte: usize, step: u32, [x_shift, y_shift]: [u32; 2]| {
        [(layout.planes[plane].offset + byte) as u32, layout.planes[plane].stride as u32, step, x_shift, y_shift]
    };
    let (each, paired, quartered) = ([0, 0], [1, 0], [1, 1]);
    match layout.format {
        Format::Yuyv => [at(0, 0, 2, each), at(0, 1, 4, paired), at(0, 3, 4, paired)],
        Format::Uyvy => [at(0, 1, 2, each), at(0, 0, 4, paired), at(0, 2, 4, paired)],
        Format::Nv12 => [at(0, 0, 1, each), at(1, 0, 2, quartered), at(1, 1, 2, quartered)],
        Format::I420 => [at(0, 0, 1, each), at(1, 0, 1, quartered), at(2, 0, 1, quartered)],
        Format::Rgb => [0, 1, 2].map(|byte| at(0, byte, 3, each)),
        Format::Grey => [at(0, 0, 1, each); 3],
    }
}
