//! One look at a thing, cut out of its picture. It is all that a taught target keeps.

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Pixel, Size};
use fovea_core::picture::Picture;
use fovea_core::retina::Fixation;
use fovea_net::Net;
use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::format::MAX_SIDE;
use super::outline::{Outline, recognised_radius};
use super::sketch::Sketch;

/// The least radius of a thing, in the picture's pixels.
const MIN_RADIUS: f32 = 8.0;

/// Half a thing's size, for each unit of the radius of a disc with its area.
pub(super) const SPRAWL: f32 = 1.25;

/// A crop reaches this many of the thing's radii from it. The surroundings show where it ends.
pub(super) const SURROUNDINGS: f32 = 2.0;

/// A thing is outlined so many times: first within this share of the way to the farthest corner, and then within so
/// many of its last radii. From afar it merges with whatever it stands before.
const PASSES: usize = 3;
const WHOLE: f32 = 0.85;
const CLOSING_IN: f32 = 1.6;

/// A thing of a kind that the net knows is outlined within so many of the radii that the net gives it. Else the outline
/// may take in a larger thing that holds it, such as a window around a dog.
const RECOGNISED: f32 = 2.5;

/// One flat colour is a background if it runs along this share of a picture's edge, and the backdrop of a lone object
/// if it runs along this share.
const BACKGROUND: f32 = 0.12;
const BACKDROP: f32 = 0.6;

/// A crop that one flat colour covers this much of shows nothing.
const BLANK: f32 = 0.985;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It shows the target.
    Target,
    /// It shows something that must not be taken for the target.
    Counter,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// The thing and its surroundings.
    pub crop: RgbImage,
    /// A place on the thing, and half its size, in the crop's pixels.
    pub at: Pixel,
    pub radius: f32,
    pub role: Role,
}

/// Where a thing is in its picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subject {
    pub at: Pixel,
    /// Half its size.
    pub radius: f32,
}

impl Subject {
    /// Fills in what the user left out. With no point, the subject is the lone object on a plain backdrop, or else
    /// whatever is at the centre. Fails for a point outside the picture or on its blank background.
    pub fn find(net: &Net, picture: &Picture, at: Option<Pixel>, radius: Option<f32>) -> Result<Self> {
        let size = picture.size();
        let Pixel { x, y } = at.unwrap_or(size.centre());
        ensure!(size.bounds().contains(Pixel { x, y }), "the point {x},{y} is outside the picture, which is {size}");
        if let Some(radius) = radius {
            let most = size.long_side();
            ensure!(
                (MIN_RADIUS..=most).contains(&radius),
                "a radius here is {MIN_RADIUS} to {most} pixels, not {radius}"
            );
            return Ok(Self { at: Pixel { x, y }, radius });
        }
        let sketch = Sketch::coarse(&picture.to_rgb());
        if let Some(lone) = at.is_none().then(|| Self::lone(&sketch, size)).flatten() {
            return Ok(lone);
        }
        let at = Pixel { x, y };
        ensure!(sketch.blank_around(&[at]).along_edge() < BACKGROUND, blank(at));
        let whole = WHOLE * corners(size).into_iter().fold(0.0, |farthest, corner| at.distance(corner).max(farthest));
        let known = recognised_radius(net, picture, at, whole)?;
        let whole = known.map_or(whole, |radius| (RECOGNISED * radius.max(MIN_RADIUS)).min(whole));
        let mut radius = whole;
        for turn in 0..PASSES {
            let outline =
                Outline::trace(net, picture, Fixation::new(at, (CLOSING_IN * radius).min(whole)).varied(turn))?;
            radius = (SPRAWL * outline.radius()).max(MIN_RADIUS);
        }
        Ok(Self { at, radius })
    }

    fn lone(sketch: &Sketch, size: Size) -> Option<Self> {
        let backdrop = sketch.blank_around(&corners(size));
        let (at, radius) = sketch.rest(&backdrop).filter(|_| backdrop.along_edge() > BACKDROP)?;
        Some(Self { at, radius: (SPRAWL * radius).max(MIN_RADIUS) })
    }
}

impl From<Bounds> for Subject {
    fn from(bounds: Bounds) -> Self {
        Self { at: bounds.centre(), radius: (bounds.width().max(bounds.height()) / 2.0).max(MIN_RADIUS) }
    }
}

impl Example {
    /// Cuts out what [`Subject::find`] finds.
    pub fn take(net: &Net, picture: &Picture, at: Option<Pixel>, radius: Option<f32>, role: Role) -> Result<Self> {
        Self::cut(picture, Subject::find(net, picture, at, radius)?, role)
    }

    /// Fails if the subject and its surroundings are blank.
    pub fn cut(picture: &Picture, Subject { at, radius }: Subject, role: Role) -> Result<Self> {
        let (bounds, reach) = (picture.size().bounds(), SURROUNDINGS * radius);
        let [from, to] = [-reach, reach].map(|by| bounds.nearest(Pixel::new(at.x + by, at.y + by)));
        let (left, top) = (from.x.floor(), from.y.floor());
        let size = Size::new((to.x - left).ceil() as u32, (to.y - top).ceil() as u32);
        ensure!(size.short_side() >= 2.0 * MIN_RADIUS, "a patch of {size} is too small to learn from");
        let crop = picture.part_to_rgb(left as u32, top as u32, size);
        let inside = Pixel::new(at.x - left, at.y - top);
        ensure!(Sketch::coarse(&crop).blank_around(&[inside]).share() < BLANK, blank(at));
        let crop = Sketch::new(&crop, MAX_SIDE as f32).into_pixels();
        let scale = Size::new(crop.width(), crop.height()).long_side() / size.long_side();
        let at =
            Size::new(crop.width(), crop.height()).bounds().nearest(Pixel::new(inside.x * scale, inside.y * scale));
        Ok(Self { crop, at, radius: radius * scale, role })
    }
}

fn corners(size: Size) -> [Pixel; 4] {
    let Bounds { left, top, right, bottom } = size.bounds();
    [(left, top), (right, top), (left, bottom), (right, bottom)].map(|(x, y)| Pixel { x, y })
}

fn blank(Pixel { x, y }: Pixel) -> String {
    format!("the patch at {x:.0},{y:.0} is blank, so there is nothing to learn; point at the object itself")
}
