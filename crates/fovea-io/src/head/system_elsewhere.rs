//! Stands in for `system` where there are no I²C buses or V4L2 controls.

use std::path::Path;

use anyhow::{Result, bail};
use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, Operation};

use super::uvc::{ControlRange, Controls};

pub enum Absent {}

pub fn i2c(_: &Path) -> Result<Absent> {
    bail!("I²C heads need Linux")
}

pub fn camera_controls(_: &Path) -> Result<Absent> {
    bail!("a webcam's own motors need Linux")
}

impl ErrorType for Absent {
    type Error = ErrorKind;
}

impl I2c for Absent {
    fn transaction(&mut self, _: u8, _: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
        match *self {}
    }
}

impl Controls for Absent {
    fn range(&mut self, _: u32) -> Result<ControlRange> {
        match *self {}
    }

    fn get(&mut self, _: u32) -> Result<i32> {
        match *self {}
    }

    fn set(&mut self, _: [(u32, i32); 2]) -> Result<()> {
        match *self {}
    }
}
