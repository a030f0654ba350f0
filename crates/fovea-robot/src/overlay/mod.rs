//! Draws what the search saw and decided on top of its picture.

mod examples;
mod preview;
mod zones;

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyleBuilder;
use embedded_graphics::mono_font::iso_8859_1::FONT_8X13_BOLD;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};
use fovea_core::geometry::{Bounds, Pixel as Place, Size as PictureSize};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::probability;
use fovea_track::gaze::{Sighted, Track};
use image::RgbImage;
use ndarray::ArrayView2;

pub use self::examples::{example_sheet, numbered_sheet};
pub use self::preview::{PREVIEW_SIDE, jpeg, jpeg_url, preview};
use crate::report::rounded;
use crate::robot::Moment;

const LIKELY: [i32; 3] = [255, 60, 20];
const SACCADE: Rgb888 = Rgb888::new(80, 220, 255);
const FOUND: Rgb888 = Rgb888::new(60, 255, 90);
const OTHER: Rgb888 = Rgb888::new(235, 235, 235);
const GUESS: Rgb888 = Rgb888::new(255, 200, 40);

/// The share of a place's colour that certainty tints.
const TINT: f32 = 0.5;

/// Lines and letters grow by a pixel for this many of the picture's long side.
const ZOOM_STEP: u32 = 640;

#[derive(Clone, Copy, Debug)]
pub struct Overlay<'a> {
    /// The picture that the places refer to. It may be drawn on at another size.
    pub size: PictureSize,
    /// Log-odds, as rows and columns that span the picture.
    pub likelihood: Option<ArrayView2<'a, f32>>,
    pub fixations: &'a [Fixation],
    pub boxes: &'a [BoxMark],
    pub answer: Option<Place>,
    pub found: bool,
    pub caption: &'a str,
}

/// A box to draw.
#[derive(Clone, Debug)]
pub struct BoxMark {
    pub bounds: Bounds,
    pub label: String,
    /// If not, it is amber and dashed.
    pub is_seen: bool,
    /// Whether it is the answer, among others.
    pub is_main: bool,
}

/// A preview of a frame, with all that the tracker made of it.
pub fn annotated(moment: &Moment) -> RgbImage {
    annotate(moment, preview(&moment.sight.picture))
}

/// The same on a copy of the frame, of any size.
pub fn annotate(moment: &Moment, mut image: RgbImage) -> RgbImage {
    let Moment { sight, decision, .. } = moment;
    let doing = match decision.track().map(|track| track.sighted) {
        Some(Sighted::Seen) => "tracking",
        Some(Sighted::Predicted) => "cannot see",
        Some(Sighted::Unsure) => "unsure which is",
        None => "searching for",
    };
    let (pose, subject) = (sight.head.pose, moment.subject());
    let usual = || {
        format!(
            "{:.2} s  {doing} {subject}  pan {:.0}° tilt {:.0}°",
            sight.time.0,
            rounded(pose.pan, 0),
            rounded(pose.tilt, 0)
        )
    };
    let mark = |track: &Track| BoxMark {
        bounds: track.bounds,
        label: format!("{}{}", track.id, if track.is_seen() { "" } else { "?" }),
        is_seen: track.is_seen(),
        is_main: Some(track.id) == decision.followed,
    };
    let overlay = Overlay {
        size: sight.picture.size(),
        likelihood: decision.likelihood.as_ref().map(|log_odds| log_odds.view()),
        fixations: if moment.is_tracking() { &[] } else { &moment.saccades },
        boxes: &Vec::from_iter(decision.tracks.iter().map(mark)),
        answer: (moment.is_tracking() || !moment.target.is_empty()).then_some(decision.at),
        found: decision.is_seen(),
        caption: &moment.warning().map_or_else(usual, |warning| warning.to_string()),
    };
    zones::draw(moment, &mut image);
    overlay.draw(&mut image);
    image
}

/// A dark preview with nothing on it but `reason`, for a frame whose decision no longer holds.
pub(crate) fn dimmed(picture: &Picture, reason: &str) -> RgbImage {
    let mut image = preview(picture);
    image.iter_mut().for_each(|level| *level /= 3);
    let zoom = (3 * image.width() / PREVIEW_SIDE).max(1);
    draw_text(&mut image, &format!(" {reason} "), Point::zero(), GUESS, zoom);
    image
}

fn draw_text(image: &mut RgbImage, text: &str, corner: Point, colour: Rgb888, zoom: u32) {
    let style = MonoTextStyleBuilder::new().font(&FONT_8X13_BOLD).text_color(colour).background_color(Rgb888::BLACK);
    let text = Text::with_baseline(text, corner / zoom as i32, style.build(), Baseline::Top);
    let Ok(_) = text.draw(&mut Canvas { image, zoom });
}

impl Overlay<'_> {
    pub fn draw(&self, image: &mut RgbImage) {
        if let Some(likelihood) = self.likelihood {
            tint(image, likelihood);
        }
        let steps = image.width().max(image.height()) / ZOOM_STEP;
        let Ok(()) = self.draw_marks(&mut Canvas { image, zoom: 1 }, steps + 1);
        let line = (FONT_8X13_BOLD.character_size.height * steps.max(1)) as i32;
        for mark in self.boxes {
            let Point { x, y } = self.point(Place::new(mark.bounds.left, mark.bounds.top), image);
            draw_text(image, &mark.label, Point::new(x, (y - line).max(line)), mark.colour(), steps.max(1));
        }
        draw_text(image, &format!(" {} ", self.caption), Point::zero(), self.colour(), steps.max(1));
    }

    fn point(&self, place: Place, image: &RgbImage) -> Point {
        let (Place { x, y }, scale) =
            (self.size.bounds().nearest(place), image.width() as f32 / self.size.width as f32);
        Point::new((x * scale) as i32, (y * scale) as i32)
    }

    fn draw_box(&self, mark: &BoxMark, canvas: &mut Canvas, zoom: u32) -> Result<(), Infallible> {
        let Bounds { left, top, right, bottom } = mark.bounds;
        let corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
        let corners = corners.map(|(x, y)| self.point(Place { x, y }, canvas.image));
        let width = zoom * if mark.is_main { 2 } else { 1 };
        for (colour, width) in [(Rgb888::BLACK, width + 2), (mark.colour(), width)] {
            for side in corners.windows(2) {
                let along = side[1] - side[0];
                let dashes = if mark.is_seen { 1 } else { ((along.x + along.y).abs() / (6 * zoom as i32)) | 1 };
                for dash in (0..dashes).step_by(2) {
                    let [from, to] = [dash, dash + 1].map(|end| side[0] + along * end / dashes);
                    Line::new(from, to).into_styled(PrimitiveStyle::with_stroke(colour, width)).draw(canvas)?;
                }
            }
        }
        Ok(())
    }

    fn colour(&self) -> Rgb888 {
        if self.found { FOUND } else { GUESS }
    }

    fn draw_marks(&self, canvas: &mut Canvas, zoom: u32) -> Result<(), Infallible> {
        self.boxes.iter().try_for_each(|mark| self.draw_box(mark, canvas, zoom))?;
        let fixations: Vec<_> = self.fixations.iter().map(|fixation| self.point(fixation.at, canvas.image)).collect();
        let answer = self.answer.map(|answer| self.point(answer, canvas.image));
        // Inside a box, a small mark says enough and hides less.
        let size = |pixels: u32| pixels * zoom / if self.boxes.is_empty() { 1 } else { 2 };
        // A black edge keeps the marks visible on any picture.
        for (edge, saccade, mark) in [(2, Rgb888::BLACK, Rgb888::BLACK), (0, SACCADE, self.colour())] {
            let pen = |colour, width: u32| PrimitiveStyle::with_stroke(colour, width * zoom + edge);
            for pair in fixations.windows(2) {
                Line::new(pair[0], pair[1]).into_styled(pen(saccade, 1)).draw(canvas)?;
            }
            for &fixation in &fixations {
                Circle::with_center(fixation, 7 * zoom).into_styled(pen(saccade, 2)).draw(canvas)?;
            }
            let Some(answer) = answer else { continue };
            Circle::with_center(answer, size(29)).into_styled(pen(mark, 2)).draw(canvas)?;
            for step in [Point::new(1, 0), Point::new(0, 1), Point::new(-1, 0), Point::new(0, -1)] {
                let along = |distance: u32| answer + step * size(distance) as i32;
                Line::new(along(9), along(22)).into_styled(pen(mark, 2)).draw(canvas)?;
            }
        }
        Ok(())
    }
}

impl BoxMark {
    fn colour(&self) -> Rgb888 {
        match (self.is_seen, self.is_main) {
            (true, true) => FOUND,
            (true, false) => OTHER,
            (false, _) => GUESS,
        }
    }
}

fn tint(image: &mut RgbImage, log_odds: ArrayView2<f32>) {
    let shares = log_odds.mapv(|log_odds| 256.0 * TINT * probability(log_odds));
    let (across, down) = (between_cells(image.width(), shares.ncols()), between_cells(image.height(), shares.nrows()));
    for (pixels, (above, below, way)) in image.rows_mut().zip(down) {
        let row: Vec<_> = shares.row(above).iter().zip(shares.row(below)).map(|(a, b)| a + (b - a) * way).collect();
        for (colour, &(left, right, way)) in pixels.zip(&across) {
            let share = (row[left] + (row[right] - row[left]) * way) as i32;
            for (level, likely) in colour.0.iter_mut().zip(LIKELY) {
                *level = (i32::from(*level) + (((likely - i32::from(*level)) * share) >> 8)) as u8;
            }
        }
    }
}

/// For each pixel along a side: the two cells whose middles it lies between, and its share of the way.
fn between_cells(pixels: u32, cells: usize) -> Vec<(usize, usize, f32)> {
    let between = |pixel: u32| {
        let place = ((pixel as f32 + 0.5) * cells as f32 / pixels as f32 - 0.5).max(0.0);
        (place as usize, (place as usize + 1).min(cells - 1), place.fract())
    };
    (0..pixels).map(between).collect()
}

/// An image on which each drawn pixel is `zoom` pixels square.
struct Canvas<'a> {
    image: &'a mut RgbImage,
    zoom: u32,
}

impl OriginDimensions for Canvas<'_> {
    fn size(&self) -> Size {
        Size::new(self.image.width(), self.image.height()) / self.zoom
    }
}

impl DrawTarget for Canvas<'_> {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let bounds = self.bounding_box();
        for Pixel(point, colour) in pixels.into_iter().filter(|Pixel(point, _)| bounds.contains(*point)) {
            for Point { x, y } in Rectangle::new(point * self.zoom as i32, Size::new_equal(self.zoom)).points() {
                self.image.put_pixel(x as u32, y as u32, image::Rgb([colour.r(), colour.g(), colour.b()]));
            }
        }
        Ok(())
    }
}
