//! The tracker inside another program: `cargo run --release --example embed -- dog /dev/video0`.

use std::sync::Arc;

use anyhow::{Context, Result};
use fovea_edge::camera::{self, CameraSettings};
use fovea_edge::gaze::{Lens, Rig, State, Tracker};
use fovea_edge::net::{Device, Model, Net};
use fovea_edge::robot::{Devices, Robot, Stop};
use fovea_edge::search::Policy;
use fovea_edge::teach;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().context("usage: embed TARGET [CAMERA]")?;
    let camera = camera::open(&CameraSettings { source: arguments.next(), ..CameraSettings::default() })?;

    let net = Arc::new(Net::new(Model::builtin()?, Device::Auto)?);
    let (target, rig) = (teach::resolve(&net, &name)?.target, Rig::fixed(Lens::USUAL_FOV));
    let mut tracker = Tracker::new(net, target, rig, &Policy::default())?;

    let mut robot = Robot::start(Devices { camera, head: None, rig }, Stop::default(), None)?;
    while let Some((_, sight)) = robot.next_sight()? {
        let decision = tracker.step(&sight)?;
        robot.aim(decision.aim, sight.time);
        if decision.held {
            println!("{:.2} s: the head is held, as the picture does not follow it", sight.time.0);
        } else if decision.state == State::Tracking {
            println!("{:.2} s: pan {:.1}, tilt {:.1}", sight.time.0, decision.bearing.pan, decision.bearing.tilt);
        }
    }
    robot.finish()
}
