//! Places, angles and times, each with its own type so that they cannot be mixed up.

mod angles;

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

pub use self::angles::{AngularRate, Backlash, Limits, MotorAngles, MotorRate, Pose, Reach, Scale};

/// A place in the upright picture. (0, 0) is its top left corner, so the first pixel's centre is (0.5, 0.5).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pixel {
    pub x: f32,
    pub y: f32,
}

impl Pixel {
    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    pub fn distance(self, other: Self) -> f32 {
        ((self.x - other.x).powi(2) + (self.y - other.y).powi(2)).sqrt()
    }
}

/// A picture's size in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    pub fn centre(self) -> Pixel {
        Pixel::new(self.width as f32 / 2.0, self.height as f32 / 2.0)
    }

    pub fn long_side(self) -> f32 {
        self.width.max(self.height) as f32
    }

    pub fn short_side(self) -> f32 {
        self.width.min(self.height) as f32
    }

    pub fn bounds(self) -> Bounds {
        Bounds { left: 0.0, top: 0.0, right: self.width as f32, bottom: self.height as f32 }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// An upright box, in the coordinates of [`Pixel`]. Its edges belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Bounds {
    pub fn around(centre: Pixel, width: f32, height: f32) -> Self {
        let (Pixel { x, y }, across, down) = (centre, width / 2.0, height / 2.0);
        Self { left: x - across, top: y - down, right: x + across, bottom: y + down }
    }

    /// The smallest box that holds the places. Its edges are not numbers if there is none.
    pub fn enclosing(places: impl IntoIterator<Item = Pixel>) -> Self {
        let widen = |Self { left, top, right, bottom }, Pixel { x, y }| Self {
            left: left.min(x),
            top: top.min(y),
            right: right.max(x),
            bottom: bottom.max(y),
        };
        places.into_iter().fold([f32::NAN; 4].into(), widen)
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    pub fn area(self) -> f32 {
        self.width() * self.height()
    }

    /// The part that lies within `other`. It has no area if there is none.
    pub fn within(self, other: Self) -> Self {
        Self::enclosing(
            [Pixel::new(self.left, self.top), Pixel::new(self.right, self.bottom)].map(|it| other.nearest(it)),
        )
    }

    /// The share of this box that lies within `other`.
    pub fn share_within(self, other: Self) -> f32 {
        self.within(other).area() / self.area().max(f32::MIN_POSITIVE)
    }

    /// Intersection over union.
    pub fn overlap(self, other: Self) -> f32 {
        let shared = self.within(other).area();
        shared / (self.area() + other.area() - shared).max(f32::MIN_POSITIVE)
    }

    /// Goes `share` of the way to `other`.
    pub fn blend(self, other: Self, share: f32) -> Self {
        let (ours, theirs): ([f32; 4], [f32; 4]) = (self.into(), other.into());
        std::array::from_fn(|side| ours[side] + share * (theirs[side] - ours[side])).into()
    }

    pub fn contains(self, place: Pixel) -> bool {
        (self.left..=self.right).contains(&place.x) && (self.top..=self.bottom).contains(&place.y)
    }

    pub fn centre(self) -> Pixel {
        Pixel::new((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }

    /// The place in the box that is closest to `place`.
    pub fn nearest(self, place: Pixel) -> Pixel {
        Pixel::new(place.x.max(self.left).min(self.right), place.y.max(self.top).min(self.bottom))
    }
}

/// Left, top, right and bottom.
impl From<[f32; 4]> for Bounds {
    fn from([left, top, right, bottom]: [f32; 4]) -> Self {
        Self { left, top, right, bottom }
    }
}

impl From<Bounds> for [f32; 4] {
    fn from(Bounds { left, top, right, bottom }: Bounds) -> Self {
        [left, top, right, bottom]
    }
}

/// How quickly a head obeys, in its own degrees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dynamics {
    /// Seconds from a command to the time stamp of the first frame that shows it.
    pub delay: f64,
    /// Degrees a second.
    pub speed: f64,
    /// Degrees a second, a second.
    pub acceleration: f64,
}

impl Default for Dynamics {
    fn default() -> Self {
        Self { delay: 0.1, speed: 180.0, acceleration: 3000.0 }
    }
}

/// Seconds since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Time(pub f64);

impl Add<f64> for Time {
    type Output = Self;

    fn add(self, seconds: f64) -> Self {
        Self(self.0 + seconds)
    }
}

impl Sub for Time {
    type Output = f64;

    fn sub(self, earlier: Self) -> f64 {
        self.0 - earlier.0
    }
}
