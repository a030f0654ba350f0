//! Animated GIF, WebP and PNG, each frame at its own time.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Size, Time};
use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::{AnimationDecoder, DynamicImage, Frames, ImageDecoder, ImageFormat, ImageReader};

use super::Camera;
use super::feed::{Delivery, Feed, Inlet};
use crate::photo;

/// Browsers show a frame that asks for no more than the first time for the second, and files are made to suit them.
const SHORTEST_DELAY: Duration = Duration::from_millis(10);
const USUAL_DELAY: Duration = Duration::from_millis(100);

pub(super) fn is_one(path: &Path) -> bool {
    matches!(frames(path), Ok(Some(_)))
}

pub(super) fn open(path: PathBuf) -> Result<Box<dyn Camera>> {
    Ok(Box::new(Feed::spawn(path.display().to_string(), Delivery::Recorded, move |inlet| pump(&path, inlet))?))
}

fn pump(path: &Path, mut inlet: Inlet) -> Result<()> {
    let mut place = Duration::ZERO;
    for (index, frame) in frames(path)?.into_iter().flatten().enumerate() {
        let frame = frame.with_context(|| format!("it is cut short or damaged in frame {index}"))?;
        if inlet.buffer().is_none() {
            return Ok(());
        }
        let delay = Duration::from(frame.delay());
        let picture = DynamicImage::from(frame.into_buffer()).into_rgb8().try_into()?;
        inlet.send(picture, Instant::now(), Time(place.as_secs_f64()));
        place += if delay > SHORTEST_DELAY { delay } else { USUAL_DELAY };
    }
    ensure!(!place.is_zero(), "it has no frames");
    Ok(())
}

/// `None` for any other file, and for a still WebP or PNG.
fn frames(path: &Path) -> Result<Option<Frames<'static>>> {
    let reader = ImageReader::new(BufReader::new(File::open(path)?)).with_guessed_format()?;
    Ok(match (reader.format(), reader.into_inner()) {
        (Some(ImageFormat::Gif), file) => Some(bounded(GifDecoder::new(file)?)?.into_frames()),
        (Some(ImageFormat::WebP), file) => {
            let decoder = bounded(WebPDecoder::new(file)?)?;
            decoder.has_animation().then(|| decoder.into_frames())
        }
        (Some(ImageFormat::Png), file) => {
            let decoder = bounded(PngDecoder::new(file)?)?;
            decoder.is_apng()?.then(|| decoder.apng()).transpose()?.map(AnimationDecoder::into_frames)
        }
        _ => None,
    })
}

fn bounded<Decoder: ImageDecoder>(mut decoder: Decoder) -> Result<Decoder> {
    let (width, height) = decoder.dimensions();
    photo::check_size(Size::new(width, height))?;
    decoder.set_limits(image::Limits::default())?;
    Ok(decoder)
}
