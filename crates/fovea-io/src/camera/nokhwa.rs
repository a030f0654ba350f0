//! Cameras on macOS and Windows, by their number.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Size, Time};
use fovea_core::picture::Encoding;
use log::{debug, info};
use nokhwa::utils::{ApiBackend, CameraFormat, CameraIndex, FrameFormat, RequestedFormat, RequestedFormatType};

use super::feed::{Delivery, Feed, Inlet};
use super::mode::{self, Mode, Packing, PixelFormat};
use super::source::Source;
use super::{Camera, CameraSettings, reconnect};

const FORMATS: [(FrameFormat, PixelFormat); 5] = [
    (FrameFormat::YUYV, PixelFormat::Yuyv),
    (FrameFormat::NV12, PixelFormat::Nv12),
    (FrameFormat::RAWRGB, PixelFormat::Rgb),
    (FrameFormat::MJPEG, PixelFormat::Mjpeg),
    (FrameFormat::GRAY, PixelFormat::Grey),
];

pub(super) fn numbered(number: &str) -> PathBuf {
    number.into()
}

pub(super) fn first() -> Result<Option<Source>> {
    let cameras = nokhwa::query(ApiBackend::Auto).context("cannot list the cameras")?;
    Ok(cameras.first().map(|camera| Source::Device(numbered(&camera.index().as_string()))))
}

pub(super) fn open(device: &Path, settings: &CameraSettings) -> Result<Box<dyn Camera>> {
    let number: u32 = device.to_string_lossy().parse().ok().context("here a camera is named by its number, from 0")?;
    let (answer, permitted) = mpsc::channel();
    nokhwa::nokhwa_initialize(move |granted| answer.send(granted).unwrap_or_default());
    ensure!(permitted.recv()?, "it is forbidden; allow this terminal to use the camera in the privacy settings");
    let settings = settings.clone();
    reconnect::keep(move || {
        let settings = settings.clone();
        Ok(Box::new(Feed::spawn(number.to_string(), Delivery::Live, move |inlet| pump(number, &settings, inlet))?))
    })
}

/// nokhwa's camera cannot change threads and has no time-out, so it lives on the feed's thread.
fn pump(number: u32, settings: &CameraSettings, mut inlet: Inlet) -> Result<()> {
    let formats = FORMATS.map(|(theirs, _)| theirs);
    let request = |kind| RequestedFormat::with_formats(kind, &formats);
    let mut camera = nokhwa::Camera::new(CameraIndex::Index(number), request(RequestedFormatType::None))
        .context("it is missing, or another program has it")?;
    let offers = camera.compatible_camera_formats()?;
    let mode = mode::choose(&offers.iter().filter_map(as_mode).collect::<Vec<_>>(), settings)?;
    let offer = offers.into_iter().find(|offer| as_mode(offer) == Some(mode)).context("its mode has gone")?;
    camera.set_camera_requset(request(RequestedFormatType::Exact(offer)))?;
    camera.open_stream().context("another program may have it")?;
    info!("camera {number} ({}): {mode}", camera.info().human_name());
    while let Some(spare) = inlet.buffer() {
        let (frame, arrival) = (camera.frame()?, Instant::now());
        let size = Size::new(frame.resolution().width(), frame.resolution().height());
        // macOS pads rows and nokhwa does not say by how much, but one plane's length does.
        let planar = mode.format == PixelFormat::Nv12;
        let stride = if planar { 0 } else { frame.buffer().len() / size.height.max(1) as usize };
        match Packing::new(mode.format, size, stride, Encoding::default()).unpack(frame.buffer(), spare) {
            Ok(picture) => inlet.send(picture, arrival, Time::default()),
            Err(error) => debug!("camera {number} gave a bad frame: {error:#}"),
        }
    }
    Ok(())
}

fn as_mode(offer: &CameraFormat) -> Option<Mode> {
    let (_, format) = FORMATS.into_iter().find(|(theirs, _)| *theirs == offer.format())?;
    Some(Mode { format, size: Size::new(offer.width(), offer.height()), fps: offer.frame_rate().into() })
}
