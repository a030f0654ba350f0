//! The flags that say which camera and head to use, laid over the stored settings.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::Limits;
use fovea_io::board::Board;
use fovea_io::camera::{self, CameraSettings};
use fovea_io::head::Head;
use fovea_io::photo;
use fovea_robot::robot::Devices;
use fovea_robot::settings::{Calibration, Settings};
use fovea_robot::sim::World;
use fovea_track::gaze::Dynamics;
use log::{info, warn};

use super::head::{HeadFlags, detect_scale};
use super::values;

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

    fn stored(&self) -> Result<Settings> {
        Ok(Settings::load(self.config.as_deref()).map_err(NeedsPerson)?)
    }

    pub fn open(&self, board: Option<&Board>) -> Result<Devices> {
        if self.demo {
            return Ok(World::demo()?.into_devices());
        }
        let mut settings = self.stored()?;
        settings.camera.csi_program = settings.camera.csi_program.or(board.map(|board| board.csi_program));
        Ok(self.connect_for(settings, false)?.0)
    }

    /// Opens the devices, to calibrate them. Returns with them the settings in force, under names that are fit to store.
    pub fn connect(&self, stored: Settings) -> Result<(Devices, Settings)> {
        self.connect_for(stored, true)
    }

    fn connect_for(&self, stored: Settings, calibrating: bool) -> Result<(Devices, Settings)> {
        let given = self.given_calibration().map_err(NeedsPerson)?;
        let (mut camera_settings, is_stored_camera) = self.camera_over(stored.camera);
        let mut head_settings = self.head.over(&stored.head).map_err(NeedsPerson)?;

        let named = camera_settings.source.clone().map_or_else(camera::first_source, Ok)?;
        let source = lasting_source(&named);
        let camera_name = camera::without_password(&source);
        camera_settings.source = Some(named);
        let optics = stored.calibration.valid_for(&source, &head_settings.identity()).beneath(given.clone());
        // A lens that is about to be measured afresh ties the camera to no mode.
        let camera = match optics.lens.filter(|_| !calibrating || optics.lens_from.is_some()) {
            Some(lens) => camera::open_calibrated(&camera_settings, lens.size, lens.focal)?,
            None => camera::open(&camera_settings)?,
        };
        camera_settings.source = Some(source.clone());

        // Pictures that the head does not move would drive it to its limits.
        if !(self.head.names_one() || camera.is_live() && is_stored_camera || head_settings.is_none()) {
            info!("{} stays still, as {camera_name} is not its camera; --head drives it", head_settings.address);
            head_settings = Default::default();
        }
        head_settings.address = head_settings.address.lasting();
        detect_scale(&mut head_settings, &stored.head, &[&stored.calibration, &given])?;
        let head = Head::open(&head_settings, Some(Path::new(&source)).filter(|path| path.exists()))?;

        let head_name = head_settings.identity();
        let valid = stored.calibration.valid_for(&source, &head_name);
        if valid != stored.calibration && head.is_some() && given.mount.is_none() {
            warn!("the stored calibration is for another camera or head; run `fovea-edge calibrate` on these");
        }
        let calibration =
            Calibration { camera: Some(camera::identity(&source)), head: Some(head_name), ..valid.beneath(given) };
        let rig = match &head {
            Some(head) => calibration.rig(head.limits(), head.dynamics()),
            None => calibration.rig(Limits::FIXED, Dynamics::default()),
        };
        let devices = Devices { camera, head: head.map(|head| Box::new(head) as _), rig };
        Ok((devices, Settings { camera: camera_settings, head: head_settings, calibration }))
    }

    /// The camera's settings, and whether it is the stored camera. Another one inherits none of that one's mode.
    fn camera_over(&self, stored: CameraSettings) -> (CameraSettings, bool) {
        match (&self.camera, &stored.source) {
            (Some(given), Some(source)) if lasting_source(given) != lasting_source(source) => (
                CameraSettings {
                    source: self.camera.clone(),
                    csi_program: stored.csi_program,
                    ..CameraSettings::default()
                },
                false,
            ),
            _ => (CameraSettings { source: self.camera.clone().or(stored.source.clone()), ..stored }, true),
        }
    }

    fn given_calibration(&self) -> Result<Calibration> {
        let mut all = self.calibration.iter().map(|name| Calibration::load(name));
        let files = all.try_fold(Calibration::default(), |below, next| next.map(|next| below.beneath(next)))?;
        Ok(files.beneath(Calibration { fov: self.fov, ..Calibration::default() }))
    }
}

/// A name for a camera that holds after a reboot, and in any working folder.
fn lasting_source(source: &str) -> String {
    let name = camera::stable_name(source);
    let absolute = std::path::absolute(&name).ok().filter(|path| name != "-" && path.exists());
    absolute.map_or(name, |path| path.display().to_string())
}
