//! Cameras on Linux.

mod exposure;
mod format;
mod node;
mod queue;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod vivid;

use std::io;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use log::{debug, info};
use v4l::Device;
use v4l::v4l2::vidioc::_IOC_TYPE;

use self::exposure::Exposure;
use self::mode::Packing;
use self::node::Node;
pub(super) use self::node::{first, numbered, stable_path};
use self::queue::{MappedQueue, Queue};
use super::{Camera, CameraSettings, Captured, Frame, Next, mode, reconnect};

pub(super) fn open(path: &Path, settings: &CameraSettings) -> Result<Box<dyn Camera>> {
    let (path, settings) = (path.to_owned(), settings.clone());
    let node = Node::probe(&path)?;
    node.check()?;
    // A link follows its camera. A bare number may have passed to another camera since.
    let follows = path.is_symlink();
    reconnect::keep(move || {
        let path = if follows { path.clone() } else { node.find_again(&path).context("it is unplugged")? };
        connect(&path, &node.card, &settings)
    })
}

fn connect(path: &Path, card: &str, settings: &CameraSettings) -> Result<Box<dyn Camera>> {
    let device = Device::with_path(path).map_err(explain)?;
    let name = path.display().to_string();
    let (mode, packing) = format::negotiate(&device, settings)?;
    let queue = MappedQueue::start(&device).map_err(explain)?;
    info!("camera {name} ({card}): {mode}");
    let exposure = Exposure::cap(device, settings.max_exposure_ms);
    Ok(Box::new(Capture { name, packing, queue, exposure, spare: Vec::new() }))
}

struct Capture<Q, C: exposure::Controls> {
    name: String,
    packing: Packing,
    queue: Q,
    exposure: Exposure<C>,
    spare: Vec<u8>,
}

impl<Q: Queue + Send, C: exposure::Controls + Send> Camera for Capture<Q, C> {
    fn next_frame(&mut self) -> Result<Next> {
        let frame = queue::newest(&mut self.queue, |buffer| {
            anyhow::ensure!(!buffer.damaged, "the driver marked it as damaged");
            let picture = self.packing.unpack(buffer.bytes, std::mem::take(&mut self.spare))?;
            Ok(Frame { picture, captured: Captured::Live(buffer.captured) })
        });
        match frame.map_err(explain)? {
            Some(Ok(frame)) => {
                self.exposure.meter(&frame.picture);
                return Ok(Next::Frame(frame));
            }
            Some(Err(error)) => debug!("the camera {} gave a bad frame: {error:#}", self.name),
            None => {}
        }
        Ok(Next::Waiting)
    }

    fn is_live(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn recycle(&mut self, spent: Frame) {
        self.spare = spent.picture.into_bytes();
    }
}

/// Says what a driver's error means for a camera, and the likely fix.
fn explain(error: io::Error) -> anyhow::Error {
    anyhow!(match error.raw_os_error() {
        Some(libc::ENOENT) => "it does not exist; check its cable, and see `ls /dev/video*` for those that do",
        Some(libc::ENODEV | libc::ENXIO) => "it is unplugged",
        Some(libc::EACCES | libc::EPERM) => {
            "permission is denied; run `sudo usermod -aG video $USER`, then log in again"
        }
        Some(libc::EBUSY) => {
            "it is busy: another program is using it; find it with `sudo fuser -v /dev/video*`, \
             and if it is the service, run `sudo systemctl stop fovea-edge`"
        }
        Some(libc::ENOSPC) => "its USB bus has no room; use another port, a smaller size or the format \"mjpeg\"",
        Some(libc::ENOTTY | libc::ENOSYS) => "it is not a video device",
        _ => return error.into(),
    })
}

/// The `v4l` crate panics on names that are not UTF-8, and on colour spaces and kinds of control that it does not
/// know, so those requests are made with the kernel's own structures.
///
/// # Safety
/// `T` is the structure that `request` takes.
unsafe fn ioctl<T>(device: &Device, request: _IOC_TYPE, mut argument: T) -> io::Result<T> {
    // SAFETY: the caller matches the structure to the request, and it outlives the call.
    unsafe { v4l::v4l2::ioctl(device.handle().fd(), request, (&raw mut argument).cast())? };
    Ok(argument)
}
