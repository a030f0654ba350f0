//! What is known of a camera and a head: measured by `calibrate`, read from a lens file, or taken from a profile.

use std::path::Path;

use anyhow::{Context, Result};
use fovea_core::geometry::Limits;
use fovea_core::picture::MAX_SIDE;
use fovea_io::camera;
use fovea_io::wrong_value::{WrongValue, within};
use fovea_track::gaze::{Distortion, Dynamics, Lens, Mount, Rig};
use serde::{Deserialize, Serialize};

use super::document::{self, Stored};
use super::{file, lens_file, profiles};

/// Every part is optional, so that a camera's profile and a head's can be laid over one another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calibration {
    /// The camera that it was made for, as [`camera::CameraSettings::identity`] names it.
    pub camera: Option<String>,
    /// The head that it was made for, as [`fovea_io::head::HeadSettings::identity`] names it.
    pub head: Option<String>,
    /// The horizontal field of view in degrees, for want of a `lens`.
    pub fov: Option<f64>,
    pub lens: Option<Lens>,
    /// The lens file that `lens` came from. `calibrate` keeps such a lens, and measures any other afresh.
    pub lens_from: Option<String>,
    pub mount: Option<Mount>,
    pub dynamics: Option<Dynamics>,
}

impl Calibration {
    /// Reads a file of ours, a ROS or OpenCV lens file, or else the shipped profile of that name.
    pub fn load(name: &Path) -> Result<Self> {
        let read = || {
            if !name.is_file()
                && let Some(profile) = profiles::find(&name.to_string_lossy())
            {
                return document::parse(profile);
            }
            anyhow::ensure!(name.exists(), "it is neither a file nor one of {}", profiles::profile_names().join(", "));
            let text = file::read(name)?;
            if lens_file::is_one(name, &text) {
                let lens_from = name.file_name().map(|name| name.to_string_lossy().into_owned());
                return Ok(Self { lens: Some(lens_file::parse(&text)?), lens_from, ..Self::default() });
            }
            let calibration: Self = document::parse(&text)?;
            anyhow::ensure!(calibration != Self::default(), "it holds no `fov`, `lens`, `mount` or `dynamics`");
            Ok(calibration)
        };
        read().with_context(|| format!("cannot use the calibration {}", name.display()))
    }

    /// Writes a file of its own, for `--calibration`.
    pub fn store(&self, path: &Path) -> Result<()> {
        document::store(self, path, false)
    }

    /// Fails if [`Self::store`] would, as far as can be told beforehand.
    pub fn check_storable(path: &Path) -> Result<()> {
        fovea_io::file::check_writable(path)?;
        if path.is_file() {
            let old = file::read(path).and_then(|text| document::parse::<Self>(&text));
            old.with_context(|| format!("{} is no calibration of ours, so it is not overwritten", path.display()))?;
        }
        Ok(())
    }

    /// The parts that hold for the camera at `source` and this head. The lens needs only the camera; the rest needs both.
    pub fn valid_for(&self, source: &str, head: &str) -> Self {
        let other_camera = self.camera.as_deref().is_some_and(|name| !camera::is_identity_of(name, source));
        match (other_camera, self.head.as_deref().is_some_and(|name| name != head)) {
            (true, _) => Self::default(),
            (false, true) => Self { head: None, mount: None, dynamics: None, ..self.clone() },
            (false, false) => self.clone(),
        }
    }

    /// `self`, with whatever `over` knows in place of its own.
    pub fn beneath(self, over: Self) -> Self {
        let (mount, dynamics) = (over.mount.or(self.mount), over.dynamics.or(self.dynamics));
        let optics = if over.lens.is_some() || over.fov.is_some() { over } else { self };
        Self { mount, dynamics, ..optics }
    }

    /// What is not known is assumed: a usual lens, an upright mount and the head's `usual` dynamics.
    pub fn rig(&self, limits: Limits, usual: Dynamics) -> Rig {
        Rig {
            lens: self.lens.unwrap_or_else(|| Rig::fixed(self.fov.unwrap_or(Lens::USUAL_FOV)).lens),
            mount: self.mount.unwrap_or_default(),
            dynamics: self.dynamics.unwrap_or(usual),
            limits,
            calibrated: self.mount.is_some(),
        }
    }
}

impl Stored for Calibration {
    fn check(&self) -> Result<(), WrongValue> {
        within("fov", self.fov, 1.0..=179.0)?;
        self.lens.iter().try_for_each(check_lens).map_err(|wrong| wrong.under("lens"))?;
        if let Some(Mount { scale, roll, backlash, .. }) = self.mount {
            within("mount.scale", [scale.pan.abs(), scale.tilt.abs()], 0.01..=100.0)?;
            within("mount.roll", [roll], -360.0..=360.0)?;
            within("mount.backlash", [backlash.pan, backlash.tilt], 0.0..=20.0)?;
        }
        if let Some(Dynamics { delay, speed, acceleration }) = self.dynamics {
            within("dynamics.delay", [delay], 0.0..=2.0)?;
            within("dynamics.speed", [speed], 1.0..=2000.0)?;
            within("dynamics.acceleration", [acceleration], 1.0..=100_000.0)?;
        }
        Ok(())
    }
}

pub(super) fn check_lens(&Lens { size, focal, centre, distortion }: &Lens) -> Result<(), WrongValue> {
    within("size", [size.width, size.height], 1..=MAX_SIDE)?;
    within("focal", focal, f64::from(size.width) / 20.0..=f64::from(size.width) * 200.0)?;
    within("centre", [centre.x], 0.0..=size.width as f32)?;
    within("centre", [centre.y], 0.0..=size.height as f32)?;
    let coefficients = match distortion {
        Distortion::None => Vec::new(),
        Distortion::RationalPolynomial { k, p } => [&k[..], &p].concat(),
        Distortion::Equidistant { k } => k.to_vec(),
    };
    within("distortion", coefficients, -1e6..=1e6)
}
