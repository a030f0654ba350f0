//! Where a retina's samples fall.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::MEAN;
use super::kernel::{Reads, TAPS, Tap};
use crate::geometry::{Pixel, Size};

/// The most rings, and the most wedges, of a retina.
const MAX_SAMPLES: usize = 1024;

/// A footprint narrower than this many pixels is interpolated; a wider one is averaged.
pub(super) const SMOOTH_FROM: f32 = 1.25;

/// How samples are laid out and read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grid {
    /// Log-polar. Each sample averages its footprint, and the world outside the picture has ImageNet's mean colour.
    Smooth,
    /// Log-polar as in Jérémie et al.: one bilinear read a sample, with black outside the picture.
    Paper,
    /// Their control: the square around the fixation, black outside its disc. Rings are rows and wedges columns.
    Cartesian,
    /// That square with its corners, as their raw network sees it.
    Square,
}

impl Grid {
    /// Whether samples lie in rows and columns, rather than rings and wedges.
    pub fn is_cartesian(self) -> bool {
        matches!(self, Self::Cartesian | Self::Square)
    }

    /// The colour, in 0..=255, of everything outside the picture.
    pub(super) fn background(self) -> [f32; 3] {
        if self == Self::Smooth { MEAN.map(|mean| 255.0 * mean) } else { [0.0; 3] }
    }
}

/// Ring 0 is the rim. Wedges start at the right and turn clockwise on screen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retina {
    pub rings: usize,
    /// A multiple of 16.
    pub wedges: usize,
    /// How many times the radius halves from the rim to the fovea.
    pub octaves: f32,
    pub grid: Grid,
}

impl Retina {
    pub const WIDE: Self = Self { rings: 96, wedges: 160, octaves: 5.0, grid: Grid::Smooth };
    pub const NARROW: Self = Self { rings: 64, wedges: 128, octaves: 4.5, grid: Grid::Smooth };
    pub const TINY: Self = Self { rings: 32, wedges: 96, octaves: 3.0, grid: Grid::Smooth };
    pub const PAPER: Self = Self { rings: 224, wedges: 224, octaves: 5.0, grid: Grid::Paper };
    pub const CARTESIAN: Self = Self { grid: Grid::Cartesian, ..Self::PAPER };
    pub const SQUARE: Self = Self { grid: Grid::Square, ..Self::PAPER };

    /// A glimpse's (channels, rings, wedges).
    pub fn shape(self) -> (usize, usize, usize) {
        (3, self.rings, self.wedges)
    }

    pub fn check(self) -> Result<()> {
        let Self { rings, wedges, octaves, grid } = self;
        ensure!((2..=MAX_SAMPLES).contains(&rings), "a retina has 2 to {MAX_SAMPLES} rings, not {rings}");
        ensure!(
            (16..=MAX_SAMPLES).contains(&wedges) && wedges.is_multiple_of(16),
            "a retina's wedges are a multiple of 16 up to {MAX_SAMPLES}, not {wedges}"
        );
        ensure!(octaves > 0.0 && octaves <= 16.0, "a retina spans more than 0 and up to 16 octaves, not {octaves}");
        ensure!(!grid.is_cartesian() || rings == wedges, "a Cartesian retina is square, not {rings}x{wedges}");
        Ok(())
    }

    /// A vector for each wedge, as its x and its y. Every read of a row is an affine map of it.
    pub fn columns(self) -> [Vec<f32>; 2] {
        let column = |wedge: usize| {
            let (start, middle) = (wedge as f64 / self.wedges as f64, (wedge as f64 + 0.5) / self.wedges as f64);
            match self.grid {
                Grid::Smooth => ((TAU * middle).cos() as f32, (TAU * middle).sin() as f32),
                Grid::Paper => ((TAU * start).cos() as f32, (TAU * start).sin() as f32),
                Grid::Cartesian | Grid::Square => ((2.0 * middle - 1.0) as f32, 0.0),
            }
        };
        let (x, y) = (0..self.wedges).map(column).unzip();
        [x, y]
    }

    pub fn rows(self) -> Vec<UnitRow> {
        (0..self.rings).map(|ring| self.row(ring)).collect()
    }

    fn row(self, ring: usize) -> UnitRow {
        let (rings, wedges, octaves) = (self.rings as f64, self.wedges as f64, f64::from(self.octaves));
        let radius = |down: f64| match self.grid {
            Grid::Paper => (-octaves * ring as f64 / (rings - 1.0)).exp2(),
            _ => (-octaves * (ring as f64 + 0.5 + down) / rings).exp2(),
        };
        // The read that lies `down` rings and `across` wedges from each sample's middle.
        let tap = |down: f64, across: f64| {
            let (x, y) = if self.grid.is_cartesian() {
                ([2.0 * across / wedges, 1.0, 0.0], [2.0 * (ring as f64 + 0.5 + down) / rings - 1.0, 0.0, 0.0])
            } else {
                let (sin, cos) = (TAU * across / wedges).sin_cos();
                let (sin, cos) = (radius(down) * sin, radius(down) * cos);
                ([0.0, cos, -sin], [0.0, sin, cos])
            };
            Tap { x: x.map(|v| v as f32), y: y.map(|v| v as f32) }
        };
        // A rank-1 lattice: no two taps share a row or a column of the footprint.
        let spread = |step: usize| ((step % TAPS) as f64 + 0.5) / TAPS as f64 - 0.5;
        let footprint = match self.grid {
            Grid::Smooth => (radius(-0.5) - radius(0.5)).max(radius(0.0) * TAU / wedges),
            Grid::Paper => 0.0,
            Grid::Cartesian | Grid::Square => 2.0 / wedges,
        };
        let taps = std::array::from_fn(|k| tap(spread(k), spread(3 * k + 1)));
        UnitRow { middle: tap(0.0, 0.0), taps, footprint: footprint as f32 }
    }
}

/// One ring's reads, for a fixation of radius 1 at the origin.
#[derive(Clone, Debug)]
pub struct UnitRow {
    pub middle: Tap,
    pub taps: [Tap; TAPS],
    pub footprint: f32,
}

impl UnitRow {
    pub fn reads(&self, fixation: Fixation) -> Reads {
        if self.footprint * fixation.radius < SMOOTH_FROM {
            Reads::Bilinear(fixation.place(self.middle))
        } else {
            Reads::Area(std::array::from_fn(|tap| fixation.place(self.taps[tap])))
        }
    }
}

/// A linear map of the retina before it is laid on the picture: a roll, a mirroring or a stretch. Rows give x and y.
pub type Warp = [[f32; 2]; 2];

/// Where a glimpse is taken, and how far it reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fixation {
    pub at: Pixel,
    /// From the fixation to the rim, in pixels.
    pub radius: f32,
    pub warp: Warp,
}

impl Fixation {
    pub const fn new(at: Pixel, radius: f32) -> Self {
        Self { at, radius, warp: [[1.0, 0.0], [0.0, 1.0]] }
    }

    /// The largest disc in the middle of a picture.
    pub fn central_disc(size: Size) -> Self {
        Self::new(size.centre(), size.short_side() / 2.0)
    }

    /// The `turn`th of a series of rolled and mirrored forms. The net's errors differ among them, so they average out.
    pub fn varied(self, turn: usize) -> Self {
        const GOLDEN_ANGLE: f32 = 2.399_963;
        let (sin, cos) = (GOLDEN_ANGLE * (turn % 1000) as f32).sin_cos();
        let mirror = if turn.is_multiple_of(2) { 1.0 } else { -1.0 };
        Self { warp: [[cos, -sin * mirror], [sin, cos * mirror]], ..self }
    }

    /// The middle of one cell of a log-polar glimpse, and the cell's area in pixels. The innermost cells reach to the
    /// fixation.
    #[inline]
    pub fn cell(self, octaves: f32, (rings, wedges): (usize, usize), (ring, wedge): (usize, usize)) -> (Pixel, f32) {
        let Self { at, radius, warp: [[a, b], [c, d]] } = self;
        let turn = std::f32::consts::TAU;
        let reach = |ring: f32| radius * (-octaves * ring / rings as f32).exp2();
        let (sin, cos) = (turn * (wedge as f32 + 0.5) / wedges as f32).sin_cos();
        let (u, v) = (reach(ring as f32 + 0.5) * cos, reach(ring as f32 + 0.5) * sin);
        let inner = if ring + 1 == rings { 0.0 } else { reach(ring as f32 + 1.0) };
        let area = (reach(ring as f32).powi(2) - inner * inner) * turn / 2.0 / wedges as f32;
        (Pixel::new(at.x + a * u + b * v, at.y + c * u + d * v), area)
    }

    #[inline]
    fn place(self, unit: Tap) -> Tap {
        let axis = |origin: f32, [from_x, from_y]: [f32; 2]| {
            let term = |k: usize| self.radius * (from_x * unit.x[k] + from_y * unit.y[k]);
            [origin + term(0), term(1), term(2)]
        };
        Tap { x: axis(self.at.x, self.warp[0]), y: axis(self.at.y, self.warp[1]) }
    }
}
