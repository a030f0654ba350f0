//! Opens the camera and the head that the settings name, with the calibration that holds for them.

use std::path::Path;

use anyhow::Result;
use fovea_core::geometry::{Dynamics, Limits};
use fovea_io::camera::{self, Camera, CameraSettings};
use fovea_io::head::{Head, HeadSettings};
use log::{info, warn};

use crate::robot::Devices;
use crate::settings::{Calibration, Settings};

/// What is to be used in place of the stored settings.
#[derive(Clone, Default)]
pub struct Overrides {
    pub camera: Option<String>,
    pub head: Option<HeadSettings>,
    /// Whether the head is to move even for a recording, or for another camera than the stored one.
    pub moves_for_any_camera: bool,
    pub calibration: Calibration,
    /// Whether the lens is about to be measured afresh, so that a measured one ties the camera to no mode.
    pub is_calibrating: bool,
}

impl Devices {
    /// Opens the devices, and moves nothing. The head is left out if the camera is not its own, since pictures that it
    /// does not move would lead it astray.
    pub fn open(stored: Settings, overrides: Overrides) -> Result<Self> {
        connect(stored, overrides).map(|(devices, _)| devices)
    }
}

/// As [`Devices::open`]. Returns with them the settings in force, under names that are fit to store.
pub fn connect(stored: Settings, overrides: Overrides) -> Result<(Devices, Settings)> {
    let Overrides { camera, head, moves_for_any_camera, calibration: given, is_calibrating } = overrides;
    let mut head_settings = head.unwrap_or_else(|| stored.head.clone());
    let (mut camera_settings, is_stored_camera) = camera_over(camera, stored.camera);

    let named = camera_settings.source.clone().map_or_else(camera::first_source, Ok)?;
    let source = lasting_source(&named);
    camera_settings.source = Some(named);
    let optics = stored.calibration.valid_for(&source, &head_settings.identity()).beneath(given.clone());
    let camera = open_camera(&mut camera_settings, &optics, is_calibrating)?;
    camera_settings.source = Some(source.clone());

    if !(moves_for_any_camera || camera.is_live() && is_stored_camera || head_settings.is_none()) {
        let camera_name = camera::without_password(&source);
        info!("{} stays still, as {camera_name} is not its camera; --head drives it", head_settings.address);
        head_settings = HeadSettings::default();
    }
    let head = open_head(&mut head_settings, &stored.head, &[&stored.calibration, &given], Some(&source))?;

    let head_name = head_settings.identity();
    let valid = stored.calibration.valid_for(&source, &head_name);
    if valid != stored.calibration && head.is_some() && given.mount.is_none() {
        warn!("the stored calibration is for another camera or head; run `fovea-edge calibrate` on these");
    }
    let calibration = Calibration { camera: camera_settings.identity(), head: Some(head_name), ..valid.beneath(given) };
    let rig = match &head {
        Some(head) => calibration.rig(head.limits(), head.dynamics()),
        None => calibration.rig(Limits::FIXED, Dynamics::default()),
    };
    let devices = Devices { camera, head: head.map(|head| Box::new(head) as _), rig };
    Ok((devices, Settings { camera: camera_settings, head: head_settings, calibration, framing: stored.framing }))
}

/// Opens a head that is used with these `calibrations`, and completes its settings with what it says of itself.
pub fn open_head(
    head: &mut HeadSettings,
    stored: &HeadSettings,
    calibrations: &[&Calibration],
    camera: Option<&str>,
) -> Result<Option<Head>> {
    head.address = head.address.lasting();
    head.detect_scale(stored, calibrations.iter().filter(|it| it.mount.is_some()).map(|it| it.head.as_deref()))?;
    Head::open(head, camera.map(Path::new).filter(|path| path.exists()))
}

/// In the mode that its lens was calibrated in.
fn open_camera(settings: &mut CameraSettings, optics: &Calibration, is_calibrating: bool) -> Result<Box<dyn Camera>> {
    let Some(lens) = optics.lens.filter(|_| !is_calibrating || optics.lens_from.is_some()) else {
        return camera::open(settings);
    };
    settings.keep_mode_of(optics.camera.as_deref());
    camera::open_calibrated(settings, lens.size, lens.focal)
}

/// The camera's settings, and whether it is the stored camera. Another one inherits none of that one's mode.
fn camera_over(given: Option<String>, stored: CameraSettings) -> (CameraSettings, bool) {
    match (&given, &stored.source) {
        (Some(named), Some(source)) if lasting_source(named) != lasting_source(source) => {
            (CameraSettings { source: given, csi_program: stored.csi_program, ..CameraSettings::default() }, false)
        }
        _ => (CameraSettings { source: given.or(stored.source.clone()), ..stored }, true),
    }
}

/// A name for a camera that holds after a reboot, and in any working folder.
fn lasting_source(source: &str) -> String {
    let name = camera::stable_name(source);
    let absolute = std::path::absolute(&name).ok().filter(|path| name != "-" && path.exists());
    absolute.map_or(name, |path| path.display().to_string())
}
