//! Programs that use the library through its facade alone.

use std::sync::mpsc::{Sender, channel};

use anyhow::Result;
use fovea_edge::camera::{self, CameraSettings};
use fovea_edge::gaze::{Aim, Dynamics, Rig};
use fovea_edge::geometry::{Limits, MotorAngles, Pose, Time};
use fovea_edge::head::{Description, Driver, Grid, Head, HeadSettings, Heard, Speed, Whereabouts};
use fovea_edge::robot::{Devices, Motors, Robot, Stop};
use fovea_edge::settings::{Overrides, Settings};

use crate::asset;

fn photo() -> Option<String> {
    Some(asset("cat.jpg").display().to_string())
}

/// As the first release's manual had it.
struct OwnMotors(Sender<Pose>);

impl Motors for OwnMotors {
    fn start(&self) -> Pose {
        Pose::HOME
    }

    fn period(&self) -> f64 {
        0.005
    }

    fn command(&mut self, motors: Pose, _now: Time) -> Pose {
        self.0.send(motors).ok();
        motors
    }

    fn park(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[test]
fn motors_of_ones_own_are_led_to_the_aim_within_the_rigs_limits() {
    let (sender, commands) = channel();
    let camera = camera::open(&CameraSettings { source: photo(), ..CameraSettings::default() }).unwrap();
    let rig = Rig { limits: Limits::symmetric(10.0, 10.0), ..Rig::fixed(62.0) };
    let devices = Devices { camera, head: Some(Box::new(OwnMotors(sender))), rig };
    let robot = Robot::start(devices, Stop::default(), None).unwrap();
    robot.aim(Aim::resting(Pose::new(40.0, -5.0), Time(0.0)), Time(0.0));
    let mut commands = commands.iter().take(5000).inspect(|pose| assert!(pose.pan <= 10.0));
    assert!(commands.any(|pose| (pose - Pose::new(10.0, -5.0)).magnitude() < 0.01));
    robot.finish().unwrap();
}

struct OwnDriver(Sender<MotorAngles>);

impl Driver for OwnDriver {
    fn description(&self) -> Description {
        let (travel, grid, dynamics) = (Limits::symmetric(90.0, 15.0), Grid::even(0.0, 1.0), Dynamics::default());
        let whereabouts = Whereabouts::Measured(MotorAngles::HOME);
        Description { travel, possible: travel, grid, whereabouts, period: 0.02, dynamics }
    }

    fn send(&mut self, goal: MotorAngles, _: Speed) -> Result<()> {
        Ok(self.0.send(goal)?)
    }

    fn poll(&mut self) -> Result<Heard> {
        Ok(Heard::Alive)
    }

    fn release(&mut self) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_driver_of_ones_own_is_never_sent_past_the_limits_or_its_travel() {
    let (sender, goals) = channel();
    let mut head = Head::with_driver("own", move || Ok(OwnDriver(sender.clone())), &HeadSettings::default()).unwrap();
    (0..200).for_each(|tick| _ = head.command(MotorAngles::new(170.0, -170.0), Time(0.02 * f64::from(tick))));
    let (goals, corner) = (Vec::from_iter(goals.try_iter()), MotorAngles::new(20.0, -15.0));
    assert!(goals.last() == Some(&corner) && goals.iter().all(|&goal| Limits::symmetric(20.0, 15.0).contains(goal)));
}

#[test]
fn the_stored_head_is_not_even_opened_for_a_recording() {
    let stored = Settings { head: HeadSettings::at("waveshare:/no/such/port".parse().unwrap()), ..Settings::default() };
    let open = |moves_for_any_camera| {
        Devices::open(stored.clone(), Overrides { camera: photo(), moves_for_any_camera, ..Overrides::default() })
    };
    assert!(open(false).unwrap().head.is_none());
    assert!(open(true).is_err_and(|error| error.to_string().contains("/no/such/port")));
}
