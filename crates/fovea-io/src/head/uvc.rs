//! A webcam's own motors, through V4L2's absolute pan and tilt controls.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Dynamics, Limits, MotorAngles};

use super::driver::{Description, Driver, Grid, Heard, Speed, Whereabouts, axes, from_axes};

/// `V4L2_CID_PAN_ABSOLUTE` and `V4L2_CID_TILT_ABSOLUTE`.
const CONTROLS: [u32; 2] = [0x009A_0908, 0x009A_0909];
const ARC_SECONDS: f64 = 3600.0;

/// A camera's integer controls.
pub trait Controls: Send {
    fn range(&mut self, id: u32) -> Result<ControlRange>;
    fn get(&mut self, id: u32) -> Result<i32>;
    /// Sets both in one request: UVC has one control for the pair, and setting half of it cancels the other's move.
    fn set(&mut self, values: [(u32, i32); 2]) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub struct ControlRange {
    pub min: i32,
    pub max: i32,
    pub step: i32,
}

pub struct Uvc<C> {
    controls: C,
    ranges: [ControlRange; 2],
    found: [i32; 2],
    sent: Option<[i32; 2]>,
}

impl<C: Controls> Uvc<C> {
    pub fn connect(mut controls: C) -> Result<Self> {
        let [pan, tilt] = CONTROLS.map(|id| {
            controls.range(id).context("the camera has no `pan_absolute` and `tilt_absolute`; see `v4l2-ctl -l`")
        });
        let ranges = [pan?, tilt?];
        ensure!(ranges.iter().all(|range| range.min <= range.max), "the camera reports an empty range of angles");
        let found = [controls.get(CONTROLS[0])?, controls.get(CONTROLS[1])?];
        Ok(Self { controls, ranges, found, sent: None })
    }
}

fn pose(values: [i32; 2]) -> MotorAngles {
    from_axes(values.map(|value| f64::from(value) / ARC_SECONDS))
}

impl<C: Controls> Driver for Uvc<C> {
    fn description(&self) -> Description {
        let travel = Limits { min: pose(self.ranges.map(|r| r.min)), max: pose(self.ranges.map(|r| r.max)) };
        let found = pose(self.found);
        Description {
            travel,
            possible: travel,
            grid: Grid { origin: travel.min, step: pose(self.ranges.map(|range| range.step.max(1))) },
            // The kernel answers with the last value that was set, wherever the motors are.
            whereabouts: if travel.contains(found) { Whereabouts::Commanded(found) } else { Whereabouts::Unknown },
            period: 0.1,
            dynamics: Dynamics { delay: 0.25, speed: 40.0, acceleration: 200.0 },
        }
    }

    fn send(&mut self, goal: MotorAngles, _: Speed) -> Result<()> {
        let values = axes(goal).map(|angle| (angle * ARC_SECONDS).round() as i32);
        if self.sent != Some(values) {
            self.controls.set([0, 1].map(|axis| (CONTROLS[axis], values[axis])))?;
            self.sent = Some(values);
        }
        Ok(())
    }

    fn poll(&mut self) -> Result<Heard> {
        self.controls.get(CONTROLS[0]).map(|_| Heard::Alive)
    }

    fn release(&mut self) -> Result<()> {
        Ok(())
    }
}
