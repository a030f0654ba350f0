//! Keeps the exposure short, against motion blur, and puts the camera's controls back afterwards.

use std::mem::zeroed;
use std::ops::RangeInclusive;

use fovea_core::geometry::Size;
use fovea_core::picture::Picture;
use log::warn;
use v4l::Device;
use v4l::v4l_sys::{
    V4L2_CID_EXPOSURE_ABSOLUTE, V4L2_CID_EXPOSURE_AUTO, V4L2_CID_EXPOSURE_AUTO_PRIORITY, v4l2_control,
    v4l2_exposure_auto_type_V4L2_EXPOSURE_MANUAL as MANUAL, v4l2_queryctrl,
};
use v4l::v4l2::vidioc::{VIDIOC_G_CTRL, VIDIOC_QUERYCTRL, VIDIOC_S_CTRL};

use super::ioctl;

/// V4L2 counts exposure in steps of 100 µs.
const STEPS_PER_MS: f64 = 10.0;
/// A new exposure takes several frames to show.
const FRAMES_PER_READING: u32 = 8;
/// The meter reads a square grid of this many pixels a side.
const METER_GRID: u32 = 16;
const MID_GREY: f64 = 115.0;
const WELL_EXPOSED: RangeInclusive<f64> = 90.0..=140.0;

/// Controls are asked for by their id and never listed: a camera that lacks one just answers `None` or `false`.
pub(super) trait Controls {
    fn range(&self, id: u32) -> Option<RangeInclusive<i32>>;
    fn get(&self, id: u32) -> Option<i32>;
    fn set(&self, id: u32, value: i32) -> bool;
}

impl Controls for Device {
    fn range(&self, id: u32) -> Option<RangeInclusive<i32>> {
        // SAFETY: the structure is the request's, and is plain data.
        let control = unsafe { ioctl(self, VIDIOC_QUERYCTRL, v4l2_queryctrl { id, ..zeroed() }) }.ok()?;
        Some(control.minimum..=control.maximum)
    }

    fn get(&self, id: u32) -> Option<i32> {
        // SAFETY: the structure is the request's.
        unsafe { ioctl(self, VIDIOC_G_CTRL, v4l2_control { id, value: 0 }) }.ok().map(|control| control.value)
    }

    fn set(&self, id: u32, value: i32) -> bool {
        // SAFETY: the structure is the request's.
        unsafe { ioctl(self, VIDIOC_S_CTRL, v4l2_control { id, value }) }.is_ok()
    }
}

pub(super) struct Exposure<C: Controls> {
    controls: C,
    /// The controls that were changed, with their values before.
    changed: Vec<(u32, i32)>,
    manual: Option<Manual>,
}

struct Manual {
    allowed: RangeInclusive<i32>,
    steps: i32,
    frames: u32,
}

impl<C: Controls> Exposure<C> {
    /// Forbids the camera to slow its frames in dim light, which holds the exposure within one frame.
    ///
    /// V4L2 has no shorter limit for automatic exposure. With `max_ms`, we expose by hand up to it.
    pub fn cap(controls: C, max_ms: Option<f64>) -> Self {
        let mut exposure = Self { controls, changed: Vec::new(), manual: None };
        exposure.change(V4L2_CID_EXPOSURE_AUTO_PRIORITY, 0);
        if let Some(max_ms) = max_ms {
            exposure.manual = exposure.take_over(max_ms);
            if exposure.manual.is_none() {
                exposure.restore(V4L2_CID_EXPOSURE_AUTO);
                warn!("the camera does not let its exposure be set, so max_exposure_ms has no effect");
            }
        }
        exposure
    }

    fn take_over(&mut self, max_ms: f64) -> Option<Manual> {
        let (shortest, longest) = self.controls.range(V4L2_CID_EXPOSURE_ABSOLUTE)?.into_inner();
        let steps = ((max_ms * STEPS_PER_MS) as i32).min(longest).max(shortest);
        self.change(V4L2_CID_EXPOSURE_AUTO, MANUAL as i32)?;
        self.change(V4L2_CID_EXPOSURE_ABSOLUTE, steps)?;
        Some(Manual { allowed: shortest..=steps, steps, frames: 0 })
    }

    fn change(&mut self, id: u32, value: i32) -> Option<()> {
        let before = self.controls.get(id)?;
        self.controls.set(id, value).then(|| self.changed.push((id, before)))
    }

    fn restore(&mut self, id: u32) {
        for (id, before) in self.changed.extract_if(.., |(changed, _)| *changed == id) {
            self.controls.set(id, before);
        }
    }

    /// Shortens the exposure in bright light, and lengthens it again up to the cap.
    pub fn meter(&mut self, picture: &Picture) {
        let Some(manual) = &mut self.manual else { return };
        manual.frames = (manual.frames + 1) % FRAMES_PER_READING;
        if manual.frames == 0 {
            let steps = next_steps(manual.steps, brightness(picture), &manual.allowed);
            if steps != manual.steps && self.controls.set(V4L2_CID_EXPOSURE_ABSOLUTE, steps) {
                manual.steps = steps;
            }
        }
    }
}

impl<C: Controls> Drop for Exposure<C> {
    /// Backwards, since the time can be set only while the mode is manual.
    fn drop(&mut self) {
        while let Some(&(id, _)) = self.changed.last() {
            self.restore(id);
        }
    }
}

fn next_steps(steps: i32, brightness: f64, allowed: &RangeInclusive<i32>) -> i32 {
    if WELL_EXPOSED.contains(&brightness) {
        return steps;
    }
    let scaled = f64::from(steps.max(1)) * (MID_GREY / brightness).clamp(0.5, 2.0);
    (scaled.round() as i32).clamp(*allowed.start(), *allowed.end())
}

/// The mean of the first channel, which is luma in all formats but RGB.
fn brightness(picture: &Picture) -> f64 {
    let Size { width, height } = picture.size();
    let across = |side: u32| (0..METER_GRID).map(move |index| (2 * index + 1) * side / (2 * METER_GRID));
    let levels = across(height).flat_map(|y| across(width).map(move |x| f64::from(picture.channels(x, y)[0])));
    levels.sum::<f64>() / f64::from(METER_GRID * METER_GRID)
}
