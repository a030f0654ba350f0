//! The flags that say which camera and head to use, laid over the stored settings.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_io::board::Board;
use fovea_io::camera::without_password;
use fovea_io::photo;
use fovea_robot::connect::{Overrides, connect};
use fovea_robot::robot::Devices;
use fovea_robot::settings::{Calibration, Settings};
use fovea_robot::sim::World;
use fovea_track::gaze::Framing;

use super::head::HeadFlags;
use super::values;

/// Stands for a camera's name and source.
pub const SIMULATOR: &str = "the simulator";

#[derive(Args)]
#[command(next_help_heading = "Camera and head")]
pub struct RigFlags {
    /// A V4L2 device, csi:N, an RTSP or HTTP address, a video, a folder of frames, or - for Y4M on standard input
    /// [default: the stored camera, or else the first]
    #[arg(long, value_name = "CAMERA")]
    pub camera: Option<String>,
    #[command(flatten)]
    head: HeadFlags,
    /// The camera's horizontal field of view [default: as calibrated, or else 62]
    #[arg(long, value_name = "DEGREES", value_parser = values::fov)]
    pub fov: Option<f64>,
    /// A calibration file, a ROS or OpenCV lens file, or a profile such as pi-camera-2 or sg90; may be repeated
    #[arg(long, value_name = "FILE")]
    pub calibration: Vec<PathBuf>,
    /// The settings file [default: ~/.config/fovea-edge/settings.toml, or else /etc/fovea-edge/settings.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use a simulated camera and head, before a built-in scene with two dogs
    #[arg(long, conflicts_with_all = ["camera", "HeadFlags", "fov", "calibration", "config"])]
    pub demo: bool,
}

impl RigFlags {
    /// The camera that [`Self::open`] would open, if one is named.
    pub fn source(&self) -> Result<Option<String>> {
        Ok(if self.demo { None } else { self.camera.clone().or(self.stored()?.camera.source) })
    }

    /// The files that [`Self::open`] and its camera would read.
    pub fn inputs(&self) -> Result<Vec<PathBuf>> {
        let source = self.source()?.map(PathBuf::from);
        let frames = source.iter().filter(|path| path.is_dir()).flat_map(|folder| photo::list(folder)).flatten();
        Ok(frames.chain(source.iter().chain(&self.config).chain(&self.calibration).cloned()).collect())
    }

    /// As stored.
    pub fn framing(&self) -> Result<Framing> {
        Ok(if self.demo { Framing::default() } else { self.stored()?.framing })
    }

    fn stored(&self) -> Result<Settings> {
        Ok(Settings::load(self.config.as_deref()).map_err(NeedsPerson)?)
    }

    /// With them, the lasting name of the camera's source, without a password.
    pub fn open(&self, board: Option<&Board>) -> Result<(Devices, String)> {
        if self.demo {
            return Ok((World::demo()?.into_devices(), SIMULATOR.into()));
        }
        let mut settings = self.stored()?;
        settings.camera.csi_program = settings.camera.csi_program.or(board.map(|board| board.csi_program));
        let overrides = self.overrides(&settings)?;
        let (devices, settings) = connect(settings, overrides)?;
        Ok((devices, without_password(&settings.camera.source.unwrap_or_default())))
    }

    pub fn overrides(&self, stored: &Settings) -> Result<Overrides> {
        Ok(Overrides {
            calibration: self.given_calibration().map_err(NeedsPerson)?,
            camera: self.camera.clone(),
            head: Some(self.head.over(&stored.head).map_err(NeedsPerson)?),
            moves_for_any_camera: self.head.names_one(),
            is_calibrating: false,
        })
    }

    fn given_calibration(&self) -> Result<Calibration> {
        let mut all = self.calibration.iter().map(|name| Calibration::load(name));
        let files = all.try_fold(Calibration::default(), |below, next| next.map(|next| below.beneath(next)))?;
        Ok(files.beneath(Calibration { fov: self.fov, ..Calibration::default() }))
    }
}
