//! The box of the thing at a place.

use anyhow::Result;
use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::retina::Fixation;
use fovea_net::matcher::{Crop, Match};
use fovea_net::probability;
use ndarray::Array2;

use super::{Eye, peaks};
use crate::detector::{Glimpse, Spot};

/// The places along each side of the grid on which a map is read.
const PLACES: usize = 48;

/// A glimpse's radius, in the diagonals of the box that it is to show; and at least, in the picture's long sides.
const RADIUS: (f32, f32) = (1.2, 0.06);

/// A patch ends where its log-odds have fallen by this much, or to the second figure if that is lower.
const EDGE: (f32, f32) = (1.5, 1.0);

/// The sizes at which objects are looked for, as shares of a patch's.
const SCALES: [f32; 2] = [0.9, 0.58];

/// The samples along a crop's side, and the pixels of the least box that one is fitted to.
const SIDE: usize = 96;
const SMALLEST: f32 = 6.0;

/// A standing person's width over their height; and that of a patch which may be of one who sits, or is near.
const STANDING: f32 = 0.55;
const BROAD: f32 = 0.75;

/// The worth from which an object's box is taken over the patch's; and the same for people, whose patches merge.
const WORTH: (f32, f32) = (0.3, 0.05);

/// The glimpse that shows the whole of a thing in about this box, and where it ends.
pub(crate) fn fixation(bounds: Bounds, picture: Bounds) -> Fixation {
    let least = RADIUS.1 * picture.width().max(picture.height());
    Fixation::new(bounds.centre(), (RADIUS.0 * bounds.width().hypot(bounds.height())).max(least))
}

/// The box of the patch of a glimpse's map that is joined to `at`.
pub(crate) fn rough(glimpse: &Glimpse, at: Pixel, picture: Bounds) -> Bounds {
    let Fixation { at: middle, radius, .. } = glimpse.map.fixation;
    patch(|place| glimpse.map.at(place), at, Bounds::around(middle, 2.0 * radius, 2.0 * radius).within(picture))
}

/// The box of the patch of any `map` of log-odds that is joined to `at`, within an `area`.
pub(crate) fn patch(map: impl Fn(Pixel) -> Option<f32>, at: Pixel, area: Bounds) -> Bounds {
    let (across, down) = (area.width() / PLACES as f32, area.height() / PLACES as f32);
    let place = |(row, column): (usize, usize)| {
        Pixel::new(area.left + (column as f32 + 0.5) * across, area.top + (row as f32 + 0.5) * down)
    };
    let mut log_odds = Array2::from_shape_fn((PLACES, PLACES), |index| map(place(index)).unwrap_or(f32::MIN));
    let index = |along: f32, from: f32, step: f32| (((along - from) / step) as usize).min(PLACES - 1);
    let start = (index(at.y, area.top, down), index(at.x, area.left, across));
    let least = (log_odds[start] - EDGE.0).min(EDGE.1);
    let (mut open, mut inside) = (vec![start], Vec::new());
    while let Some((row, column)) = open.pop() {
        if let Some(value) = log_odds.get_mut((row, column)).filter(|value| **value > least) {
            *value = f32::MIN;
            inside.push(place((row, column)));
            open.extend([
                (row.wrapping_sub(1), column),
                (row + 1, column),
                (row, column.wrapping_sub(1)),
                (row, column + 1),
            ]);
        }
    }
    let inner = Bounds::enclosing(inside.into_iter().chain([at]));
    Bounds::around(inner.centre(), inner.width() + across, inner.height() + down).within(area)
}

/// The place in the middle of a box where a glimpse's map is surest.
pub(crate) fn surest(glimpse: &Glimpse, bounds: Bounds) -> Pixel {
    let map = &glimpse.map;
    let cells = map.log_odds.indexed_iter().map(|((ring, wedge), &log_odds)| (map.cell(ring, wedge).0, log_odds));
    let middle = Bounds::around(bounds.centre(), bounds.width() / 2.0, bounds.height() / 2.0);
    cells
        .filter(|(place, _)| middle.contains(*place))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(bounds.centre(), |it| it.0)
}

/// How much of a box a glimpse's map takes for the target, from 0 to 1. Its corners are left out.
pub(crate) fn support(glimpse: &Glimpse, bounds: Bounds) -> f32 {
    const PLACES: [(f32, f32); 9] = [
        (0.0, 0.0),
        (-0.3, 0.0),
        (0.3, 0.0),
        (0.0, -0.35),
        (0.0, 0.35),
        (-0.17, -0.2),
        (0.17, -0.2),
        (-0.17, 0.2),
        (0.17, 0.2),
    ];
    let Pixel { x, y } = bounds.centre();
    let read = |(across, down): (f32, f32)| {
        glimpse.map.at(Pixel::new(x + across * bounds.width(), y + down * bounds.height()))
    };
    PLACES.into_iter().filter_map(read).map(probability).sum::<f32>() / PLACES.len() as f32
}

/// Whether the middle of a box shows the eye's target.
pub(crate) fn is_filled(eye: &mut Eye, bounds: Bounds) -> Result<bool> {
    let glimpse = eye.glimpse(fixation(bounds, eye.size().bounds()))?;
    Ok(eye.margin(glimpse.centred) > 0.0)
}

/// The box of the target at `at`, from a first guess, and how sure the matcher is that it is of one whole object.
///
/// The map tells how far the kind reaches, but runs neighbours together. The matcher tells objects apart, but knows no
/// kinds. So its boxes are taken at the map's size and at smaller ones, and the map chooses among them.
pub(crate) fn measure(eye: &mut Eye, at: Pixel, guess: Bounds) -> Result<Match> {
    let picture = eye.size().bounds();
    let glimpse = eye.glimpse(fixation(guess, picture))?;
    let guess = rough(&glimpse, surest(&glimpse, guess), picture);
    let glimpse = eye.glimpse(fixation(guess, picture).varied(1))?;
    fit(eye, &glimpse, at, guess)
}

/// As [`measure`], given a glimpse through the [`fixation`] of the guess.
pub(crate) fn fit(eye: &mut Eye, glimpse: &Glimpse, at: Pixel, guess: Bounds) -> Result<Match> {
    let picture = eye.size().bounds();
    let patch = rough(glimpse, surest(glimpse, guess), picture);
    // People merge side by side, so a patch gives only their height.
    let (is_person, height) = (eye.detector.is_person(), patch.height());
    let width = if is_person { patch.width().min(0.9 * STANDING * height) } else { patch.width() };
    let near = |scale: f32| {
        let (width, height) = ((scale * width).max(SMALLEST), (scale * height).max(SMALLEST));
        Bounds::around(Bounds::around(at, width, height).nearest(patch.centre()), width, height)
    };
    let boxes = SCALES.map(near).into_iter().chain((is_person && patch.width() > BROAD * height).then_some(patch));
    let features = eye.encode(&Vec::from_iter(boxes.map(|bounds| Crop::around(bounds, SIDE))))?;
    let worth = |bounds: Bounds| {
        let is_at = Bounds::around(bounds.centre(), 1.1 * bounds.width(), 1.1 * bounds.height()).contains(at);
        let (reach, slimness) = match is_person {
            true => (
                Bounds { left: bounds.left, right: bounds.right, ..patch },
                STANDING * bounds.height() / bounds.width(),
            ),
            false => (patch, 1.0),
        };
        f32::from(is_at) * support(glimpse, bounds) * (0.3 + bounds.overlap(reach)) * slimness.min(1.0).powf(1.5)
    };
    let objects =
        features.iter().flat_map(|it| it.objects()).map(|it| Match { bounds: it.bounds.within(picture), ..*it });
    let best = peaks(objects.filter(|it| it.bounds.area() > 0.0).collect(), worth).into_iter().next();
    let best = best.filter(|it| it.probability * worth(it.bounds) > if is_person { WORTH.1 } else { WORTH.0 });
    Ok(match best {
        // Where the two agree, their errors partly cancel.
        Some(best) if !is_person && best.bounds.overlap(patch) > 0.5 => {
            Match { bounds: best.bounds.blend(patch, 0.5), ..best }
        }
        best => best.unwrap_or(Match { bounds: patch, probability: 0.0 }),
    })
}

/// Spots that cover a box, and little else.
pub(crate) fn spots(bounds: Bounds) -> impl Iterator<Item = Spot> {
    let short = bounds.width().min(bounds.height()).max(1.0);
    let count = (1.5 * bounds.width().max(bounds.height()) / short).min(12.0) as usize + 1;
    let middles = Bounds::around(bounds.centre(), bounds.width() - 0.8 * short, bounds.height() - 0.8 * short);
    let is_wide = bounds.width() > bounds.height();
    (0..count).map(move |index| {
        let (share, Pixel { x, y }) = (index as f32 / (count - 1).max(1) as f32 - 0.5, bounds.centre());
        let centre = if is_wide {
            Pixel::new(x + share * middles.width(), y)
        } else {
            Pixel::new(x, y + share * middles.height())
        };
        Spot { centre, radius: 0.65 * short }
    })
}

/// Whether a `new` box is of the thing that has the box `known`, or of a part of it.
pub(crate) fn is_same_thing(known: Bounds, new: Bounds) -> bool {
    known.overlap(new) > 0.4 || is_part(new, known)
}

pub(crate) fn is_part(part: Bounds, whole: Bounds) -> bool {
    part.share_within(whole) > 0.7
}
