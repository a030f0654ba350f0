//! Linux's I²C buses and camera controls.

use std::mem::zeroed;
use std::path::Path;

use anyhow::{Context, Result};
use linux_embedded_hal::I2cdev;
use v4l::control::{Control, Value};
use v4l::v4l_sys::{v4l2_control, v4l2_queryctrl};
use v4l::v4l2::{ioctl, vidioc};

use super::lasting;
use super::uvc::{ControlRange, Controls};

pub fn i2c(bus: &Path) -> Result<I2cdev> {
    let device = lasting::i2c_device(Path::new("/"), bus);
    I2cdev::new(&device).with_context(|| {
        let fix = if device.exists() {
            "is it an I²C bus, and is this user in the `i2c` group?"
        } else {
            "is I²C turned on? `i2cdetect -l` lists the buses"
        };
        format!("cannot open {} ({fix})", device.display())
    })
}

pub fn camera_controls(device: &Path) -> Result<v4l::Device> {
    v4l::Device::with_path(device).with_context(|| format!("cannot open {}", device.display()))
}

// The crate's own queries list every control, and panic on the types that it does not know.
impl Controls for v4l::Device {
    fn range(&mut self, id: u32) -> Result<ControlRange> {
        // SAFETY: the struct is plain integers, and is the one that this request takes.
        let query = unsafe {
            let mut query = v4l2_queryctrl { id, ..zeroed() };
            ioctl(self.handle().fd(), vidioc::VIDIOC_QUERYCTRL, (&raw mut query).cast())?;
            query
        };
        Ok(ControlRange { min: query.minimum, max: query.maximum, step: query.step })
    }

    fn get(&mut self, id: u32) -> Result<i32> {
        let mut control = v4l2_control { id, value: 0 };
        // SAFETY: the struct is the one that this request takes.
        unsafe { ioctl(self.handle().fd(), vidioc::VIDIOC_G_CTRL, (&raw mut control).cast())? };
        Ok(control.value)
    }

    fn set(&mut self, values: [(u32, i32); 2]) -> Result<()> {
        Ok(self.set_controls(values.map(|(id, value)| Control { id, value: Value::Integer(value.into()) }).into())?)
    }
}
