//! What is remembered between runs: the camera, the head, their calibration and the framing, in one TOML file.

mod calibration;
mod document;
pub(crate) mod file;
mod lens_file;
mod profiles;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fovea_io::camera::{CameraSettings, without_password};
use fovea_io::head::HeadSettings;
use fovea_io::wrong_value::WrongValue;
use fovea_track::gaze::Framing;
use serde::{Deserialize, Serialize};

pub use self::calibration::Calibration;
use self::document::Stored;
pub use self::file::replace;
pub use self::profiles::profile_names;

/// The service's settings, which also serve a user who has none.
pub const SYSTEM_PATH: &str = "/etc/fovea-edge/settings.toml";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub camera: CameraSettings,
    pub head: HeadSettings,
    pub calibration: Calibration,
    #[serde(skip_serializing_if = "is_default")]
    pub framing: Framing,
}

fn is_default(framing: &Framing) -> bool {
    *framing == Framing::default()
}

impl Settings {
    /// The user's own file, in the XDG config folder. It need not exist.
    pub fn user_path() -> Result<PathBuf> {
        let folder = dirs::config_dir().context("this user has no home folder; name a settings file with --config")?;
        Ok(folder.join("fovea-edge").join("settings.toml"))
    }

    /// Reads `file`, which must exist; or else the user's file, the system's or the defaults, whichever comes first.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let usual = || Self::user_path().into_iter().chain([SYSTEM_PATH.into()]).find(|path| path.exists());
        let Some(path) = file.map(Path::to_owned).or_else(usual) else { return Ok(Self::default()) };
        file::read(&path)
            .and_then(|text| document::parse(&text))
            .with_context(|| format!("cannot use the settings in {}", path.display()))
    }

    /// Brings the file up to date in one step. Its comments, and the values that are still right, stay as written.
    pub fn store(&self, path: &Path) -> Result<()> {
        let has_password = self.camera.source.as_ref().is_some_and(|source| without_password(source) != *source);
        document::store(self, path, has_password)
    }
}

impl Stored for Settings {
    fn check(&self) -> Result<(), WrongValue> {
        self.camera.check().map_err(|wrong| wrong.under("camera"))?;
        self.head.check().map_err(|wrong| wrong.under("head"))?;
        self.framing.check().map_err(|error| WrongValue { key: "framing".into(), reason: error.to_string() })?;
        self.calibration.check().map_err(|wrong| wrong.under("calibration"))
    }
}
