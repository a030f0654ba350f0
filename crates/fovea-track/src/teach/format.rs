//! A lesson as JSON: the form in which it is stored, exported and logged. `docs/teaching.md` specifies it.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fovea_core::geometry::{Pixel, Size};
use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Count, Example, Lesson, MAX_EXAMPLES, Name, Role};

/// The newest format that this build reads, and the one that it writes.
const FORMAT: u64 = 1;

/// The largest file. It has room for the most examples, even if none of their crops can be compressed.
pub const MAX_FILE_MIB: u64 = 80;

/// Of a crop, in pixels.
pub(super) const MAX_SIDE: u32 = 512;

/// A thing may reach beyond its crop, where the photo cut it off.
const MAX_RADIUS: f32 = 2.0 * MAX_SIDE as f32;

const NOT_OURS: &str = "it is damaged, or is not a taught target";

/// All that is known of other formats.
#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct Document {
    format: u64,
    name: Name,
    examples: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    role: Role,
    at: Pixel,
    radius: f32,
    /// In base 64.
    png: String,
}

/// What is known of a lesson without decoding its crops.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listing {
    pub name: Name,
    #[serde(flatten)]
    pub count: Count,
}

impl Listing {
    pub fn from_json(text: &str) -> Result<Self> {
        let Document { name, examples, .. } = Document::parse(text)?;
        Ok(Self { name, count: examples.iter().map(|record| record.role).collect() })
    }
}

impl Lesson {
    pub fn from_json(text: &str) -> Result<Self> {
        let Document { name, examples, .. } = Document::parse(text)?;
        let decode =
            |(record, number): (&Record, u32)| record.decode().with_context(|| format!("example {number} is damaged"));
        Self::new(name, examples.iter().zip(1..).map(decode).collect::<Result<Vec<_>>>()?)
    }

    /// [`Self::from_json`] gives every pixel and number back exactly.
    pub fn to_json(&self) -> Result<String> {
        let examples = self.examples().iter().map(Record::encode).collect::<Result<_>>()?;
        Ok(serde_json::to_string_pretty(&Document { format: FORMAT, name: self.name.clone(), examples })?)
    }
}

impl Document {
    fn parse(text: &str) -> Result<Self> {
        let document: Self = parse(text, FORMAT, NOT_OURS)?;
        ensure!(document.examples.len() <= MAX_EXAMPLES, "it has over {MAX_EXAMPLES} examples");
        Ok(document)
    }
}

/// Reads a document whose format's version is at most the `newest`.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, newest: u64, not_ours: &'static str) -> Result<T> {
    let Version { format } = serde_json::from_str(text).context(not_ours)?;
    ensure!(format <= newest, "it has format version {format}, and this build reads {newest}; update fovea-edge");
    serde_json::from_str(text).context(not_ours)
}

impl Record {
    pub fn encode(Example { crop, at, radius, role }: &Example) -> Result<Self> {
        check(Size::new(crop.width(), crop.height()), *at, *radius)?;
        let mut png = Cursor::new(Vec::new());
        crop.write_to(&mut png, ImageFormat::Png)?;
        Ok(Self { role: *role, at: *at, radius: *radius, png: STANDARD.encode(png.get_ref()) })
    }

    pub fn decode(&self) -> Result<Example> {
        let png = PngDecoder::with_limits(Cursor::new(STANDARD.decode(&self.png)?), image::Limits::default())?;
        let (width, height) = png.dimensions();
        check(Size::new(width, height), self.at, self.radius)?;
        let crop = DynamicImage::from_decoder(png)?.into_rgb8();
        Ok(Example { crop, at: self.at, radius: self.radius, role: self.role })
    }
}

/// It guards writing as well as reading, so that nothing is stored that would not open.
fn check(crop: Size, at: Pixel, radius: f32) -> Result<()> {
    ensure!(crop.width.max(crop.height) <= MAX_SIDE, "its crop is {crop}, and the limit is {MAX_SIDE} pixels a side");
    ensure!(crop.bounds().contains(at), "its point is outside its crop");
    ensure!((1.0..=MAX_RADIUS).contains(&radius), "its radius is not from 1 to {MAX_RADIUS} pixels");
    Ok(())
}
