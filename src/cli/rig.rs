//! The flags that say which camera and head to use.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use fovea_edge::camera::{self, CameraSettings};
use fovea_edge::gaze::{Lens, Rig};
use fovea_edge::head::{Head, HeadAddress, HeadSettings};
use fovea_edge::robot::Devices;
use fovea_edge::sim::World;

use super::values;

#[derive(Args)]
#[command(next_help_heading = "Camera and head")]
pub struct RigFlags {
    /// A V4L2 device, csi:N, an RTSP URL, a video, a folder of frames, or - for Y4M on standard input
    /// [default: the first camera]
    #[arg(long, value_name = "CAMERA")]
    camera: Option<String>,
    /// KIND:ADDRESS, such as pca9685:/dev/i2c-1 or dynamixel:/dev/ttyUSB0; uvc; or none
    #[arg(long, value_name = "HEAD")]
    head: Option<HeadAddress>,
    /// The camera's horizontal field of view [default: 62]
    #[arg(long, value_name = "DEGREES", value_parser = values::fov)]
    fov: Option<f64>,
    /// Use a simulated camera and head, before a built-in scene with two dogs
    #[arg(long, conflicts_with_all = ["camera", "head", "fov"])]
    demo: bool,
}

impl RigFlags {
    pub fn open(&self) -> Result<Devices> {
        if self.demo {
            return Ok(World::demo()?.into_devices());
        }
        let camera = camera::open(&CameraSettings { source: self.camera.clone(), ..CameraSettings::default() })?;
        let settings = HeadSettings::at(self.head.clone().unwrap_or_default());
        let mut rig = Rig::fixed(self.fov.unwrap_or(Lens::USUAL_FOV));
        let Some(head) = Head::open(&settings, Some(Path::new(&camera.name())))? else {
            return Ok(Devices { camera, head: None, rig });
        };
        (rig.limits, rig.dynamics) = (head.limits(), head.dynamics());
        Ok(Devices { camera, head: Some(Box::new(head)), rig })
    }
}
