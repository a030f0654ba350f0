//! Agrees on a format, a size and a frame rate with the driver.

use std::io;
use std::mem::zeroed;

use anyhow::{Context, Result};
use fovea_core::geometry::Size;
use fovea_core::picture::Encoding;
use v4l::buffer::Type;
use v4l::frameinterval::FrameIntervalEnum;
use v4l::framesize::FrameSizeEnum;
use v4l::v4l_sys::{self as sys, v4l2_format, v4l2_pix_format};
use v4l::v4l2::vidioc::{_IOC_TYPE, VIDIOC_G_FMT, VIDIOC_S_FMT};
use v4l::video::Capture;
use v4l::video::capture::Parameters;
use v4l::{Device, FourCC, Fraction};

use super::{explain, ioctl};
use crate::camera::CameraSettings;
use crate::camera::mode::{self, Mode, Packing, PixelFormat};

const CODES: [(&[u8; 4], PixelFormat); 8] = [
    (b"YUYV", PixelFormat::Yuyv),
    (b"UYVY", PixelFormat::Uyvy),
    (b"NV12", PixelFormat::Nv12),
    (b"YU12", PixelFormat::I420),
    (b"RGB3", PixelFormat::Rgb),
    (b"MJPG", PixelFormat::Mjpeg),
    (b"JPEG", PixelFormat::Mjpeg),
    (b"GREY", PixelFormat::Grey),
];

pub(super) fn known(code: FourCC) -> Option<PixelFormat> {
    CODES.into_iter().find(|(known, _)| **known == code.repr).map(|(_, format)| format)
}

/// Sets the best mode, and returns what the driver made of it.
pub(super) fn negotiate(device: &Device, settings: &CameraSettings) -> Result<(Mode, Packing)> {
    let codes: Vec<_> = device.enum_formats()?.iter().map(|format| format.fourcc).collect();
    let offered: Vec<_> = codes.iter().flat_map(|&code| modes(device, code, settings)).collect();
    let wanted = mode::choose(&offered, settings)?;
    let code = codes.into_iter().find(|&code| known(code) == Some(wanted.format)).context("its format has gone")?;

    // SAFETY: the structure is plain data.
    let blank: v4l2_pix_format = unsafe { zeroed() };
    let request =
        v4l2_pix_format { pixelformat: code.into(), width: wanted.size.width, height: wanted.size.height, ..blank };
    let mut granted = exchange(device, VIDIOC_G_FMT, blank).map_err(explain)?;
    // A mode that is set already is left alone, with any stride that its board needs.
    if (granted.pixelformat, granted.width, granted.height) != (request.pixelformat, request.width, request.height) {
        granted = exchange(device, VIDIOC_S_FMT, request).map_err(explain)?;
    }
    let interval = Fraction::new(1000, (wanted.fps * 1000.0).round() as u32);
    // Many drivers have one rate, and refuse the request.
    let fps = device.set_params(&Parameters::new(interval)).ok().and_then(|set| rate(set.interval));
    describe(&granted, fps.unwrap_or(wanted.fps))
}

fn exchange(device: &Device, request: _IOC_TYPE, pix: v4l2_pix_format) -> io::Result<v4l2_pix_format> {
    // SAFETY: both format requests take this structure, which is plain data, and single-planar capture uses `pix`.
    unsafe {
        let mut format = v4l2_format { type_: Type::VideoCapture as u32, ..zeroed() };
        format.fmt.pix = pix;
        Ok(ioctl(device, request, format)?.fmt.pix)
    }
}

/// Reads the driver's answer, which may differ from the request in every field.
pub(super) fn describe(granted: &v4l2_pix_format, fps: f64) -> Result<(Mode, Packing)> {
    let (code, size) = (FourCC::from(granted.pixelformat), Size::new(granted.width, granted.height));
    let format = known(code).with_context(|| format!("its driver chose the format {code}, which cannot be read"))?;
    Ok((Mode { format, size, fps }, Packing::new(format, size, granted.bytesperline as usize, encoding(granted))))
}

/// Where the driver leaves the matrix or the range at 0, the colour space decides, as `videodev2.h` lays down.
fn encoding(format: &v4l2_pix_format) -> Encoding {
    // SAFETY: both fields of the union are `u32`.
    let bt709 = match unsafe { format.__bindgen_anon_1.ycbcr_enc } {
        sys::v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_DEFAULT => matches!(
            format.colorspace,
            sys::v4l2_colorspace_V4L2_COLORSPACE_REC709 | sys::v4l2_colorspace_V4L2_COLORSPACE_DCI_P3
        ),
        matrix => matches!(
            matrix,
            sys::v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_709 | sys::v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_XV709
        ),
    };
    let full_range = match format.quantization {
        sys::v4l2_quantization_V4L2_QUANTIZATION_DEFAULT => {
            format.colorspace == sys::v4l2_colorspace_V4L2_COLORSPACE_JPEG
        }
        range => range == sys::v4l2_quantization_V4L2_QUANTIZATION_FULL_RANGE,
    };
    Encoding { bt709, full_range }
}

/// A driver that lists no sizes or no rates is taken to have the wanted one, and answers the request with its own.
fn modes(device: &Device, code: FourCC, settings: &CameraSettings) -> Vec<Mode> {
    let Some(format) = known(code) else { return Vec::new() };
    let (wanted_size, wanted_fps) = (settings.wanted_size(), settings.wanted_fps());
    let sizes = device.enum_framesizes(code).unwrap_or_default();
    let sizes = or_else(sizes.iter().map(|offer| nearest_size(&offer.size, wanted_size)).collect(), wanted_size);
    let at_size = |size: Size| {
        let intervals = device.enum_frameintervals(code, size.width, size.height).unwrap_or_default();
        let rates = intervals.iter().filter_map(|offer| nearest_rate(&offer.interval, wanted_fps)).collect();
        or_else(rates, wanted_fps).into_iter().map(move |fps| Mode { format, size, fps })
    };
    sizes.into_iter().flat_map(at_size).collect()
}

fn or_else<T>(listed: Vec<T>, wanted: T) -> Vec<T> {
    if listed.is_empty() { vec![wanted] } else { listed }
}

/// A stepwise offer stands for millions of sizes, of which only the nearest matters.
pub(super) fn nearest_size(offer: &FrameSizeEnum, wanted: Size) -> Size {
    let snap = |wanted: u32, min: u32, max: u32, step: u32| {
        min + wanted.min(max).saturating_sub(min) / step.max(1) * step.max(1)
    };
    match offer {
        FrameSizeEnum::Discrete(size) => Size::new(size.width, size.height),
        FrameSizeEnum::Stepwise(range) => Size::new(
            snap(wanted.width, range.min_width, range.max_width, range.step_width),
            snap(wanted.height, range.min_height, range.max_height, range.step_height),
        ),
    }
}

pub(super) fn nearest_rate(offer: &FrameIntervalEnum, wanted: f64) -> Option<f64> {
    match offer {
        FrameIntervalEnum::Discrete(interval) => rate(*interval),
        FrameIntervalEnum::Stepwise(range) => Some(wanted.min(rate(range.min)?).max(rate(range.max)?)),
    }
}

fn rate(Fraction { numerator, denominator }: Fraction) -> Option<f64> {
    (numerator > 0 && denominator > 0).then(|| f64::from(denominator) / f64::from(numerator))
}
