//! Tells cameras from the other `/dev/video*` nodes, and finds one again when its number changes.

use std::fs;
use std::mem::zeroed;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use v4l::v4l_sys::{
    V4L2_CAP_META_CAPTURE, V4L2_CAP_STREAMING, V4L2_CAP_VIDEO_CAPTURE, V4L2_CAP_VIDEO_M2M, v4l2_capability,
};
use v4l::v4l2::vidioc::VIDIOC_QUERYCAP;
use v4l::video::Capture;
use v4l::{Device, FourCC};

use super::{explain, format, ioctl};
use crate::camera::source::Source;

/// A Raspberry Pi's CSI receivers. They list colour formats, but pass on whatever the sensor sends.
const PI_RECEIVERS: [&str; 2] = ["unicam", "rp1-cfe"];
const JETSON_RECEIVER: &str = "tegra-video";
/// A Raspberry Pi's image processors, whose outputs look like cameras.
const PROCESSORS: [&str; 2] = ["bcm2835-isp", "pispbe"];

/// What a node says of itself. It stays the same while a camera keeps its port.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    pub driver: String,
    pub card: String,
    pub bus: String,
    pub capabilities: u32,
    pub formats: Vec<FourCC>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Camera,
    CsiSensor,
    Metadata,
    UnreadableFormats,
    Other,
}

impl Node {
    pub fn probe(path: &Path) -> Result<Self> {
        let device = Device::with_path(path).map_err(explain)?;
        // SAFETY: the structure is the request's, and is plain data.
        let about: v4l2_capability = unsafe { ioctl(&device, VIDIOC_QUERYCAP, zeroed()) }.map_err(explain)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).split('\0').next().unwrap_or_default().to_owned();
        Ok(Self {
            driver: text(&about.driver),
            card: text(&about.card),
            bus: text(&about.bus_info),
            capabilities: about.device_caps,
            formats: device.enum_formats()?.iter().map(|format| format.fourcc).collect(),
        })
    }

    fn role(&self) -> Role {
        let can = |capability: u32| self.capabilities & capability != 0;
        let readable = self.formats.iter().any(|&code| format::known(code).is_some());
        let driver = self.driver.as_str();
        if !can(V4L2_CAP_VIDEO_CAPTURE) && can(V4L2_CAP_META_CAPTURE) {
            Role::Metadata
        } else if PI_RECEIVERS.contains(&driver) || (driver == JETSON_RECEIVER && !readable) {
            Role::CsiSensor
        } else if !can(V4L2_CAP_VIDEO_CAPTURE)
            || !can(V4L2_CAP_STREAMING)
            || can(V4L2_CAP_VIDEO_M2M)
            || PROCESSORS.contains(&driver)
        {
            Role::Other
        } else if readable {
            Role::Camera
        } else {
            Role::UnreadableFormats
        }
    }

    /// Says why the node is not a camera that can be read, if it is not.
    pub fn check(&self) -> Result<()> {
        let card = &self.card;
        match self.role() {
            Role::Camera => Ok(()),
            Role::CsiSensor => bail!("it is a CSI sensor, which gives raw Bayer; use --camera csi:0"),
            Role::Metadata => bail!("it holds the metadata of {card}; the pictures are usually one number lower"),
            Role::Other => bail!("{card} is not a camera that streams single-planar video"),
            Role::UnreadableFormats => {
                let offered: Vec<_> = self.formats.iter().map(FourCC::to_string).collect();
                bail!(
                    "{card} offers only {}, which is raw Bayer or another format that cannot be read; \
                     for a ribbon-cable camera use --camera csi:0",
                    offered.join(", ")
                )
            }
        }
    }

    /// This camera's path now, which is most likely the one that it had.
    pub fn find_again(&self, last: &Path) -> Option<PathBuf> {
        self.find_among(std::iter::once(last.to_owned()).chain(paths()).map(probed))
    }

    pub fn find_among(&self, nodes: impl IntoIterator<Item = (PathBuf, Result<Self>)>) -> Option<PathBuf> {
        nodes.into_iter().find(|(_, node)| node.as_ref().is_ok_and(|node| node == self)).map(|(path, _)| path)
    }
}

pub(in crate::camera) fn numbered(number: &str) -> PathBuf {
    format!("/dev/video{number}").into()
}

pub(in crate::camera) fn first() -> Result<Option<Source>> {
    first_among(paths().into_iter().map(probed))
}

/// The first camera, else a CSI sensor, else why a node that may be a camera could not be used.
pub(super) fn first_among(nodes: impl IntoIterator<Item = (PathBuf, Result<Node>)>) -> Result<Option<Source>> {
    let (mut sensor, mut fault) = (None, None);
    for (path, node) in nodes {
        match node.as_ref().map(Node::role) {
            Ok(Role::Camera) => return Ok(Some(Source::Device(path))),
            Ok(Role::CsiSensor) => sensor = Some(Source::Csi(0)),
            Ok(Role::Metadata | Role::Other) => {}
            Ok(Role::UnreadableFormats) | Err(_) => fault = fault.or(Some((path, node.and_then(|node| node.check())))),
        }
    }
    if let (None, Some((path, fault))) = (&sensor, fault) {
        fault.with_context(|| format!("no camera can be used (--demo needs none): {}", path.display()))?;
    }
    Ok(sensor)
}

fn probed(path: PathBuf) -> (PathBuf, Result<Node>) {
    let node = Node::probe(&path);
    (path, node)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| natord::compare(&a.to_string_lossy(), &b.to_string_lossy()));
    paths
}

fn paths() -> Vec<PathBuf> {
    entries(Path::new("/dev")).into_iter().filter(|path| path.to_string_lossy().starts_with("/dev/video")).collect()
}

/// udev's link to a device, by its serial number or else by its port. A link is kept, being the user's choice.
pub(in crate::camera) fn stable_path(device: &Path) -> PathBuf {
    let (Ok(real), false) = (device.canonicalize(), device.is_symlink()) else { return device.to_owned() };
    let links = ["v4l/by-id", "v4l/by-path"].into_iter().flat_map(|folder| entries(&real.with_file_name(folder)));
    links.into_iter().find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(device.to_owned())
}
