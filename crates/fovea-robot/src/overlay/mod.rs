//! Draws what the search saw and decided on top of its picture.

mod examples;
mod preview;

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyleBuilder;
use embedded_graphics::mono_font::iso_8859_1::FONT_8X13_BOLD;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};
use fovea_core::geometry::{Pixel as Place, Size as PictureSize};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::probability;
use image::RgbImage;
use ndarray::ArrayView2;

pub use self::examples::example_sheet;
pub use self::preview::{PREVIEW_SIDE, jpeg, jpeg_url, preview};
use crate::robot::Moment;

const LIKELY: [i32; 3] = [255, 60, 20];
const SACCADE: Rgb888 = Rgb888::new(80, 220, 255);
const FOUND: Rgb888 = Rgb888::new(60, 255, 90);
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
    pub answer: Place,
    pub found: bool,
    pub caption: &'a str,
}

/// A preview of a frame, with all that the tracker made of it.
pub fn annotated(moment: &Moment) -> RgbImage {
    let Moment { sight, decision, target, .. } = moment;
    let (pose, doing) = (sight.head.pose, if moment.is_tracking() { "tracking" } else { "searching for" });
    let usual = || format!("{:.2} s  {doing} {target}  pan {:.0}° tilt {:.0}°", sight.time.0, pose.pan, pose.tilt);
    let overlay = Overlay {
        size: sight.picture.size(),
        likelihood: decision.likelihood.as_ref().map(|log_odds| log_odds.view()),
        fixations: &moment.saccades,
        answer: decision.at,
        found: moment.is_tracking(),
        caption: &moment.warning().map_or_else(usual, |warning| warning.to_string()),
    };
    let mut image = preview(&sight.picture);
    overlay.draw(&mut image);
    image
}

/// A dark preview with nothing on it but `reason`, for a frame whose decision no longer holds.
pub(crate) fn dimmed(picture: &Picture, reason: &str) -> RgbImage {
    let mut image = preview(picture);
    image.iter_mut().for_each(|level| *level /= 3);
    let zoom = (3 * image.width() / PREVIEW_SIDE).max(1);
    draw_caption(&mut image, reason, GUESS, zoom);
    image
}

fn draw_caption(image: &mut RgbImage, caption: &str, colour: Rgb888, zoom: u32) {
    let style = MonoTextStyleBuilder::new().font(&FONT_8X13_BOLD).text_color(colour).background_color(Rgb888::BLACK);
    let caption = format!(" {caption} ");
    let text = Text::with_baseline(&caption, Point::zero(), style.build(), Baseline::Top);
    let Ok(_) = text.draw(&mut Canvas { image, zoom });
}

impl Overlay<'_> {
    pub fn draw(&self, image: &mut RgbImage) {
        if let Some(likelihood) = self.likelihood {
            tint(image, likelihood);
        }
        let steps = image.width().max(image.height()) / ZOOM_STEP;
        let Ok(()) = self.draw_marks(&mut Canvas { image, zoom: 1 }, steps + 1);
        draw_caption(image, self.caption, self.colour(), steps.max(1));
    }

    fn colour(&self) -> Rgb888 {
        if self.found { FOUND } else { GUESS }
    }

    fn draw_marks(&self, canvas: &mut Canvas, zoom: u32) -> Result<(), Infallible> {
        let scale = canvas.image.width() as f32 / self.size.width as f32;
        let point = |place: Place| {
            let Place { x, y } = self.size.bounds().nearest(place);
            Point::new((x * scale) as i32, (y * scale) as i32)
        };
        let answer = point(self.answer);
        // A black edge keeps the marks visible on any picture.
        for (edge, saccade, mark) in [(2, Rgb888::BLACK, Rgb888::BLACK), (0, SACCADE, self.colour())] {
            let pen = |colour, width: u32| PrimitiveStyle::with_stroke(colour, width * zoom + edge);
            for pair in self.fixations.windows(2) {
                Line::new(point(pair[0].at), point(pair[1].at)).into_styled(pen(saccade, 1)).draw(canvas)?;
            }
            for fixation in self.fixations {
                Circle::with_center(point(fixation.at), 7 * zoom).into_styled(pen(saccade, 2)).draw(canvas)?;
            }
            Circle::with_center(answer, 29 * zoom).into_styled(pen(mark, 2)).draw(canvas)?;
            for step in [Point::new(1, 0), Point::new(0, 1), Point::new(-1, 0), Point::new(0, -1)] {
                let along = |distance: u32| answer + step * (distance * zoom) as i32;
                Line::new(along(9), along(22)).into_styled(pen(mark, 2)).draw(canvas)?;
            }
        }
        Ok(())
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
